"""`qtn forecast`."""

from pathlib import Path
from typing import Annotated

import qtn
from qtn_circuits.writing import figure_format, keep_earlier

from . import options
from .inputs import Layout
from .options import argument, option
from .terminal import show_fields, show_json


def forecast(
    saved: options.Saved,
    file: Annotated[Path, argument("FILE", "Labelled data.")],
    device: Annotated[str, option("The machine: H2-1, H2-2 or Helios-1.", "NAME")] = "H2-1",
    shots: Annotated[int, option("Shots of each circuit, the failed ones included.", "N", min=1)] = 100,
    retry: options.Retry = True,
    plot: Annotated[
        Path | None, option("Draw accuracy against credits in this .svg, .png or .pdf.", "FILE")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    tree_column: options.TreeColumn = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Say what accuracy a number of shots would buy on a device, and at what price, offline."""
    if plot:
        figure_format(plot)
        keep_earlier([plot], overwrite)
    model = qtn.load(saved)
    data = Layout(text_column, label_column, tree_column, encoding, delimiter).read(file, labelled=True)
    found = qtn.forecast(model, data, device=device, shots=shots, retry=retry)
    if plot:
        found.plot(plot)
    if as_json:
        show_json(found.to_dict())
    else:
        show_fields(found.fields())

"""`qtn evaluate` and `qtn predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import qtn

from . import options
from .inputs import Layout, parsable_rows
from .options import argument, option
from .terminal import show, show_fields, show_json

if TYPE_CHECKING:
    import numpy as np
    from jaxtyping import Float

_FEW_CHARACTERS = 10_000


def evaluate(
    saved: options.Saved,
    file: Annotated[Path, argument("FILE", "Labelled data.")],
    skip_unparsed: options.SkipUnparsed = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    tree_column: options.TreeColumn = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a saved model's accuracy and loss on labelled data."""
    from ..models.pairs import encoder_of

    model = qtn.load(saved)
    data = kept = Layout(text_column, label_column, tree_column, encoding, delimiter).read(
        file, labelled=True
    )
    if skip_unparsed:
        encoder = encoder_of(model)
        if isinstance(encoder, qtn.SequenceModel) and not encoder.syntactic:
            raise ValueError(f"--skip-unparsed does not apply to {encoder.name}.")
        kept = parsable_rows(data, encoder.parser, getattr(encoder, "rewrites", None))
    accuracy, loss = qtn.evaluate(model, kept)
    skipped = len(data) - len(kept)
    if as_json:
        show_json({"accuracy": accuracy, "loss": loss, "rows": len(kept), "skipped": skipped})
    else:
        show_fields(
            {
                "Accuracy": f"{accuracy:.1%}",
                "Loss": f"{loss:.4f}",
                "Rows": f"{len(kept):,}",
                "Rows skipped": skipped if skip_unparsed else None,
            }
        )


def predict(
    saved: options.Saved,
    file: Annotated[Path | None, argument("FILE", "The inputs. Any labels are ignored.")] = None,
    text: Annotated[list[str] | None, option("An input, in place of FILE; repeatable.", "STRING")] = None,
    text_column: options.TextColumn = None,
    tree_column: options.TreeColumn = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a label and its probability for each input, in order."""
    import jax

    data = Layout(text_column, None, tree_column, encoding, delimiter).read_inputs(file, text or ())
    if sum(map(len, data.texts)) < _FEW_CHARACTERS:  # compiling is then nearly all of the time
        jax.config.update("jax_disable_most_optimizations", True)
    model = qtn.load(saved)
    classes, probabilities = model.classes, model.predict_proba(data)
    if as_json:
        for row in probabilities:
            show_json({"label": classes[row.argmax()], "probabilities": row.tolist()})
    else:
        show_predictions(classes, probabilities, data)


def show_predictions(
    classes: Sequence[Any], probabilities: "Float[np.ndarray, 'rows classes']", data: "qtn.Dataset"
) -> None:
    """A line for each row of probabilities: the likeliest class, its probability, and the text."""
    sides = [data] if data.second is None else [data, data.second]
    for i, row in enumerate(probabilities):
        show(classes[row.argmax()], f"{row.max():.4f}", *(side.texts[i] for side in sides))

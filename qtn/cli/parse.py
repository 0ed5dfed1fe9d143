"""`qtn parse`."""

from pathlib import Path
from typing import Annotated

import qtn
from qtn_circuits.writing import keep_earlier

from . import options
from .inputs import Layout, choose_parser, report_skipped, takes_layout
from .options import argument, option
from .terminal import show_fields, show_json


@takes_layout
def parse(
    file: Annotated[Path, argument("FILE", "The texts, with or without labels.")],
    out: Annotated[Path, option("The .jsonl or .jsonl.gz file to write.", "FILE")],
    lexicon: options.Lexicon = None,
    parser: options.Parser = None,
    parser_model: options.ParserModel = None,
    skip_unparsed: options.SkipUnparsed = False,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Write a data set with a tree for each text."""
    out = out.expanduser()
    if not out.name.lower().endswith((".jsonl", ".jsonl.gz")):
        raise ValueError(f"Expected --out to end in .jsonl or .jsonl.gz; got {out}.")
    keep_earlier([out], overwrite)
    chosen = choose_parser(lexicon, parser, parser_model)
    if chosen is None:
        raise ValueError("Choose a parser: --lexicon FILE, --parser spacy or --parser depccg.")
    data = layout.read(file, labelled=None)
    parsed, reasons = qtn.parse_dataset(data, chosen, skip=skip_unparsed)
    report_skipped(data, reasons)
    out.parent.mkdir(parents=True, exist_ok=True)
    qtn.write_dataset(parsed, out)
    if as_json:
        show_json({"rows": len(parsed), "skipped": len(reasons)})
    else:
        skipped = len(reasons) if skip_unparsed else None
        show_fields({"Rows": f"{len(parsed):,}", "Rows skipped": skipped, "Saved in": out})

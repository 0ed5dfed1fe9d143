"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(help_: str, metavar: str | None = None, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help_, metavar=metavar, **settings)


def flag(name: str, help_: str) -> Any:
    """A switch that has no --no-... twin."""
    return typer.Option(name, help=help_)


def argument(metavar: str, help_: str) -> Any:
    return typer.Argument(metavar=metavar, help=help_, show_default=False)


Saved = Annotated[Path, argument("DIR", "The folder that training wrote, or a model file.")]
AsJson = Annotated[bool, flag("--json", "Print JSON.")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace what an earlier run wrote to --out.")]
Seed = Annotated[int, option("Seeds all that is random.", "N", min=0, max=2**31 - 1)]
Retry = Annotated[bool, option("On Helios, make a failed subtree again within the shot.")]
Label = Annotated[str | None, option("Take this class of a Born machine as given.", "CLASS")]

TextColumn = Annotated[
    str | None, option("The column of texts, by name or position; for pairs, two with a comma.", "NAME")
]
LabelColumn = Annotated[str | None, option("The column of labels, by name or position.", "NAME")]
TreeColumn = Annotated[str | None, option("The column of trees or CCG derivations.", "NAME")]
Encoding = Annotated[str | None, option("The files' encoding; detected by default.", "NAME")]
Delimiter = Annotated[str | None, option("One character, or 'tab'; detected by default.", "CHAR")]
Header = Annotated[bool | None, option("Whether the first row names the columns; detected by default.")]
Sheet = Annotated[str | None, option("The sheet of an Excel workbook.", "NAME")]
LabelSpellings = Annotated[str | None, option("keep or merge labels that differ only in case.", "WAY")]

Lexicon = Annotated[Path | None, option("Parse raw text with this NLTK CCG lexicon.", "FILE")]
Parser = Annotated[str | None, option("Parse raw text with spacy or depccg.", "NAME")]
ParserModel = Annotated[str | None, option("The model that --parser loads.", "NAME")]
SkipUnparsed = Annotated[bool, flag("--skip-unparsed", "Leave out and count the rows that have no parse.")]

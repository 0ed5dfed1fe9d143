"""From options to data sets and parsers."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import qtn

from . import options
from .terminal import note

if TYPE_CHECKING:
    from qtn_parse import AbstractParser

    from ..data.readers import AbstractReader

_NAMED_ROWS = 5


class Layout(NamedTuple):
    """The options that settle how a data file is read. Each is an argument of `read_dataset`."""

    text_column: options.TextColumn = None
    label_column: options.LabelColumn = None
    tree_column: options.TreeColumn = None
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    header: options.Header = None
    sheet: options.Sheet = None
    label_spellings: options.LabelSpellings = None

    def read(self, path: Path, *, labelled: bool | None) -> qtn.Dataset:
        return qtn.read_dataset(path, labelled=labelled, **self._asdict())

    def read_inputs(self, path: Path | None, texts: Sequence[str]) -> qtn.Dataset:
        """Rows without labels, from a file or else from the command line."""
        if (path is None) == (not texts):
            raise ValueError("Give either a file of inputs or a text.")
        return qtn.Dataset(texts) if path is None else self.read(path, labelled=False)


def takes_layout(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of `Layout` as options, which it receives together as `layout`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(layout=Layout(*map(given.pop, Layout._fields)), **given)

    *before, _ = inspect.signature(command).parameters.values()
    parameters = before + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in get_type_hints(Layout, include_extras=True).items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def choose_parser(lexicon: Path | None, name: str | None, model: str | None) -> AbstractParser | None:
    from qtn_parse import DepccgParser, LexiconParser, SpacyParser

    if name is None:
        if model is not None:
            raise ValueError("--parser-model needs --parser.")
        return None if lexicon is None else LexiconParser.from_file(lexicon)
    if lexicon is not None:
        raise ValueError("Give either --lexicon or --parser, not both.")
    cls: Any = {"spacy": SpacyParser, "depccg": DepccgParser}.get(name.lower())
    if cls is None:
        raise ValueError(f"Expected --parser to be spacy or depccg; got {name!r}.")
    return cls() if model is None else cls(model)


def parsable_rows(data: qtn.Dataset, reader: AbstractReader) -> qtn.Dataset:
    """The rows that have the tree or diagram that a reader needs. The others are reported."""
    kept, reasons = reader.parse(data, skip=True)
    report_skipped(data, reasons)
    return kept


def report_read(data: qtn.Dataset, model: qtn.Model) -> None:
    """Say in one line what the training file held, and which tokens the model makes of it."""
    note(f"Read {data.describe(getattr(model.reader, 'tokenizer', None))}.")


def report_skipped(data: qtn.Dataset, reasons: list[str]) -> None:
    """Count the rows that were left out, and name the first few. To lose them all is an error."""
    if len(reasons) == len(data):
        raise ValueError(f"No row has a parse. {reasons[0]}")
    if reasons:
        note(f"Skipped {len(reasons):,} of {len(data):,} rows of {data.source}:")
        for reason in reasons[:_NAMED_ROWS] + ["..."] * (len(reasons) > _NAMED_ROWS):
            note(f"  {reason}")

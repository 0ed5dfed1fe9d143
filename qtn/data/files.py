"""Data sets in files and folders."""

import dataclasses
import gzip
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qtn.data import formats
from qtn.data.dataset import Dataset
from qtn.data.delimited import read_delimited
from qtn.data.table import Request, to_dataset
from qtn_circuits.writing import replacing
from qtn_parse.decoding import lines_of, read_text
from qtn_parse.dependency.tree import DependencyTree

MAX_LINE = 50_000_000

_SUFFIXES = {
    read_delimited: ".csv .tsv .tab",
    formats.read_json: ".jsonl .ndjson .json",
    formats.read_fasta: ".fasta .fa .fna .faa .fas",
    formats.read_trees: ".trees .tree .mrg .ptb",
    formats.read_ccg: ".auto .auto_extended",
    formats.read_conllu: ".conllu .conll",
    formats.read_plain: ".txt",
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SPLITS = {"train": "train", "val": "val", "dev": "val", "valid": "val", "validation": "val", "test": "test"}


def read_dataset(
    path: str | os.PathLike[str],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    tree_column: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    labelled: bool | None = None,
) -> Dataset:
    """Read CSV, TSV, JSON Lines, FASTA, bracketed trees, CCG derivations or plain text, gzipped or not.

    The suffix gives the format. The columns are `text` or `sequence`, `label` and `tree` unless named; for
    pairs they are `text1`, `text2`, `tree1` and `tree2`, or two names with a comma between them.
    `labelled=True` requires labels, False ignores them, and None takes them if they are there.
    """
    path = Path(path).expanduser()
    if os.path.isdir(path) or not os.path.exists(path):
        problem = "is a folder; name a file in it" if os.path.isdir(path) else "does not exist"
        raise ValueError(f"{path} {problem}")
    suffix = _split_name(path)[1]
    reader = _READERS.get(suffix)
    if reader is None:
        raise ValueError(f"{path}: expected a name that ends in {', '.join(_READERS)}, with or without .gz")
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"expected one character, such as ';', or 'tab' as the delimiter, got {delimiter!r}")
    request = Request(str(path), text_column, label_column, tree_column, delimiter, labelled)
    text = read_text(path, encoding)
    if len(text) > MAX_LINE and suffix != ".json":  # One line may hold a whole JSON array.
        for number, line in enumerate(lines_of(text), 1):
            if len(line) > MAX_LINE:
                raise request.error(number, f"the line has over {MAX_LINE:,} characters, the limit; split it")
    if reader is formats.read_plain:
        reader = formats.txt_format(text, request)
    table = reader(text, request)
    if reader not in (read_delimited, formats.read_json):  # The other formats name their own columns.
        request = dataclasses.replace(request, text=None, label=None, tree=None)
    return to_dataset(table, request)


def find_splits(path: str | os.PathLike[str]) -> dict[str, Path]:
    """A folder's "train" file, with its "val" and "test" files if it has them. A lone file is "train"."""
    path = Path(path).expanduser()
    if os.path.isfile(path):
        return {"train": path}
    try:
        files = sorted(file for file in path.iterdir() if file.is_file())
    except OSError as error:
        raise ValueError(f"{path}: expected a data file or folder: {error.strerror}") from None
    found: dict[str, Path] = {}
    for file in files:
        stem, suffix = _split_name(file)
        if stem in _SPLITS and suffix in _READERS and found.setdefault(_SPLITS[stem], file) != file:
            other = found[_SPLITS[stem]].name
            raise ValueError(
                f"{path}: both {other} and {file.name} could be the {_SPLITS[stem]} file; keep one"
            )
    if "train" not in found:
        raise ValueError(f"{path}: expected a file such as train.csv or train.jsonl in this folder")
    return {split: found[split] for split in ("train", "val", "test") if split in found}


def write_dataset(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    """Write texts, labels, and trees or derivations as JSON Lines, gzipped if the name ends in .gz.

    The file is replaced only once it is whole. Diagrams are not written: they follow from derivations.
    """
    path = Path(path).expanduser()
    if _READERS.get(_split_name(path)[1]) is not formats.read_json:
        raise ValueError(f"{path}: data is written as JSON Lines, so expected a name that ends in .jsonl")
    columns: dict[str, Any] = {}
    sides = {"": dataset} if dataset.second is None else {"1": dataset, "2": dataset.second}
    for number, side in sides.items():
        columns[("sequence" if side.unit == "char" else "text") + number] = side.texts
        if side.derivations is not None:
            columns["tree" + number] = (derivation.to_dict() for derivation in side.derivations)
        elif side.trees is not None:
            columns["tree" + number] = (
                tree.to_dict() if isinstance(tree, DependencyTree) else tree.brackets() for tree in side.trees
            )
    if dataset.questions is not None:
        columns["question"] = dataset.questions
    if dataset.labels is not None:
        columns["label"] = dataset.labels
    if dataset.node_labels is not None:
        columns["node_labels"] = dataset.node_labels
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    write_lines(json_lines(rows), path)


def json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_lines(lines: Iterable[str], path: Path) -> None:
    """Write UTF-8, gzipped if the name ends in .gz, and replace the file only once it is whole."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with (
        replacing(path) as partial,
        # Half a surrogate pair has no UTF-8 form, and its backslash escape is valid JSON.
        opener(partial, "wt", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(lines)


def _split_name(path: Path) -> tuple[str, str]:
    """The stem and the suffix, in lower case and without .gz."""
    return os.path.splitext(path.name.lower().removesuffix(".gz"))

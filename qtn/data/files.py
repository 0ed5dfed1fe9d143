"""Data sets in files and folders."""

import dataclasses
import gzip
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qtn.data import binary, formats
from qtn.data.columns import to_dataset
from qtn.data.dataset import Dataset
from qtn.data.delimited import read_delimited
from qtn.data.fasta import read_fasta
from qtn.data.folders import class_files, join_classes, named_splits, split_name
from qtn.data.labels import Spellings
from qtn.data.plain import WHOLE_LINE, read_plain
from qtn.data.table import Request
from qtn_circuits.writing import replacing
from qtn_parse.decoding import decode, read_bytes, read_text
from qtn_parse.dependency.tree import DependencyTree

# A reader takes a file's text, or its bytes if it is in `binary`, and gives a `Table`.
_SUFFIXES: dict[Any, str] = {
    read_delimited: ".csv .tsv .tab",
    formats.read_json: ".jsonl .ndjson .json",
    read_fasta: ".fasta .fa .fna .faa .fas",
    formats.read_trees: ".trees .tree .mrg .ptb",
    formats.read_ccg: ".auto .auto_extended",
    formats.read_conllu: ".conllu .conll",
    read_plain: ".txt",
    binary.read_excel: ".xlsx .xlsm .xls",
    binary.read_parquet: ".parquet .pq",
    binary.read_numpy: ".npy .npz",
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def read_dataset(
    path: str | os.PathLike[str],
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    tree_column: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    labelled: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    label_spellings: Spellings = None,
) -> Dataset:
    """Read a file, gzipped or not, or a folder that has one file or one folder for each class.

    The suffix gives the format: a table (CSV, TSV, Excel, Parquet, JSON Lines or NumPy), FASTA, bracketed
    trees, CCG derivations or lines of text. The options settle what the file leaves open. A column is given
    by its name or by its position from 1, and a pair by two with a comma between them. `labelled=True`
    requires labels, False ignores them, and None takes them if they are there. `label_spellings` is "keep"
    or "merge", for labels that differ only in case.
    """
    path = Path(path).expanduser()
    if not os.path.exists(path):
        raise ValueError(f"{path} does not exist")
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"expected one character, such as ';', or 'tab' as the delimiter, got {delimiter!r}")
    text, label, tree = (None if x is None else str(x) for x in (text_column, label_column, tree_column))
    request = Request(str(path), text, label, tree, delimiter, labelled, header, sheet, label_spellings)
    if os.path.isdir(path):
        return _read_classes(path, request, encoding)
    reader = _READERS.get(split_name(path)[1])
    if reader is None:
        raise ValueError(f"{path}: expected a name that ends in {', '.join(_READERS)}, with or without .gz")
    return _read_file(path, reader, request, encoding)


def find_splits(path: str | os.PathLike[str]) -> dict[str, Path]:
    """A folder's "train" data, with its "val" and "test" data if it has them.

    Each is a file, or a folder of classes. A lone file or folder of classes is "train".
    """
    path = Path(path).expanduser()
    if os.path.isfile(path):
        return {"train": path}
    found = named_splits(path, _READERS)
    if not found and class_files(path, _READERS):
        return {"train": path}
    if "train" not in found:
        raise ValueError(
            f"{path}: expected a file such as train.csv or train.jsonl in this folder, "
            "or one file or folder for each class"
        )
    return found


def _read_file(path: Path, reader: Any, request: Request, encoding: str | None) -> Dataset:
    if reader.__module__ == binary.__name__:
        return to_dataset(reader(read_bytes(path), request), request)
    text, encoding = decode(path, encoding)
    table = reader(text, request)
    certain = text.isascii() or encoding.lower().startswith("utf")
    del text  # It is as large as the data.
    data = to_dataset(table, request)
    if certain:
        return data
    return data.replace(taken=", ".join(filter(None, [data.taken, f"read as {encoding}"])))


def _read_classes(folder: Path, request: Request, encoding: str | None) -> Dataset:
    files = class_files(folder, _READERS)
    splits = named_splits(folder, _READERS)
    if "train" in splits or not files:
        advice = f"name one, such as {splits['train'].name}" if "train" in splits else "name a file in it"
        raise ValueError(f"{folder} is a folder without one file or folder for each class; {advice}")

    def read(path: Path) -> Dataset:
        reader = _READERS.get(split_name(path)[1], read_plain)
        if reader is read_plain and path.parent != folder:  # In a class's folder, a text file is one example.
            return Dataset([read_text(path, encoding).strip()], source=str(path))
        asked = dataclasses.replace(request, source=str(path), labelled=False)
        if reader is read_plain:
            asked = dataclasses.replace(asked, text=request.text or WHOLE_LINE)
        return _read_file(path, reader, asked, encoding)

    # Parts of one table, such as 2023.csv and 2024.csv, are not classes.
    first = files[0][1]
    if first.parent == folder and (reader := _READERS.get(split_name(first)[1])) not in (None, read_fasta):
        own = _read_file(
            first, reader, dataclasses.replace(request, source=str(first), labelled=None), encoding
        )
        if own.labels is not None and len(set(own.labels)) > 1 and request.labelled is not False:
            raise ValueError(
                f"{folder}: {first.name} has labels of its own, so the files are not one for each class; "
                "name a file, or call the files train and test"
            )
    return join_classes(files, read, request)


def write_dataset(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    """Write the inputs, their labels and their syntax as JSON Lines, gzipped if the name ends in .gz.

    The file is replaced only once it is whole. Diagrams are not written: they follow from derivations.
    """
    path = Path(path).expanduser()
    if _READERS.get(split_name(path)[1]) is not formats.read_json:
        raise ValueError(f"{path}: data is written as JSON Lines, so expected a name that ends in .jsonl")
    columns: dict[str, Any] = {}
    sides = {"": dataset} if dataset.second is None else {"1": dataset, "2": dataset.second}
    for number, side in sides.items():
        if side.features is not None:
            columns["features"] = side.features.tolist()
        else:  # A sequence column is read back in capitals.
            capitals = side.unit == "char" and all(
                "".join(text.upper().split()) == text for text in side.texts
            )
            columns[("sequence" if capitals else "text") + number] = side.texts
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

"""Folders of data: one file or folder for each split, or for each class."""

import os
import re
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from qtn.data.dataset import Dataset
from qtn.data.table import Request

_SPLITS = {"train": "train", "val": "val", "dev": "val", "valid": "val", "validation": "val", "test": "test"}
# What lies beside the data. IMDb keeps its reviews without labels in `unsup`.
_NO_DATA = re.compile(r"(?i)\..*|__macosx|unsup|thumbs\.db|desktop\.ini|(readme|licen[cs]e|lexicon)(\..*)?")


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the suffix in lower case, without .gz."""
    stem, suffix = os.path.splitext(re.sub(r"(?i)\.gz$", "", path.name))
    return stem, suffix.lower()


def named_splits(folder: Path, suffixes: Container[str]) -> dict[str, Path]:
    """The files or folders that are called after a split, or else have one in their name, as mc_train.txt."""
    entries = [path for path in _entries(folder) if path.is_dir() or split_name(path)[1] in suffixes]
    stems = {path: split_name(path)[0].lower() for path in entries}
    exact = "train" in stems.values()
    if exact and any(stem == "train" and path.is_file() for path, stem in stems.items()):
        stems = {path: stem for path, stem in stems.items() if path.is_file()}
    found: dict[str, Path] = {}
    for path, stem in stems.items():
        for word in _SPLITS.keys() & ([stem] if exact else re.split(r"[\W_]", stem)):
            if found.setdefault(split := _SPLITS[word], path) != path:
                raise ValueError(
                    f"{folder}: both {found[split].name} and {path.name} could be the {split} file; keep one"
                )
    if not exact and len(found) < 2 and len(stems) > 1:  # A class may be called train_travel or test_cricket.
        found = {split: path for split, path in found.items() if stems[path] in _SPLITS}
    return {split: found[split] for split in ("train", "val", "test") if split in found}


def class_files(folder: Path, suffixes: Container[str]) -> list[tuple[str, Path]]:
    """Each file with its class: the name of its subfolder, or else its own. Empty without two classes."""
    entries = _entries(folder)
    found = [(sub.name, path) for sub in entries if sub.is_dir() for path in _files_under(sub)]
    if len({label for label, _ in found}) < 2:
        names = {path: split_name(path) for path in entries if path.is_file()}
        if len({stem for stem, _ in names.values()}) == 1:  # rt-polarity.pos and rt-polarity.neg
            found = [(suffix[1:], path) for path, (_, suffix) in names.items() if suffix not in suffixes]
        else:
            found = [
                (stem, path) for path, (stem, suffix) in names.items() if not suffix or suffix in suffixes
            ]
    return found if len({label for label, _ in found}) > 1 else []


def join_classes(files: list[tuple[str, Path]], read: Callable[[Path], Dataset], request: Request) -> Dataset:
    """All files' rows, each labelled with its file's class."""
    parts = [read(path) for _, path in files]
    labels = [label for (label, _), part in zip(files, parts, strict=True) for _ in range(len(part))]
    data = _join(parts, request.source)
    data = data.replace(label_spellings=request.spellings, taken="labels from the names of files or folders")
    return data if request.labelled is False else data.replace(labels=labels)


def _join(parts: list[Dataset], source: str) -> Dataset:
    columns: dict[str, Any] = {}
    for name in ("texts", "trees", "derivations", "features", "questions", "lines", "second"):
        values = [getattr(part, name) for part in parts]
        if all(value is None for value in values):
            continue
        if any(value is None for value in values):
            raise ValueError(f"{source}: its files hold different kinds of data; give them all one format")
        columns[name] = _join(values, source) if name == "second" else [x for value in values for x in value]
    data = Dataset(**columns, unit="char" if all(part.unit for part in parts) else None, source=source)
    return data.replace(files=[part.source for part in parts for _ in range(len(part))])


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _NO_DATA.fullmatch(path.name))
    except OSError as error:
        raise ValueError(f"{folder}: expected a data file or folder: {error.strerror}") from None


def _files_under(folder: Path) -> list[Path]:
    """The files at any depth. Links to folders are not followed, as they may lead in a circle."""
    nested = (
        _files_under(x) if x.is_dir() else [x] for x in _entries(folder) if x.is_file() or not x.is_symlink()
    )
    return [path for paths in nested for path in paths]

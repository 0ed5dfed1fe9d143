"""Public data sets by name. Nothing is downloaded until one is asked for."""

import os

from qtn.data.columns import to_dataset
from qtn.data.dataset import Dataset
from qtn.data.named.catalogue import CATALOGUE, look_up
from qtn.data.named.corpora import Splits
from qtn.data.named.fetching import fetch
from qtn.data.table import Request, Table

__all__ = ["CATALOGUE", "named_dataset", "named_rows"]


def named_dataset(
    name: str, *, cache: str | os.PathLike[str] | None = None, mirror: str | None = None
) -> dict[str, Dataset]:
    """The "train", "test" and, if it has one, "val" split of a set in `CATALOGUE`.

    Source files are downloaded unless `cache` holds them, and are checked by hash at every call. `mirror` is
    the address of a copy of a cache folder, to use in place of the sources.
    """
    splits = {}
    for split, rows in named_rows(name, cache=cache, mirror=mirror).items():
        columns = [(column, [row[column] for row in rows]) for column in rows[0]]
        splits[split] = to_dataset(Table(columns, range(1, len(rows) + 1)), Request(f"{name}/{split}"))
    return splits


def named_rows(
    name: str, *, cache: str | os.PathLike[str] | None = None, mirror: str | None = None
) -> Splits:
    """As `named_dataset`, but as JSON objects, with the columns that a `Dataset` does not hold."""
    entry = look_up(name)
    files = {role: fetch(source, name, cache, mirror) for role, source in entry.sources.items()}
    return entry.decode(files)

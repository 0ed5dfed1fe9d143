"""Give a data set trees from a live parser."""

from collections.abc import Callable, Sequence
from typing import Any

from qtn_parse import AbstractParser

from .dataset import Dataset

_NAMED_ROWS = 5


def report(data: Dataset, failures: dict[int, ValueError]) -> ValueError:
    """One error that names the first few failed rows."""
    lines = [f"{data.where(row)}: {error}" for row, error in sorted(failures.items())[:_NAMED_ROWS]]
    more = [f"and {len(failures) - len(lines)} more rows"] if len(failures) > len(lines) else []
    return ValueError("\n".join(lines + more))


def derive(
    data: Dataset, column: str, compute: Callable[[Dataset], Sequence[Any]], skip: bool
) -> tuple[Dataset, list[str]]:
    """Fill a column, on both sides of pairs. `compute` gives each row a value or a ValueError."""
    sides = [data] if data.second is None else [data, data.second]
    values = [compute(side) for side in sides]
    failures = {
        row: value for side in values for row, value in enumerate(side) if isinstance(value, ValueError)
    }
    if failures and not skip:
        raise report(data, failures)
    kept = [row for row in range(len(data)) if row not in failures]
    first, *second = (
        side[kept].replace(**{column: [found[row] for row in kept]})
        for side, found in zip(sides, values, strict=True)
    )
    skipped = [f"{data.where(row)}: {error}" for row, error in sorted(failures.items())]
    return first.replace(second=second[0] if second else None), skipped


def parse_dataset(data: Dataset, parser: AbstractParser, *, skip: bool = False) -> tuple[Dataset, list[str]]:
    """The data with the parser's trees, and one message for each row that `skip` left out.

    Without `skip`, a row that has no parse is an error.
    """
    return derive(data, "trees", lambda side: parser.parse_all(side.texts), skip)


def all_sentences(data: Dataset) -> Dataset:
    """The rows of single texts as they are; of pairs, the first sentences and then the second ones."""
    if data.second is None:
        return data
    first, second = data, data.second
    both: dict[str, Any] = {
        name: (*getattr(first, name), *getattr(second, name))
        for name in ("texts", "trees", "derivations", "diagrams")
        if getattr(first, name) is not None and getattr(second, name) is not None
    }
    return Dataset(**both, unit=data.unit, source=data.source, lines=data.lines * 2)

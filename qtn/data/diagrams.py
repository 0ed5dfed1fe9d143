"""Give a data set pregroup diagrams."""

from collections import Counter
from collections.abc import Iterable, Mapping

from qtn_parse import Derivation, Diagram, to_diagram

from .dataset import Dataset
from .parsing import derive, report


def with_diagrams(
    data: Dataset, rewrites: Iterable[str] = (), *, skip: bool = False
) -> tuple[Dataset, list[str]]:
    """The data with a diagram for each derivation, and one message for each row that `skip` left out."""
    rewrites = tuple(rewrites)

    def convert(source: Derivation | Diagram | Mapping) -> Diagram | ValueError:
        try:
            if isinstance(source, Derivation):
                return to_diagram(source, rewrites)
            return source if isinstance(source, Diagram) else Diagram.from_dict(source)
        except ValueError as error:
            return error

    def diagrams(side: Dataset) -> list[Diagram | ValueError]:
        sources = side.derivations if side.diagrams is None else side.diagrams
        if sources is None:
            raise ValueError(f"{side.source or 'The data'} has no CCG categories, which diagrams need.")
        return list(map(convert, sources))

    return derive(data, "diagrams", diagrams, skip)


def common_output(data: Dataset, expected: tuple[str, ...] | None) -> tuple[str, ...]:
    """The output type of all diagrams. Rows whose type is not `expected`, or the commonest, are an error."""
    types = [diagram.output_type for diagram in data.diagrams or ()]
    common = expected or Counter(types).most_common(1)[0][0]
    failures = {
        row: ValueError(f"the output type is {' '.join(type_)!r}, where the model reads {' '.join(common)!r}")
        for row, type_ in enumerate(types)
        if type_ != common
    }
    if failures:
        raise report(data, failures)
    return common

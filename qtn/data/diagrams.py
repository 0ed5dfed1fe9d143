"""Give a data set pregroup diagrams."""

from collections import Counter
from collections.abc import Iterable, Mapping

from qtn_parse import DependencyTree, Derivation, Diagram, Tree, to_diagram

from .dataset import Dataset
from .parsing import derive, report


def gives_diagrams(data: Dataset) -> bool:
    """Whether the rows have diagrams, or parses that diagrams follow from."""
    if data.diagrams is not None or data.derivations is not None:
        return True
    return data.trees is not None and all(isinstance(tree, DependencyTree) for tree in data.trees)


def with_diagrams(
    data: Dataset, rewrites: Iterable[str] = (), *, skip: bool = False
) -> tuple[Dataset, list[str]]:
    """The data with a diagram for each parse, and one message for each row that `skip` left out."""
    rewrites = tuple(rewrites)

    def convert(source: Derivation | Tree | Diagram | Mapping) -> Diagram | ValueError:
        try:
            if isinstance(source, Derivation | Tree):
                return to_diagram(source, rewrites)  # type: ignore[arg-type]
            return source if isinstance(source, Diagram) else Diagram.from_dict(source)
        except ValueError as error:
            return error

    def diagrams(side: Dataset) -> list[Diagram | ValueError]:
        if not gives_diagrams(side):
            raise ValueError(
                f"{side.source or 'The data'} has no CCG categories or dependency trees, which diagrams need."
            )
        return list(map(convert, side.diagrams or side.derivations or side.trees or ()))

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

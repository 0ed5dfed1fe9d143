"""From a parse of either kind to a pregroup diagram."""

from collections.abc import Iterable

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.dependency.tree import DependencyTree
from qtn_parse.pregroup.diagram import Diagram
from qtn_parse.pregroup.from_ccg import from_ccg
from qtn_parse.pregroup.from_dependencies import from_dependencies
from qtn_parse.pregroup.rewrites import find_rewrites


def to_diagram(derivation: Derivation | DependencyTree, rewrites: Iterable[str] = ()) -> Diagram:
    r"""The diagram of a CCG derivation or a dependency tree, after the rewrites named (see `REWRITES`).

    >>> from qtn_parse import read_derivation
    >>> phrase = read_derivation("(<T NP 0 2> (<L NP/N X X the NP/N>) (<L N X X cook N>))")
    >>> [word.key for word in to_diagram(phrase).words]
    ['the:n n.l', 'cook:n']
    >>> [word.key for word in to_diagram(phrase, ["determiner"]).words]
    ['cook:n']
    """
    if isinstance(derivation, Derivation):
        return from_ccg(derivation, find_rewrites(rewrites))
    if isinstance(derivation, DependencyTree):
        return from_dependencies(derivation, find_rewrites(rewrites))
    raise ValueError(
        f"Expected a CCG derivation or a dependency tree, got a {type(derivation).__name__}. "
        "A diagram needs categories or heads."
    )

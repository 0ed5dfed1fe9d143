"""From a CCG derivation to a pregroup diagram (Yeung and Kartsaklis 2021)."""

from qtn_parse.ccg.category import Category
from qtn_parse.ccg.derivation import Derivation, Node
from qtn_parse.ccg.rules import BACKWARD_RULES, FORWARD_RULES, fitting_rules, passed_arguments
from qtn_parse.pregroup.builder import DiagramBuilder
from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.rewrites import Rewrite, spider
from qtn_parse.pregroup.types import wind

# A constituent's open legs, in the order of its category's pregroup type.
Legs = list[int]


def from_ccg(derivation: Derivation, rewrites: list[Rewrite]) -> Diagram:
    """The diagram of a derivation. Its output is the type of the root's category."""
    wiring = DiagramBuilder()
    stack: list[Legs] = []
    for node, children in _resolve_conjunctions(derivation).steps():
        if node.rule not in fitting_rules(children, node.category):
            step = f"{' + '.join(map(str, children))} => {node.category}"
            raise ValueError(f"Unsupported rule {node.rule!r}: {step}. Use another parse of this sentence.")
        first = len(stack) - node.arity
        stack[first:] = [
            _apply(wiring, node, children, stack[first:]) if children else _add_word(wiring, node, rewrites)
        ]
    return wiring.finish(stack[0])


def _resolve_conjunctions(derivation: Derivation) -> Derivation:
    """Give each conjunction the category of a function from its conjunct, so that it simply applies.

    A conjunction of several words ("as well as") gets there through a unary rule.
    """
    nodes = [[node] for node in derivation.nodes]
    chains: list[list[int]] = []  # for each constituent, its core and the nodes that only add punctuation
    for index, (node, children) in enumerate(derivation.steps()):
        first = len(chains) - node.arity
        below, chain = chains[first:], []
        if node.rule == "CONJ" and node.rule in fitting_rules(children, node.category):
            left, right = children
            on_left = left.is_conjunction or (left.is_punctuation and not right.is_conjunction)
            function = node.category.taking("/", right) if on_left else node.category.taking("\\", left)
            conjunction = below[0 if on_left else 1]
            if derivation.nodes[conjunction[0]].arity:
                nodes[conjunction[-1]].append(Node(function, 1))
            else:
                for member in conjunction:
                    nodes[member] = [derivation.nodes[member]._replace(category=function)]
            nodes[index] = [node._replace(rule="FA" if on_left else "BA")]
        elif node.rule in ("LP", "RP") and node.arity == 2:
            core = 1 if node.rule == "LP" else 0
            chain = below[core] if children[core] == node.category else []
        chain.append(index)
        chains[first:] = [chain]
    return Derivation(node for group in nodes for node in group)


def _add_word(wiring: DiagramBuilder, node: Node, rewrites: list[Rewrite]) -> Legs:
    return wiring.add_word(Word(node.word, node.category.type), rewrites) if node.category.type else []


def _apply(wiring: DiagramBuilder, node: Node, children: tuple[Category, ...], legs: list[Legs]) -> Legs:
    if node.rule in FORWARD_RULES:
        return _compose(wiring, children[0], children[1], legs[0], legs[1])
    if node.rule in BACKWARD_RULES:
        return _compose(wiring, children[1], children[0], legs[1], legs[0])
    if node.rule in ("FTR", "BTR"):
        return _raise_type(wiring, node.category, legs[0])
    # A unary rule, or punctuation (which has no legs) beside a constituent.
    return wiring.change_type([leg for child in legs for leg in child], node.category.type)


def _compose(wiring: DiagramBuilder, functor: Category, other: Category, own: Legs, others: Legs) -> Legs:
    """Application and every composition: the functor's result takes the place of what it consumes."""
    width = len(functor.argument.type)
    if functor.slash == "/":
        result, argument = own[: len(own) - width], own[len(own) - width :]
    else:
        argument, result = own[:width], own[width:]
    passed = passed_arguments(functor, other) or []
    start = sum(len(category.type) for slash, category in passed if slash == "\\")
    wiring.join(argument, others[start : start + width])
    return others[:start] + result + others[start + width :]


def _raise_type(wiring: DiagramBuilder, raised: Category, legs: Legs) -> Legs:
    """X becomes T T.l X or X T.r T, with nested caps for T."""
    forward = raised.slash == "/"
    caps = [wiring.add(spider((leg, wind(leg, -1 if forward else 1)))) for leg in raised.result.type]
    result, adjoint = [cap[0] for cap in caps], [cap[1] for cap in reversed(caps)]
    return result + adjoint + legs if forward else legs + adjoint + result

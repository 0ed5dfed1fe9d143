"""A CKY chart that keeps one best derivation for each span and category."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from qtn_parse.ccg.category import Category, is_slash, split_atom
from qtn_parse.ccg.derivation import Node
from qtn_parse.ccg.lexicon import VARIABLE

# Application and punctuation are free; the cheapest derivation wins.
_COSTS = {"FC": 1, "BC": 1, "FX": 2, "BX": 2, "FTR": 2, "BTR": 2}


class _Step(NamedTuple):
    """A binary rule, perhaps after raising the type of its left (FC) or right (BC) child."""

    result: Category
    rule: str
    raised: Category | None = None


class _Item(NamedTuple):
    cost: int
    category: Category
    rule: str = ""
    children: tuple["_Item", ...] = ()


def best_parse(
    options: tuple[tuple[Category, ...], ...], goals: tuple[Category, ...]
) -> tuple[Node, ...] | None:
    """The cheapest derivation of the first goal that has one, as nodes without their words.

    `options` has the categories of each word.

    Ties go to the shorter left child, then to the earlier entry. Composition is of first degree and
    conjuncts are no larger than the largest category given, so a span has boundedly many categories
    and the time is cubic in the length.
    """
    largest = max(len(category.symbols) for categories in options for category in categories)
    steps = cache(partial(_steps, largest=largest))
    length = len(options)
    chart = {
        (first, first + 1): {category: _Item(0, category) for category in categories}
        for first, categories in enumerate(options)
    }
    for width in range(2, length + 1):
        for first in range(length - width + 1):
            cell = chart[first, first + width] = {}
            for middle in range(first + 1, first + width):
                for left in chart[first, middle].values():
                    for right in chart[middle, first + width].values():
                        for step in steps(left.category, right.category):
                            item = _combine(step, left, right)
                            if step.result not in cell or item.cost < cell[step.result].cost:
                                cell[step.result] = item
    for goal in goals:
        if roots := [item for found, item in chart[0, length].items() if _match(goal, found) is not None]:
            return _nodes(min(roots, key=lambda item: item.cost))
    return None


def _combine(step: _Step, left: _Item, right: _Item) -> _Item:
    if step.raised and step.rule == "FC":
        left = _Item(left.cost + _COSTS["FTR"], step.raised, "FTR", (left,))
    elif step.raised:
        right = _Item(right.cost + _COSTS["BTR"], step.raised, "BTR", (right,))
    return _Item(left.cost + right.cost + _COSTS.get(step.rule, 0), step.result, step.rule, (left, right))


def _nodes(root: _Item) -> tuple[Node, ...]:
    """An item's nodes in post-order, with each variable replaced by the category that it took."""
    nodes, pending = [], [root]
    while pending:
        item = pending.pop()
        nodes.append(Node(item.category, len(item.children), item.rule))
        for side, child in enumerate(item.children):
            if VARIABLE in child.category.symbols:
                function = item.category.taking(child.category.slash, item.children[1 - side].category)
                child = child._replace(category=function)
            pending.append(child)
    return tuple(reversed(nodes))


def _steps(left: Category, right: Category, largest: int) -> list[_Step]:
    steps = [*_functor_steps("/", left, right, largest), *_functor_steps("\\", right, left, largest)]
    if VARIABLE in left.symbols + right.symbols:
        return steps
    if left.is_conjunction and len(right.symbols) <= largest and not right.is_punctuation:
        steps.append(_Step(right.taking("\\.,", right), "CONJ"))
    if left.is_punctuation:
        steps.append(_Step(right, "LP"))
    if right.is_punctuation:
        steps.append(_Step(left, "RP"))
    return steps


def _functor_steps(slash: str, functor: Category, other: Category, largest: int) -> Iterator[_Step]:
    """The ways in which `functor` takes `other`, on the side that `slash` points to."""
    direction, opposite = ("F", "\\") if slash == "/" else ("B", "/")
    if VARIABLE in other.symbols:
        return
    if functor.slash == slash and (bound := _match(functor.argument, other)) is not None:
        symbols = functor.result.symbols
        if len(bound) <= largest and not (bound and Category(bound).is_punctuation):
            filled = (new for old in symbols for new in (bound if old == VARIABLE and bound else (old,)))
            yield _Step(Category(tuple(filled)), direction + "A")
    if VARIABLE in functor.symbols or not other.slash or "," in other.restrictions:
        return
    inner, passed = other.result, (other.symbols[0], other.argument)
    if functor.slash == slash and "," not in functor.restrictions:
        may_cross = "." not in functor.restrictions + other.restrictions
        if (other.slash == slash or may_cross) and _match(functor.argument, inner) is not None:
            yield _Step(functor.result.taking(*passed), direction + ("C" if other.slash == slash else "X"))
    # An atom is raised only to compose with a function that would take it next.
    waits = other.slash == slash and inner.slash == opposite
    if not functor.slash and waits and _match(inner.argument, functor) is not None:
        raised = inner.result.taking(slash, inner.result.taking(opposite, functor))
        yield _Step(inner.result.taking(*passed), direction + "C", raised)


def _match(wanted: Category, given: Category) -> tuple[str, ...] | None:
    """The symbols that `wanted`'s variable takes (if it has one), or None if `given` does not fit.

    An atom fits if it has at least the wanted features.
    """
    bound: tuple[str, ...] = ()
    position = 0
    for symbol in wanted.symbols:
        taken = given.part(position).symbols if symbol == VARIABLE else (given.symbols[position],)
        if symbol == VARIABLE:
            fits, bound = bound in ((), taken), taken
        elif is_slash(symbol):
            fits = symbol[0] == taken[0][0]
        else:
            (name, features), (given_name, given_features) = split_atom(symbol), split_atom(taken[0])
            fits = name == given_name and features <= given_features
        if not fits:
            return None
        position += len(taken)
    return bound

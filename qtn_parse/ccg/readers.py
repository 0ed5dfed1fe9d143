"""Readers of CCGbank AUTO, depccg JSON and lambeq `CCGTree` JSON."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any, TypeVar

from qtn_parse.ccg.category import CONJ_TAG, parse_category
from qtn_parse.ccg.derivation import Derivation, Node

T = TypeVar("T")

_AUTO = re.compile(
    r"""\s*(?:
      \(\s*<L \s+(?P<leaf>\S+)
        (?: \s+\S+ \s+\S+ \s+(?P<word>\S+) | \s+(?P<extended_word>\S+) (?:\s+\S+){4} ) \s+[^\s>]+>\s*\)
    | \(\s*<T \s+(?P<branch>\S+) (?:\s+(?P<rule>\S+))?? \s+[01] \s+(?P<arity>[0-9]{1,3})\s*>
    | \)
    )""",
    re.VERBOSE,
)
# C&C starts a file with comments. The ID ends at a comma in depccg's files, and at a space in CCGbank's.
_SPACE = re.compile(r"(?:[\s\ufeff]|#.*)*+")
_HEADER = re.compile(r"ID=(?P<id>[^\s,]*).*\s*")
_BEFORE_ITEM = re.compile(r'[\s,]*(?:"[0-9]+"\s*:\s*)?')
_ESCAPES = dict(
    zip(("-LRB-", "-RRB-", "-LCB-", "-RCB-", "-LSB-", "-RSB-", "-LAB-", "-RAB-"), "(){}[]<>", strict=True)
)
_ESCAPE = re.compile("|".join(_ESCAPES))
_DEPCCG_FAILURE = Derivation([Node(parse_category("NP"), word="FAILED")])


def read_derivation(value: str | dict[str, Any] | Derivation) -> Derivation:
    """Read one derivation: AUTO text, or JSON (text or data) from depccg, lambeq or `Derivation.to_dict`.

    >>> read_derivation({"type": "n", "rule": "L", "text": "Ada"}).words
    ('Ada',)
    """
    if isinstance(value, Derivation):
        return value
    found = [_read_item(item) for _, item in _items(value)] if isinstance(value, str) else [_read_item(value)]
    if len(found) != 1:
        raise ValueError(f"Expected one derivation, got {len(found)}.")
    return found[0]


def read_derivations(text: str) -> list[tuple[int, Derivation]]:
    """Read all derivations in a file's text, each with the line (from 1) on which it starts."""
    derivations = []
    line, counted = 1, 0
    try:
        for start, item in _items(text):
            line, counted = line + text.count("\n", counted, start), start
            derivations.append((line, _read_item(item)))
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from error
    return derivations


def _items(text: str) -> Iterator[tuple[int, Any]]:
    """Each derivation's offset and content: JSON data, AUTO nodes or, last, the error that ends the scan."""
    position = _skip(_SPACE, text, 0)
    previous = None
    while position < len(text):
        header = _HEADER.match(text, position)
        position = header.end() if header else position
        try:
            item, end = _scan(text, position)
        except ValueError as error:
            yield position, error
            return
        if isinstance(item, list) or _is_numbered(item):
            yield from _members(text, position + 1, end - 1)
        elif not (header and previous and header["id"] == previous["id"]):
            yield position, item  # Further trees with this ID are worse parses of the same sentence.
        previous = header
        position = _skip(_SPACE, text, end)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _members(text: str, position: int, end: int) -> Iterator[tuple[int, Any]]:
    """The values of a well-formed JSON array or numbered object, decoded one by one for their offsets."""
    while (start := _skip(_BEFORE_ITEM, text, position)) < end:
        item, position = json.JSONDecoder().raw_decode(text, start)
        yield start, item


def _scan(text: str, position: int) -> tuple[Any, int]:
    if not text.startswith(("{", "["), position):
        return _scan_auto(text, position)
    try:
        return json.JSONDecoder().raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise ValueError(f"Expected a derivation in JSON, got malformed JSON ({error}).") from error
    except RecursionError:
        raise ValueError("The JSON is nested too deeply. Use the AUTO format, which has no limit.") from None


def _scan_auto(text: str, position: int) -> tuple[Derivation, int]:
    nodes: list[Node] = []
    open_nodes: list[Node] = []
    children = [0]  # how many each open node has so far, after the count of roots
    while not children[0]:
        match = _AUTO.match(text, position)
        if not match or not (match["leaf"] or match["branch"] or open_nodes):
            rest = text[position : position + 40].strip()
            raise ValueError(
                "Expected a derivation in JSON or in AUTO nodes such as (<T S 0 2> ...) and "
                f"(<L N NN NN word N>), got {repr(rest) if rest else 'the end of the text'}."
            )
        position = match.end()
        if category := match["branch"]:
            rule = match["rule"] or ("CONJ" if category.endswith(CONJ_TAG) else "")
            open_nodes.append(Node(parse_category(category), int(match["arity"]), rule))
            children.append(0)
            continue
        if match["leaf"]:
            node = _leaf(match["leaf"], match["word"] or match["extended_word"])
        else:
            node, count = open_nodes.pop(), children.pop()
            if count != node.arity:
                raise ValueError(f"Expected {node.arity} children under {node.category}, got {count}.")
        nodes.append(node)
        children[-1] += 1
    return Derivation(nodes), position


def _is_numbered(data: Any) -> bool:
    """Whether this is depccg's whole output: lists of parses under sentence numbers."""
    return isinstance(data, dict) and bool(data) and all(re.fullmatch("[0-9]+", str(key)) for key in data)


def _read_item(item: Any) -> Derivation:
    if isinstance(item, ValueError):
        raise item
    if _is_numbered(item) and len(item) == 1:
        (item,) = item.values()
    if isinstance(item, list) and item:
        item = item[0]  # depccg lists a sentence's parses from the best down
    if isinstance(item, Derivation):
        derivation = item
    elif isinstance(item, dict) and "nodes" in item:
        derivation = Derivation(_flat_node(node) for node in _field(item, "nodes", list))
    else:
        derivation = Derivation(_nested_nodes(item))
    if derivation == _DEPCCG_FAILURE:
        raise ValueError("Expected a derivation, got depccg's mark for a sentence with no parse (FAILED).")
    return derivation


def _flat_node(data: Any) -> Node:
    category = _field(data, "cat", str)
    if "word" in data:
        return _leaf(category, _field(data, "word", str))
    return Node(parse_category(category), _field(data, "arity", int), _field(data, "rule", str, ""))


def _nested_nodes(root: Any) -> list[Node]:
    """The nodes of depccg's or lambeq's JSON, in post-order."""
    is_lambeq = isinstance(root, dict) and "cat" not in root
    category_key, rule_key, word_key = ("type", "rule", "text") if is_lambeq else ("cat", "type", "word")
    nodes, pending = [], [root]
    while pending:
        data = pending.pop()
        category = _field(data, category_key, str)
        if children := _field(data, "children", list, []):
            nodes.append(Node(parse_category(category), len(children), _field(data, rule_key, str, "")))
            pending += children
        else:
            nodes.append(_leaf(category, _field(data, word_key, str)))
    return nodes[::-1]


def _field[T](data: Any, key: str, kind: type[T], default: T | None = None) -> T:
    value = data.get(key, default) if isinstance(data, dict) else None
    if not isinstance(value, kind):
        raise ValueError(
            f"Expected a node of a derivation with {key!r} ({kind.__name__}), got {reprlib.repr(data)}."
        )
    return value


def _leaf(category: str, word: str) -> Node:
    return Node(parse_category(category), word=_ESCAPE.sub(lambda match: _ESCAPES[match[0]], word))

"""JSON, bracketed trees and CCG files, each as a table."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from qtn.data.syntax import Syntax, separate_classes
from qtn.data.table import Request, Table, column_key
from qtn_parse.ccg.readers import read_derivations
from qtn_parse.decoding import filled_lines
from qtn_parse.dependency import conllu
from qtn_parse.tree import Tree

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_CCG_KEYS = {"children", "cat", "nodes", "1"}
_NODE_LABEL = re.compile(r"\(\s*([^\s()]*)")


def read_json(text: str, request: Request) -> Table:
    """One object per row, as JSON Lines or in one array; or a parser's CCG derivations."""
    lines: list[int] = []
    records: list[dict[str, Any]] = []
    keys: dict[tuple[str, ...], list[str]] = {}  # For each list of names that some record has.
    for line, record in _json_records(text, request):
        if not isinstance(record, dict):
            raise request.error(
                line, f'expected an object such as {{"text": "..."}}, got {reprlib.repr(record)}'
            )
        if (names := tuple(record)) not in keys:
            keys[names] = own = list(map(column_key, names))
            if any(own.count(key) > 1 for key in request.wanted):
                raise request.error(line, "two keys differ only in case or spaces; rename one")
            if not records and request.wanted.isdisjoint(own) and _CCG_KEYS.intersection(names):
                return read_ccg(text, request)
        lines.append(line)
        records.append(dict(zip(keys[names], record.values(), strict=True)))
    spelled = {key: name for names, own in keys.items() for key, name in zip(own, names, strict=True)}
    request.check_size(len(records), len(spelled))
    columns = [(name, [record.get(key) for record in records]) for key, name in spelled.items()]
    return Table(columns, lines, lines[0] if lines else 1)


def _json_records(text: str, request: Request) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder()
    text = text.rstrip()
    if re.match(r"\s*\[\s*[{\]]", text) and text.endswith("]"):
        text = text[:-1].replace("[", " ", 1)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}, at {text[error.pos : error.pos + 20]!r}"
            raise request.error(line, f"not valid JSON ({error.msg}: {place})") from None
        except (RecursionError, ValueError):
            raise request.error(line, "the JSON is nested too deeply or holds too long a number") from None
        yield line, record


def read_trees(text: str, request: Request) -> Table:
    """One bracketed tree per line, with its class before it, after a tab, or as its root's label."""
    lines, labels, trees = [], [], []
    for number, line in filled_lines(text):
        start = max(line.find("("), 0)
        tree, tab, label = line[start:].rpartition("\t")
        if start or not tab or ")" in label:
            tree, label = line[start:], line[:start].rstrip(" \t,;")
        lines.append(number)
        labels.append(label)
        trees.append(tree)
    roots = [root[1] if (root := _NODE_LABEL.match(tree)) else "" for tree in trees]
    if not any(labels) and all(root.isdecimal() for root in roots):
        labels = roots
    elif not any(labels) and request.label == "root":
        rows = separate_classes(
            [Syntax(*_read_tree(*row, request)) for row in zip(trees, lines, strict=True)]
        )
        trees, nodes, _ = map(list, zip(*rows, strict=True))
        return Table([("tree", trees), ("label", roots), ("node_labels", nodes)], lines, own_names=True)
    request.expect_labels(labels, lines, "write label<TAB>tree, or set --label-column root")
    return Table([("tree", trees), ("label", labels)], lines, own_names=True)


def _read_tree(text: str, line: int, request: Request) -> tuple[Tree, tuple[str | None, ...]]:
    try:
        return Tree.read_labelled(text)
    except ValueError as error:
        raise request.error(line, error) from None


def read_ccg(text: str, request: Request) -> Table:
    """A parser's file of CCG derivations, which holds no labels."""
    try:
        found = read_derivations(text)
    except ValueError as error:
        raise ValueError(f"{request.source}, {error}") from None
    lines = [line for line, _ in found]
    request.expect_labels([], lines, "put the derivations in a table's tree column, beside a label column")
    return Table([("tree", [derivation for _, derivation in found])], lines, own_names=True)


def read_conllu(text: str, request: Request) -> Table:
    """Dependency trees. A sentence's label is in its comment `# label = x`, or in the one that is named."""
    try:
        found = conllu.read_conllu(text)
    except ValueError as error:
        raise ValueError(f"{request.source}, {error}") from None
    lines, name = [sentence.line for sentence in found], request.label or "label"
    texts, labels = [], []
    for _, tree, comments in found:
        named = {column_key(key): value for key, value in comments.items()}
        # The text does not spell the words where a token stands for several, as "du" does for "de le".
        spelt = "".join(named.get("text", "").split()) == "".join(tree.words)
        texts.append(named["text"] if spelt else " ".join(tree.words))
        labels.append(named.get(column_key(name)))
    request.expect_labels(labels, lines, f"give each sentence a comment such as '# {name} = yes'")
    return Table(
        [("text", texts), ("tree", [sentence.tree for sentence in found]), ("label", labels)],
        lines,
        own_names=True,
    )

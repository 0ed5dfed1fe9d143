"""JSON, FASTA, bracketed trees, CCG files and plain text, each as a table."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from qtn.data.delimited import find_header, read_delimited
from qtn.data.syntax import Syntax, separate_classes
from qtn.data.table import Request, Table, column_key
from qtn_parse.ccg.readers import read_derivations
from qtn_parse.decoding import lines_of
from qtn_parse.dependency import conllu
from qtn_parse.tree import Tree

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_FASTA_LABEL = re.compile(r"""\b(?:label|class) ?= ?(?:"([^"]*)"|([^\s|;,\]]*))""", re.IGNORECASE)
_NODE_LABEL = re.compile(r"\(\s*([^\s()]*)")
_LOOKS_LIKE_TREE = re.compile(r"(?:[^\t(]*\t|\d+ )?\(\s*+(?:\(|[^\sa-z()]+\s).*\)(?:\t.*)?")


def read_json(text: str, request: Request) -> Table:
    """One object per row, as JSON Lines or in one array; or a parser's CCG derivations."""
    wanted = request.keys("text", "tree", "label") | {"question", "nodelabels"}
    keys: dict[str, str] = {}
    lines: list[int] = []
    rows: list[dict[str, Any]] = []
    for line, record in _json_records(text, request):
        if not isinstance(record, dict):
            raise request.error(
                line, f'expected an object such as {{"text": "..."}}, got {reprlib.repr(record)}'
            )
        keys |= {name: column_key(name) for name in record if name not in keys}
        row = {keys[name]: value for name, value in record.items() if keys[name] in wanted}
        if len(row) < sum(keys[name] in wanted for name in record):
            raise request.error(line, "two keys differ only in case or spaces; rename one")
        if not (rows or row) and not {"children", "cat", "nodes", "1"}.isdisjoint(record):
            return read_ccg(text, request)
        lines.append(line)
        rows.append(row)
    names = {key: name for name, key in keys.items()}
    columns = [(name, [row.get(key) for row in rows] if key in wanted else []) for key, name in names.items()]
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


def read_fasta(text: str, request: Request) -> Table:
    """Sequences, wrapped or not, under headers such as `>id label=x`, `>id|x` and `>id x`."""
    lines, headers = [], []
    sequences: list[list[str]] = []
    for number, line in _filled_lines(text):
        if line.startswith(">"):
            lines.append(number)
            headers.append(line[1:])
            sequences.append([])
        elif line.startswith(";"):
            continue
        elif not sequences or re.search(r"[^A-Za-z*.\-\s]", line):
            expected = "a sequence's letters or a header" if sequences else "a header"
            raise request.error(number, f"expected {expected} such as '>id label=1', got {line[:40]!r}")
        else:
            sequences[-1].append(line)
    tags = [_FASTA_LABEL.search(header) for header in headers]
    labels = [tag and (tag[1] or tag[2]) for tag in tags] if any(tags) else list(map(_last_field, headers))
    _expect_labels(labels, lines, request, "write headers as '>id label=x', '>id|x' or '>id x'")
    return Table([("sequence", ["".join(parts) for parts in sequences]), ("label", labels)], lines)


def _last_field(header: str) -> str | None:
    fields = header.split("|") if "|" in header else header.split()
    return fields[-1].strip() if "|" in header or len(fields) == 2 else None


def read_trees(text: str, request: Request) -> Table:
    """One bracketed tree per line, with its class before it, after a tab, or as its root's label."""
    lines, labels, trees = [], [], []
    for number, line in _filled_lines(text):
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
        return Table([("tree", trees), ("label", roots), ("node_labels", nodes)], lines)
    _expect_labels(labels, lines, request, "write label<TAB>tree, or set --label-column root")
    return Table([("tree", trees), ("label", labels)], lines)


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
    _expect_labels([], lines, request, "put the derivations in a table's tree column, beside a label column")
    return Table([("tree", [derivation for _, derivation in found])], lines)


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
    _expect_labels(labels, lines, request, f"give each sentence a comment such as '# {name} = yes'")
    return Table([("text", texts), ("tree", [sentence.tree for sentence in found]), ("label", labels)], lines)


def read_plain(text: str, request: Request) -> Table:
    """One text per line."""
    filled = list(_filled_lines(text))
    lines = [number for number, _ in filled]
    _expect_labels([], lines, request, "use CSV or TSV, with a header that names a text and a label column")
    return Table([("text", [line for _, line in filled])], lines)


def txt_format(text: str, request: Request) -> Any:
    """The reader for a .txt file: spreadsheets save tables under that name, and treebanks their trees."""
    header = find_header(text, request)
    keys = set(map(column_key, header.names))
    named = len(keys & request.keys("text", "tree", "label"))
    if request.delimiter or named > 1 or (named and len(keys) > 1 and header.delimiter == "\t"):
        return read_delimited
    return read_trees if _LOOKS_LIKE_TREE.fullmatch(text.lstrip().partition("\n")[0].strip()) else read_plain


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text), 1):
        if line := line.lstrip("\ufeff").strip():
            yield number, line


def _expect_labels(labels: list[Any], lines: list[int], request: Request, advice: str) -> None:
    if request.labelled and lines and not any(labels):
        raise request.error(lines[0], f"found no labels; {advice}")

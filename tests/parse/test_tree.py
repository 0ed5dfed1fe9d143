import random

import nltk
import pytest

from qtn_parse.tree import Tree


def random_tree(rng, size):
    nodes = [rng.choice(["a", "é", ":-RRB-", "-LRB-x", "8\xa01/2"]) for _ in range(size)]
    while True:
        start, width = rng.randrange(len(nodes)), rng.randint(1, 4)
        nodes[start : start + width] = [nltk.Tree(rng.choice("ABC"), nodes[start : start + width])]
        if len(nodes) == 1:
            return nodes[0]


def nested(node):
    """An independent, recursive binarisation."""
    if isinstance(node, str):
        return node.replace("-LRB-", "(").replace("-RRB-", ")").replace("\xa0", " ")
    if len(node) == 1:
        return nested(node[0])
    return node.label(), nested(node[0]), nested(nltk.Tree(node.label(), node[1:]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("(L word)", Tree(("word",), (), ())),
        ("(A (B (C a b)))", Tree(("a", "b"), ((0, 1),), ("C",))),
        ("( (S (N a)\n\t(V b)) )", Tree(("a", "b"), ((0, 1),), ("S",))),
        ("((N a)(V b))", Tree(("a", "b"), ((0, 1),), ("",))),
        ("(A a b c)", Tree(("a", "b", "c"), ((1, 2), (0, 3)), ("A", "A"))),
        ("(A -LRB- f-LRB-x-RRB-)", Tree(("(", "f(x)"), ((0, 1),), ("A",))),
        (nltk.Tree("(S/N)", ["(", "New York"]), Tree(("(", "New York"), ((0, 1),), ("(S/N)",))),
    ],
)
def test_reads_and_writes(source, expected):
    assert Tree.read(source) == Tree.read(expected) == Tree.read(expected.brackets()) == expected


def test_random_trees_match_a_recursive_reading():
    rng = random.Random(0)
    for _ in range(200):
        source = random_tree(rng, rng.randint(1, 20))
        tree = Tree.read(source)
        nodes = list(tree.leaves)
        for (left, right), label in zip(tree.merges, tree.labels, strict=True):
            nodes.append((label, nodes[left], nodes[right]))
        assert nodes[-1] == nested(source)
        assert Tree.read(source.pformat()) == Tree.read(tree.brackets()) == tree


def test_any_depth():
    source = "(A " * 100_000 + "a" + " b)" * 100_000
    assert Tree.read(source).brackets() == source


def test_size_limit(monkeypatch):
    monkeypatch.setattr("qtn_parse.tree.MAX_NODES", 10)
    with pytest.raises(ValueError, match="over 10 leaves"):
        Tree.read("(" * 20)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (" ", "empty string"),
        ("a b", "at the start"),
        ("(A a b", "1 more"),
        ("(A a b))", "after the last"),
        ("(A a) (B b)", "after the last"),
        ("(A (B) b)", "is empty"),
        (3, "got int"),
        (nltk.Tree("A", [("a", "N")]), "a word as each leaf"),
    ],
)
def test_malformed(source, cause):
    with pytest.raises(ValueError, match=cause):
        Tree.read(source)


def test_fuzzed_strings_are_refused_or_round_trip():
    rng = random.Random(1)
    pieces = ["(", "(A ", ")", ")", " ", "a", "b ", "-LRB-", "\xa0", "\n", "\u2003"]
    read = 0
    for _ in range(20_000):
        try:
            tree = Tree.read("(" + "".join(rng.choices(pieces, k=rng.randint(0, 12))) + ")")
        except ValueError:
            continue
        read += 1
        assert len(tree.merges) == len(tree.labels) == len(tree.leaves) - 1
        assert Tree.read(tree.brackets()) == tree
    assert read > 500


@pytest.mark.parametrize("source", ["(S a (VP f-LRB-x-RRB- 8\u00a01/2))", "(L alone)"])
def test_trees_convert_to_nltk_and_back(source):
    tree = Tree.read(source)
    assert tuple(tree.to_nltk().leaves()) == tree.leaves
    assert Tree.read(tree.to_nltk()) == tree

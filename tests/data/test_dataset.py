import weakref

import nltk
import numpy as np
import pytest

from qtn.data import Dataset
from qtn_parse.tokens import Tokenizer

AUTO = r"(<T S 1 2> (<L NP X X dogs NP>) (<L S\NP X X bark S\NP>) )"


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        (np.array([2, 10, 2]), (2, 10, 2)),
        ([True, False, np.True_], (1, 0, 1)),
        (np.array([1.0, 0.0, 1.0]), (1, 0, 1)),
        (["1", "0", "1"], ("1", "0", "1")),
        (np.array(["pos", " POS", "pos "]), ("pos", "pos", "pos")),
        ([1, "other", 1.0], ("1", "other", "1")),
    ],
)
def test_labels(given, labels):
    data = Dataset(np.array(["a", "b", "c"]), given)
    assert repr(data.labels) == repr(labels)
    assert data.classes == sorted(set(labels))


def test_label_indices():
    assert Dataset(["a", "b"], [1, 0]).label_indices(["0", "1", "x"]).tolist() == [1, 0]
    assert Dataset(["a", "b"], ["POS", "neg"]).label_indices(["Neg", "Pos"]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="row 2: unknown label 7"):
        Dataset(["a", "b"], [1, 7]).label_indices([0, 1])
    with pytest.raises(ValueError, match="no labels"):
        Dataset(["a"]).label_indices([0, 1])


def test_indexing_keeps_rows_together():
    data = Dataset([("a", "x"), ("b", "y"), ("c", "z")], [0, 1, 2], diagrams=[(1, 2), (3, 4), (5, 6)])
    for index in (-1, np.int64(2), slice(2, None), [2], np.array([False, False, True])):
        row = data[index]
        assert (row.texts, row.labels, row.diagrams, row.where(0)) == (("c",), (2,), (5,), "row 3")
        assert (row.second.texts, row.second.diagrams, row.second.where(0)) == (("z",), (6,), "row 3")
    assert [len(row) for row in data] == [1, 1, 1]
    assert len(data[[]]) == 0


def test_immutable_and_hashed_by_identity():
    data = Dataset(["a"])
    assert Dataset(["a"]) not in weakref.WeakKeyDictionary({data: 1})
    with pytest.raises(AttributeError):
        data.texts = ("b",)


def test_trees_and_derivations():
    data = Dataset(["don't (go)"], trees=[nltk.Tree.fromstring("(S do n't -LRB-go-RRB-)")])
    assert data.trees[0].leaves == ("do", "n't", "(go)") and data.derivations is None
    parsed = Dataset(None, trees=[AUTO])
    assert parsed.texts == ("dogs bark",) and parsed.trees == (parsed.derivations[0].tree(),)
    plain = Dataset(["dogs bark"], [1])
    assert plain.replace(derivations=parsed.derivations).trees == parsed.trees
    assert plain.trees is None
    assert parsed.replace(trees=["(S dogs bark)"]).derivations is None
    with pytest.raises(ValueError, match="row 1: the tree's leaves differ"):
        parsed.replace(texts=["cats bark"])


def test_sequences_choose_their_tokenizer():
    data = Dataset(["ac gt"], unit="char")
    assert data.texts == ("ACGT",)
    assert data.tokenizer().split("acg t") == list("ACGT")
    assert data.tokenizer(Tokenizer("kmer")).split("acgt") == ["ACG", "CGT"]
    assert Dataset(["a"]).tokenizer() == Tokenizer()


def test_split_is_seeded_and_stratified():
    data = Dataset([str(i) for i in range(101)], [0] * 80 + [1] * 20 + [2])
    rest, part = data.split(0.1, 0)
    assert part.labels == (0,) * 8 + (1,) * 2
    assert sorted(rest.texts + part.texts) == sorted(data.texts)
    assert part.texts == data.split(0.1, 0)[1].texts != data.split(0.1, 1)[1].texts
    assert data.split(0.999, 0)[0].labels == (0, 1, 2)
    assert len(data.split(0.001, 0)[1]) == 1
    with pytest.raises(ValueError, match="too few rows"):
        data[-2:].split(0.5, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("one text",), "expected a list of texts"),
        ((["a", "b"], [1]), "expected 2 labels"),
        ((["a", " "],), "row 2: the text is empty"),
        ((["a", 3],), "row 2: expected a string"),
        ((["a" * 10_000_001],), "row 1: .* over the limit"),
        (([("a", "b"), "c"],), "row 2: expected a pair"),
        ((["a", "b"], [1, float("nan")]), "row 2: the label is missing"),
        ((["a", "b"], None, ["(L a)", None]), "row 2: the tree is missing"),
        ((["a b"], None, ["(S a b"]), "row 1: malformed tree"),
        ((["a big cat"], None, ["(S a cat)"]), "row 1: .* has 'cat' where the text has 'big cat'"),
        ((None, None, [AUTO, "(S a b)"]), "row 2: plain trees and CCG derivations are mixed"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        Dataset(*arguments)

import weakref

import nltk
import numpy as np
import pytest

from qtn.data import Dataset, read_dataset, write_dataset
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


def test_common_spellings_are_not_merged_unasked():
    labels = ["AA"] * 20 + ["Aa"] * 10 + ["aa", "other"]
    with pytest.raises(ValueError, match=r"row 21: .*'AA' \(20 rows\) and 'Aa' .*--label-spellings"):
        Dataset(["x"] * 32, labels)
    assert Dataset(["x"] * 32, labels, label_spellings="merge").classes == ["AA", "other"]
    classes = Dataset(["x"] * 32, labels, label_spellings="keep").classes
    assert classes == ["AA", "Aa", "aa", "other"]
    assert Dataset(["x"] * 3, ["AA", "AA", "aa"]).label_indices(classes).tolist() == [0, 0, 2]
    assert Dataset(["x"] * 2, ["x2", "x²"]).classes == ["x2", "x²"]
    assert Dataset(["x"] * 3, ["0", "00", "001"]).label_indices(["001", "00", "0"]).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("labels", "continuous"),
    [([0.13, 0.23, 1], True), ([0.5, 1.0], False), ([1, 2], False), (range(30), True), ("abab", False)],
)
def test_measurements_are_told_from_classes(labels, continuous):
    data = Dataset(["x"] * len(labels), list(labels))
    assert data.looks_continuous == continuous
    if continuous:
        assert sorted(np.concatenate([part.numbers() for part in data.split(0.4, 0)])) == list(labels)


@pytest.mark.parametrize("labels", [[{2, 0}, [], (1,)], np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])])
def test_several_labels(labels):
    data = Dataset(["a", "b", "c"], labels)
    assert data.label_sets() == ((0, 2), (), (1,))
    assert [len(part) for part in data.split(0.3, 0)] == [2, 1]
    with pytest.raises(ValueError, match="--head multilabel"):
        data.label_indices([0, 1, 2])


def test_features(tmp_path):
    data = Dataset(features=np.arange(12).reshape(3, 2, 2), labels=[0, 1, 0])
    assert data[1:].features.tolist() == [[[4, 5], [6, 7]], [[8, 9], [10, 11]]]
    assert data.describe() == "3 rows; 2 x 2 features each; 2 classes: 0 (2), 1 (1)"
    write_dataset(data, tmp_path / "d.jsonl")
    assert (read_dataset(tmp_path / "d.jsonl").features == data.features).all()
    for rows in ([[1, 2], [3]], [[1, 2], [3, np.nan]], [[1, 2], [3, "x"]]):
        with pytest.raises(ValueError, match="row 2"):
            Dataset(features=rows)


def test_node_labels_stay_out_of_the_rules(tmp_path):
    data = Dataset(None, trees=["(3 (2 a) (4 fine) film)"])
    write_dataset(data, tmp_path / "d.jsonl")
    for rows in (data, read_dataset(tmp_path / "d.jsonl")):
        assert (rows.labels, rows.node_labels) == ((3,), ((2, 4, None, None, 3),))
        assert rows.trees[0].labels == ("X", "X")


def test_copies_drop_what_was_derived():
    data = Dataset(None, trees=["(3 (2 a) (4 b))"], diagrams=["old"])
    assert data.derived("key", lambda: 1) == data.derived("key", lambda: 2) == 1
    changed = data.replace(trees=["(S a b)"])
    assert (changed.diagrams, changed.node_labels, changed.derived("key", lambda: 3)) == (None, None, 3)
    assert data[:].derived("key", lambda: 4) == 4


@pytest.mark.parametrize(
    ("texts", "tokenizer"),
    [
        (["acgtggca", "TTGACN"], Tokenizer("char", sequence=True)),
        (["MKVLAAGA", "MSTNPKPQ"], Tokenizer("char", sequence=True)),
        (["01101001", "11100010", "00010111"], Tokenizer("char")),
        (["A WONDERFUL FILM", "cat"], Tokenizer()),
        (["gag", "tact", "wonderful"], Tokenizer()),
    ],
)
def test_strings_of_symbols_are_not_words(texts, tokenizer):
    data = Dataset(texts)
    assert (list(data.texts), data.tokenizer()) == (texts, tokenizer)

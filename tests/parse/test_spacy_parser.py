import random

import pytest

from qtn_parse import SpacyParser, Tree, parser_from_dict
from qtn_parse.dependency.spacy_parser import binarise

spacy = pytest.importorskip("spacy")
VOCAB = spacy.blank("en").vocab


def doc(words, heads, deps, pos=None):
    return spacy.tokens.Doc(VOCAB, words.split(), heads=heads, deps=deps.split(), pos=pos and pos.split())


@spacy.Language.component("first_word_is_the_head")
def first_word_is_the_head(parsed):
    for token in parsed:
        token.head, token.dep_ = parsed[0], "dep" if token.i else "ROOT"
    return parsed


def test_nouns_start_on_the_left_and_verbs_on_the_right():
    parsed = doc(
        "the owl in town sees mice .",
        [1, 4, 1, 2, 4, 4, 4],
        "det nsubj prep pobj ROOT dobj punct",
        "DET NOUN ADP NOUN VERB NOUN PUNCT",
    )
    expected = "(punct (nsubj (prep (det the owl) (pobj in town)) (dobj sees mice)) .)"
    assert binarise(parsed) == Tree.read(expected)


def test_sentences_are_joined():
    parsed = doc("owls hoot run mice hide", [1, 1, 2, 4, 4], "nsubj ROOT ROOT nsubj ROOT")
    assert binarise(parsed) == Tree.read("(sentence (sentence (nsubj owls hoot) run) (nsubj mice hide))")


def test_a_phrase_cut_off_from_its_head_joins_an_ancestor():
    parsed = doc("talk starts on owls", [1, 1, 0, 2], "nsubj ROOT prep pobj")
    assert binarise(parsed) == Tree.read("(nsubj talk (prep starts (pobj on owls)))")


def test_any_forest_gives_a_tree_over_the_words_in_order():
    rng = random.Random(0)
    for _ in range(300):
        order = rng.sample(range(size := rng.randint(1, 12)), size)
        heads = {token: rng.choice(order[: rank + 1]) for rank, token in enumerate(order)}
        words = [f"w{index}" for index in range(size)]
        tree = binarise(doc(" ".join(words), [heads[index] for index in range(size)], "dep " * size))
        assert tree.leaves == tuple(words)
        assert Tree.read(tree.brackets()) == tree


def test_a_pipeline_in_a_folder(tmp_path):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("first_word_is_the_head")
    pipeline.to_disk(tmp_path)
    parser = parser_from_dict(SpacyParser(str(tmp_path)).to_dict())
    first, empty, long, last = parser.parse_all(["Don't  (hoot)\n\tnow", "", "a" * 1_000_001, "owls"])
    assert first.leaves == ("Do", "n't", "(", "hoot", ")", "now")
    assert "empty" in str(empty) and "at most 1000000 characters" in str(long)
    assert last == Tree(("owls",), (), ())


def test_unusable_models(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(ValueError, match="dependency parser"):
        SpacyParser(str(tmp_path)).parse("owls hoot")
    with pytest.raises(ValueError, match="Cannot load"):
        SpacyParser(str(tmp_path / "missing")).parse("owls hoot")

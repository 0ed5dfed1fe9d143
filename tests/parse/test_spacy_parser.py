import json
import shutil

import pytest

from qtn_parse import SpacyParser, Tree, parser_from_dict, to_diagram
from qtn_parse.dependency.spacy_parser import read_doc

spacy = pytest.importorskip("spacy")
VOCAB = spacy.blank("en").vocab


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: folder)
    return folder


def binarise(parsed):
    return Tree.read(read_doc(parsed).brackets())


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


def test_a_pipeline_in_a_folder(tmp_path):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("first_word_is_the_head")
    pipeline.to_disk(tmp_path)
    parser = parser_from_dict(SpacyParser(str(tmp_path)).to_dict())
    first, empty, long, last = parser.parse_all(["Don't  (hoot)\n\tnow", "", "a" * 1_000_001, "owls"])
    assert first.leaves == ("Do", "n't", "(", "hoot", ")", "now")
    assert "empty" in str(empty) and "at most 1000000 characters" in str(long)
    assert last.brackets() == "(L owls)"


def test_a_saved_parser_has_a_name_and_a_version_and_no_path(tmp_path, own_data_folder):
    pipeline = spacy.blank("en", meta={"name": "owlish", "version": "1.2.0"})
    pipeline.add_pipe("first_word_is_the_head")
    pipeline.to_disk(tmp_path)
    saved = SpacyParser(tmp_path).to_dict()
    assert (saved["model"], saved["version"]) == ("en_owlish", "1.2.0") and "/" not in json.dumps(saved)
    assert parser_from_dict(saved) == SpacyParser(tmp_path)
    with pytest.warns(UserWarning, match=r"1\.1\.0, and 1\.2\.0 is here"):
        parser_from_dict(saved | {"version": "1.1.0"}).parse("owls hoot")

    shutil.rmtree(own_data_folder)  # as on another machine
    with pytest.raises(ValueError, match="Cannot load the spaCy model 'en_owlish'"):
        parser_from_dict(saved).parse("owls hoot")


@pytest.mark.skipif(not SpacyParser().is_installed(), reason="needs en_core_web_sm")
def test_the_real_model_gives_every_text_a_diagram():
    parser = SpacyParser()
    assert parser.to_dict()["version"].startswith("3.")
    keys = [word.key for word in to_diagram(parser.parse("The dog chased a ball in the park.")).words]
    assert keys[:3] == ["The:n n.l", "dog:n", "chased:n.r s n.l"] and len(keys) == 8
    texts = [
        "Big storm",
        "Who wrote it?",
        "It rained. We left! Why?",
        "?!",
        "...",
        "zxqv",
        "\N{OWL}",
        "(a) b",
    ]
    assert {to_diagram(tree).output_type for tree in parser.parse_all(texts)} == {("s",)}


def test_unusable_models(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(ValueError, match="dependency parser"):
        SpacyParser(str(tmp_path)).parse("owls hoot")
    with pytest.raises(ValueError, match="Cannot load"):
        SpacyParser(str(tmp_path / "missing")).parse("owls hoot")

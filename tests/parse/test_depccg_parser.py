"""depccg's own grammar and search, on given tag scores in place of a trained model's."""

import sys
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pytest

from qtn_parse import DepccgParser, parser_from_dict, to_diagram
from qtn_parse.ccg import depccg_parser

TAGS = {"owls": "N", "mice": "N", "chase": r"(S[dcl]\NP)/NP", "and": "conj", ".": "."}


@pytest.fixture(autouse=True)
def forget_models():
    yield
    depccg_parser._load.cache_clear()


@pytest.fixture
def given_tags(monkeypatch):
    types = pytest.importorskip("depccg.types")
    config = SimpleNamespace(config=files("depccg") / "models" / "grammar_en.json")
    options = SimpleNamespace(disable_category_dictionary=True, disable_seen_rules=True)
    tags = [str(tag) for tag in pytest.importorskip("depccg.config").read_params(config.config, options)[3]]

    def scores(words):
        tag_scores = np.full((len(words), len(tags)), -np.inf, np.float32)
        tag_scores[range(len(words)), [tags.index(TAGS[word]) for word in words]] = 0
        return types.ScoringResult(tag_scores, np.zeros((len(words), len(words) + 1), np.float32))

    tagger = SimpleNamespace(predict_doc=lambda doc: ([scores(words) for words in doc], tags))
    models = SimpleNamespace(load_model=lambda model: (tagger, config), SEMANTIC_TEMPLATES={})
    monkeypatch.setitem(sys.modules, "depccg.instance_models", models)


def test_parses_and_failures(given_tags, capsys):
    parsed, long, failed = DepccgParser().parse_all(["owls chase mice.", "owls " * 251, "and"])
    assert parsed.words == ("owls", "chase", "mice", ".")
    assert to_diagram(parsed).cups == ((0, 1), (3, 4))
    assert "at most 250 words" in str(long)
    assert "no parse of 'and'" in str(failed)
    assert capsys.readouterr() == ("", "")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "depccg.lang", None)
    parser = parser_from_dict(DepccgParser("rebank").to_dict())
    assert parser == DepccgParser("rebank")
    with pytest.raises(ImportError, match=r'pip install "\.\[depccg\]"'):
        parser.parse("owls chase mice")

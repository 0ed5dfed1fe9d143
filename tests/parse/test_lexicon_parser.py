import json
import random
import subprocess
import sys

import pytest
from nltk.ccg import chart, lexicon

from qtn_parse import Derivation, LexiconParser, parser_from_dict, read_derivation, to_diagram

LEXICON = r"""
# A small grammar
:- S, N   # sentences are the goal
Verb :: S\N/N
Ada => N[sg]
owls => N[pl]
mice --> N[pl] {mice}
old=>N/N
see => Verb
hoot => S\N[pl]
hoots => S\N[sg]
near => (N\N)/N
that => (N\N)/(S/N)
that => (N\N)/(S\N)
often => (S\N)\(S\N)
and => var\.,var/.,var
"""
PARSER = LexiconParser(LEXICON + "don't => (S\\N)/(S\\N)\n, => var\\.,var/.,var\n; => ;")


def rules(text, parser=PARSER):
    return " ".join(node.rule for node in parser.parse(text).nodes if node.arity)


def test_application_is_preferred():
    assert rules("old old owls see mice") == "FA FA FA BA"


def test_an_object_relative_needs_raising_and_composition():
    assert rules("Ada see mice that owls see") == "FTR FC FA BA FA BA"
    assert rules("Ada see often mice") == "BX FA BA"


def test_backward_raising():
    parser = LexiconParser(":- S, N, P\n a => (S/N)\\P\n b => N\n c => S/(S\\P)")
    assert rules("c a b", parser) == "BTR BC FA"


def test_variables_take_the_category_of_the_conjunct():
    diagram = to_diagram(PARSER.parse("owls hoot and see mice"))
    assert diagram.words[2].key == "and:s.r n.r.r n.r s s.l n"
    assert to_diagram(PARSER.parse("owls, mice hoot")).words[1].key == ",:n.r n n.l"


def test_conj_is_a_conjunction():
    assert rules("a or a", LexiconParser(":- N, conj\n a => N\n or => conj")) == "CONJ BA"


def test_slash_restrictions():
    entries = ":- S, N\n a => S/N\n c => N\n b => S\\"
    assert rules("a b c", LexiconParser(entries + "S")) == "BX FA"
    for restriction in ".,":
        with pytest.raises(ValueError, match="no parse"):
            LexiconParser(f"{entries}{restriction}S").parse("a b c")


def test_entries_win_over_the_tokeniser_and_marks_need_no_entry():
    derivation = PARSER.parse(" owls  don't; hoot!\n")
    assert derivation.words == ("owls", "don't", ";", "hoot", "!")
    assert [word.word for word in to_diagram(derivation).words] == ["owls", "don't", "hoot"]


def test_failures_stay_in_place():
    texts = ["Ada hoots", "Ada hoot", "bats see voles", " ", "old " * 300, "Ada hoots"]
    first, *failures, last = PARSER.parse_all(iter(texts))
    assert first == last == PARSER.parse("Ada hoots")
    assert all(isinstance(failure, ValueError) for failure in failures)
    expected = ["no parse of 'Ada hoot' as S", "lexicon: 'bats', 'voles'", "empty", "at most 250 words"]
    assert all(part in str(failure) for part, failure in zip(expected, failures, strict=True))


def test_noun_phrases_and_several_sentences():
    assert to_diagram(PARSER.parse("old owls")).output_type == ("n",)
    diagram = to_diagram(PARSER.parse("Ada hoots?! old mice! owls hoot"))
    assert [word.key for word in diagram.words if word.kind == "rule"] == [
        "[n -> s.r s] n.r s.r s",
        "[s -> s.r s] s.r s.r s",
    ]
    assert diagram.output_type == ("s",)
    assert len(PARSER.parse("owls see mice. " * 200).words) == 800
    with pytest.raises(ValueError, match=r"no parse of 'Ada hoot \.' as S or N"):
        PARSER.parse("owls hoot. Ada hoot. owls hoot.")


def test_an_entry_for_all_other_words():
    parser = LexiconParser(LEXICON + "<unk> => N\n<unk> => Verb")
    keys = [word.key for word in to_diagram(parser.parse("owls chase old voles")).words]
    assert keys == ["owls:n", "chase:n.r s n.l", "old:n n.l", "voles:n"]


def test_parses_are_not_listed():
    text = "owls see mice" + " near old owls and mice" * 10  # more than 10^10 parses
    assert set(PARSER.parse(text).tree().labels) == {"FA", "BA"}


def test_whatever_nltk_parses_by_application_and_composition_parses_here():
    text = LEXICON.replace("[sg]", "").replace("[pl]", "") + "maybe => S/S\ntoo => S\\S"
    theirs = chart.CCGChartParser(
        lexicon.fromstring(text), chart.ApplicationRuleSet + chart.CompositionRuleSet
    )
    ours, rng, parsed = LexiconParser(text), random.Random(0), 0
    for _ in range(1500):
        words = rng.choices(
            ["owls", "Ada", "old", "see", "hoot", "near", "maybe", "too"], k=rng.randint(2, 5)
        )
        if next(theirs.parse(words), None):
            assert to_diagram(ours.parse(" ".join(words))).output_type == ("s",)
            parsed += 1
    assert parsed > 20


def test_every_parse_is_a_valid_derivation():
    rng = random.Random(0)
    words = ["owls", "owls", "Ada", "old", "see", "hoot", "that", "often", "and", ",", "don't", "."]
    results = PARSER.parse_all(" ".join(rng.choices(words, k=rng.randint(2, 7))) for _ in range(4000))
    derivations = [result for result in results if isinstance(result, Derivation)]
    assert len(derivations) > 20
    for derivation in derivations:
        assert to_diagram(derivation).output_type in {("s",), ("n",)}
        assert read_derivation(derivation.to_dict()) == derivation


def test_files_and_saving(tmp_path):
    path = tmp_path / "lexicon.txt"
    path.write_text(LEXICON, encoding="utf-8-sig", newline="\r\n")
    parser = LexiconParser.from_file(path)
    assert {parser, parser_from_dict(json.loads(json.dumps(parser.to_dict())))} == {LexiconParser(LEXICON)}
    assert rules("owls hoot", LexiconParser(path.read_bytes().decode())) == "BA"
    path.write_text(LEXICON, encoding="utf-16")
    assert LexiconParser.from_file(path) == parser
    path.write_text(LEXICON + "owls -- N")
    with pytest.raises(ValueError, match=r"lexicon\.txt: line \d+ of the lexicon"):
        LexiconParser.from_file(path)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "with primitives"),
        (":- S\na => N", "line 2 .* got 'N'"),
        (":- S\n\na => (S/S", "line 3 .* Expected a category"),
        (":- S\na S", "line 2 .* 'word => category'"),
        (":- S,", "line 1"),
        (":- S\nF :: S\n" + "F :: F/F\n" * 60, "at most 128 atoms"),
    ],
)
def test_malformed_lexicons(text, message):
    with pytest.raises(ValueError, match=message):
        LexiconParser(text)


def test_fuzzed_lexicons():
    rng, outcomes = random.Random(0), set()
    for _ in range(1000):
        start = rng.randrange(len(LEXICON))
        patch = rng.choice([*"()/\\[]{}#.,:\n ", "var", "=>", "::", ""])
        try:
            parser = LexiconParser(LEXICON[:start] + patch + LEXICON[start + rng.randrange(3) :])
            outcomes.add(to_diagram(parser.parse("old owls and mice that Ada see see owls")).output_type)
        except ValueError:
            outcomes.add(None)
    assert {("s",), None} <= outcomes


@pytest.mark.parametrize(
    "data",
    [
        None,
        {},
        {"parser": "bobcat"},
        {"parser": "lexicon"},
        {"parser": "lexicon", "lexicon_text": 1},
        {"parser": "spacy", "model": []},
        {"parser": "depccg", "model": "other"},
    ],
)
def test_malformed_parser_settings(data):
    with pytest.raises(ValueError, match="Expected"):
        parser_from_dict(data)


def test_no_heavy_library_loads():
    code = (
        "import sys, qtn_parse; qtn_parse.LexiconParser(':- N\\na => N').parse('a');"
        "print(*{'jax', 'nltk', 'numpy', 'spacy', 'qtn', 'qtn_circuits'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

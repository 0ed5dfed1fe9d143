import dataclasses
import json
import random

import pytest

from qtn_parse.tokens import _WORDS, Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It's not, I CAN'T; don’t!", "It 's not , I CA N'T ; do n’t !"),
        ("a well-made (F-16) film... -- 'so' o'clock", "a well - made ( F-16 ) film ... -- ' so ' o'clock"),
        ("Mr. J. Doe paid $1,000.50 in the U.S.", "Mr. J. Doe paid $ 1,000.50 in the U.S."),
        ("the end.Next w_1 w_12.", "the end . Next w_1 w_12 ."),
        ("see https://example.org/a-b.", "see https://example.org/a-b ."),
        ("cafe\u0301, naïve हिन्दी। мир 映画👍🏽", "cafe\u0301 , naïve हिन्दी । мир 映 画 👍🏽"),
    ],
)
def test_words_and_already_split_text(text, tokens):
    assert Tokenizer().split(text) == Tokenizer().split(tokens) == tokens.split()


def test_words_keep_every_visible_character():
    rng = random.Random(0)
    pieces = [*"aZn't’s.-,1_<>/&\u0301\u200d\xa0\x1c\0\ud800 \n映😀", "n't", "http://", "<br"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 15)))
        tokens = Tokenizer().split(text)
        assert all(tokens) and "".join(tokens) == "".join(text.split())


def test_characters_and_kmers():
    assert Tokenizer("char").split(" e\u0301 \n B") == ["é", " ", "B"]
    assert Tokenizer("char", sequence=True).split("ac\n gN") == list("ACGN")
    assert Tokenizer("kmer", k=2).split("abcd") == ["ab", "bc", "cd"]
    assert Tokenizer("kmer", k=5).split("abc") == ["abc"]
    assert Tokenizer("kmer").split(" ") == []


def test_normalise():
    assert Tokenizer().normalise("Cafe\u0301s") == "Cafés"
    assert Tokenizer(lower=True).normalise("ÉTÉ") == "été"
    assert Tokenizer(lemmas=True).normalise("films") == "film"
    assert Tokenizer("char", sequence=True).normalise("a") == "A"


def test_settings_survive_json():
    tokenizer = Tokenizer("kmer", k=4, sequence=True)
    assert {Tokenizer(**json.loads(json.dumps(dataclasses.asdict(tokenizer))))} == {tokenizer}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"unit": "byte"}, "token unit"),
        ({"k": 0}, "for k"),
        ({"lower": "no"}, "bool for lower"),
        ({"unit": "char", "lemmas": True}, "word tokens"),
        ({"lemmas": True, "language": "xx"}, "no lemmas"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Tokenizer(**settings)


def test_a_long_run_of_flags_is_cut_into_flags():
    assert Tokenizer().split("🇫🇷" * 50_000 + "🇫") == ["🇫🇷"] * 50_000 + ["🇫"]


def test_a_long_run_of_marks_is_normalised_in_pieces():
    assert (
        Tokenizer().normalise("x" + "\u0301\u0316" * 128_000)
        == "x" + ("\u0316" * 128 + "\u0301" * 128) * 1000
    )


@pytest.mark.parametrize(
    ("text", "tokens", "released"),
    [
        ("It’s “so” didn´t", "It 's \" so \" did n't", "It ’s “ so ” didn ´ t"),
        ("この映画はiPhone15で", "こ の 映 画 は iPhone15 で", "この映画はiPhone15で"),
        ("หนังดี 한국어", "ห นั ง ดี 한국어", "หนังดี 한국어"),
        ("l'acqua dov’è qu'il l' eau", "l' acqua dov' è qu' il l' eau", "l'acqua dov’è qu'il l ' eau"),
        ("O'Hara ma'am aujourd'hui", "O'Hara ma'am aujourd'hui", "O'Hara ma'am aujourd'hui"),
    ],
)
def test_both_versions_of_the_rules(text, tokens, released):
    for tokenizer, expected in [(Tokenizer(), tokens), (Tokenizer(rules=1), released)]:
        assert list(map(tokenizer.normalise, tokenizer.split(text))) == expected.split()


def test_other_spellings():
    assert Tokenizer().other_spellings("paris") == ("Paris", "PARIS")
    assert Tokenizer(rules=1).other_spellings("FILM") == ()


@pytest.mark.parametrize("rules", [1, 2])
def test_the_short_cut_for_plain_words_follows_the_rules(rules):
    words = (
        "a",
        "A",
        "Mr",
        "vs",
        "corp",
        "Prof",
        "corps",
        "film",
        "12",
        "12345",
        "http",
        "https",
        "dont",
        "l",
        "qu",
    )
    for run in (word + chr(code) for word in words for code in range(33, 127)):
        assert Tokenizer(rules=rules).split(run) == _WORDS[rules].findall(run)

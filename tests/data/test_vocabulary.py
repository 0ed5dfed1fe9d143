import random

import pytest

from qtn.data import Dataset
from qtn.data.vocabulary import Tokens, tokenise, word_key
from qtn_parse import Tokenizer


@pytest.mark.parametrize("tokenizer", [Tokenizer(), Tokenizer(lower=True), Tokenizer("kmer", k=2)], ids=repr)
@pytest.mark.parametrize("block", [500, 2**20])
def test_numbers_spell_what_the_tokenizer_gives(tokenizer, block, monkeypatch):
    monkeypatch.setattr("qtn.data.runs._BLOCK", block)
    rng = random.Random(0)
    pieces = [
        *"aAb.,' \n\xa0é",
        "e\u0301",
        "n't",
        "<unk>",
        "U.S.",
        "<br />",
        "映",
        "abcdefgh",
        "\0",
        "\ud800",
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(20))) + "z" for _ in range(300)]
    expected = [[word_key(tokenizer.normalise(piece)) for piece in tokenizer.split(text)] for text in texts]
    tokens = tokenise(Dataset(texts), tokenizer, from_trees=False)
    assert list(tokens.lists()) == expected
    assert tokens.keys == list(dict.fromkeys(key for row in expected for key in row))


def test_rows_may_be_empty_or_absent():
    assert list(Tokens.of([["a", "b"], [], iter("b")]).lists()) == [["a", "b"], [], ["b"]]
    assert list(tokenise(Dataset([]), Tokenizer(), from_trees=False).lists()) == []

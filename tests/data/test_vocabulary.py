import random

import pytest

from qtn.data import Dataset
from qtn.data.vocabulary import tokenise, word_key
from qtn_parse import Tokenizer


@pytest.mark.parametrize("tokenizer", [Tokenizer(), Tokenizer(lower=True), Tokenizer("kmer", k=2)], ids=repr)
def test_numbers_spell_what_the_tokenizer_gives(tokenizer):
    rng = random.Random(0)
    pieces = [*"aAb.,' \n\xa0é", "e\u0301", "n't", "<unk>", "U.S.", "<br />"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(20))) + "z" for _ in range(300)]
    expected = [[word_key(tokenizer.normalise(piece)) for piece in tokenizer.split(text)] for text in texts]
    tokens = tokenise(Dataset(texts), tokenizer, from_trees=False)
    assert list(tokens.lists()) == expected
    assert tokens.keys == list(dict.fromkeys(key for row in expected for key in row))

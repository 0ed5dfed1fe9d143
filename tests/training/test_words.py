import gzip

import jax
import numpy as np
import pytest
import safetensors.numpy

import qtn
from qtn.boxes.embeddings import word_vectors
from qtn.models.words import STRATEGY_NAMES
from qtn_parse import LexiconParser

KEY = jax.random.key(0)
GOOD, BAD = ["fine", "great", "lovely", "superb"], ["dull", "awful", "poor", "dreadful"]
TRAIN = qtn.Dataset(GOOD[:3] * 2 + BAD[:3] * 2, labels=[1] * 6 + [0] * 6)
UNSEEN = ["superb", "dreadful"]
GLOVE = "".join(
    f"{word} {sign} {i / 10} {i % 2 / 10}\n"
    for sign, words in ((1, GOOD), (-1, BAD))
    for i, word in enumerate(words)
)


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "words.vec"
    path.write_text("8 3\n" + GLOVE)
    return path


@pytest.fixture(scope="module")
def trained(vectors):
    model = qtn.start_from_embeddings(qtn.TTN(TRAIN, key=KEY), vectors)
    return qtn.fit(model, TRAIN, key=KEY, learning_rate=0.05, epochs=40).model


def angles_of(model, word):
    box = next(box for box in model.schemes(word)[0].boxes if box.table == "words")
    return model.bind(box)[1]


def test_glove_and_fasttext_files_agree(vectors, tmp_path):
    (tmp_path / "glove.txt.gz").write_bytes(gzip.compress(GLOVE.encode()))
    for path in (vectors, tmp_path / "glove.txt.gz"):
        np.testing.assert_array_equal(word_vectors(str(path), ["Great", "8"]), [[1, 0.1, 0.1], [np.nan] * 3])


def test_a_token_table_averages_a_words_pieces(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    pieces = tokenizers.models.WordPiece({"[UNK]": 0, "owl": 1, "##s": 2}, unk_token="[UNK]")
    tokenizer = tokenizers.Tokenizer(pieces)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = {"embeddings.word_embeddings.weight": np.arange(6, dtype=np.float32).reshape(3, 2)}
    safetensors.numpy.save_file(table, tmp_path / "model.safetensors")
    np.testing.assert_array_equal(word_vectors(str(tmp_path), ["owl", "owls"]), [[2, 3], [3, 4]])


def test_words_move_by_their_vectors(vectors):
    model = qtn.TTN(TRAIN, key=KEY)
    started = qtn.start_from_embeddings(model, vectors, scale=0.3)
    moves = np.array([angles_of(started, word) - angles_of(model, word) for word in GOOD[:3] + BAD[:3]])
    assert moves.std() == pytest.approx(0.3, rel=1e-4)
    np.testing.assert_allclose(moves[:3, 0], -moves[3:, 0], atol=1e-5)


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_a_strategy_leaves_known_words_and_survives_saving(trained, strategy, tmp_path):
    model = qtn.with_unknown_words(trained, strategy, key=KEY)
    np.testing.assert_allclose(model.predict_proba(GOOD[:2]), trained.predict_proba(GOOD[:2]), atol=1e-6)
    qtn.save(model, tmp_path)
    np.testing.assert_array_equal(qtn.load(tmp_path).predict_proba(UNSEEN), model.predict_proba(UNSEEN))


def test_what_unseen_words_get(trained):
    default, zero, random = (qtn.with_unknown_words(trained, name, key=KEY) for name in STRATEGY_NAMES[:3])
    np.testing.assert_array_equal(*(angles_of(default, word) for word in UNSEEN))
    assert not angles_of(zero, "superb").any()
    assert not np.allclose(*(angles_of(random, word) for word in UNSEEN))
    np.testing.assert_allclose(random.predict_proba(UNSEEN[::-1])[::-1], random.predict_proba(UNSEEN))


def test_the_perceptron_carries_training_to_unseen_words(trained):
    assert qtn.with_unknown_words(trained, "embed-nn", key=KEY).predict(UNSEEN) == [1, 0]


def test_discocat_pairs_take_embeddings(vectors, tmp_path):
    parser = LexiconParser("\n".join([":- S, N", "film => N", *(f"{word} => S/N" for word in GOOD + BAD)]))
    pairs = qtn.Dataset([("fine film", "great film"), ("dull film", "lovely film")], labels=[1, 0])
    model = qtn.Pairs(qtn.DisCoCat(pairs, parser=parser, key=KEY), pairs, key=KEY)
    model = qtn.with_unknown_words(qtn.start_from_embeddings(model, vectors, scale=0.5), "embed-nn", key=KEY)
    qtn.save(model, tmp_path)
    unseen = qtn.Dataset([("superb film", "superb film"), ("superb film", "dreadful film")])
    same = qtn.load(tmp_path).predict_proba(unseen)[:, 1]
    assert same[0] == pytest.approx(1, abs=1e-5)
    assert same[1] < 0.999


def test_bad_input_is_explained(vectors, tmp_path):
    model = qtn.TTN(TRAIN, key=KEY)
    with pytest.raises(ValueError, match="start_from_embeddings"):
        qtn.with_unknown_words(model, "embed-nn", key=KEY)
    with pytest.raises(ValueError, match="embed-raw"):
        qtn.with_unknown_words(model, "guess", key=KEY)
    with pytest.raises(ValueError, match="positive scale"):
        qtn.start_from_embeddings(model, vectors, scale=0)
    path = tmp_path / "words.vec"
    with pytest.raises(ValueError, match="does not exist"):
        qtn.start_from_embeddings(model, path)
    for text, message in [("fine 1 2\ndull 1\n", "line 2"), ("fine 1 2\n", "fewer than two")]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            qtn.start_from_embeddings(model, path)

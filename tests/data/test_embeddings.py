import gzip
import json
import random
import unicodedata
import warnings
import zipfile

import numpy as np
import pytest

from qtn.boxes.embeddings import MAX_LINE, word_vectors

VECTORS = "3 2\ncafé 1 -2.5\n. . . 0 0\nowl .5 1e-1\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "v.vec").write_bytes(content.encode() if isinstance(content, str) else content)
        return word_vectors(str(tmp_path / "v.vec"), ["café", "Owl", "."])

    return read


@pytest.mark.parametrize(
    "content",
    [
        VECTORS.encode("utf-8-sig"),
        gzip.compress(VECTORS.encode()),
        unicodedata.normalize("NFD", VECTORS),
        VECTORS.replace(" ", "\t"),
        *[VECTORS.replace("\n", end) for end in ("\r\n", "\r", " \n\n  ")],
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_vectors_as_people_save_them(read, content):
    np.testing.assert_array_equal(read(content), [[1, -2.5], [0.5, 0.1], [np.nan, np.nan]])


def test_words_in_another_encoding_are_not_lost_silently(read):
    with pytest.warns(UnicodeWarning, match="line 2"):
        assert read(VECTORS.encode("cp1252"))[1].tolist() == [0.5, 0.1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VECTORS.encode("utf-16"), "expected UTF-8"),
        (gzip.compress(VECTORS.encode())[:-9], "damaged"),
        ("a 1\nowl 1 2\n", "line 2: expected a word and 1 numbers"),
        ("owl 0,5 1\n", "line 1: expected a word"),
        ("owl inf 1\n", "line 1: expected a word"),
        (gzip.compress(b"a" * 2 * MAX_LINE), "line 1: over the limit"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=f"v.vec.*{message}"):
        read(content)


def test_fuzzed_vectors_are_read_or_refused_by_name(read):
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        damaged = bytearray(VECTORS.encode())
        at = rng.randrange(len(damaged))
        damaged[at : at + rng.randrange(4)] = rng.choices(b"1e-. \n\t,a\0\xe9", k=rng.randrange(3))
        try:
            with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
                outcomes.add(len(read(bytes(damaged))))
        except ValueError as error:
            outcomes.add(str(error).count("v.vec"))
    assert outcomes == {1, 3}


def test_vectors_in_a_zip_archive(tmp_path):
    path = tmp_path / "glove.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("2d.txt", VECTORS)
    assert word_vectors(str(path), ["owl"]).tolist() == [[0.5, 0.1]]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("1d.txt", "owl 7")
    assert word_vectors(str(path / "1d.txt"), ["owl"]).tolist() == [[7]]
    with pytest.raises(ValueError, match=r"It has 2d\.txt, 1d\.txt"):
        word_vectors(str(path), ["owl"])
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ValueError, match="damaged"):
        word_vectors(str(path), ["owl"])


def test_a_sharded_bfloat16_model_with_byte_level_pieces(tmp_path):
    pytest.importorskip("tokenizers")
    from ml_dtypes import bfloat16
    from safetensors.numpy import save_file

    space = "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"
    pieces = ["a", "b", space, "ab", f"{space}ab"]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    model = {"type": "BPE", "vocab": {x: i for i, x in enumerate(pieces)}, "merges": ["a b", f"{space} ab"]}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": byte_level, "model": model}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    shards = {"position_embeddings.weight": "absent.safetensors", "tok_embeddings.weight": "2.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    save_file({"tok_embeddings.weight": np.arange(5.0)[:, None].astype(bfloat16)}, tmp_path / "2.safetensors")
    assert word_vectors(str(tmp_path), ["ab", "b"]).tolist() == [[4], [1.5]]
    assert word_vectors(str(tmp_path), ["ab"], in_sentence=False).tolist() == [[3]]

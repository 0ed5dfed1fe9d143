"""Word vectors from a fastText or GloVe text file, or from a Hugging Face model's token table."""

import contextlib
import functools
import io
import json
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from qtn_parse.decoding import open_bytes
from qtn_parse.tokens import composed

Matrix = tuple[tuple[float, ...], ...]

MAX_LINE = 1_000_000

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_TEXT_SUFFIXES = (".vec", ".txt", ".gz", ".zip")
_IN_ZIP = re.compile(r"(.*\.zip)(?:[/\\](.+))?", re.IGNORECASE)
# The names that model families give the table, best first. Tables of positions and segments have others.
_TOKEN_TABLES = (
    re.compile(r"(word_embeddings|embed_tokens|wte|shared)\.weight$"),
    re.compile(r"(^|\.)((tok|token|tokens|word)_embed\w*|embed_in|embed|embeddings?)(\.weight)?$"),
)
_WEIGHTS = "model.safetensors"


def frozen(value: Any) -> Any:
    """Nested lists or an array as nested tuples, which a static field can hold."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def word_vectors(
    source: str, words: Sequence[str], in_sentence: bool = True
) -> Float[np.ndarray, "words features"]:
    """A vector for each word: NaN where a text file lacks it, even in lower case.

    Args:
        in_sentence: cut each word into pieces as a model does after another word. In byte-level BPE its first
            piece then holds the space before it.
    """
    if os.path.exists(file := _file_of(source)) and not os.path.isdir(file):
        return _from_text(source, words)
    if source.lower().endswith(_TEXT_SUFFIXES):
        raise ValueError(f"The file of word vectors {source} does not exist.")
    tokenizer, table = _token_table(source)
    texts = ["a", *(f"a {word}" if in_sentence else word for word in words)]
    before, *encodings = tokenizer.encode_batch(texts, add_special_tokens=False, padding=None)
    pieces = (encoding.ids[len(before.ids) * in_sentence :] for encoding in encodings)
    return np.array([table[ids].mean(0) if ids else np.full(table.shape[1], np.nan) for ids in pieces], float)


def _from_text(path: str, words: Sequence[str]) -> Float[np.ndarray, "words features"]:
    wanted = {*words, *map(str.lower, words)}
    found: dict[str, np.ndarray] = {}
    size = 0
    for number, line in _lines(path):
        word, _, rest = line.lstrip("\ufeff \t").replace("\t", " ").partition(" ")
        if not rest.strip() or (not size and word.isdecimal() and rest.strip().isdecimal()):
            continue  # a blank line, or fastText's header
        word, size = composed(word), size or len(rest.split())
        if word not in wanted or word in found:
            continue
        numbers = rest.split()
        if len(numbers) > size and not _NUMBER.fullmatch(numbers[0]):
            continue  # GloVe has a few entries with spaces in them; no token has any.
        if len(numbers) != size or not all(map(_NUMBER.fullmatch, numbers)):
            raise ValueError(
                f"{path}, line {number}: expected a word and {size} numbers, as on the first line."
            )
        found[word] = np.array(numbers, float)
    if not size:
        raise ValueError(f"{path}: expected lines of a word and its numbers; found none.")
    missing = np.full(size, np.nan)
    return np.array([found.get(word, found.get(word.lower(), missing)) for word in words])


def _file_of(source: str) -> str:
    """The path itself, or the archive of one such as glove.6B.zip/glove.6B.50d.txt."""
    return match[1] if (match := _IN_ZIP.fullmatch(source)) and os.path.isfile(match[1]) else source


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    """The bytes of a file, or of one in a zip archive."""
    if not (match := _IN_ZIP.fullmatch(path)) or not os.path.isfile(match[1]):
        with open_bytes(Path(path)) as file:
            yield file
        return
    try:
        with zipfile.ZipFile(match[1]) as archive:
            names = [x for x in archive.namelist() if x.endswith((".txt", ".vec")) and "__MACOSX" not in x]
            if match[2] not in archive.namelist() and (match[2] or len(names) != 1):
                raise ValueError(
                    f"{match[1]}: name one of its files of vectors, as in {match[1]}/FILE. "
                    f"It has {', '.join(names) or 'none':.300}."
                )
            with archive.open(match[2] or names[0]) as file:
                yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{match[1]}: the archive is damaged or locked ({error}).") from None


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, streamed, as these files run to gigabytes."""
    undecoded = 0
    with _opened(path) as file, io.TextIOWrapper(file, "utf-8", errors="replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if "\0" in line:
                raise ValueError(f"{path}, line {number}: expected UTF-8 text, got a NUL byte.")
            if len(line) >= MAX_LINE:
                raise ValueError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters.")
            if not undecoded and "\N{REPLACEMENT CHARACTER}" in line:
                undecoded = number
            yield number, line
    if undecoded:
        message = f"{path}, line {undecoded}: this word is not UTF-8, so it and any like it are left out."
        warnings.warn(message, UnicodeWarning, stacklevel=2)


@functools.lru_cache(maxsize=1)
def _token_table(name: str) -> tuple[Any, Float[np.ndarray, "tokens features"]]:
    try:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError
        from tokenizers import Tokenizer
    except ImportError as error:
        raise ImportError(
            'Vectors from Hugging Face need `pip install ".[embeddings]"` in a clone.'
        ) from error
    import ml_dtypes  # noqa: F401  (it teaches NumPy bfloat16)
    from safetensors import SafetensorError, safe_open

    def fetch(file: str) -> str:
        return os.path.join(name, file) if os.path.isdir(name) else hf_hub_download(name, file)

    try:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json")).compile()
        try:
            with safe_open(fetch(_WEIGHTS), "np") as tensors:
                shards = dict.fromkeys(tensors.keys(), _WEIGHTS)
        except (FileNotFoundError, EntryNotFoundError):  # Only the shard that holds the table is fetched.
            shards = json.loads(Path(fetch(f"{_WEIGHTS}.index.json")).read_bytes())["weight_map"]
        key = next((key for pattern in _TOKEN_TABLES for key in shards if pattern.search(key)), None)
        weights = key and fetch(os.path.basename(shards[key]))
    except Exception as error:  # the hub and the tokenizer raise many kinds
        raise ValueError(
            f"{name} is neither a file of word vectors nor a model that could be fetched: {error}"
        ) from None
    if not weights:
        raise ValueError(f"{name} has no token table: no tensor has a name such as embed_tokens.weight.")
    try:
        with safe_open(weights, "np") as tensors:
            return tokenizer, tensors.get_tensor(key).astype(np.float32)
    except (OSError, SafetensorError) as error:
        raise ValueError(f"{name}: cannot read the token table {key}: {error}") from None


def principal_components(
    centred: Float[np.ndarray, "words features"], size: int
) -> Float[np.ndarray, "features kept"]:
    """The map to at most `size` leading components, scaled so that their mean variance is 1."""
    components = np.linalg.svd(centred, full_matrices=False)[2][: min(size, len(centred) - 1)].T
    return components / (centred @ components).std()


@dataclass(frozen=True)
class Embedding:
    """A source of vectors, centred on the training words and perhaps reduced to principal components.

    With `components`, the features have unit mean variance and `scale` turns them into radians. Without, the
    features are the centred vectors times `scale`.
    """

    source: str
    mean: tuple[float, ...] = field(repr=False, hash=False)
    components: Matrix = field(repr=False, hash=False)  # (features, kept)
    scale: float
    in_sentence: bool = False  # as for `word_vectors`; models in format 1 cut each word alone

    @classmethod
    def fit(
        cls, source: str, words: Sequence[str], size: int | None, scale: float
    ) -> tuple["Embedding", Float[np.ndarray, "words kept"]]:
        """The embedding with up to `size` components, and the words' `features`.

        With no size the vectors stay whole, and their mean square length becomes `scale` squared.
        """
        source = os.path.abspath(source) if os.path.exists(_file_of(source)) else source
        vectors = word_vectors(source, words)
        known = vectors[np.isfinite(vectors).all(1)] if words else vectors
        if len(known) < 2 or not known.std(0).any():
            raise ValueError(f"{source} has distinct vectors for fewer than two of the training words.")
        mean = known.mean(0)
        if size is None:
            embedding = cls(source, frozen(mean), (), scale / float(np.sqrt(known.var(0).sum())), True)
        else:
            components = principal_components(known - mean, size)
            embedding = cls(source, frozen(mean), frozen(components), scale, True)
        return embedding, embedding._reduced(vectors)

    def features(self, words: Sequence[str]) -> Float[np.ndarray, "words kept"]:
        """The reduced vectors. A word that the source lacks gets the mean, which is 0."""
        return self._reduced(word_vectors(self.source, words, self.in_sentence))

    def _reduced(self, vectors: Float[np.ndarray, "words features"]) -> Float[np.ndarray, "words kept"]:
        if vectors.shape[1] != len(self.mean):
            raise ValueError(
                f"{self.source} has vectors of {vectors.shape[1]} numbers; the model needs {len(self.mean)}."
            )
        centred = np.nan_to_num(vectors - self.mean)
        return centred @ np.array(self.components) if self.components else centred * self.scale

    def offsets(
        self, features: Float[np.ndarray, "words kept"], n_angles: int
    ) -> Float[np.ndarray, "words angles"]:
        """The leading features as changes of angle."""
        features = features[:, :n_angles]
        return self.scale * np.pad(features, ((0, 0), (0, n_angles - features.shape[1])))

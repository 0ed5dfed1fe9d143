"""Readers: the part of a model that turns raw input into tokens, with a tree or a diagram."""

import abc
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qtn_circuits.checks import one_of, whole
from qtn_circuits.part import Part
from qtn_parse import REWRITES, AbstractParser, SpacyParser, Tokenizer, factor, lift

from .dataset import Dataset
from .diagrams import common_output, gives_diagrams, with_diagrams
from .parsing import parse_dataset
from .vocabulary import Tokens, tokenise, word_key

_SENTENCE = ("s",)


class Token(str):
    """A token's key, which remembers its `position` in the input and any `features` that it has."""

    position: int
    features: Float[np.ndarray, " features"] | None


class Reading(NamedTuple):
    """What a reader makes of a data set.

    Attributes:
        tokens: the tokens of all rows.
        syntax: each row's tree or diagram, if it has one.
        features: numbers that go with each token, which the boxes turn into angles.
    """

    tokens: Tokens
    syntax: Sequence[Any] | None = None
    features: Float[np.ndarray, "tokens features"] | None = None

    def rows(self) -> Iterator[tuple[list[Token], Any]]:
        """Each row's tokens with its tree or diagram."""
        features = iter(() if self.features is None else self.features)
        for row, keys in enumerate(self.tokens.lists()):
            tokens = list(map(Token, keys))
            for position, token in enumerate(tokens):
                token.position, token.features = position, next(features, None)
            yield tokens, None if self.syntax is None else self.syntax[row]


class AbstractReader(Part):
    """Turns rows of input into tokens. To write your own, define `read`.

    Attributes:
        min_count: tokens that are rarer than this in the training data count as unknown.
    """

    min_count: int = eqx.field(static=True, default=1, kw_only=True)

    # This has no annotation, so that a subclass may make it a field.
    closed = False  # whether the model has no unknown token, and so refuses tokens that training never saw

    def __check_init__(self) -> None:
        whole(self.min_count, "min_count", 1)

    @abc.abstractmethod
    def read(self, data: Dataset) -> Reading:
        """The tokens of data that `parse` has returned."""

    def regroup(self, data: Dataset) -> Dataset:
        """The data with its columns as the reader takes them, before pairs are told from single texts."""
        return data

    def parse(self, data: Dataset, *, skip: bool = False) -> tuple[Dataset, list[str]]:
        """The data with the trees or diagrams that `read` needs, and a message for each row left out.

        Unless `skip` is set, a row that has no parse is an error.
        """
        return data, []

    def prepare(self, train: Dataset) -> Self:
        """The reader with whatever it learns from parsed training data."""
        return self

    def other_spellings(self, token: str) -> Sequence[str]:
        """Spellings to try, in order, for a token that the model does not know."""
        return ()


class TextReader(AbstractReader):
    """Words, characters or k-mers. With `trees`, the leaves of each row's tree.

    Attributes:
        parser: gives trees to data that has none.
    """

    tokenizer: Tokenizer = eqx.field(static=True, default=Tokenizer())
    trees: bool = eqx.field(static=True, default=False)
    parser: AbstractParser | None = eqx.field(static=True, default=None)

    def parse(self, data: Dataset, *, skip: bool = False) -> tuple[Dataset, list[str]]:
        _expect_texts(data)
        if not self.trees or data.trees is not None:
            return data, []
        return _parsed(data, self.parser, "a tree for each text", skip)

    def read(self, data: Dataset) -> Reading:
        return Reading(tokenise(data, self.tokenizer, self.trees), data.trees)

    def other_spellings(self, token: str) -> Sequence[str]:
        return self.tokenizer.other_spellings(token)


class DiagramReader(AbstractReader):
    """A pregroup diagram for each row, with a token for each of its states.

    Attributes:
        rewrites: names from `qtn_parse.REWRITES`, applied when a parse becomes a diagram.
        output_type: the type of all diagrams, taken from the training data. If those differ it is s, and a
            trained box lifts any other type to s.
        max_legs: a word with more legs is factored into a chain of narrower states.
    """

    tokenizer: Tokenizer = eqx.field(static=True, default=Tokenizer())
    parser: AbstractParser | None = eqx.field(static=True, default=None)
    rewrites: tuple[str, ...] = eqx.field(static=True, default=())
    output_type: tuple[str, ...] | None = eqx.field(static=True, default=None)
    max_legs: int | None = eqx.field(static=True, default=None)

    def __check_init__(self) -> None:
        for name in self.rewrites:
            one_of(name, "a rewrite", REWRITES)

    def parse(self, data: Dataset, *, skip: bool = False) -> tuple[Dataset, list[str]]:
        _expect_texts(data)

        def compute() -> tuple[Dataset, list[str]]:
            rows, unparsed = data, list[str]()
            if not gives_diagrams(data):
                rows, unparsed = _parsed(data, self.parser, "dependency trees or CCG derivations", skip)
            rows, unsupported = with_diagrams(rows, self.rewrites, skip=skip) if len(rows) else (rows, [])
            return rows, unparsed + unsupported

        return data.derived(("diagrams", self.parser, self.rewrites, skip), compute)

    def prepare(self, train: Dataset) -> Self:
        types = {diagram.output_type for diagram in train.diagrams or ()}
        return replace(self, output_type=types.pop() if len(types) == 1 else _SENTENCE)

    def read(self, data: Dataset) -> Reading:
        diagrams = list(data.diagrams or ())
        if self.output_type == _SENTENCE:
            diagrams = [lift(diagram, _SENTENCE) if diagram.outputs else diagram for diagram in diagrams]
        common_output(data.replace(diagrams=diagrams), self.output_type)
        if self.max_legs is not None:
            diagrams = [factor(diagram, self.max_legs) for diagram in diagrams]
        key = functools.cache(lambda word: word_key(self.tokenizer.normalise(word)))
        rows = ([key(x.word) if x.kind == "word" else x.word for x in diagram.words] for diagram in diagrams)
        return Reading(Tokens.of(rows), diagrams)

    def other_spellings(self, token: str) -> Sequence[str]:
        return self.tokenizer.other_spellings(token)


class FeatureReader(AbstractReader):
    """Rows of numbers. Column i is the token "x<i>", and its numbers are that token's features.

    The numbers are standardised by the training data's `mean` and `scale`, one for each feature. If the
    training table's columns had `names`, those of other tables are found by name.
    """

    length: int = eqx.field(static=True, default=0)
    mean: tuple[tuple[float, ...], ...] = eqx.field(static=True, default=())
    scale: tuple[tuple[float, ...], ...] = eqx.field(static=True, default=())
    names: tuple[str, ...] | None = eqx.field(static=True, default=None)

    def prepare(self, train: Dataset) -> Self:
        features = _features(train)
        deviation = features.std(0)
        # A column that hardly varies, like the corner of an image, would otherwise be blown up.
        scale = np.where(deviation > 0, deviation, 1) if features.shape[1] < 32 else features.std((0, 1))
        mean, scale = np.broadcast_arrays(features.mean(0), np.where(scale > 0, scale, 1))
        mean, scale = (tuple(map(tuple, x.tolist())) for x in (mean, scale))
        return replace(self, length=features.shape[1], mean=mean, scale=scale, names=train.feature_names)

    def read(self, data: Dataset) -> Reading:
        features = _features(data.with_feature_order(self.names))
        rows, length, width = features.shape
        if (length, width) != np.shape(self.mean):
            raise ValueError(
                f"Expected rows of {self.length} columns with {len(self.mean[0])} number(s) each, as in "
                f"training; {data.source or 'the data'} has {length} with {width}."
            )
        keys = [f"x{column}" for column in range(length)]
        tokens = Tokens(keys, np.tile(np.arange(length, dtype=np.int32), rows), np.full(rows, length))
        return Reading(tokens, data.trees, ((features - self.mean) / self.scale).reshape(-1, width))


def default_parser(train: Dataset, diagrams: bool) -> AbstractParser | None:
    """spaCy's English pipeline, unless the data has its own trees, or parses that give `diagrams`."""
    if train.features is not None or (gives_diagrams(train) if diagrams else train.trees is not None):
        return None
    if not (parser := SpacyParser()).is_installed():
        raise ValueError(
            f"The model needs a parse of each text, and {train.source or 'the data'} has none. For English, "
            'install spaCy with `pip install ".[spacy]"` in a clone and '
            f"`python -m spacy download {parser.model}`. Or add a `tree` column, or give the model a parser "
            "(--lexicon, --parser)."
        )
    return parser


def _features(data: Dataset) -> Float[np.ndarray, "rows length features"]:
    if data.features is None:
        raise ValueError(
            f"The model reads rows of numbers, and {data.source or 'the data'} has texts. "
            "Give it qtn.Dataset(features=...)."
        )
    return np.asarray(data.features, float).reshape(*data.features.shape[:2], -1)


def _expect_texts(data: Dataset) -> None:
    if data.features is not None:
        raise ValueError(f"The model reads texts, and {data.source or 'the data'} has rows of numbers.")


def _parsed(data: Dataset, parser: AbstractParser | None, what: str, skip: bool) -> tuple[Dataset, list[str]]:
    if parser is None:
        raise ValueError(
            f"The model needs {what}, and {data.source or 'the data'} has none. Add a `tree` column "
            "(`qtn parse` writes one), or give the model a parser (--lexicon, --parser)."
        )
    return parse_dataset(data, parser, skip=skip)

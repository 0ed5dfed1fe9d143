"""The reader of text circuits: from a text and a question to nouns, and to sentences that act on them."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Self

import equinox as eqx

from qtn_parse import DependencyTree, SpacyParser, Tokenizer

from .dataset import Dataset
from .readers import AbstractReader, Reading
from .vocabulary import Tokens

BLANK = "_"  # stands for a noun in a sentence's pattern

_SENTENCE_END = re.compile(r"[.!?]+")
_MOST_PARSED = 2000  # sentences; they show which words are nouns as well as all would


class Sentence(NamedTuple):
    """A sentence's pattern, such as "_ follows _", and the wires of its nouns in order."""

    pattern: str
    wires: tuple[int, ...]


class Story(NamedTuple):
    """A text's sentences and its question. Wire i belongs to the row's token i."""

    sentences: tuple[Sentence, ...]
    question: Sentence


class StoryReader(AbstractReader):
    """Gives each row a token for each of its nouns, and a `Story`.

    A row's question is in the data's `questions`, or else is the text's last sentence. A noun is a name or
    one of `nouns`, and a name is any capitalised word that is not among `words`.

    Attributes:
        nouns: the lemmas of the common nouns. By default they are found in the training texts with spaCy, if
            that is installed.
        words: the training words, in lower case, that are not names.
    """

    nouns: tuple[str, ...] | None = eqx.field(static=True, default=None)
    words: tuple[str, ...] = eqx.field(static=True, default=())

    def regroup(self, data: Dataset) -> Dataset:
        """A pair is a text and its question."""
        return data if data.second is None else data.replace(questions=data.second.texts, second=None)

    def prepare(self, train: Dataset) -> Self:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        rows = list(_rows(train))
        told = list(dict.fromkeys(sentence for sentences, _ in rows for sentence in sentences))
        inside = {word for sentence in told for word in sentence[1:]}
        seen = inside | {sentence[0] for sentence in told}
        names = {word for word in seen if word[0].isupper() and word.lower() not in seen}
        names = {name for name in names if name in inside or name.lower() not in ENGLISH_STOP_WORDS}
        words = {word.lower() for word in seen.union(*(question for _, question in rows)) - names}
        nouns = _common_nouns(told, names) if self.nouns is None else map(_lemmas().normalise, self.nouns)
        return replace(self, nouns=tuple(sorted(nouns)), words=tuple(sorted(words)))

    def read(self, data: Dataset) -> Reading:
        nouns, words = set(self.nouns or ()), set(self.words)

        def noun(word: str) -> str | None:
            if nouns and (lemma := _lemmas().normalise(word)) in nouns:
                return lemma
            return word if word[0].isupper() and word.lower() not in words else None

        tokens, stories = [], []
        for row, (sentences, question) in enumerate(_rows(data)):
            wires: dict[str, int] = {}
            read = []
            for sentence in (*sentences, question):
                found = list(map(noun, sentence))
                # A common noun has a state of its own, which the noun alone prepares as a first sentence.
                for new in dict.fromkeys(name for name in found if name and name not in wires):
                    wires[new] = len(wires)
                    read += [Sentence(new, (wires[new],))] if new in nouns else []
                pattern = " ".join(BLANK if x else w.lower() for w, x in zip(sentence, found, strict=True))
                read.append(Sentence(pattern, tuple(dict.fromkeys(wires[name] for name in found if name))))
            if not read[-1].wires:
                raise ValueError(
                    f"{data.where(row)}: the question {' '.join(question)!r:.80} names no noun. A noun is a "
                    "capitalised name, or a word that the model was given as `nouns` (--noun)."
                )
            tokens.append(list(wires))
            stories.append(Story(tuple(sentence for sentence in read[:-1] if sentence.wires), read[-1]))
        return Reading(Tokens.of(tokens), stories)


def _rows(data: Dataset) -> Iterator[tuple[list[tuple[str, ...]], tuple[str, ...]]]:
    """Each row's sentences and its question, as words."""
    for row, text in enumerate(data.texts):
        sentences = _sentences(text)
        if data.questions is None and text.rstrip().endswith("?") and len(sentences) > 1:
            yield sentences[:-1], sentences[-1]
            continue
        question = data.questions and data.questions[row]
        if not isinstance(question, str) or len(asked := _sentences(question)) != 1:
            raise ValueError(
                f"{data.where(row)}: expected a question of one sentence, in the column `question` or at the "
                "end of the text."
            )
        yield sentences, asked[0]


def _sentences(text: str) -> list[tuple[str, ...]]:
    """The words of each sentence, without its final marks."""
    sentences: list[list[str]] = [[]]
    for word in Tokenizer().split(text):
        if _SENTENCE_END.fullmatch(word):
            sentences.append([])
        else:
            sentences[-1].append(word)
    return [tuple(sentence) for sentence in sentences if sentence]


def _common_nouns(sentences: list[tuple[str, ...]], names: set[str]) -> set[str]:
    """The lemmas that spaCy mostly tags as nouns.

    One that occurs in a single fixed phrase, as in "goes in the direction of", is part of that phrase.
    """
    parser = SpacyParser()
    if not parser.is_installed():
        return set()
    # Sentences that differ only in their names are parsed once.
    distinct = {tuple(BLANK if word in names else word for word in words): words for words in sentences}
    texts = [" ".join(words) + "." for words in islice(distinct.values(), _MOST_PARSED)]
    uses: dict[str, list[bool]] = defaultdict(list)
    arguments = set()
    for tree in parser.parse_all(texts):
        if isinstance(tree, DependencyTree):
            for word, tag, relation in zip(tree.words, tree.tags, tree.relations, strict=True):
                if word not in names:
                    uses[lemma := _lemmas().normalise(word)].append(tag in ("NOUN", "PROPN"))
                    arguments |= {lemma} if relation in ("nsubj", "nsubjpass", "dobj") else set()
    return {
        lemma
        for lemma, as_noun in uses.items()
        if 2 * sum(as_noun) > len(as_noun) and (lemma in arguments or len(as_noun) > 1)
    }


@functools.cache
def _lemmas() -> Tokenizer:
    return Tokenizer(lower=True, lemmas=True)

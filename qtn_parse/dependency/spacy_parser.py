"""Binary trees from spaCy's dependency parses."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, final

from qtn_parse.parser import AbstractParser, import_extra
from qtn_parse.tree import Tree

_NOMINALS = ("NOUN", "PROPN", "PRON", "NUM", "ADJ")

# A merge of the tokens from a start to a middle with those from there to an end, and its label.
_Merge = tuple[int, int, int, str]


@final
@dataclass(frozen=True)
class SpacyParser(AbstractParser[Tree]):
    """Parses with a spaCy pipeline, given by name or folder. It gives trees, without CCG categories."""

    name: ClassVar[str] = "spacy"

    model: str = "en_core_web_sm"

    def __post_init__(self) -> None:
        if not isinstance(self.model, str):
            raise ValueError(
                f"Expected a spaCy model's name or folder as text, got {reprlib.repr(self.model)}."
            )

    def _parse_batch(self, texts: list[str]) -> Iterator[Tree | ValueError]:
        pipeline = _load(self.model)
        limit = pipeline.max_length
        docs = pipeline.pipe((text for text in texts if len(text) <= limit), batch_size=64)
        for text in texts:
            if len(text) > limit:
                yield ValueError(f"Expected at most {limit} characters, got {len(text)}. Split the text.")
            elif (doc := next(docs)).has_annotation("DEP"):
                yield binarise(doc)
            else:
                raise ValueError(f"Expected a spaCy model with a dependency parser; {self.model!r} has none.")


@cache
def _load(model: str) -> Any:
    try:
        return import_extra("spacy").load(model, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise ValueError(
            f"Cannot load the spaCy model {model!r}. Give its folder, or install it with "
            "`python -m spacy download NAME`."
        ) from error


def binarise(doc: Any) -> Tree:
    """The binary tree of a parsed `Doc`, with each merge labelled by the dependency of the part it adds.

    From the deepest up, each head takes in the neighbouring phrases that descend from it. A phrase that is
    cut off from its head (a non-projective arc) thus joins the first ancestor that reaches it. Sentences
    join from left to right under the label "sentence".
    """
    starting = {token.i: (token.i + 1, token) for token in doc}  # a phrase's end and head, by its start
    ending = {token.i + 1: (token.i, token) for token in doc}  # its start and head, by its end
    merges: list[_Merge] = []
    for head in sorted(doc, key=lambda token: -sum(1 for _ in token.ancestors)):
        start, end = head.i, head.i + 1
        while True:
            (new_start, left), (new_end, right) = ending.get(start, (0, head)), starting.get(end, (0, head))
            has_left, has_right = head.is_ancestor(left), head.is_ancestor(right)
            if has_left and (not has_right or _takes_left_first(head, right, new_end)):
                merges.append((new_start, start, end, left.dep_))
                start = new_start
            elif has_right:
                merges.append((start, end, new_end, right.dep_))
                end = new_end
            else:
                break
        starting[start], ending[end] = (end, head), (start, head)
    middle = starting[0][0]
    while middle < len(doc):
        merges.append((0, middle, starting[middle][0], "sentence"))
        middle = starting[middle][0]
    return _tree(tuple(token.text for token in doc), merges)


def _takes_left_first(head: Any, right: Any, right_end: int) -> bool:
    """As in CCG, a noun starts with its determiner, a verb with its object, and a full stop comes last."""
    return head.pos_ in _NOMINALS or (right.is_punct and right_end == right.sent.end)


def _tree(leaves: tuple[str, ...], merges: list[_Merge]) -> Tree:
    merges = sorted(merges, key=lambda merge: (merge[2], -merge[0]))  # post-order
    spans = [(leaf, leaf + 1) for leaf in range(len(leaves))] + [(start, end) for start, _, end, _ in merges]
    node = {span: index for index, span in enumerate(spans)}
    children = tuple((node[start, middle], node[middle, end]) for start, middle, end, _ in merges)
    return Tree(leaves, children, tuple(label or "dep" for *_, label in merges))

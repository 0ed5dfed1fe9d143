"""The one type of dependency tree, whichever parser or format it came from."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, final

from qtn_parse.dependency.binarise import binarise
from qtn_parse.dependency.order import top_down
from qtn_parse.tree import Tree


class WordError(ValueError):
    """A fault in a dependency tree. `word` is the place, from 0, of a word that shows it."""

    def __init__(self, message: str, word: int = 0) -> None:
        super().__init__(message)
        self.word = word


@final
@dataclass(frozen=True, slots=True, init=False)
class DependencyTree(Tree):
    """Words with their heads. It is also the binary `Tree` that follows from them, for the tree models.

    >>> tree = DependencyTree(["owls", "hunt", "mice"], [2, 0, 2], ["nsubj", "root", "obj"])
    >>> tree.brackets()
    '(nsubj owls (obj hunt mice))'

    Attributes:
        heads: each word's head, counted from 1 as in CoNLL-U. The one root has 0.
        relations: to those heads. In a text of several sentences, the root of each further sentence hangs
            under the first root with the relation "sentence".
        tags: the universal parts of speech, such as NOUN, or "_" where they are not known.
    """

    heads: tuple[int, ...]
    relations: tuple[str, ...]
    tags: tuple[str, ...]

    def __init__(
        self,
        words: Iterable[str],
        heads: Iterable[int],
        relations: Iterable[str],
        tags: Iterable[str] | None = None,
    ) -> None:
        words, heads, relations = tuple(words), tuple(heads), tuple(relations)
        tags = ("_",) * len(words) if tags is None else tuple(tags)
        _check(words, heads, relations, tags)
        merges, labels = binarise(words, [head - 1 for head in heads], relations, tags)
        fields = {"leaves": words, "heads": heads, "relations": relations, "tags": tags}
        for name, value in (fields | {"merges": merges, "labels": labels}).items():
            object.__setattr__(self, name, value)

    @property
    def words(self) -> tuple[str, ...]:
        """The tokens, punctuation included."""
        return self.leaves

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "DependencyTree":
        """Read the form of `to_dict`, in which "tags" is optional."""
        columns = [data.get(name) for name in ("words", "heads", "relations")]
        columns += [data["tags"]] if "tags" in data else []
        if not all(isinstance(column, list) for column in columns):
            raise ValueError(
                'Expected a dependency tree as {"words": [...], "heads": [...], "relations": [...]}, '
                f"got {reprlib.repr(data)}."
            )
        return cls(*columns)  # type: ignore[arg-type]

    @classmethod
    def from_nltk(cls, graph: Any) -> "DependencyTree":
        """Read an `nltk.DependencyGraph`."""
        nodes = [node for address, node in sorted(graph.nodes.items()) if address]
        return cls(*([node[field] for node in nodes] for field in ("word", "head", "rel", "ctag")))

    def to_dict(self) -> dict[str, Any]:
        """The tree as plain JSON data."""
        return {name: list(getattr(self, name)) for name in ("words", "heads", "relations", "tags")}


def _check(
    words: tuple[str, ...], heads: tuple[int, ...], relations: tuple[str, ...], tags: tuple[str, ...]
) -> None:
    if not words or {len(heads), len(relations), len(tags)} != {len(words)}:
        raise WordError("Expected at least one word, and a head, a relation and a tag for each.")
    for place, (word, head, relation, tag) in enumerate(zip(words, heads, relations, tags, strict=True)):
        if not all(isinstance(field, str) and field.strip() for field in (word, relation, tag)):
            found = reprlib.repr((word, relation, tag))
            raise WordError(f"Expected a word, a relation and a tag as text, got {found}.", place)
        if type(head) is not int or not 0 <= head <= len(words):
            raise WordError(
                f"Expected the head of {word!r:.60} to be from 0 to {len(words)}, got {head!r:.60}.", place
            )
    roots = [place for place, head in enumerate(heads) if head == 0]
    if len(roots) > 1:
        first, second = (words[root] for root in roots[:2])
        raise WordError(
            f"Expected one root (a word whose head is 0), got both {first!r:.60} and {second!r:.60}.",
            roots[1],
        )
    if unreached := set(range(len(words))) - set(top_down([head - 1 for head in heads])):
        place = min(unreached)
        for _ in unreached:  # The heads of any such word lead into the cycle.
            place = heads[place] - 1
        raise WordError(f"Expected a tree, got a cycle of heads through {words[place]!r:.60}.", place)

"""The models that follow a binary tree."""

import abc
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int, PyTree

from qtn_circuits import Scheme
from qtn_circuits.indexing import take
from qtn_parse import Tree

from ..contraction.forest import contract_forest
from ..contraction.forest_planner import ForestPlanner
from ..contraction.planning import Planner
from ..data import Dataset
from ..schemes import Merges, balanced, filtered_tree_scheme, path, syntactic, tree_scheme
from .base import Angles
from .sequence import SHARED, SequenceModel
from .tables import Lookup
from .text import Roots


def _merge_keys(
    sharing: str, wirings: Sequence[Merges], trees: Sequence[Tree | None]
) -> tuple[list[str], Int[np.ndarray, " merges"]]:
    """The distinct keys of these trees' merges, and which of them each merge has."""
    heights = np.concatenate([wiring.heights for wiring in wirings])
    if sharing == "uniform":
        return [SHARED], np.zeros_like(heights)
    if sharing == "height":
        return [str(height + 1) for height in range(heights.max(initial=1))], heights - 1
    keys: dict[str, int] = {}
    numbers = [keys.setdefault(label, len(keys)) for tree in trees if tree for label in tree.labels]
    return list(keys), np.array(numbers, np.int32)


def _key_list(sharing: str, wiring: Merges, tree: Tree | None) -> list[str]:
    keys, numbers = _merge_keys(sharing, [wiring], [tree])
    return [keys[number] for number in numbers.tolist()]


class TreeModel(SequenceModel):
    """A model of merges alone."""

    @abc.abstractmethod
    def wiring(self, length: int, tree: Tree | None) -> Merges:
        """The tree of merges over one input."""

    def scheme(self, tokens: Sequence[str], tree: Tree | None) -> Scheme:
        wiring = self.wiring(len(tokens), tree)
        return tree_scheme(tokens, wiring, _key_list(self.sharing, wiring, tree))

    def _wirings(self, data: Dataset) -> list[Merges]:
        return list(map(self.wiring, self._tokens(data).lengths.tolist(), data.trees or [None] * len(data)))

    def _box_keys(self, train: Dataset) -> dict[str, Sequence[str]]:
        keys, numbers = _merge_keys(self.sharing, self._wirings(train), train.trees or ())
        order = np.argsort(-np.bincount(numbers, minlength=len(keys)), kind="stable")
        return {"merges": [keys[i] for i in order], "filters": ()}

    def _planner(self, data: Dataset, lookup: Lookup) -> Planner:
        data = self.prepared(data)
        tokens, wirings = self._tokens(data), self._wirings(data)
        keys, numbers = _merge_keys(self.sharing, wirings, data.trees or ())
        words, n_words = lookup("words", tokens.keys)
        node_size = self.space.parts * self.space.dimension(self.qubits)
        merges = lookup("merges", keys)[0][numbers]
        return ForestPlanner(
            words[tokens.numbers], n_words, wirings, merges, node_size, self.sharing == "rule"
        )

    def _roots(self, angles: Angles, plan: PyTree) -> Roots:
        words = self.tensors("words", take(angles["words"], plan.words))
        return Roots(*contract_forest(words, self.tensors("merges", angles["merges"]), plan))


class PTN(TreeModel):
    """Path tensor network: tokens merge one by one from the left. See `SequenceModel` for the arguments."""

    def wiring(self, length: int, tree: Tree | None) -> Merges:
        return path(length)


class TTN(TreeModel):
    """Tree tensor network: neighbours merge layer by layer. See `SequenceModel` for the arguments."""

    def wiring(self, length: int, tree: Tree | None) -> Merges:
        return balanced(length)


class STN(TreeModel):
    """Syntactic tensor network: the merges follow each text's tree. See `SequenceModel` for the arguments."""

    sharings = ("uniform", "height", "rule")
    syntactic = True

    def wiring(self, length: int, tree: Tree | None) -> Merges:
        assert tree is not None
        return syntactic(tree)


class SCTN(SequenceModel):
    """Syntactic convolutional tensor network: STN with filters. See `SequenceModel` for the arguments."""

    sharings = ("uniform", "height", "rule")
    syntactic = True

    def scheme(self, tokens: Sequence[str], tree: Tree | None) -> Scheme:
        assert tree is not None
        wiring = syntactic(tree)
        return filtered_tree_scheme(tokens, wiring, _key_list(self.sharing, wiring, tree))

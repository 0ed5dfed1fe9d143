"""Schedules for the forest engine."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from ..schemes import Merges
from .forest import SMALL_NODE, ForestPlan
from .planning import Distinct, Planner, Ragged, Rows, offsets, power_of_two, ranges, stable_order


class ForestPlanner(Planner):
    def __init__(
        self,
        words: Int[np.ndarray, " tokens"],
        n_words: int,
        trees: Sequence[Merges],
        keys: Int[np.ndarray, " merges"],
        node_size: int,
        by_rule: bool,
    ) -> None:
        counts = np.array([len(tree.heights) for tree in trees])
        self.words, self._keys = words, keys
        self.load, self._merges = Ragged(counts + 1), Ragged(counts)
        self._distinct = Distinct(words, n_words, len(trees))
        self.multiply_adds, self.numbers = (
            counts * float(node_size) ** 3,
            (counts + 1.0) * (4 * node_size + 8),
        )
        self._children = np.concatenate([tree.children for tree in trees])
        self._stages = np.concatenate([tree.heights for tree in trees]) - 1
        self._depth = (
            float(np.mean(self._stages[self._merges.starts[1:][counts > 0] - 1] + 1)) if any(counts) else 1
        )
        if (
            by_rule and node_size > SMALL_NODE
        ):  # large tensors are not gathered lane by lane: a step has one key
            self._stages = self._stages * (keys.max(initial=0) + 1) + keys
            self._depth *= 2

    def plan(self, rows: Rows) -> ForestPlan:
        n_batches, size = rows.shape
        n_tokens, n_merges = self.load.counts[rows].ravel(), self._merges.counts[rows].ravel()
        per_batch = n_merges.reshape(rows.shape).sum(1)
        width = power_of_two(max(8, size * self._merges.mean / self._depth / 4))
        room = self.load.room(rows, least=64) + width

        token_batch = np.repeat(np.arange(n_batches), n_tokens.reshape(rows.shape).sum(1))
        words, word_nodes = self._distinct(self.words[self.load.items(rows)], token_batch, rows)

        merges = self._merges.items(rows)
        batch, stages = np.repeat(np.arange(n_batches), per_batch), self._stages[merges]
        groups = batch * (stages.max(initial=0) + 1) + stages
        order = stable_order(groups)
        places = np.empty(len(merges), np.int32)
        places[order] = ranges(np.zeros_like(per_batch), per_batch)

        # Each tree's nodes, tokens and then merges, as places in its batch's buffer.
        first = offsets(n_tokens + n_merges)
        nodes = np.zeros(len(word_nodes) + len(merges), np.int32)
        nodes[ranges(first, n_tokens)] = word_nodes
        nodes[ranges(first + n_tokens, n_merges)] = places + words.shape[1]

        table = np.zeros((4, n_batches * room), np.int32)
        cells, base = batch * room + places, np.repeat(first, n_merges)
        children = self._children.take(merges, axis=0)
        table[0, cells], table[1, cells] = nodes[base + children[:, 0]], nodes[base + children[:, 1]]
        table[2, cells] = self._keys[merges]
        table[3, cells] = np.repeat(np.tile(np.arange(size), n_batches), n_merges)
        roots = np.where(rows >= 0, nodes[first + n_tokens + n_merges - 1].reshape(rows.shape), 0)
        table = np.ascontiguousarray(table.reshape(4, n_batches, room).swapaxes(0, 1))
        starts = _steps(groups[order], batch, per_batch, width, room)
        return ForestPlan(words, table, starts, roots.astype(np.int32), width)


def _steps(groups: np.ndarray, batch: np.ndarray, per_batch: np.ndarray, width: int, room: int) -> np.ndarray:
    """Cut each run of equal `groups` into steps of `width`."""
    runs = np.flatnonzero(np.diff(groups, prepend=-1))
    cuts = -(-np.diff(runs, append=len(groups)) // width)
    begins = np.repeat(runs, cuts) + width * ranges(np.zeros_like(cuts), cuts)
    owner = batch[begins]
    n_steps = np.bincount(owner, minlength=len(per_batch))
    starts = np.repeat(per_batch[:, None].astype(np.int32), room, axis=1)
    starts[:, 0] = n_steps
    starts[owner, ranges(np.ones_like(n_steps), n_steps)] = begins - offsets(per_batch)[owner]
    return starts

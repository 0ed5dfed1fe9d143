"""A Born machine's tree for one text with masks, as isometries. This is NumPy, with nothing to compile.

QR decompositions from the leaves up leave an isometry at every node, and one vector at the root. Read from
the root down, the isometries turn that vector into the state of all masked tokens. So a subtree that is not
looked at can be left out, and marginals, samples and circuits all take one pass.

Over n tokens, token i is node i and merge j is node n + j. A node's *bond* is the index towards its parent.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

ZERO = 1e-12  # an amplitude this far below its factors is rounding error

_FEW_TOKENS = 64  # up to here a draw computes the probability of every token
_CHUNK_NUMBERS = 2**17  # samples are drawn in chunks whose states stay in the processor's cache

Bonds = Complex[np.ndarray, "bond samples"]


class Isometries(NamedTuple):
    """The tree in canonical form.

    Attributes:
        children: the two nodes of each merge.
        matrices: each node's isometry, from its bond to its token or to the bonds of its children. A given
            token has the 1 by 1 matrix. A square matrix is always the identity.
        sizes: the number of tokens under each node.
        top: turns a class's vector into the state of the root's bond, less a factor whose log is `log_scale`.
    """

    children: list[list[int]]
    matrices: list[Complex[np.ndarray, "below bond"]]
    sizes: list[int]
    top: Complex[np.ndarray, "bond dim"]
    log_scale: float

    @classmethod
    def of(
        cls,
        words: Complex[np.ndarray, "words dim"],
        tokens: Sequence[int | None],
        children: list[list[int]],
        merges: Sequence[Complex[np.ndarray, "dim dim dim"]],
    ) -> "Isometries":
        """The form for these rows of `words`, where None is a mask. A merge's legs: out, left, right."""
        masked, dim = _factors(words), words.shape[1]
        leaves = [masked if row is None else _factors(words[row : row + 1]) for row in tokens]
        matrices, rests, scales = map(list, zip(*leaves, strict=True))
        sizes = [1] * len(tokens)
        for (left, right), merge in zip(children, merges, strict=True):
            joined = (rests[left] @ merge @ rests[right].T).reshape(dim, -1).T
            matrix, rest, scale = _factors(joined, least=ZERO * np.linalg.norm(merge))
            matrices.append(matrix)
            rests.append(rest)
            scales.append(scale)
            sizes.append(sizes[left] + sizes[right])
        return cls(children, matrices, sizes, rests[-1], sum(scales))

    @property
    def length(self) -> int:
        return self.sizes[-1]

    def split(self, node: int) -> tuple[int, int, Complex[np.ndarray, "first second bond"]]:
        """A merge's smaller child, its other child, and its isometry with their bonds in that order."""
        left, right = self.children[node - self.length]
        matrix = self.matrices[node].reshape(self.matrices[left].shape[1], self.matrices[right].shape[1], -1)
        return (
            (left, right, matrix)
            if self.sizes[left] <= self.sizes[right]
            else (right, left, matrix.swapaxes(0, 1))
        )

    def marginals(self, root: Complex[np.ndarray, "bond bond"]) -> list[Float[np.ndarray, " tokens"]]:
        """Each position's distribution over its tokens, given the density matrix of the root's bond."""
        states = {len(self.matrices) - 1: root}
        for node in reversed(range(self.length, len(self.matrices))):
            first, second, matrix = self.split(node)
            half, other = matrix @ states.pop(node), matrix.conj()
            states[first] = np.tensordot(half, other, ((1, 2), (1, 2)))
            states[second] = np.tensordot(half, other, ((0, 2), (0, 2)))
        leaves = enumerate(self.matrices[: self.length])
        return [(matrix @ states[i] * matrix.conj()).real.sum(1).clip(0) for i, matrix in leaves]

    def draw(self, roots: Bonds, rng: np.random.Generator) -> Int[np.ndarray, "samples length"]:
        """One exact sample for each state of the root's bond. A given token is drawn as 0."""
        tokens, size = (
            np.zeros((self.length, roots.shape[1]), np.int32),
            _CHUNK_NUMBERS // self.top.shape[1] ** 2 + 1,
        )
        drawing = _Drawing(self, rng)
        for start in range(0, roots.shape[1], size):
            chunk = slice(start, start + size)
            drawing.subtree(
                len(self.matrices) - 1, roots[:, chunk].astype(np.complex64), tokens[:, chunk], False
            )
        return tokens.T


def _factors(matrix: np.ndarray, least: float = 0.0) -> tuple[np.ndarray, np.ndarray, float]:
    """A matrix as an isometry, a rest of norm 1, and the log of a factor. Up to `least` it counts as zero."""
    rows, columns = matrix.shape
    isometry, rest = np.linalg.qr(matrix) if rows > columns else (np.eye(rows, dtype=complex), matrix)
    norm = float(np.linalg.norm(rest))
    return (isometry, rest / norm, math.log(norm)) if norm > least else (isometry, 0 * rest, -math.inf)


class _Drawing:
    """Draws many samples side by side, with a pure state on every bond.

    The two children of a merge are entangled. To draw the first, the second's bond is measured for a moment,
    which leaves the first in a pure state and its distribution as it was. That outcome is then forgotten, and
    the second child is conditioned on the tokens that were drawn.
    """

    def __init__(self, tree: Isometries, rng: np.random.Generator) -> None:
        self._tree, self._rng = tree, rng
        self._urn: Any = None

    def subtree(self, node: int, states: Bonds, tokens: np.ndarray, report: bool) -> Bonds:
        """Draw the tokens under a node. With `report`, give their amplitude for each value of its bond."""
        tree, lanes, passed = self._tree, np.arange(states.shape[1]), []
        while node >= tree.length:  # only the smaller child recurses, so any tree is shallow enough
            first, node, matrix = tree.split(node)
            flat = matrix.reshape(-1, len(states)).astype(states.dtype)
            joint = (flat @ states).reshape(*matrix.shape[:2], -1)
            outcomes = self._choose(_squared(joint).sum(0))
            drawn = self.subtree(first, _unit(joint[:, outcomes, lanes]), tokens, True)
            states = _unit((drawn[:, None] * joint).sum(0))
            if report:
                passed.append((drawn, flat))
        tokens[node] = self._token(tree.matrices[node], states)
        amplitudes = _unit(tree.matrices[node][tokens[node]].T.astype(states.dtype, order="C"))
        for drawn, flat in reversed(passed):
            amplitudes = _unit(flat.T @ (drawn[:, None] * amplitudes).reshape(len(flat), -1))
        return amplitudes

    def _choose(self, weights: Float[np.ndarray, "outcomes samples"]) -> Int[np.ndarray, " samples"]:
        for row in range(1, len(weights)):  # far faster than cumsum along this axis
            weights[row] += weights[row - 1]
        return (weights[:-1] <= self._rng.random(weights.shape[1]) * weights[-1]).sum(0)

    def _token(
        self, matrix: Complex[np.ndarray, "tokens bond"], states: Bonds
    ) -> Int[np.ndarray, " samples"]:
        """From a large vocabulary, propose by the rows' norms and accept by their overlap with the state.

        That is exact, and takes as many tries as the bond has values, on average, for any vocabulary.
        """
        if len(matrix) <= _FEW_TOKENS:
            return self._choose(_squared(matrix.astype(states.dtype) @ states))
        if self._urn is None:  # all masks have the same matrix
            from scipy.stats.sampling import DiscreteAliasUrn

            rows = _unit(matrix.T).T.astype(states.dtype, order="C")
            self._urn = DiscreteAliasUrn(_squared(matrix).sum(1), random_state=self._rng), rows
        (urn, rows), states = self._urn, np.ascontiguousarray(states.T)[:, :, None]
        tokens, waiting = np.zeros(len(states), int), np.arange(len(states))
        while len(waiting):
            tries = urn.rvs((len(waiting), matrix.shape[1]))
            accepted = self._rng.random(tries.shape) < _squared(
                (rows.take(tries, 0) @ states[waiting])[..., 0]
            )
            tokens[waiting] = tries[np.arange(len(waiting)), accepted.argmax(1)]
            waiting = waiting[~accepted.any(1)]
        return tokens


def _squared(x: np.ndarray) -> np.ndarray:
    return x.real**2 + x.imag**2


def _unit(states: Bonds) -> Bonds:
    squares = _squared(states).sum(0)
    return states * (squares + np.finfo(squares.dtype).tiny) ** -0.5

"""A Born machine for one length as a circuit: its isometries, run from the root down to the tokens."""

import itertools
from typing import Any

import numpy as np
from jaxtyping import Complex

from qtn_circuits.circuit import Circuit
from qtn_circuits.hardware.sampler import Sampler, export_blocks
from qtn_circuits.program import Block
from qtn_circuits.synthesis import synthesise

from . import conditioning
from .machine import BornMachine

_MOST_ENTRIES = 2**19  # of all isometries; each takes about two two-qubit gates


def export_sampler(
    model: BornMachine, length: int, *, label: Any = None, reuse: bool = True, device: str | None = None
) -> Sampler:
    """A circuit whose shots are texts of this length, distributed exactly as the model's samples are.

    Args:
        label: the class to draw from. By default classes are as frequent as in the training data.
        reuse: measure each token as soon as it is made, and use its qubits again.
        device: compile to the native gates of this machine, such as "H2-1" or "Helios-1".
    """
    if not isinstance(model, BornMachine):
        raise ValueError(f"Only a Born machine has a sampler, and this is {model.name}. Use qtn.export.")
    number, pattern = conditioning.class_number(model, label), conditioning.pattern(model, None, length)
    condition = conditioning.Condition(model, pattern, number, padded=True)
    tree, blocks, fresh = condition.tree, list[Block](), itertools.count()
    if (entries := sum(matrix.size for matrix in tree.matrices)) > _MOST_ENTRIES:
        raise ValueError(
            f"The sampler would have about {2 * entries:,} two-qubit gates, and the limit is "
            f"{2 * _MOST_ENTRIES:,}. Use a shorter length, a smaller vocabulary or fewer qubits."
        )

    def widened(matrix: Complex[np.ndarray, "outputs inputs"], qubits: list[int]) -> list[int]:
        """Apply an isometry to some qubits, and give those of its output. A square one is the identity."""
        outputs = [*itertools.islice(fresh, _width(len(matrix)) - len(qubits)), *qubits]
        if (n := len(outputs)) > len(qubits):
            blocks.append(Block(*synthesise(matrix, n, range(n - len(qubits), n), range(n)), tuple(outputs)))
        return outputs

    # The mixture of classes is a pure state on more qubits, which are then left alone.
    mixture = (condition.roots * np.sqrt(condition.weights)).T
    mixture = np.pad(mixture, ((0, 2 ** _width(len(mixture)) - len(mixture)), (0, 0)))
    waiting = [(len(tree.matrices) - 1, widened(mixture.reshape(-1, 1), [])[_width(len(mixture)) :])]
    positions: dict[int, list[int]] = {}
    while waiting:  # the smaller child comes first, so that few bonds wait at any time
        node, bond = waiting.pop()
        qubits = widened(tree.matrices[node], bond)
        if node < length:
            positions[node] = qubits
            blocks.append(Block(Circuit(len(qubits), []), np.zeros(0), tuple(qubits), tuple(qubits)))
        else:
            left, right = tree.children[node - length]
            cut = _width(tree.matrices[left].shape[1])
            children = [(left, qubits[:cut]), (right, qubits[cut:])]
            waiting += sorted(children, key=lambda child: -tree.sizes[child[0]])
    in_order = [positions[node] for node in range(length)]
    return export_blocks(
        blocks, in_order, model.vocabulary, model.reader.separator, reuse=reuse, device=device
    )


def _width(size: int) -> int:
    return (size - 1).bit_length()

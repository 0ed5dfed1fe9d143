"""An order for a program's blocks that keeps few qubits alive at once.

A block that takes no fresh qubit can only narrow the circuit, so it runs as soon as its inputs are ready.
What is left to choose is the order of the blocks that do. A few rules each propose one; the narrowest wins.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from ..program import Block, Program

# The search by causal cones is quadratic, so it is tried on programs of up to this many blocks.
_CONE_SEARCH_LIMIT = 600


def narrow_order(program: Program) -> list[Block]:
    """The program's blocks, in the narrowest order found. It is the narrowest of all for a tree."""
    graph = _Graph(program)
    nodes = range(len(program.blocks))
    if graph.is_tree:
        return [program.blocks[node] for node in graph.run(graph.neediest_first())]
    proposals = [graph.neediest_first(), nodes, [node for node in reversed(nodes) if not graph.inputs[node]]]
    if len(nodes) <= _CONE_SEARCH_LIMIT:
        proposals.append(graph.smallest_cone_first())
    best = min((graph.run(proposal) for proposal in proposals), key=graph.width)
    return [program.blocks[node] for node in best]


def is_tree(program: Program) -> bool:
    """Whether each block hands its qubits to one other at most, so that a failure spoils only a subtree."""
    return _Graph(program).is_tree


class _Graph:
    """Which blocks wait for which, and how many qubits each takes fresh and drops."""

    def __init__(self, program: Program) -> None:
        self.blocks = program.blocks
        self.inputs: list[list[int]] = []
        self.outputs: list[list[int]] = [[] for _ in self.blocks]
        self.fresh: list[int] = []
        last: dict[int, int] = {}
        for node, block in enumerate(self.blocks):
            self.inputs.append(list(dict.fromkeys(last[qubit] for qubit in block.qubits if qubit in last)))
            self.fresh.append(sum(qubit not in last for qubit in block.qubits))
            for earlier in self.inputs[node]:
                self.outputs[earlier].append(node)
            last.update(dict.fromkeys(block.qubits, node))
        self.is_tree = all(len(outputs) <= 1 for outputs in self.outputs)

    def width(self, order: list[int]) -> int:
        """The most qubits alive at once."""
        changes = (change for node in order for change in (self.fresh[node], -len(self.blocks[node].dropped)))
        return max(accumulate(changes, initial=0))

    def run(self, proposal: Iterable[int]) -> list[int]:
        """A whole order: the proposed blocks in turn, each followed by all it frees that take no qubit."""
        waiting = [len(inputs) for inputs in self.inputs]
        order: dict[int, None] = {}
        for proposed in (*proposal, *range(len(self.blocks))):
            ready = [] if proposed in order else [proposed]
            while ready:
                node = ready.pop()
                order[node] = None
                for later in self.outputs[node]:
                    waiting[later] -= 1
                    if not waiting[later] and not self.fresh[later]:
                        ready.append(later)
        return list(order)

    def neediest_first(self) -> Iterator[int]:
        """Depth first, starting with the input that needs most room, as Sethi and Ullman do for registers."""
        held = [len(block.qubits) - len(block.dropped) for block in self.blocks]
        need: list[int] = []
        ranked: list[list[int]] = []
        for node, inputs in enumerate(self.inputs):
            ranked.append(sorted(inputs, key=lambda earlier: held[earlier] - need[earlier]))
            peak = alive = 0
            for earlier in ranked[node]:
                peak = max(peak, alive + need[earlier])
                alive += held[earlier]
            need.append(max(peak, alive + self.fresh[node]))

        ends = [node for node, outputs in enumerate(self.outputs) if not outputs]
        stack = sorted(ends, key=held.__getitem__, reverse=True)
        opened = set()
        while stack:
            if stack[-1] in opened:
                yield stack.pop()
            else:
                opened.add(stack[-1])
                stack += reversed(ranked[stack[-1]])

    def smallest_cone_first(self) -> Iterator[int]:
        """Always finish next the dropping block whose past needs the fewest new qubits."""
        owners: list[int] = []  # Bit i of a cone stands for one fresh qubit of block owners[i].
        cones: list[int] = []
        for node, inputs in enumerate(self.inputs):
            cone = ((1 << self.fresh[node]) - 1) << len(owners)
            owners += [node] * self.fresh[node]
            for earlier in inputs:
                cone |= cones[earlier]
            cones.append(cone)

        missing = [cone for cone, block in zip(cones, self.blocks, strict=True) if block.dropped]
        while missing := [cone for cone in missing if cone]:
            smallest = min(missing, key=int.bit_count)
            yield from (owner for bit, owner in enumerate(owners) if smallest >> bit & 1)
            missing = [cone & ~smallest for cone in missing]

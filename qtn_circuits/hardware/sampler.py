"""A circuit whose every shot is a sequence of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pytket.circuit import Bit

from ..program import Block, Program
from .circuits import SHOTS, AbstractCircuits, check_fits
from .devices import Device, Noise, check_shots
from .estimate import from_helios
from .native import compile_steps
from .steps import LABEL, Address, Step, address, lower, place, to_pytket
from .summary import Size

TOKENS = "tokens"


class SamplerSummary(NamedTuple):
    """A sampler's size, and the price of some shots. Before compilation the price is an estimate."""

    device: str | None
    qubits: int
    gates: int
    two_qubit_gates: int
    depth: int
    shots: int
    credits: float
    credits_estimated: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampler(AbstractCircuits):
    """One circuit, with no postselection.

    Attributes:
        vocabulary: the tokens, in the order of their numbers.
        bits: for each position in the text, the bits that hold its token's number, most significant first.
        separator: goes between the tokens of a text.
    """

    vocabulary: tuple[str, ...] = field(repr=False)
    bits: list[list[Address]] = field(repr=False)
    separator: str = field(repr=False)
    lowered: list[Step] = field(repr=False)

    def summarise(self, shots: int = SHOTS) -> SamplerSummary:
        check_shots(shots)
        (size,) = self.sizes
        return SamplerSummary(self.device, *size[:4], int(shots), size.credits(shots), not self.compiled)

    def decode(self, result: Any) -> list[str]:
        """The text of each shot of a device's result. A shot whose errors spell no token is left out."""
        bits = [bit for position in self.bits for bit in position]
        if from_helios(result):
            shots = [x[LABEL] for x in (shot.as_dict() for shot in result) if LABEL in x]
        else:
            shots = result.get_shots([Bit(*bit) for bit in bits])
        readings = np.array(shots, int).reshape(len(shots), len(self.bits), len(self.bits[0]))
        numbers = readings @ 2 ** np.arange(readings.shape[2])[::-1]
        valid = numbers[(numbers < len(self.vocabulary)).all(1)]
        return [self.separator.join(self.vocabulary[i] for i in row) for row in valid.tolist()]

    def emulate(self, shots: int = SHOTS, seed: int = 0, *, noisy: bool | Noise = False) -> list[str]:
        """Texts from the local emulator."""
        return self.decode(*self.sample(shots, seed, noisy=noisy))

    def _native(self) -> list[list[Step]]:
        return [compile_steps(self.lowered, reuse=True, feed_forward=False, level_2=False)]

    def _record(self, shots: int) -> dict[str, Any]:
        decoding = {"vocabulary": self.vocabulary, "bits": self.bits, "separator": self.separator}
        return self.summarise(shots)._asdict() | decoding


def export_blocks(
    blocks: Sequence[Block],
    positions: Sequence[Sequence[int]],
    vocabulary: Sequence[str],
    separator: str,
    *,
    reuse: bool = True,
    device: str | None = None,
) -> Sampler:
    """The sampler that runs these blocks and measures the qubits that they drop.

    Args:
        positions: for each position in the text, the qubits that hold its token.
    """
    target = None if device is None else Device.named(device)
    qubits = [qubit for position in positions for qubit in position]
    bit_of = {x: (LABEL, i) if target and target.helios else address(TOKENS, i) for i, x in enumerate(qubits)}
    lowered = [
        step._replace(bit=bit_of[step.qubits[0]]) if step.bit else step
        for step in lower(Program(tuple(blocks), (), True, 0), blocks)
    ]
    steps = place(lowered, reuse=reuse)
    if target:
        check_fits(steps, target, reuse=reuse)
        steps = compile_steps(lowered, reuse=reuse, feed_forward=False, level_2=False)
    return Sampler(
        circuits=[to_pytket(steps)],
        steps=[steps],
        sizes=[Size.of(steps, None if target else lowered)],
        device=device,
        compiled=target is not None,
        vocabulary=tuple(vocabulary),
        bits=[[bit_of[qubit] for qubit in position] for position in positions],
        separator=separator,
        lowered=lowered,
    )

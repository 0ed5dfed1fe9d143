"""From programs to circuits that are ready for a device."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from pytket.circuit import OpType

from ..outcomes import Outcomes, outcomes
from ..program import Program
from . import nexus, tables
from .circuits import SHOTS, AbstractCircuits, check_fits
from .devices import MAX_RETRIES, Device, Noise, check_shots, weight
from .estimate import Estimate, Results, estimate, tally
from .native import compile_steps
from .observables import Observables
from .retries import Expected, expected
from .schedule import is_tree, narrow_order
from .steps import Step, lower, place, to_pytket
from .summary import Size, Summary, summarise

_MOST_RETRIES = 100_000  # The price of a shot takes time and memory in proportion.
_WEIGHTS = {OpType.PhasedX: weight(1, 0, 0), OpType.ZZPhase: weight(0, 1, 0)}
_WEIGHTS |= dict.fromkeys((OpType.Reset, OpType.Measure), weight(0, 0, 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class Export(AbstractCircuits):
    """One input's circuits. Its class probabilities are the mean of theirs.

    A circuit reads the class into the register `label`, most significant bit first. A shot counts if every
    register named `check...` reads zero and `label` holds the number of a class. On Helios, a shot may
    make a failed subtree again, up to `max_retries` times in all; `circuits` then hold one attempt.

    With `observables`, each circuit measures one of them, and all outcomes of `label` count.
    """

    classes: tuple[str, ...]
    programs: tuple[Program, ...] = field(repr=False)
    observables: Observables | None = field(default=None, repr=False)

    @cached_property
    def _outcomes(self) -> Outcomes:
        """Contracted on first use, so that a circuit too large to simulate can still be exported."""
        result = outcomes(self.programs)
        if not np.isfinite(result.log_success).all():
            raise ValueError("No shot of this input can count. Use another input, or the discard effect.")
        return result

    @property
    def exact(self) -> Float[np.ndarray, "circuits classes"]:
        """Each circuit's exact class probabilities."""
        return self._outcomes.probabilities

    @property
    def log_success(self) -> Float[np.ndarray, " circuits"]:
        """The log of the chance that a shot of each circuit counts, with no retry."""
        return self._outcomes.log_success

    @property
    def probabilities(self) -> Float[np.ndarray, " classes"]:
        """The model's exact class probabilities, which samples approach."""
        return self.exact.mean(axis=0) if self.observables is None else self.observables.values(self.exact)

    @property
    def values(self) -> Float[np.ndarray, " classes"]:
        """The same array, by a better name for a model that predicts a number."""
        return self.probabilities

    @property
    def gives_numbers(self) -> bool:
        """Whether `values` are numbers in the labels' units, and not probabilities."""
        return self.observables is not None and self.observables.link == "identity"

    @cached_property
    def _retried(self) -> list[tuple[Expected, float]]:
        """For each circuit, what a shot with retries comes to, and the log of its chance to need none."""
        result = []
        for steps in map(tables.prepared, self.steps):
            kinds = np.array([[_WEIGHTS.get(step.kind, 0)] for step in steps])
            checks = tables.checks(steps)
            at_once = sum(math.log(check.chance or math.ulp(0)) for check in checks)
            result.append((expected(checks, kinds, self.max_retries), at_once))
        return result

    @property
    def _priced(self) -> list[Size]:
        """The sizes, with the mean weight of a shot that retries."""
        if not self.max_retries:
            return self.sizes
        pairs = zip(self.sizes, self._retried, strict=True)
        return [size._replace(weight=float(shot.costs[0])) for size, (shot, _) in pairs]

    @cached_property
    def summary(self) -> Summary:
        """Size, price and success probability, at the defaults of `summarise`."""
        return self.summarise()

    def summarise(self, shots: int = SHOTS, error: float = 0.03) -> Summary:
        """The summary with the price of these shots, and the shots needed for this standard error."""
        program, n = self.programs[0], len(self.programs)
        if program.postselect or program.n_classes < 2 ** len(program.label):
            exact, log_success = self.exact, self.log_success
        else:  # every shot counts, so nothing needs simulating; even odds need the most shots
            exact, log_success = np.full((n, program.n_classes), 0.5), np.zeros(n)
        retries = None
        if self.max_retries:
            gains = [
                math.log(shot.finished) - at_once if shot.finished else 0 for shot, at_once in self._retried
            ]
            log_success = np.minimum(log_success + np.maximum(gains, 0), 0)
            retries = max(shot.retries for shot, _ in self._retried)
        return summarise(
            self._priced,
            exact,
            log_success,
            device=self.device,
            compiled=self.compiled,
            postselect=program.postselect,
            retries=retries,
            shots=shots,
            error=error,
        )

    def estimate(self, results: Results, *, confidence: float = 0.95) -> Estimate:
        """Class probabilities with error bars, from one result per circuit, in order."""
        return estimate(results, self.classes, len(self.circuits), confidence, self.observables)

    def shares(self, results: Results) -> Float[np.ndarray, "circuits classes"]:
        """Each class's share of all the shots of each circuit, which is what `qtn.parameter_shift` needs."""
        shots = tally(results, self.programs[0].n_classes, len(self.circuits))
        return shots[:, :-1] / shots.sum(axis=1, keepdims=True)

    def emulate(
        self, shots: int = SHOTS, seed: int = 0, *, noisy: bool | Noise = False, confidence: float = 0.95
    ) -> Estimate:
        """Class probabilities with error bars, from the local emulator."""
        return self.estimate(self.sample(shots, seed, noisy=noisy), confidence=confidence)

    def _native(self) -> list[list[Step]]:
        return [
            compile_steps(lower(x, narrow_order(x)), reuse=True, feed_forward=False, level_2=False)
            for x in self.programs
        ]

    def _record(self, shots: int) -> dict[str, Any]:
        return {"classes": self.classes} | self.summarise(shots).to_dict()

    def submit(
        self, path: str | os.PathLike[str], *, shots: int, max_cost: float, project: str = "qtn"
    ) -> str:
        """Start a paid job on the device through Nexus, and return its id.

        `max_cost` caps the credits of all the circuits together. The job is recorded in the new file `path`,
        from which `qtn_circuits.hardware.fetch` gets the results at any later time.
        """
        if self.device is None or (device := Device.named(self.device)).kind == "local":
            raise ValueError(f'Export for a remote device such as "H2-1" to submit; got {self.device!r}.')
        check_shots(shots)
        prices = [size.credits(shots) for size in self._priced]
        nexus.check_job(Path(path), shots, prices, max_cost)
        return nexus.submit(
            self.hugr() if device.helios else self.circuits,
            Path(path),
            classes=self.classes,
            device=device,
            shots=shots,
            qubits=[size.qubits for size in self.sizes],
            prices=prices,
            max_cost=max_cost,
            project=project,
            observables=self.observables,
        )


def export_programs(
    programs: Sequence[Program],
    *,
    classes: Sequence[object],
    reuse: bool = True,
    device: str | None = None,
    feed_forward: bool = False,
    retry: bool = True,
    max_retries: int = MAX_RETRIES,
    observables: Observables | None = None,
) -> Export:
    """One pytket circuit for each of an input's programs. No host is contacted.

    A `device` or `feed_forward` has the circuits compiled to native gates. On Helios, with `retry`, a
    postselected tree makes a failed subtree again within the shot, up to `max_retries` times in all.
    """
    if observables is None and (counts := {program.n_classes for program in programs}) != {len(classes)}:
        raise ValueError(
            f"Expected one or more programs of {len(classes)} classes, one per name; got {sorted(counts)}."
        )
    if not all(np.isfinite(block.angles).all() for program in programs for block in program.blocks):
        raise ValueError("Some angles are not finite. Export a model whose training did not diverge.")

    if not isinstance(max_retries, Integral) or not 0 <= max_retries <= _MOST_RETRIES:
        raise ValueError(
            f"max_retries must be a whole number from 0 to {_MOST_RETRIES:,}; got {max_retries!r}."
        )
    target = None if device is None else Device.named(device)
    on_helios = target is not None and target.helios
    if on_helios and feed_forward:
        raise ValueError("Feed-forward is for H2. Export for Helios without it.")
    retry = retry and on_helios and all(program.postselect and is_tree(program) for program in programs)

    lowered = [
        lower(program, narrow_order(program) if reuse or retry else program.blocks) for program in programs
    ]
    placed = [place(steps, reuse=reuse) for steps in lowered]
    if target is not None:
        for steps in placed:
            check_fits(steps, target, reuse=reuse)
    if compiled := device is not None or feed_forward:
        placed = [
            compile_steps(steps, reuse=reuse, feed_forward=feed_forward, level_2=not on_helios)
            for steps in lowered
        ]
    return Export(
        circuits=[to_pytket(steps) for steps in placed],
        steps=placed,
        classes=tuple(map(str, classes)),
        device=device,
        compiled=compiled,
        programs=tuple(programs),
        sizes=[Size.of(new, None if compiled else old) for new, old in zip(placed, lowered, strict=True)],
        max_retries=int(max_retries) if retry else 0,
        observables=observables,
    )

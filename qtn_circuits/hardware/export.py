"""From programs to circuits that are ready for a device."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float
from pytket.circuit import Circuit

from ..outcomes import Outcomes, outcomes
from ..program import Program
from ..writing import keep_earlier
from . import formats, nexus
from .devices import LOCAL_EMULATOR, MAX_SHOTS, check_fits, offline_backend
from .estimate import Estimate, Results, estimate, tally
from .native import compile_steps
from .schedule import narrow_order
from .steps import Step, lower, place, to_pytket
from .summary import Size, Summary, check_shots, summarise

if TYPE_CHECKING:
    from pytket.backends.backendresult import BackendResult

_SHOTS = 300
_EMULATOR_QUBITS = 26  # A state vector of 1 GiB.


@dataclass(frozen=True, eq=False)
class Export:
    """One input's circuits. Its class probabilities are the mean of theirs.

    A circuit reads the class into the register `label`, most significant bit first. A shot counts if every
    register named `check...` reads zero and `label` holds the number of a class.
    """

    circuits: list[Circuit] = field(repr=False)
    steps: list[list[Step]] = field(repr=False)
    classes: tuple[str, ...]
    device: str | None
    compiled: bool
    programs: tuple[Program, ...] = field(repr=False)
    sizes: list[Size] = field(repr=False)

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
        """The log of the chance that a shot of each circuit counts."""
        return self._outcomes.log_success

    @property
    def probabilities(self) -> Float[np.ndarray, " classes"]:
        """The model's exact class probabilities, which samples approach."""
        return self.exact.mean(axis=0)

    @cached_property
    def summary(self) -> Summary:
        """Size, price and success probability, at the defaults of `summarise`."""
        return self.summarise()

    def summarise(self, shots: int = _SHOTS, error: float = 0.03) -> Summary:
        """The summary with the price of these shots, and the shots needed for this standard error."""
        program, n = self.programs[0], len(self.programs)
        if program.postselect or program.n_classes < 2 ** len(program.label):
            exact, log_success = self.exact, self.log_success
        else:  # every shot counts, so nothing needs simulating; even odds need the most shots
            exact, log_success = np.full((n, program.n_classes), 0.5), np.zeros(n)
        return summarise(
            self.sizes,
            exact,
            log_success,
            device=self.device,
            compiled=self.compiled,
            postselect=program.postselect,
            shots=shots,
            error=error,
        )

    def estimate(self, results: Results, *, confidence: float = 0.95) -> Estimate:
        """Class probabilities with error bars, from one pytket result per circuit, in order."""
        return estimate(results, self.classes, len(self.circuits), confidence)

    def shares(self, results: Results) -> Float[np.ndarray, "circuits classes"]:
        """Each class's share of all the shots of each circuit, which is what `qtn.parameter_shift` needs."""
        shots = tally(results, len(self.classes), len(self.circuits))
        return shots[:, :-1] / shots.sum(axis=1, keepdims=True)

    def qasm(self) -> list[str]:
        """Each circuit as OpenQASM 2 in Quantinuum's dialect."""
        return [formats.to_qasm(steps) for steps in self.steps]

    def to_json(self) -> list[str]:
        """Each circuit as pytket JSON."""
        return [formats.to_json(steps) for steps in self.steps]

    def write(
        self, folder: str | os.PathLike[str], *, shots: int = _SHOTS, overwrite: bool = False
    ) -> list[Path]:
        """Write each circuit as `circuit-N.qasm` and `circuit-N.json`, and `summary.json`; return the paths.

        `overwrite` replaces an earlier export in the folder, all of its circuits included.
        """
        folder = Path(folder)
        earlier = [*folder.glob("summary.json")]
        earlier += [path for suffix in ("qasm", "json") for path in folder.glob(f"circuit-[0-9]*.{suffix}")]
        keep_earlier(earlier, overwrite, advice="Replace it with overwrite=True")
        digits = len(str(len(self.circuits) - 1))
        files = {
            folder / f"circuit-{number:0{digits}}.{suffix}": text
            for suffix, texts in (("qasm", self.qasm()), ("json", self.to_json()))
            for number, text in enumerate(texts)
        }
        files[folder / "summary.json"] = json.dumps(
            {"classes": self.classes} | self.summarise(shots).to_dict(), indent=2
        )
        folder.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            path.unlink()
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
        return list(files)

    def emulate(self, shots: int = _SHOTS, seed: int = 0, *, confidence: float = 0.95) -> Estimate:
        """Class probabilities with error bars, from the local emulator."""
        return self.estimate(self.sample(shots, seed), confidence=confidence)

    def sample(self, shots: int = _SHOTS, seed: int = 0) -> list["BackendResult"]:
        """Run each circuit on the local, noiseless emulator H2-1LE."""
        check_shots(shots)
        if find_spec("pytket_pecos") is None:
            raise ImportError('The emulator needs PECOS: run pip install ".[emulator]" in a clone.')
        if (qubits := max(size.qubits for size in self.sizes)) > _EMULATOR_QUBITS:
            raise ValueError(
                f"The emulator takes up to {_EMULATOR_QUBITS} qubits; got {qubits}. "
                "Export with qubit reuse, or use a shorter input."
            )
        backend = offline_backend(LOCAL_EMULATOR)
        native = self.circuits if self.compiled else backend.get_compiled_circuits(self.circuits, 1)
        # The backend counts seeds up from circuit to circuit, so neighbouring seeds would share samples.
        start = int(np.random.default_rng(seed).integers(2**31))
        return backend.run_circuits(native, n_shots=int(shots), seed=start)

    def submit(
        self, path: str | os.PathLike[str], *, shots: int, max_cost: float, project: str = "qtn"
    ) -> str:
        """Start a paid job on the device through Nexus, and return its id.

        `max_cost` caps the credits of all the circuits together. The job is recorded in the new file `path`,
        from which `qtn_circuits.hardware.fetch` gets the results at any later time.
        """
        if self.device is None or self.device.endswith("LE"):
            raise ValueError(f'Export for a remote device such as "H2-1" to submit; got {self.device!r}.')
        check_shots(shots)
        if shots > MAX_SHOTS:
            raise ValueError(f"A job allows {MAX_SHOTS:,} shots; got {shots:,}. Submit several jobs.")
        return nexus.submit(
            self.circuits,
            Path(path),
            classes=self.classes,
            device=self.device,
            shots=shots,
            prices=[size.credits(shots) for size in self.sizes],
            max_cost=max_cost,
            project=project,
        )


def export_programs(
    programs: Sequence[Program],
    *,
    classes: Sequence[object],
    reuse: bool = True,
    device: str | None = None,
    feed_forward: bool = False,
) -> Export:
    """One pytket circuit for each of an input's programs. No host is contacted.

    A `device` or `feed_forward` has the circuits compiled to native gates.
    """
    if (counts := {program.n_classes for program in programs}) != {len(classes)}:
        raise ValueError(
            f"Expected one or more programs of {len(classes)} classes, one per name; got {sorted(counts)}."
        )
    if not all(np.isfinite(block.angles).all() for program in programs for block in program.blocks):
        raise ValueError("Some angles are not finite. Export a model whose training did not diverge.")

    lowered = [lower(program, narrow_order(program) if reuse else program.blocks) for program in programs]
    placed = [place(steps, reuse=reuse) for steps in lowered]
    if device is not None:
        for steps in placed:
            check_fits(steps, device, reuse=reuse)
    if compiled := device is not None or feed_forward:
        placed = [compile_steps(steps, reuse=reuse, feed_forward=feed_forward) for steps in lowered]
    return Export(
        circuits=[to_pytket(steps) for steps in placed],
        steps=placed,
        classes=tuple(map(str, classes)),
        device=device,
        compiled=compiled,
        programs=tuple(programs),
        sizes=[Size.of(new, None if compiled else old) for new, old in zip(placed, lowered, strict=True)],
    )

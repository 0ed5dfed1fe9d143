"""What all exported circuits can do: be written in a device's formats, and run on the local emulator."""

import abc
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytket.circuit import Circuit

from ..writing import keep_earlier
from . import formats, helios
from .devices import LOCAL_QUBITS, MAX_REGISTERS, Device, Noise, check_shots
from .estimate import Result
from .steps import Step, registers, used_qubits
from .summary import Size

if TYPE_CHECKING:
    from hugr.package import Package

SHOTS = 300
FILES = ("summary.json", *(f"circuit-[0-9]*.{suffix}" for suffix in ("qasm", "json", "py", "hugr")))


@dataclass(frozen=True, eq=False, kw_only=True)
class AbstractCircuits(abc.ABC):
    """Circuits for a device, or for none. They are in its native gates if `compiled`."""

    circuits: list[Circuit] = field(repr=False)
    steps: list[list[Step]] = field(repr=False)
    sizes: list[Size] = field(repr=False)
    device: str | None
    compiled: bool
    max_retries: int = 0

    @abc.abstractmethod
    def _native(self) -> list[list[Step]]:
        """The circuits in native gates, if they are not compiled already."""

    @abc.abstractmethod
    def _record(self, shots: int) -> dict[str, Any]:
        """What `summary.json` holds."""

    @property
    def _helios(self) -> bool:
        return self.device is not None and Device.named(self.device).helios

    def qasm(self) -> list[str]:
        """Each circuit as OpenQASM 2 in Quantinuum's dialect."""
        return [formats.to_qasm(steps) for steps in self.steps]

    def to_json(self) -> list[str]:
        """Each circuit as pytket JSON."""
        return [formats.to_json(steps) for steps in self.steps]

    def guppy(self) -> list[str]:
        """Each circuit as the source of a Guppy program for Helios, with its retries."""
        if not self._helios:
            raise ValueError(f'Export for a device such as "Helios-1" to get Guppy; got {self.device!r}.')
        return [helios.to_guppy(steps, self.max_retries) for steps in self.steps]

    def hugr(self) -> list["Package"]:
        """Each Guppy program compiled to HUGR, which Nexus and Selene take."""
        return [helios.to_hugr(source) for source in self.guppy()]

    def write(
        self, folder: str | os.PathLike[str], *, shots: int = SHOTS, overwrite: bool = False
    ) -> list[Path]:
        """Write each circuit as `circuit-N.qasm` and `circuit-N.json`, and `summary.json`; return the paths.

        For Helios the circuits are `circuit-N.py` in Guppy, and `circuit-N.hugr`.
        `overwrite` replaces an earlier export in the folder, all of its circuits included.
        """
        folder = Path(folder)
        earlier = [path for pattern in FILES for path in folder.glob(pattern)]
        keep_earlier(earlier, overwrite, advice="Replace it with overwrite=True")
        digits = len(str(len(self.circuits) - 1))
        forms: dict[str, Sequence[str | bytes]] = (
            {"py": self.guppy(), "hugr": [package.to_bytes() for package in self.hugr()]}
            if self._helios
            else {"qasm": self.qasm(), "json": self.to_json()}
        )
        files = {
            folder / f"circuit-{number:0{digits}}.{suffix}": content
            for suffix, contents in forms.items()
            for number, content in enumerate(contents)
        }
        files[folder / "summary.json"] = json.dumps(self._record(shots), indent=2)
        folder.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            path.unlink()
        for path, content in files.items():
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(files)

    def sample(self, shots: int = SHOTS, seed: int = 0, *, noisy: bool | Noise = False) -> Sequence[Result]:
        """Run each circuit on the local emulator, Selene, for results in the form that the device gives.

        `noisy` is True for the device's published error rates, or a `Noise` with your own.
        """
        check_shots(shots)
        if not isinstance(noisy, Noise):
            if noisy and self.device is None:
                raise ValueError('A noisy run needs error rates. Export for a device such as "H2-1".')
            noisy = Noise.of(self.device) if noisy and self.device else Noise()
        if (qubits := max(size.qubits for size in self.sizes)) > LOCAL_QUBITS:
            raise ValueError(
                f"The emulator takes up to {LOCAL_QUBITS} qubits; got {qubits}. "
                "Export with qubit reuse, or use a shorter input."
            )
        helios.require_guppy()
        from . import emulator

        if self._helios:
            return emulator.sample_programs(self.steps, shots, seed, noisy, self.max_retries)
        return emulator.sample_circuits(self.steps if self.compiled else self._native(), shots, seed, noisy)


def check_fits(steps: Sequence[Step], device: Device, *, reuse: bool) -> None:
    device.check_width(len(used_qubits(steps)), reuse=reuse)
    if not device.helios and (count := len(registers(steps))) > MAX_REGISTERS:
        raise ValueError(
            f"The circuit needs {count} classical registers; {device.name} has {MAX_REGISTERS}. "
            "Use a shorter input, or the discard effect."
        )

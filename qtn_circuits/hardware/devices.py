"""Quantinuum's machines, their limits, prices and published error rates. No host is asked."""

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple

MAX_SHOTS = 10_000  # of each circuit in a job
MAX_CIRCUITS = 300  # in a job
MAX_REGISTERS = 4000  # in a circuit for H2
MAX_RETRIES = 1000  # in a shot, by default: enough for 22 tokens even if half of all checks fail
FEW_PASS = 0.02  # a success probability under which almost all shots are said to fail
REMEDY = "Train for the device, with --hardware, or use the discard effect."


@dataclass(frozen=True)
class Noise:
    """The chances that a native operation goes wrong.

    Attributes:
        one_qubit: of a random Pauli error after a PhasedX gate. Rz is done in software, and has no error.
        two_qubit: of a random Pauli error on the pair after a ZZPhase gate.
        measurement: of a flipped reading. It stands for errors of preparation too.

    >>> Noise.of("H2-1").two_qubit
    0.00105
    """

    one_qubit: float = 0.0
    two_qubit: float = 0.0
    measurement: float = 0.0

    def __post_init__(self) -> None:
        for name, rate in asdict(self).items():
            if not isinstance(rate, Real) or not 0 <= float(rate) <= 1:
                raise ValueError(f"Expected the error rate {name} to lie from 0 to 1; got {rate!r}.")
            object.__setattr__(self, name, float(rate))

    @staticmethod
    def of(device: str) -> "Noise":
        """The published error rates of a machine such as "H2-1", or of the one that an emulator models."""
        return Device.named(device).noise


class Device(NamedTuple):
    """A place to run circuits. Helios takes Guppy programs, and H2 takes pytket circuits."""

    name: str
    qubits: int
    noise: Noise
    kind: Literal["machine", "emulator", "checker", "local"]

    @property
    def helios(self) -> bool:
        return self.name.startswith("Helios")

    @staticmethod
    def named(name: str) -> "Device":
        if name in DEVICES:
            return DEVICES[name]
        problem = f"{name} was retired" if str(name).startswith("H1-") else f"Unknown device {name!r}"
        raise ValueError(f"{problem}. Choose from {', '.join(DEVICES)}.")

    def check_width(self, qubits: int, *, reuse: bool = True) -> None:
        if qubits > self.qubits:
            remedy = "Use a shorter input or fewer qubits per wire" if reuse else "Turn on qubit reuse"
            raise ValueError(f"The circuit needs {qubits} qubits; {self.name} has {self.qubits}. {remedy}.")


# H2's rates are the `noise_specs` of pytket-quantinuum 0.59, with the mean of the errors in reading 0 and 1.
# Those of Helios are from Ransford et al. (2025).
_H2_1 = Noise(one_qubit=1.89e-5, two_qubit=1.05e-3, measurement=9.95e-4)
_H2_2 = Noise(one_qubit=2.8e-5, two_qubit=8.3e-4, measurement=9.35e-4)
_HELIOS = Noise(one_qubit=2.5e-5, two_qubit=7.9e-4, measurement=4.8e-4)
# An emulator holds a state vector, so it takes fewer qubits than its machine.
_HOSTED_QUBITS = 32
LOCAL_QUBITS = 26  # 1 GiB. The emulators that Nexus runs itself are held to the same.

DEVICES = {
    device.name: device
    for device in (
        Device("H2-1", 56, _H2_1, "machine"),
        Device("H2-2", 56, _H2_2, "machine"),
        Device("Helios-1", 98, _HELIOS, "machine"),
        Device("H2-1E", _HOSTED_QUBITS, _H2_1, "emulator"),
        Device("H2-2E", _HOSTED_QUBITS, _H2_2, "emulator"),
        Device("H2-Emulator", LOCAL_QUBITS, _H2_1, "emulator"),
        Device("Helios-1E", _HOSTED_QUBITS, _HELIOS, "emulator"),
        Device("Helios-1E-lite", LOCAL_QUBITS, _HELIOS, "emulator"),
        Device("H2-1SC", 56, _H2_1, "checker"),
        Device("H2-2SC", 56, _H2_2, "checker"),
        Device("Helios-1SC", 98, _HELIOS, "checker"),
        Device("H2-1LE", 56, _H2_1, "local"),
        Device("H2-2LE", 56, _H2_2, "local"),
    )
}


def weight(one_qubit: int, two_qubit: int, readings: int) -> int:
    """What sets the price of a shot. Preparations, resets and measurements all count as readings."""
    return one_qubit + 10 * two_qubit + 5 * readings


def credits(shots: int, shot_weight: float) -> float:
    """The price of one circuit in Quantinuum's hardware credits (HQC)."""
    return 5 + shots * shot_weight / 5000


def check_shots(shots: int) -> None:
    if not isinstance(shots, Integral) or shots < 1:
        raise ValueError(f"shots must be a whole number from 1 up; got {shots!r}.")

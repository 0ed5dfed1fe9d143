"""Quantinuum's H-series devices, from the list that ships with pytket-quantinuum. No host is asked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .steps import Step, registers, used_qubits

if TYPE_CHECKING:
    from pytket.extensions.quantinuum import QuantinuumBackend

MAX_SHOTS = 10_000
LOCAL_EMULATOR = "H2-1LE"


def offline_backend(name: str) -> "QuantinuumBackend":
    from pytket.extensions.quantinuum import QuantinuumAPIOffline, QuantinuumBackend

    return QuantinuumBackend(name, api_handler=QuantinuumAPIOffline())  # type: ignore[arg-type]


def _machine(device: str) -> dict[str, Any]:
    """The description of a machine, by its own name or that of its emulators or syntax checker."""
    from pytket.extensions.quantinuum import QuantinuumAPIOffline

    machines = QuantinuumAPIOffline().get_machine_list()
    for machine in machines:
        if device in (machine["name"] + suffix for suffix in ("", "E", "LE", "SC")):
            return machine
    raise ValueError(
        f"Unknown device {device!r}. Choose from {', '.join(machine['name'] for machine in machines)}, "
        "with E added for its emulator or SC for its syntax checker."
    )


def check_fits(steps: Sequence[Step], device: str, *, reuse: bool) -> None:
    """Refuse a circuit that has more qubits or classical registers than the device."""
    machine = _machine(device)
    if (width := len(used_qubits(steps))) > machine["n_qubits"]:
        remedy = "Use a shorter input or fewer qubits per wire" if reuse else "Turn on qubit reuse"
        raise ValueError(f"The circuit needs {width} qubits; {device} has {machine['n_qubits']}. {remedy}.")
    if (count := len(registers(steps))) > machine["n_classical_registers"]:
        raise ValueError(
            f"The circuit needs {count} classical registers; {device} has "
            f"{machine['n_classical_registers']}. Use a shorter input, or the discard effect."
        )

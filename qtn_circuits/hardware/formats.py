"""Steps as OpenQASM and as pytket JSON. pytket's own writers take quadratic time over many check bits."""

import json
from collections.abc import Sequence
from typing import Any

from pytket.circuit import OpType

from .steps import Step, blank_circuit, registers, used_qubits

# Every other operation has its pytket name, in lower case.
_QASM_NAMES = {OpType.PhasedX: "U1q", OpType.ZZPhase: "RZZ", OpType.XXPhase: "rxx", OpType.YYPhase: "yyphase"}
_QASM_YY = "gate yyphase(theta) a,b { sdg a; sdg b; rxx(theta) a,b; s a; s b; }"


def to_qasm(steps: Sequence[Step]) -> str:
    """OpenQASM 2 with Quantinuum's library of gates."""
    numbers = used_qubits(steps)
    lines = ["OPENQASM 2.0;", 'include "hqslib1.inc";', ""]
    if any(step.kind == OpType.YYPhase for step in steps):
        lines.append(_QASM_YY)
    lines.append(f"qreg q[{len(numbers)}];")
    lines += [f"creg {name}[{size}];" for name, size in sorted(registers(steps).items())]
    for kind, qubits, angles, bit in steps:
        line = _QASM_NAMES.get(kind, kind.name.lower())
        if kind == OpType.ZZPhase:  # the machines take (-pi, pi], and a whole turn is only a phase
            line += f"({1 - (1 - angles[0]) % 2:.16f}*pi)"
        elif angles:
            line += "(" + ",".join(f"{angle % 4:.16f}*pi" for angle in angles) + ")"
        line += " " + ",".join(f"q[{numbers[qubit]}]" for qubit in qubits)
        if bit:
            named = f"{bit[0]}[{bit[1]}]"
            line = f"{line} -> {named}" if kind == OpType.Measure else f"if({named}==1) {line}"
        lines.append(f"{line};")
    return "\n".join(lines) + "\n"


def to_json(steps: Sequence[Step]) -> str:
    """JSON that pytket's `Circuit.from_dict` reads."""
    numbers = used_qubits(steps)
    commands = []
    for kind, qubits, angles, bit in steps:
        op: dict[str, Any] = {"type": kind.name}
        if angles:
            op["params"] = [f"{angle % 4:.16f}" for angle in angles]
        args = [["q", [numbers[qubit]]] for qubit in qubits]
        if bit and kind == OpType.Measure:
            args.append([bit[0], [bit[1]]])
        elif bit:
            op = {"type": "Conditional", "conditional": {"op": op, "value": 1, "width": 1}}
            args.insert(0, [bit[0], [bit[1]]])
        commands.append({"op": op, "args": args})
    return json.dumps(blank_circuit(steps).to_dict() | {"commands": commands})

"""Programs for Helios, in Guppy: the interpreter, and one input's table."""

import runpy
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from . import tables
from .steps import LABEL, Address, Step, registers, used_qubits

if TYPE_CHECKING:
    from hugr.package import Package

_MAIN = """

CODES = {codes}
ANGLES = {angles}


@guppy
def main() -> None:
    label = array(False for _ in range({n_bits}))
    codes, angles = comptime(CODES).mutable_copy(), comptime(ANGLES).mutable_copy()
    run(codes, angles, label, {n_slots}, 0, {max_retries})
    output("{label}", label)
"""


def require_guppy() -> None:
    if find_spec("guppylang") is None:
        raise ImportError('Helios and the emulator need Guppy: run pip install ".[emulator]" in a clone.')


def label_bits(steps: Sequence[Step]) -> list[Address]:
    return [(LABEL, index) for index in range(registers(steps)[LABEL])]


def to_guppy(steps: Sequence[Step], max_retries: int) -> str:
    """The source of a module that needs only guppylang. Its function `main` runs one shot."""
    require_guppy()
    bits = label_bits(steps)
    codes, angles = tables.columns(tables.rows(tables.prepared(steps), bits))
    sizes = {"n_bits": len(bits), "n_slots": len(used_qubits(steps)), "max_retries": max_retries}
    interpreter = files(__package__).joinpath("interpreter.py").read_text("utf-8")
    return interpreter + _MAIN.format(codes=codes, angles=angles, label=LABEL, **sizes)


def to_hugr(source: str) -> "Package":
    """Compile what `to_guppy` wrote. Guppy reads a function's source from its file, so it needs one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.py")
        path.write_text(source, "utf-8")
        return runpy.run_path(str(path))["main"].with_minimal_opt().compile()

"""Gates, ansätze, schemes and their export to hardware. This package knows nothing of text."""

from .ansatz import IQP, Ansatz, Ansatz9, Ansatz14, GateLists, LayeredAnsatz, Sim14, Sim15, named_ansatz
from .circuit import Circuit
from .gates import Gate
from .program import Block, Program

__all__ = [
    "IQP",
    "Ansatz",
    "Ansatz9",
    "Ansatz14",
    "Block",
    "Circuit",
    "Gate",
    "GateLists",
    "LayeredAnsatz",
    "Program",
    "Sim14",
    "Sim15",
    "named_ansatz",
]

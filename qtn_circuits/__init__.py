"""Gates, ansätze, schemes and their export to hardware. This package knows nothing of text."""

from .ansatz import IQP, Ansatz, Ansatz9, Ansatz14, GateLists, LayeredAnsatz, Sim14, Sim15, named_ansatz
from .circuit import Circuit
from .gates import Gate
from .program import Block, Program
from .scheme import Box, Scheme, SchemeBuilder

__all__ = [
    "IQP",
    "Ansatz",
    "Ansatz9",
    "Ansatz14",
    "Block",
    "Box",
    "Circuit",
    "Gate",
    "GateLists",
    "LayeredAnsatz",
    "Program",
    "Scheme",
    "SchemeBuilder",
    "Sim14",
    "Sim15",
    "named_ansatz",
]

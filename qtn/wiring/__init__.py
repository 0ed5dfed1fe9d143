"""Wirings: the part of a model that lays out boxes on wires. Each family has a file."""

from .base import AbstractWiring
from .convolution import Convolution
from .filtered import FilteredSyntax
from .pregroup import Pregroup
from .trees import AbstractTreeWiring, Balanced, Path, Syntax

__all__ = [
    "AbstractTreeWiring",
    "AbstractWiring",
    "Balanced",
    "Convolution",
    "FilteredSyntax",
    "Path",
    "Pregroup",
    "Syntax",
]

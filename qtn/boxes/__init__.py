"""Boxes: the part of a model that holds the trained numbers, and turns them into an operator for each box."""

from .base import AbstractBoxes, Table
from .free import FreeBoxes
from .gates import GateBoxes

__all__ = ["AbstractBoxes", "FreeBoxes", "GateBoxes", "Table"]

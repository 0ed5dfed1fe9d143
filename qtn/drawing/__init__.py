"""Pictures of networks, diagrams and circuits. Each is laid out on a `Canvas`, and written by `Picture`."""

from .picture import Picture
from .subjects import draw

__all__ = ["Picture", "draw"]

"""The base of the parts of a model."""

from typing import Any

import equinox as eqx

PARTS: dict[str, type["Part"]] = {}  # every subclass of `Part`, oldest first


class Part(eqx.Module):
    """A piece of a model that is saved by its class's name and its fields.

    Each subclass enters `PARTS` when it is defined, so a saved file can name it without running any code.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        name = f"{cls.__module__}:{cls.__qualname__}"
        PARTS.pop(name, None)  # a class that is defined again counts as the newest
        PARTS[name] = cls

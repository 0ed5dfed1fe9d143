"""Any part as plain data, field by field: a user's own arrays and settings included.

Reading runs no code from the file. A class or a function is named, and found only if it has been imported.
"""

import dataclasses
import enum
import sys
from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from qtn_circuits.part import PARTS, Part
from qtn_parse import AbstractParser, parser_from_dict

_LIBRARIES = ("jax.nn", "jax.numpy", "jax.lax", "equinox.nn._mlp")  # whose functions a field may hold
_OWN = ("qtn", "qtn_circuits", "qtn_parse")


def write(value: Any) -> Any:
    """Plain data for a value. Arrays stay NumPy arrays, for the caller to store."""
    if isinstance(value, enum.Enum):
        return {"enum": qualified(type(value)), "value": value.value}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        return {"key": np.asarray(jax.random.key_data(value))}
    if eqx.is_array(value):
        array = np.asarray(value)
        return (
            {"complex": [write(array.real), write(array.imag)]}
            if np.iscomplexobj(array)
            else {
                "array": array,
                "dtype": array.dtype.name,
                "shape": list(array.shape),
            }
        )
    if type(value) in (list, tuple):
        return list(map(write, value)) if isinstance(value, tuple) else {"list": list(map(write, value))}
    if isinstance(value, dict):
        return {"dict": [[write(key), write(x)] for key, x in value.items()]}
    if isinstance(value, AbstractParser):
        return {"parser": value.to_dict()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            "class": qualified(type(value)),
            "fields": {name: write(x) for name, x in fields_of(value).items()},
        }
    if name := _function_name(value):
        return {"function": name}
    raise ValueError(
        f"A field holds {value!r:.60}, which cannot be saved. Use numbers, text, arrays, tuples, lists, "
        "dicts, "
        "equinox modules, or the functions of JAX."
    )


def read(data: Any) -> Any:
    """The inverse of `write`."""
    match data:
        case list():
            return tuple(map(read, data))
        case {"array": array, "dtype": dtype, "shape": shape}:
            dtype = float if np.dtype(dtype).kind == "f" else dtype
            return jax.device_put(np.asarray(array, jax.dtypes.canonicalize_dtype(dtype)).reshape(shape))
        case {"complex": [real, imag]}:
            return read(real) + 1j * read(imag)
        case {"key": key}:
            return jax.random.wrap_key_data(jnp.asarray(key, np.uint32))
        case {"list": items}:
            return list(map(read, items))
        case {"dict": items}:
            return {read(key): read(x) for key, x in items}
        case {"parser": parser}:
            return parser_from_dict(parser)
        case {"enum": name, "value": value}:
            return find_class(name, enum.Enum)(value)
        case {"class": name, "fields": fields}:
            return restore(find_class(name), {field: read(x) for field, x in fields.items()})
        case {"function": name}:
            module, _, attribute = name.partition(":")
            if module in _LIBRARIES and callable(found := _imported(module, attribute)):
                return found
            raise ValueError(f"The model uses the function {name}, which is not one of JAX's here.")
    return data


def fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def restore[T](cls: type[T], fields: Mapping[str, Any]) -> T:
    """An object with these fields, from its constructor if that takes them.

    A hand-written constructor wants other arguments, such as training data or a key, that no file holds. The
    fields are then set directly, as JAX sets those of a module that passes through `jit`.
    """
    if cls.__dataclass_params__.init:  # type: ignore[attr-defined]
        return cls(**fields)
    restored = object.__new__(cls)
    vars(restored).update(fields)
    return restored


def qualified(cls: type) -> str:
    """A class's name in a file. qtn's own go by package alone, so that they can move between modules."""
    package = cls.__module__.partition(".")[0]
    return f"{package if package in _OWN and issubclass(cls, Part) else cls.__module__}:{cls.__qualname__}"


def find_class(name: str, base: type | None = None) -> Any:
    """The class of this name. A part that was defined in a script is also found if it has since moved."""
    module, _, path = name.partition(":")
    own = module in _OWN
    parts = [
        cls
        for cls in reversed(PARTS.values())
        if cls.__name__ == path.rpartition(".")[2] and (cls.__module__.partition(".")[0] in _OWN) == own
    ]
    found = (
        next((cls for cls in parts if qualified(cls) == name), parts[0]) if parts else _imported(module, path)
    )
    allowed = module.partition(".")[0] in _OWN and dataclasses.is_dataclass(found)
    if isinstance(found, type) and (issubclass(found, base or eqx.Module) or (allowed and not base)):
        return found
    raise ValueError(
        f"The model uses the class {path} of {module}. Import or define that first, as a module."
    )


def _imported(module: str, path: str) -> Any:
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = vars(found).get(name) if hasattr(found, "__dict__") else None
    return found


def _function_name(value: Any) -> str | None:
    for module in _LIBRARIES if callable(value) else ():
        for name, x in vars(sys.modules[module]).items():
            if x is value:
                return f"{module}:{name}"
    return None

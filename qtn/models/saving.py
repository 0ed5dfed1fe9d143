"""Models in files.

A file is safetensors. Its metadata has `format`, `version`, `model` and `sha256`. `model` is the JSON of
`to_dict()`, with each group of angles replaced by its keys and their lengths, and any other array by the name
of its tensor. The file has one flat tensor for each group.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from qtn_circuits.writing import PathLike, replacing

from . import plain
from .loading import from_dict
from .model import Model

VERSION = 2
MODEL_FILE = "model.safetensors"
_FORMAT = "qtn model"


class Stored(NamedTuple):
    data: Any
    tensors: dict[str, np.ndarray]
    version: int


def save(model: Model, path: PathLike) -> None:
    """Write a model to one file. The file is either whole and new, or as it was."""
    path = Path(path) / MODEL_FILE if os.path.isdir(path) else Path(path)
    data, tensors = plain.describe(model), dict[str, np.ndarray]()
    groups = data.pop("angles")

    def stored(array: np.ndarray) -> dict[str, str]:
        tensors[name := f"array {len(tensors)}"] = np.ascontiguousarray(array)
        return {"tensor": name}

    data = _with_sources(_map_leaves(stored, data), lambda source: _relative(source, path.parent))
    dtype = np.result_type(np.float32, *(angles.dtype for angles in model.angles.values()))
    for name, group in groups.items():
        rows = list(group.values()) if isinstance(group, dict) else [group]
        tensors[name] = np.concatenate([*rows, np.zeros(0, dtype)], dtype=dtype)
        groups[name] = {key: len(row) for key, row in group.items()} if isinstance(group, dict) else None
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError(f"The model has numbers that are not finite; nothing was written to {path}.")
    write_tensors(path, _FORMAT, data | {"angles": groups}, tensors)


def load(path: PathLike) -> Model:
    """Read a model from its file, or from the folder that training wrote."""
    path = Path(path) / MODEL_FILE if os.path.isdir(path) else Path(path)
    data, tensors, _ = read_tensors(path, _FORMAT)
    groups = data.pop("angles")
    for name, lengths in groups.items():
        rows = np.split(tensors[name], np.cumsum(list((lengths or {}).values()), dtype=int))
        groups[name] = tensors[name] if lengths is None else dict(zip(lengths, rows, strict=False))
    data = _map_leaves(lambda stored: tensors[stored["tensor"]], data)
    try:
        return from_dict(
            _with_sources(data, lambda source: _located(source, path.parent)) | {"angles": groups}
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _map_leaves(function: Callable[[Any], Any], data: Any) -> Any:
    """The data with the function applied to each array, or to each name of a stored one."""
    if isinstance(data, np.ndarray) or (isinstance(data, dict) and data.keys() == {"tensor"}):
        return function(data)
    if isinstance(data, dict):
        return {key: _map_leaves(function, value) for key, value in data.items()}
    return [_map_leaves(function, value) for value in data] if isinstance(data, list) else data


def _with_sources(data: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The data with each source of pretrained vectors changed."""
    mapped = (data.get("word_map") or {}).get("fields", {}).get("embedding") or {}
    for embedding in ((data.get("unknown") or {}).get("embedding"), mapped.get("fields")):
        if embedding:
            embedding["source"] = change(embedding["source"])
    return data


def _relative(source: str, folder: Path) -> str:
    """A file's or folder's path from the model's folder, with "./" in front.

    A model's name stays as it is.
    """
    if not os.path.isabs(source):
        return source
    same_drive = Path(source).anchor == folder.absolute().anchor
    return f"./{Path(os.path.relpath(source, folder)).as_posix() if same_drive else Path(source).name}"


def _located(source: str, folder: Path) -> str:
    """Where a source is now: where the file says, or else beside the model or beside its folder."""
    if not (source.startswith("./") or os.path.isabs(source)):
        return source
    name = PureWindowsPath(source).name
    places = [os.path.abspath(place) for place in (folder / source, folder / name, folder / ".." / name)]
    return next(filter(os.path.exists, places), places[0])


def _digest(description: str, tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()


def write_tensors(path: PathLike, format_: str, data: Any, tensors: dict[str, np.ndarray]) -> None:
    description = json.dumps(data)
    metadata = {
        "format": format_,
        "version": str(VERSION),
        "model": description,
        "sha256": _digest(description, tensors),
    }
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(tensors, metadata))


def read_tensors(path: Path, format_: str) -> Stored:
    if not path.is_file():
        raise ValueError(f"{path} does not exist.")
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != format_:
                raise ValueError(f"{path} is a safetensors file, but not a {format_}.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged or not a {format_}: {error}") from None
    if metadata.get("version") not in [str(version) for version in range(1, VERSION + 1)]:
        raise ValueError(
            f"{path} has format version {metadata.get('version')}, and this qtn reads up to {VERSION}. "
            "Upgrade qtn."
        )
    if metadata.get("sha256") != _digest(metadata.get("model", ""), tensors):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum.")
    return Stored(json.loads(metadata["model"]), tensors, int(metadata["version"]))

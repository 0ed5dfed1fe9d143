"""Models as plain data and as files.

A file is safetensors. Its metadata has `format`, `version`, `model` (the JSON of `to_dict()`, with each group
of angles replaced by its keys and their lengths) and `sha256`. It has one flat tensor for each group.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from qtn_circuits.writing import PathLike, replacing

from .models.base import Model
from .models.pairs import Pairs
from .models.species import model_class

VERSION = 1
MODEL_FILE = "model.safetensors"
_FORMAT = "qtn model"


def from_dict(data: Mapping[str, Any]) -> Model:
    """A model from the plain data of `model.to_dict()`. Settings that are left out take their defaults."""
    try:
        model = model_class(data["model"])[0].from_dict(data)
        return Pairs.around(model, data) if "comparison" in data else model
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"Expected a model in the form of `to_dict()`; it lacks or garbles {error}."
        ) from error


def save(model: Model, path: PathLike) -> None:
    """Write a model to one file. The file is either whole and new, or as it was."""
    data = model.to_dict()
    dtype = np.result_type(*(angles.dtype for angles in model.angles.values()))
    tensors = {}
    for name, group in data["angles"].items():
        rows = list(group.values()) if isinstance(group, dict) else [group]
        tensors[name] = np.array([angle for row in rows for angle in row], dtype)
        if not np.isfinite(tensors[name]).all():
            raise ValueError(
                f"The model's {name} have angles that are not finite; nothing was written to {path}."
            )
        data["angles"][name] = (
            {key: len(row) for key, row in group.items()} if isinstance(group, dict) else None
        )
    write_tensors(Path(path) / MODEL_FILE if os.path.isdir(path) else path, _FORMAT, data, tensors)


def load(path: PathLike) -> Model:
    """Read a model from its file, or from the folder that training wrote."""
    path = Path(path) / MODEL_FILE if os.path.isdir(path) else Path(path)
    data, tensors = read_tensors(path, _FORMAT)
    for name, lengths in data["angles"].items():
        if lengths is None:
            data["angles"][name] = tensors[name]
        else:
            ends = np.cumsum(list(lengths.values())).tolist()
            data["angles"][name] = {
                key: tensors[name][end - n : end] for (key, n), end in zip(lengths.items(), ends, strict=True)
            }
    try:
        return from_dict(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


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


def read_tensors(path: Path, format_: str) -> tuple[Any, dict[str, np.ndarray]]:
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
    if metadata.get("version") != str(VERSION):
        raise ValueError(
            f"{path} has format version {metadata.get('version')}, and this qtn reads {VERSION}. Upgrade qtn."
        )
    if metadata.get("sha256") != _digest(metadata.get("model", ""), tensors):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum.")
    return json.loads(metadata["model"]), tensors

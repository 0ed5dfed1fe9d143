"""Decoders of the pickles that Harvey, Yeung and Meichanetzidis published with their paper."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qtn.data.named.corpora import Files, Row, Splits
from qtn_parse.tree import Tree

_SPLITS = ("train", "val", "test")


def sentences(files: Files) -> Splits:
    """Sentences with their trees. The label `[1, 0]` means positive, or clickbait."""
    words, rules = _names(files["w2i"]), _names(files["r2i"])

    def row(example: Row) -> Row:
        leaves = tuple(words[number] for number in example["words"])
        offsets = example["offsets"] if "offsets" in example else _wires(example["I_offsets"], len(leaves))
        labels = tuple(rules[number] for number in example["rules"])
        tree = Tree(leaves, _merges(offsets, len(leaves)), labels)
        return {"text": " ".join(leaves), "label": int(example["labels"][0]), "tree": tree.brackets()}

    return {split: list(map(row, _examples(files[split]))) for split in _SPLITS}


def sequences(files: Files) -> Splits:
    """DNA. Here the label `[1, 0]` means that it does not bind."""
    bases = _names(files["w2i"])

    def row(example: Row) -> Row:
        return {"sequence": "".join(bases[i] for i in example["words"]), "label": int(example["labels"][1])}

    return {split: list(map(row, _examples(files[split]))) for split in _SPLITS}


def _examples(path: Path) -> Iterator[Row]:
    """The rows of a split, which is a dictionary of columns or, for SCTN, a list of them."""
    split = unpickle(path)
    for group in split if isinstance(split, list) else [split]:
        yield from (dict(zip(group, cells, strict=True)) for cells in zip(*group.values(), strict=True))


def _names(path: Path) -> dict[int, str]:
    return {number: name for name, number in unpickle(path).items()}


def _wires(positions: Iterable[int], n_leaves: int) -> Iterator[tuple[int, int]]:
    """Each merge's two wires, from its position among those still live."""
    live = list(range(n_leaves))
    for position in positions:
        yield live[position], live.pop(position + 1)


def _merges(offsets: Iterable[Sequence[int]], n_leaves: int) -> tuple[tuple[int, int], ...]:
    """Each merge's two nodes, from its two wires. The result stays on the first wire."""
    nodes = list(range(n_leaves))
    merges = []
    for left, right in offsets:
        merges.append((nodes[left], nodes[right]))
        nodes[left] = n_leaves + len(merges) - 1
    return tuple(merges)


def unpickle(path: Path) -> Any:
    """Read a pickle that holds only built-in containers and NumPy arrays of numbers."""
    with path.open("rb") as file:
        try:
            return _Unpickler(file).load()
        except (pickle.UnpicklingError, EOFError, TypeError) as error:
            raise ValueError(f"{path} is not a pickle of plain data: {error}") from None


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "numpy.core.multiarray" | "numpy._core.multiarray", "_reconstruct":
                return lambda *_: np.empty(0)  # The pickle then sets its shape, type and content.
            case "numpy", "ndarray":
                return None  # Only ever passed to the above. The class could turn raw bytes into pointers.
            case "numpy", "dtype":
                return _numeric_type
        raise pickle.UnpicklingError(f"it asks for {module[:60]}.{name[:60]}")


def _numeric_type(code: str, *_: Any) -> np.dtype:
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biuf":
        raise pickle.UnpicklingError(f"it holds an array of {dtype}")
    return dtype

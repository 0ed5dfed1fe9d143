"""Decoders of text corpora. Each takes its source files by role, and gives rows by split."""

import json
import random
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qtn_parse.decoding import open_bytes

Files = Mapping[str, Path]
Row = dict[str, Any]
Splits = dict[str, list[Row]]

_TREC_CLASSES = ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM")
_SICK_CLASSES = ("ENTAILMENT", "NEUTRAL", "CONTRADICTION")
_IMDB_REVIEW = re.compile(r"aclImdb/(train|test)/(neg|pos)/(\d+)_(\d+)\.txt")
_CATEGORIES = {
    "N": ["N"],
    "ADJ": ["N/N"],
    "TV": [r"(S\N)/N"],
    "V": [r"(S\N)/N"],
    "RPRON": [r"(N\N)/(S/N)", r"(N\N)/(S\N)"],
}


def tagged(files: Files) -> Splits:
    """MC and RP: a label, then words such as `meal_N`."""

    def row(label: str, *pieces: str) -> Row:
        words, tags = zip(*(piece.split("_") for piece in pieces), strict=True)
        return {"text": " ".join(words), "label": int(label), "tags": " ".join(tags)}

    return {split: [row(*line.split()) for line in _lines(path)] for split, path in files.items()}


def lexicon(splits: Splits, primitives: str) -> str:
    """The CCG lexicon that the tags of all splits imply, in NLTK's format."""
    entries = {
        (word, category)
        for rows in splits.values()
        for row in rows
        for word, tag in zip(row["text"].split(), row["tags"].split(), strict=True)
        for category in _CATEGORIES[tag]
    }
    return f":- {primitives}\n" + "".join(f"{word} => {category}\n" for word, category in sorted(entries))


def trec(files: Files) -> Splits:
    """A class such as `LOC:city`, then the question. The source has one stray byte in place of a space."""

    def row(line: str) -> Row:
        fine, text = line.replace("\xf0", " ").split(" ", 1)
        return {"text": text, "label": _TREC_CLASSES.index(fine.partition(":")[0]), "fine": fine}

    return {split: list(map(row, _lines(path, "latin-1"))) for split, path in files.items()}


def mrpc(files: Files) -> Splits:
    """Tab-separated pairs under a header. Quotes are text."""

    def row(label: str, id1: str, id2: str, text1: str, text2: str) -> Row:
        return {"text1": text1, "text2": text2, "label": int(label), "id1": int(id1), "id2": int(id2)}

    return {split: [row(*cells) for cells in _table(path)] for split, path in files.items()}


def sick(files: Files) -> Splits:
    """SICK's trial pairs with depccg's derivations, two to a pair, cut 60/20/20 in the source's order."""
    trees = list(map(json.loads, _lines(files["trees"])))
    rows = [
        {"id": int(id_), "text1": text1, "text2": text2, "relatedness": float(score)}
        | {"label": _SICK_CLASSES.index(judgement), "tree1": tree1, "tree2": tree2}
        for (id_, text1, text2, score, judgement), tree1, tree2 in zip(
            _table(files["pairs"]), trees[::2], trees[1::2], strict=True
        )
    ]
    return _cut(rows, held=len(rows) // 5)


def clickbait(files: Files) -> Splits:
    """One headline a line, shuffled with a fixed seed and cut 80/10/10."""
    rows = [
        {"text": line, "label": label}
        for label, role in enumerate(("news", "clickbait"))
        for line in _lines(files[role])
    ]
    rng = random.Random(0)  # Python keeps the sequence of random(), but not of shuffle(), between versions.
    return _cut(sorted(rows, key=lambda _: rng.random()), held=len(rows) // 10)


def imdb(files: Files) -> Splits:
    """One review a file, read straight from the archive, and sorted by class and number."""
    splits: Splits = {"train": [], "test": []}
    with tarfile.open(files["archive"], "r|gz") as archive:
        for member in archive:
            if (name := _IMDB_REVIEW.fullmatch(member.name)) and (file := archive.extractfile(member)):
                split, polarity, id_, rating = name.groups()
                text, label = file.read().decode(), int(polarity == "pos")
                splits[split].append({"text": text, "label": label, "rating": int(rating), "id": int(id_)})
    return {split: sorted(rows, key=lambda row: (row["label"], row["id"])) for split, rows in splits.items()}


def treebank(files: Files) -> Splits:
    """SST: one tree a line, with a class at each node. The source's training file ends with its dev trees."""
    trees = {split: _lines(path) for split, path in files.items()}
    del trees["train"][-len(trees["val"]) :]
    return {split: [{"tree": tree, "label": int(tree[1])} for tree in rows] for split, rows in trees.items()}


def promoters(files: Files) -> Splits:
    """GUE: a sequence and its label, under a header."""

    def row(sequence: str, label: str) -> Row:
        return {"sequence": sequence, "label": int(label)}

    return {split: [row(*line.split(",")) for line in _lines(path)[1:]] for split, path in files.items()}


def _cut(rows: list[Row], held: int) -> Splits:
    return {"train": rows[: -2 * held], "val": rows[-2 * held : -held], "test": rows[-held:]}


def _table(path: Path) -> list[list[str]]:
    return [[cell.strip() for cell in line.split("\t")] for line in _lines(path)[1:]]


def _lines(path: Path, encoding: str = "utf-8-sig") -> list[str]:
    with open_bytes(path) as file:
        return [text for line in file.read().splitlines() if (text := line.decode(encoding).strip())]

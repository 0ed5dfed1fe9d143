"""The line that says what a data set holds."""

from collections import Counter
from typing import TYPE_CHECKING

from qtn_parse.tokens import Tokenizer

if TYPE_CHECKING:
    from qtn.data.dataset import Dataset

_NAMED_CLASSES = 10


def describe(data: "Dataset", tokenizer: Tokenizer) -> str:
    rows = f"{len(data):,} {'pair' if data.second else 'row'}{'s' * (len(data) != 1)}"
    if data.features is not None:
        tokens = f"{' x '.join(map(str, data.features.shape[1:]))} features each"
    else:
        unit = {"word": "words", "char": "characters", "kmer": f"{tokenizer.k}-mers"}[tokenizer.unit]
        tokens = f"{unit} as tokens" + ("" if data.trees is None else ", with trees")
    parts = [f"{rows} of {data.source}" if data.source else rows, data.taken, tokens, _labels(data)]
    return "; ".join(filter(None, parts))


def _labels(data: "Dataset") -> str:
    if not data.labels:
        return "no labels"
    if data.looks_continuous:
        numbers = data.numbers()
        return f"numbers from {numbers.min():.4g} to {numbers.max():.4g} as labels"
    several = isinstance(data.labels[0], tuple)
    counts = Counter(label for row in data.label_sets() for label in row) if several else Counter(data.labels)
    named = [f"{label!r:.40} ({count:,})" for label, count in sorted(counts.most_common(_NAMED_CLASSES))]
    if len(counts) > len(named):
        named.append(f"and {len(counts) - len(named):,} rarer ones")
    kind = f"{len(counts):,} class{'es' * (len(counts) != 1)}" + ", any number to a row" * several
    return f"{kind}: {', '.join(named)}"

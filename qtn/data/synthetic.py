"""A made-up task for trying things out."""

import random

from .dataset import Dataset

_NOUNS = ("acting", "cast", "ending", "music", "pace", "plot", "script", "setting")
_ADJECTIVES = {
    "praise": ("bold", "charming", "clever", "fresh", "moving", "sharp", "warm", "witty"),
    "blame": ("bland", "clumsy", "dull", "flat", "muddled", "shallow", "stale", "tired"),
}
_MOST_ROWS = 100_000


def reviews(count: int, seed: int = 0) -> Dataset:
    """Distinct reviews of one or three remarks, with trees. The label is the tone of most of the remarks.

    >>> reviews(6), reviews(6).classes
    (Dataset(6 texts, labels, trees), ['blame', 'praise'])
    """
    if not 0 < count <= _MOST_ROWS:
        raise ValueError(f"Expected from 1 to {_MOST_ROWS:,} reviews; got {count}.")
    rng, tones = random.Random(seed), list(_ADJECTIVES)
    labels: dict[str, str] = {}
    while len(labels) < count:
        label = tones[len(labels) % 2]
        remarks = rng.choice([[label], [label, label, rng.choice(tones)]])
        rng.shuffle(remarks)
        tree, *others = (
            f"(NP {rng.choice(_ADJECTIVES[tone])} {noun})"
            for tone, noun in zip(remarks, rng.sample(_NOUNS, len(remarks)), strict=True)
        )
        for link, remark in zip((",", "and"), others, strict=False):
            tree = f"(LIST {tree} (CONJ {link} {remark}))"
        labels[tree] = label
    rows = rng.sample(list(labels), count)
    return Dataset(None, [labels[tree] for tree in rows], rows)

"""Which boxes share their angles. Boxes of one table do if they have the same key.

    uniform   "shared"
    height    "3": a word has height 0, and a merge one more than its higher input
    rule      "NP": the label of the tree's node
    position  "3:0": the height, and the box's rank among those of that height

A key that a scheme gives a box itself stays in front, as in "forward 3".
"""

import re
from collections import Counter
from collections.abc import Sequence

from qtn_circuits.scheme import SHARED, Kind, Scheme

PREFIXES = {"uniform": "u", "height": "h", "rule": "r", "position": "p"}  # of a species, as in "hTTN"

_KEY = re.compile(r"(?:(.*) )?(\d+)(?::\d+)?")


def shared_by(sharing: str, scheme: Scheme) -> Scheme:
    """The scheme with its boxes keyed by height or by position, if the sharing is one of those."""
    if sharing not in ("height", "position"):
        return scheme
    heights: dict[int, int] = {}
    ranks: Counter[tuple[str, str]] = Counter()
    boxes = []
    for box in scheme.boxes:
        below = max((heights[wire] for wire in box.inputs), default=0)
        heights.update(dict.fromkeys(box.outputs, below + (box.kind == Kind.MERGE)))
        if box.inputs:
            key = f"{below + 1}" if box.key == SHARED else f"{box.key} {below + 1}"
            box = box._replace(key=key if sharing == "height" else f"{key}:{ranks[box.table, key]}")
            ranks[box.table, key] += 1
        boxes.append(box)
    return Scheme(tuple(boxes), scheme.outputs)


def stand_in(sharing: str, keys: Sequence[str], key: str) -> str:
    """The trained key that serves for one that training never saw. `keys` has the commonest first.

    That is a box of the same height or else of the greatest, and under other sharings the commonest box.

    >>> stand_in("height", ["1", "2"], "5"), stand_in("position", ["1:0", "1:1", "2:0"], "1:7")
    ('2', '1:0')
    """
    if sharing in ("height", "position") and (wanted := _KEY.fullmatch(key)):
        alike = [found for found in map(_KEY.fullmatch, keys) if found and found[1] == wanted[1]]
        if alike:
            return max(alike, key=lambda found: (found[2] == wanted[2], int(found[2])))[0]
        if wanted[1] in keys:
            return wanted[1]
    return keys[0] if keys else SHARED

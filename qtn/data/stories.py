"""Generated stories about who faces which way, after Duneau et al. (2024), for text circuits."""

import random
from typing import Any

from .dataset import Dataset

NAMES = (
    "Alice", "Bob", "Clara", "David", "Emma", "Frank", "Greta", "Henry", "Irene", "James", "Karen", "Louis",
    "Maria", "Nigel", "Olga", "Peter", "Quentin", "Rita", "Simon", "Tina", "Ursula", "Victor", "Wendy",
    "Xavier", "Yvonne", "Zoe", "Anna", "Boris", "Carlos", "Diana", "Edgar", "Fiona", "George", "Helen",
    "Igor", "Julia", "Kevin", "Laura", "Martin", "Nora",
)  # fmt: skip
_DIRECTIONS = ("north", "east", "south", "west")
# Each action with the quarter turns that it adds to the direction of the last person that it names.
_ACTIONS = {
    "{0} turns around.": 2,
    "{0} follows {1}.": 0,
    "{0} goes in the opposite direction of {1}.": 2,
    "{0} turns right.": 1,
    "{0} turns left.": 3,
}


def stories(
    count: int, seed: int = 0, *, people: int | tuple[int, int] = (2, 8), directions: int = 2
) -> Dataset:
    """Stories, each with a question whether two people face the same way. Half the answers are "yes".

    Everybody first walks in some direction. Then come one to two times as many actions as people.

    >>> story = stories(1, people=2)
    >>> story.questions, story.labels
    (('Does Clara face the same way as Anna?',), ('no',))

    Args:
        people: how many a story has, or the least and the most.
        directions: 2 for north and south, or 4, which adds east and west and turns to the left and right.
    """
    least, most = (people, people) if isinstance(people, int) else people
    if count < 1 or not 2 <= least <= most <= len(NAMES) or directions not in (2, 4):
        raise ValueError(
            f"Expected at least one story, from 2 to {len(NAMES)} people, and 2 or 4 directions; "
            f"got {count}, {people} and {directions}."
        )
    rng = random.Random(seed)
    rows: list[tuple[str, str, str]] = []
    while len(rows) < count:
        size, wanted = rng.randint(least, most), len(rows) % 2 == 1
        same = not wanted
        while same != wanted:
            text, facing = _story(rng, size, 4 // directions)
            first, second = rng.sample(list(facing), 2)
            same = facing[first] == facing[second]
        rows.append((text, f"Does {first} face the same way as {second}?", "yes" if same else "no"))
    rng.shuffle(rows)
    texts, questions, labels = zip(*rows, strict=True)
    return Dataset(texts, labels, questions=questions)


def story_splits(files: object) -> dict[str, list[dict[str, Any]]]:
    """The rows of the named data set "stories", which needs no files. No story occurs twice."""
    data = stories(3000)
    columns = zip(data.texts, data.questions or (), data.labels or (), strict=True)
    rows = list({x: {"text": x, "question": question, "label": y} for x, question, y in columns}.values())
    return {"train": rows[:-1000], "val": rows[-1000:-500], "test": rows[-500:]}


def _story(rng: random.Random, size: int, step: int) -> tuple[str, dict[str, int]]:
    """A text whose directions are multiples of `step` quarter turns, and where everybody faces at its end."""
    facing = {name: rng.randrange(0, 4, step) for name in rng.sample(NAMES, size)}
    sentences = [f"{name} walks {_DIRECTIONS[way]}." for name, way in facing.items()]
    actions = [action for action, turns in _ACTIONS.items() if turns % step == 0]
    for action in rng.choices(actions, k=rng.randint(size, 2 * size)):
        names = rng.sample(list(facing), action.count("{"))
        facing[names[0]] = (facing[names[-1]] + _ACTIONS[action]) % 4
        sentences.append(action.format(*names))
    return " ".join(sentences), facing

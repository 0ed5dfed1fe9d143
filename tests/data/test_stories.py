import re

import pytest

import qtn

COMPASS = {"north": 1j, "south": -1j, "east": 1, "west": -1}
TURNS = {"around": -1, "left": 1j, "right": -1j}


def answer(text, question):
    facing = {}
    for name, *middle, last in map(str.split, text[:-1].split(". ")):
        if last in TURNS:
            facing[name] *= TURNS[last]
        else:
            facing[name] = COMPASS.get(last) or facing[last] * (-1 if "opposite" in middle else 1)
    first, second = (word for word in re.findall(r"\w+", question) if word in facing)
    return "yes" if facing[first] == facing[second] else "no", len(facing)


@pytest.mark.parametrize("directions", [2, 4])
def test_the_answers_follow_from_the_stories(directions):
    data = qtn.stories(200, people=(3, 6), directions=directions)
    answers, sizes = zip(*map(answer, data.texts, data.questions), strict=True)
    assert answers == data.labels and answers.count("yes") == 100 and set(sizes) == {3, 4, 5, 6}
    assert qtn.stories(5).texts == qtn.stories(5).texts != qtn.stories(5, seed=1).texts


def test_questions_stay_with_their_rows(tmp_path):
    data = qtn.named_dataset("stories")["test"][3:6]
    qtn.write_dataset(data, tmp_path / "a.jsonl")
    rows = map(",".join, zip(data.questions, data.texts, data.labels, strict=True))
    (tmp_path / "a.csv").write_text("\n".join(["Question,text,label", *rows]))
    for name in ("a.jsonl", "a.csv"):
        read = qtn.read_dataset(tmp_path / name)
        assert (read.texts, read.questions) == (data.texts, data.questions)


def test_impossible_settings():
    with pytest.raises(ValueError, match="from 2 to 40 people"):
        qtn.stories(1, people=41)

import itertools

import pytest

import qtn

SUBJECTS, OBJECTS = ("owl", "fox", "cat", "hawk"), ("mice", "frogs", "moths", "hens")
VERBS = {"hunts": "foe", "eats": "foe", "helps": "friend", "greets": "friend"}


@pytest.fixture(autouse=True)
def files(here):
    entries = [f"{noun} => N" for noun in SUBJECTS + OBJECTS] + [rf"{verb} => (S\N)/N" for verb in VERBS]
    (here / "lexicon.txt").write_text("\n".join([":- S, N", "the => N/N", *entries]))
    rows = [f"the {s} {v} {o},{VERBS[v]}" for s, v, o in itertools.product(SUBJECTS, VERBS, OBJECTS)]
    (here / "d.csv").write_text("\n".join(["text,label", "owl hunts voles,foe", *rows]))


def test_discocat_trains_from_a_lexicon_and_predicts_raw_text(cli, here):
    command = "train", "d.csv", "--model", "DisCoCat", "--lexicon", "lexicon.txt", "--out", "run"
    message = cli.error(*command)
    assert "d.csv, line 2" in message and "'voles'" in message

    (report,) = cli.json(*command, "--skip-unparsed", "--rewrite", "determiner", "--qubits", "n=1,s=1")
    assert report["skipped"] == {"train": 1} and sum(report["rows"].values()) == 64
    (here / "lexicon.txt").unlink()
    rows = cli.json("predict", "run", "--text", "the owl eats mice", "--text", "the fox greets hens")
    assert [row["label"] for row in rows] == ["foe", "friend"]
    (score,) = cli.json("evaluate", "run", "d.csv", "--skip-unparsed")
    assert (score["rows"], score["skipped"]) == (64, 1) and score["accuracy"] > 0.9
    result = cli.run("predict", "run", "d.csv")
    first, *others = result.stdout.splitlines()
    assert result.exit_code == 1 and "d.csv, line 2" in result.stderr
    assert first.startswith("?\tno parse") and len(others) == 64
    assert "Qubits" in cli.text("export", "run", "the owl eats mice")


def test_parse_writes_trees_and_never_overwrites_unasked(cli, here):
    command = "parse", "d.csv", "--lexicon", "lexicon.txt", "--out", "trees.jsonl"
    assert "d.csv, line 2" in cli.error(*command)
    assert not (here / "trees.jsonl").exists()

    (here / "trees.jsonl").write_text("mine")
    assert "--overwrite" in cli.error(*command, "--skip-unparsed")
    assert (here / "trees.jsonl").read_text() == "mine"

    assert cli.json(*command, "--skip-unparsed", "--overwrite") == [{"rows": 64, "skipped": 1}]
    parsed = qtn.read_dataset("trees.jsonl")
    assert parsed.labels == qtn.read_dataset("d.csv").labels[1:]
    assert parsed.derivations[0].words == ("the", "owl", "hunts", "mice")


def test_parse_needs_one_parser(cli):
    command = "parse", "d.csv", "--out", "trees.jsonl"
    assert "Choose a parser" in cli.error(*command)
    assert "not both" in cli.error(*command, "--lexicon", "lexicon.txt", "--parser", "spacy")
    assert "absent.txt: No such file" in cli.error(*command, "--lexicon", "absent.txt")

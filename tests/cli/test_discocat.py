import pytest

import qtn


def test_a_text_circuit_from_a_file_to_a_picture_and_a_circuit(cli, here):
    qtn.write_dataset(qtn.stories(400, people=(2, 4)), here / "stories.jsonl")
    command = "train", "stories.jsonl", "--model", "TextCircuit", "--out", "run", "--epochs", 20
    assert "does not apply to TextCircuit" in cli.error(*command, "--lower")
    cli.text(*command, "--noun", "robot")
    story = "Alice walks north. Bob follows Alice. Bob turns around. Does Bob face the same way as Alice?"
    assert cli.json("predict", "run", "--text", story)[0]["label"] == "no"
    assert "Qubits" in cli.text("export", "run", story)
    cli.text("draw", "run", "--file", "stories.jsonl", "--out", "a.svg")
    cli.text("draw", story, "--model", "TextCircuit", "--out", "b.svg")
    assert "Bob turns around" in (here / "b.svg").read_text()


@pytest.mark.parametrize(
    "options", [("DisCoCat", "--optimizer", "spsa", "--rewrite", "determiner"), ("uSTN",)]
)
def test_a_treebank_trains(cli, here, options):
    rows = "# label = {0}\n1 the _ DET _ _ 2 det _ _\n"
    rows += "2 {0} _ NOUN _ _ 3 nsubj _ _\n3 ran _ VERB _ _ 0 root _ _\n\n"
    (here / "a.conllu").write_text((rows.format("owl") + rows.format("fox")) * 4)
    cli.text("train", "a.conllu", "--model", *options, "--out", "run")
    assert [row["label"] for row in cli.json("predict", "run", "a.conllu")] == ["owl", "fox"] * 4

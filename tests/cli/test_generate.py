"""A Born machine's life on the command line."""

import itertools
import shutil

import jax
import numpy as np
import pytest

import qtn

BRACKETS = ["(())", "()()", "(**)", "*()*", "()**", "**()", "(*)*", "*(*)", "****"]
OPTIONS = "--generative", "--qubits", 2, "--tokens", "char"


@pytest.fixture(scope="module")
def brackets(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("brackets")
    (folder / "strings.txt").write_text("\n".join(BRACKETS * 20))
    cli.text("train", folder / "strings.txt", *OPTIONS, "--epochs", 200, "--out", folder / "run")
    return folder


def test_a_grammar_is_learnt_sampled_filled_scored_and_drawn(cli, brackets):
    run = brackets / "run"
    samples = cli.text("sample", run, "--length", 4, "--count", 200, "--seed", 1).splitlines()
    assert samples == qtn.load(run).sample(200, length=4, key=jax.random.key(1))
    assert np.isin(samples, BRACKETS).mean() > 0.9 and set(samples) >= set(BRACKETS)
    assert cli.text("fill", run, "((<mask>)", "--top", 1).startswith("1\t)\t")
    good, bad = (x["log_likelihood"] for x in cli.json("score", run, "--text", "()()", "--text", ")()("))
    assert good > bad + 2
    (found,) = cli.json("evaluate", run, brackets / "strings.txt")
    assert np.log(9) <= found["loss"] < np.log(9) + 0.2
    cli.text("draw", run, "(*)*", "--out", brackets / "network.svg")
    assert "Born machine" in (brackets / "network.svg").read_text("utf-8")
    (sampler,) = cli.json("export", run, "--length", 4, "--out", brackets / "circuit")
    assert sampler["qubits"] <= 4 and "-> tokens0[7]" in (brackets / "circuit/circuit-0.qasm").read_text()
    assert "--length" in cli.error("export", run, "(*)*")
    assert "Unknown class" in cli.error("sample", run, "--label", "x")
    assert "without labels" in cli.error("predict", run, "--text", "()")
    assert "the length" in cli.error("sample", run, "--length", 0)


def test_a_resumed_run_equals_an_unbroken_one(cli, brackets, here):
    for more in (("--epochs", 20), ("--epochs", 200, "--resume")):
        cli.text("train", brackets / "strings.txt", *OPTIONS, *more, "--out", "run")
    assert qtn.load("run").to_dict() == qtn.load(brackets / "run").to_dict()


def test_a_sweep_selects_by_likelihood(cli, brackets, here):
    grid = "--lr", 1e-6, "--lr", 0.05, "--seeds", 1, "--epochs", 5
    (found,) = cli.json("sweep", brackets / "strings.txt", *OPTIONS, *grid, "--out", "sweep")
    assert (found["best"]["metric"], found["best"]["learning_rate"]) == ("loss", 0.05)


def test_masked_tokens_pretrain_a_classifier(cli, here):
    rows = list(itertools.product(["good", "fine", "bad", "dull"], ["film", "plot"])) * 5
    labelled = [f"{x} {y},{'pos' if x in ('good', 'fine') else 'neg'}" for x, y in rows]
    (here / "all.csv").write_text("\n".join(["text,label", *labelled, *["rare film,pos"] * 2]))
    (here / "few.csv").write_text("\n".join(["text,label", *labelled]))
    (run,) = cli.json(
        "train", "all.csv", "--generative", "--masked", "--qubits", 2, "--epochs", 40, "--out", "words"
    )
    assert run["classes"] == ["neg", "pos"] and run["val_accuracy"] == 1
    assert "does not go with --from" in cli.error(
        "train", "few.csv", "--from", "words", "--lower", "--out", "x"
    )

    cli.text("train", "few.csv", "--from", "words", "--epochs", 0, "--out", "start")
    shutil.rmtree("words")
    model = qtn.load("start")
    table = model.table("words")
    moved = model.angles["words"][table.rows["rare"]] - model.boxes.start_angles(table, ["rare"])
    assert model.name == "uTTN" and abs(moved).max() > 1e-3
    assert "no Born machine" in cli.error("sample", "start")

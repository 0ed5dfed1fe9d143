import shlex
from pathlib import Path

import pytest

import qtn
from tests.conftest import Commands
from tests.drawing.pictures import LEXICON, bare, texts

DERIVATION = r"(<T S 1 2> (<L NP X X owls NP>) (<L S\NP X X hoot S\NP>))"
cli = Commands()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lexicon.txt").write_text(LEXICON)
    Path("parses.auto").write_text(f"{DERIVATION}\n{DERIVATION.replace('hoot', 'sleep')}\n")
    for folder, model in {"tree": bare("rSTN"), "pairs": bare("uTTN", comparison="circuit")}.items():
        qtn.save(model, f"{folder}/model.safetensors")


@pytest.mark.parametrize(
    ("arguments", "present", "absent"),
    [
        ("tree --file parses.auto --row 2", ["sleep", "BA", "rSTN; 1 qubit per wire"], "hoot"),
        ("tree --tree '(NP bold plot)' --no-legend", ["bold", "NP"], "merge"),
        ("pairs 'bold plot' 'dull cast'", ["bold", "cast", "eq"], "classifier"),
        ("--model hctns --window 2 --qubits 2 --effect discard 'a b c'", ["discard", "1"], "filter"),
        ("--model rSTN --lexicon lexicon.txt 'owls hunt mice'", ["FA", "BA"], "unseen word"),
        ("--model discocat --qubits n=2 --file parses.auto", ["DisCoCat; qubits: n = 2, s = 1"], "sleep"),
        ("--model discocat --lexicon lexicon.txt 'owls hunt mice' 'mice hunt owls'", ["fidelity"], "C"),
        ("--lexicon lexicon.txt --rewrite determiner 'the owls hunt mice'", ["owls", "r"], "the"),
        ("--file parses.auto", ["hoot", "s"], "measure"),
        ("--ansatz sim14 --qubits 3 --layers 2", ["θ", "23"], "24"),
    ],
)
def test_subjects(arguments, present, absent):
    cli.text("draw", *shlex.split(arguments), "--out", "a.svg")
    shown = texts(Path("a.svg").read_text("utf-8"))
    assert set(present) <= set(shown) and absent not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give one input"),
        ("'bold plot'", "a saved model and a text"),
        ("tree 'bold plot'", "needs a tree"),
        ("tree --file parses.auto --row 3", "has 2 rows"),
        ("pairs a b --row 1", "needs --file"),
        ("pairs a b --qubits 2", "does not apply to a saved model"),
        ("--model uTTN --window 2 a", "--window does not apply to uTTN"),
        ("--model uTTN --qubits 999999999 a", "Too large"),
        ("--ansatz sim14", "--qubits 3"),
        ("--ansatz sim14 --qubits 2 --layers 999999999", "Too large"),
        ("--lexicon lexicon.txt 'owls hunt voles'", "voles"),
        ("--tree '(S a b)'", "CCG categories"),
        ("--file parses.auto --out a.gif", ".svg"),
    ],
)
def test_refusals(arguments, message):
    assert message in cli.error("draw", "--out", "a.svg", *shlex.split(arguments))
    assert not list(Path().glob("a.*"))


def test_a_file_is_replaced_only_on_request():
    Path("a.svg").write_text("mine")
    command = "draw", "--file", "parses.auto", "--out", "a.svg"
    assert "--overwrite" in cli.error(*command) and Path("a.svg").read_text() == "mine"
    cli.text(*command, "--overwrite")
    assert "hoot" in texts(Path("a.svg").read_text("utf-8"))

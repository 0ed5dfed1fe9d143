import csv
import subprocess
import sys
import time

import numpy as np
import pytest

import qtn
from qtn.models.saving import read_tensors

GOOD = "text,label\ngood film,pos\nbad film,neg\nfine plot,pos\ndull plot,neg\n"


def test_the_demo_learns_and_repeats(cli):
    first = cli.text("demo")
    before, after = (float(line.split()[-1].rstrip("%")) for line in first.splitlines()[:2])
    assert before < 75 and after > 95
    assert cli.text("demo") == first


def test_train_evaluate_and_predict_agree(cli, splits, trained):
    out, report = trained
    assert report["model"] == "uSTN" and report["test_accuracy"] > 0.9
    assert report["n_parameters"] == qtn.load(out).n_parameters
    with (out / "history.csv").open() as file:
        assert [float(row["seconds"]) for row in csv.DictReader(file)] == report["epoch_seconds"]
    assert (out / "learning_curve.png").read_bytes().startswith(b"\x89PNG")

    (score,) = cli.json("evaluate", out, splits / "test.jsonl")
    assert score["accuracy"] == report["test_accuracy"]
    test, rows = qtn.read_dataset(splits / "test.jsonl"), cli.json("predict", out, splits / "test.jsonl")
    assert np.mean([row["label"] for row in rows] == np.array(test.labels)) == score["accuracy"]
    chosen = np.array([row["probabilities"] for row in rows])[
        range(64), test.label_indices(report["classes"])
    ]
    assert score["loss"] == pytest.approx(-np.log(chosen).mean(), abs=1e-5)


def test_held_out_rows_add_no_words(cli, here):
    (here / "d.csv").write_text("text,label\n" + "".join(f"Word{i},{i % 2}\n" for i in range(20)))
    (report,) = cli.json("train", "d.csv", "--out", "run", "--epochs", 0, "--lower", "--layers", 2)
    assert report["rows"] == {"train": 18, "val": 2} and report["test_accuracy"] is None
    saved = qtn.load("run").to_dict()
    assert sum(word.startswith("word") for word in saved["angles"]["words"]) == 18
    assert saved["layers"] == 2


def test_pairs_embeddings_and_unknown_words_are_saved(cli, here):
    (here / "d.csv").write_text("text1,text2,label\n" + "a b,a b,1\na b,c d,0\n" * 4)
    (here / "v.vec").write_text("a 1 0 0\nb 0 1 0\nc 0 0 1\nd 1 1 0\n")
    settings = "--comparison", "circuit", "--embeddings", "v.vec", "--unknown", "zero"
    cli.text("train", "d.csv", "--out", "run", "--epochs", 0, *settings)
    model = qtn.load("run")
    assert (model.comparison, model.boxes.unknown.name) == ("circuit", "zero")


def test_kmers_and_windows_are_saved(cli, here):
    (here / "d.csv").write_text("sequence,label\n" + "acgt,1\nTTGA,0\n" * 4)
    cli.text("train", "d.csv", "--out", "run", "--epochs", 0, "--model", "uCTNS", "--window", 2, "--kmer", 2)
    model = qtn.load("run")
    assert model.window == 2 and {"AC", "TT"} < set(model.table("words").keys)


def test_a_model_is_replaced_only_when_asked(cli, splits, tmp_path):
    command = "train", splits, "--model", "uSTN", "--out", tmp_path, "--epochs", 1
    cli.text(*command)
    first = qtn.load(tmp_path).to_dict()
    assert "--overwrite" in cli.error(*command, "--seed", 1)
    assert "other data or settings" in cli.run(*command, "--seed", 1, "--resume").stderr
    assert qtn.load(tmp_path).to_dict() == first
    cli.text(*command, "--seed", 1, "--overwrite")
    assert qtn.load(tmp_path).to_dict() != first


def test_a_killed_run_resumes_to_the_same_angles(cli, splits, tmp_path):
    def checkpoint(folder):
        return read_tensors(folder / "checkpoint.safetensors", "qtn checkpoint")

    killed, unbroken = tmp_path / "killed", tmp_path / "unbroken"
    command = "train", str(splits), "--model", "uSTN", "--patience", "1000000"
    endless = [sys.executable, "-m", "qtn", *command, "--out", killed, "--epochs", "1000000"]
    with subprocess.Popen(endless) as process:
        try:
            while process.poll() is None and not (killed / "checkpoint.safetensors").exists():
                time.sleep(0.01)
            assert process.poll() is None
        finally:
            process.kill()
    epochs = len(checkpoint(killed)[0]["members"][0]["history"]) + 5
    cli.text(*command, "--out", killed, "--epochs", epochs, "--resume")
    cli.text(*command, "--out", unbroken, "--epochs", epochs)
    assert qtn.load(killed).to_dict() == qtn.load(unbroken).to_dict()
    np.testing.assert_equal(checkpoint(killed)[1], checkpoint(unbroken)[1])


@pytest.mark.filterwarnings("default:The loss stopped being finite")
def test_a_diverged_run_saves_and_fails(cli, splits, tmp_path):
    result = cli.run("train", splits, "--model", "uSTN", "--out", tmp_path, "--lr", 1e30)
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith("Warning: The loss stopped being finite")
    assert qtn.load(tmp_path).name == "uSTN"


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("one,two,label\nab,cd,1\nef,gh,0\n", "", "d.csv, line 1: several columns could be the text"),
        ("text,tree,label\na b,(X a b),1\nc d,(X c d,0\n", "--model uSTN", "d.csv, line 3: "),
        ("text,tree,label\na b,(X a c),1\n", "--model uSTN", "d.csv, line 2: the tree's leaves differ"),
        ("text,label\ngood,1\nfine,1\n", "", "d.csv has a single class"),
        (GOOD, "--test other.csv", "other.csv, line 2: unknown label 'meh'"),
        (GOOD, "--val other.csv", "other.csv, line 2: unknown label 'meh'"),
        (GOOD, "--test absent.csv", "absent.csv does not exist"),
        (GOOD, "--qubits 20", "Use fewer qubits"),
        (GOOD, "--qubits two", "Expected --qubits"),
        (GOOD, "--model LSTM", "Unknown model 'LSTM'"),
        (GOOD, "--ansatz mine", "Unknown ansatz 'mine'"),
        (GOOD, "--qubits n=1,s=0", "--qubits by type does not apply to uTTN"),
        (GOOD, "--model uCTN --window 4", "--window does not apply to uCTN"),
        (GOOD, "--rewrite determiner", "--rewrite does not apply to uTTN"),
        (GOOD, "--parser spacy", "--parser does not apply to uTTN"),
        (GOOD, "--skip-unparsed", "--skip-unparsed does not apply to uTTN"),
        (GOOD, "--model discocat --effect discard", "--effect discard does not apply to discocat"),
        (GOOD, "--model uSTN --tokens char", "--tokens does not apply to uSTN"),
        (GOOD, "--tokens char --kmer 3", "--kmer does not apply to --tokens char"),
        (GOOD, "--comparison circuit", "comparison applies to sentence pairs"),
        (GOOD, "--unknown embed-nn", "needs --embeddings"),
        (GOOD, "--resume --overwrite", "not both"),
    ],
)
def test_bad_input_is_refused_before_training(cli, here, content, settings, message):
    (here / "d.csv").write_text(content)
    (here / "other.csv").write_text("text,label\nso so,meh\n")
    assert message in cli.error("train", "d.csv", "--out", "run", *settings.split())
    assert not (here / "run").exists()


def test_test_data_without_trees_is_refused_before_training(cli, splits, here):
    (here / "t.csv").write_text("text,label\nwitty plot,praise\n")
    assert "t.csv has none" in cli.error(
        "train", splits, "--model", "uSTN", "--test", "t.csv", "--out", "run"
    )
    assert not (here / "run").exists()


def test_a_sweep_spans_repeated_options_and_predicts_with_its_best(cli, splits, here):
    grid = "--lr 1e-6 --lr 0.02 --seeds 2 --epochs 3 --out grid".split()  # noqa: SIM905
    (report,) = cli.json("sweep", splits, *grid)
    assert [(row["learning_rate"], len(row["test"])) for row in report["rows"]] == [(1e-6, 2), (0.02, 2)]
    assert report["best"] == report["rows"][1]
    assert cli.json("evaluate", "grid", splits / "val.jsonl")[0]["accuracy"] == max(report["best"]["val"])
    assert "already holds" in cli.error("sweep", splits, *grid)
    assert cli.text("sweep", splits, *grid, "--resume").splitlines()[2].endswith("selected")
    assert "--window does not apply to uTTN" in cli.error("sweep", splits, "--out", "other", "--window", 4)

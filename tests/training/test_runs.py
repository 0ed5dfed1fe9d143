"""A run's folder has one writer, describes one run, and loses nothing that the user did not give up."""

import csv
import subprocess
import sys

import jax
import optax
import pytest

import qtn
from qtn.data.synthetic import reviews
from qtn.training import runs
from qtn.training.loop import Training
from qtn.training.report import Row, write_report

KEY = jax.random.key(0)
TRAIN, VAL = reviews(128, 0), reviews(48, 1)
RUN = {"model.safetensors", "checkpoint.safetensors", "history.csv", "learning_curve.png"}
SWEEP = {"model.safetensors", "results.csv", "results.png"}
HOLD = "import filelock, sys\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"


@pytest.fixture(autouse=True)
def plain_pictures(monkeypatch):
    """Drawing them would take most of these tests' time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda self, path, **_: path.write_bytes(b"png"))


def fit(out, seed=0, **settings):
    return qtn.fit(qtn.TTN(TRAIN, key=jax.random.key(seed)), TRAIN, VAL, key=KEY, out=out, **settings)


def sweep(out, **settings):
    return qtn.sweep(TRAIN, VAL, key=KEY, seeds=1, epochs=1, out=out, **settings)


def names(folder):
    return {path.name for path in folder.glob("[!.]*")}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def stop_at(monkeypatch, owner, name, call):
    """Make the given call of a function end the run, as a kill would."""
    calls, function = [], getattr(owner, name)

    def stopping(*arguments):
        calls.append(name)
        if len(calls) == call:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(owner, name, stopping)
    return pytest.raises(KeyboardInterrupt)


@pytest.mark.parametrize("second", [fit, sweep])
def test_a_second_writer_is_refused(tmp_path, second):
    def start_another(record):
        with pytest.raises(ValueError, match="Another run is writing"):
            second(tmp_path, overwrite=True)

    first = fit(tmp_path, seed=1, epochs=1, callback=start_another)
    assert qtn.load(tmp_path).to_dict() == first.model.to_dict() and names(tmp_path) == RUN


def test_the_lock_of_a_killed_process_is_free(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path / ".lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ValueError, match="Another run is writing"):
            fit(tmp_path, epochs=1)
        holder.kill()
    fit(tmp_path, epochs=1)
    assert names(tmp_path) == RUN


def test_an_overwrite_that_is_killed_at_once_keeps_the_old_run(tmp_path, monkeypatch):
    fit(tmp_path, epochs=3)
    before = contents(tmp_path)
    with stop_at(monkeypatch, Training, "_train_epoch", 1):
        fit(tmp_path, seed=1, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["write_tensors", "save", "write_table"])
def test_an_overwrite_that_is_killed_later_leaves_nothing_of_the_old_run(tmp_path, monkeypatch, step):
    fit(tmp_path, epochs=3)
    before = contents(tmp_path)
    with stop_at(monkeypatch, runs, step, 1):
        fit(tmp_path, seed=1, overwrite=True)
    assert not contents(tmp_path).items() & before.items()

    (tmp_path / ".model.safetensors.123.partial").write_bytes(b"half")
    resumed = fit(tmp_path, seed=1, epochs=2, resume=True)
    assert names(tmp_path) == RUN and not list(tmp_path.glob(".*.partial"))
    assert qtn.load(tmp_path).to_dict() == resumed.model.to_dict() == fit(None, 1, epochs=2).model.to_dict()


def test_resuming_needs_the_same_optax_optimiser(tmp_path):
    optimizer = optax.sgd(0.1)
    fit(tmp_path, epochs=1, optimizer=optimizer)
    with pytest.raises(ValueError, match="other data or settings"):
        fit(tmp_path, epochs=2, optimizer=optax.sgd(0.2), resume=True)
    assert len(fit(tmp_path, epochs=2, optimizer=optimizer, resume=True).history) == 2


def test_a_sweep_and_a_run_replace_each_other_whole(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fit(tmp_path / "other", epochs=1)
    kept = contents(tmp_path)
    sweep(tmp_path, min_count=[1, 2], overwrite=True)
    with pytest.raises(ValueError, match="already holds a model"):
        fit(tmp_path)
    sweep(tmp_path, min_count=[2], overwrite=True)
    assert names(tmp_path) == SWEEP | {"min_count=2", "notes.txt", "other"}
    fit(tmp_path, epochs=1, overwrite=True)
    assert names(tmp_path) == RUN | {"notes.txt", "other"} and kept.items() <= contents(tmp_path).items()


def test_a_killed_sweep_leaves_no_old_table(tmp_path, monkeypatch):
    sweep(tmp_path, min_count=[1, 2])
    with stop_at(monkeypatch, Training, "_train_epoch", 2):
        sweep(tmp_path, min_count=[2, 3], overwrite=True)
    assert {path.parent.name for path in contents(tmp_path)} == {"min_count=2"}
    with pytest.raises(ValueError, match="already holds a model"):
        fit(tmp_path)


def test_the_users_own_files_are_kept(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"results\.csv exists"):
        sweep(tmp_path)
    fit(tmp_path, epochs=1)
    assert (tmp_path / "results.csv").read_text() == "mine"
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "history.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"history\.csv exists"):
        fit(tmp_path / "new")


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", '-x,"y"\n=2', "\t=3"])
def test_a_setting_is_no_formula_in_the_table(tmp_path, text):
    row = Row({"model": "uTTN", "embeddings": text}, 1, [-0.5], [], 0.1, 0, "mcc")
    write_report(tmp_path, [row], row)
    with (tmp_path / "results.csv").open(newline="") as file:
        (found,) = csv.DictReader(file)
    assert (found["embeddings"], found["val_mean"]) == ("'" + text, "-0.5")

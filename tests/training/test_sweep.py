import csv

import jax
import numpy as np
import pytest

import qtn
from qtn.data.synthetic import reviews
from qtn.training.loop import Training
from qtn.training.options import Options

KEY = jax.random.key(0)
TRAIN, VAL, TEST = reviews(128, 0), reviews(48, 1), reviews(48, 2)
GRID = {"model": ["uTTN", "uPTN"], "learning_rate": [1e-6, 0.03], "seeds": 2, "epochs": 4, "key": KEY}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return qtn.sweep(TRAIN, VAL, TEST, out=out, **GRID), out


def test_the_table_has_each_setting_and_the_folder_the_best_model(swept):
    result, out = swept
    with (out / "results.csv").open() as file:
        table = list(csv.DictReader(file))
    assert [(row["model"], float(row["learning_rate"])) for row in table] == [
        (model, rate) for model in GRID["model"] for rate in GRID["learning_rate"]
    ]
    for line, row in zip(table, result.rows, strict=True):
        assert float(line["test_mean"]) == np.mean(row.test)
        assert float(line["val_deviation"]) == np.std(row.val, ddof=1)
        assert line["selected"] == str(row is result.best)
    assert result.best.settings["learning_rate"] == 0.03
    assert qtn.evaluate(qtn.load(out), VAL).accuracy == max(result.best.val)
    assert (out / "results.png").read_bytes().startswith(b"\x89PNG")


def test_test_data_chooses_nothing(swept):
    flipped = TEST.replace(labels=[TEST.classes[label == TEST.classes[0]] for label in TEST.labels])
    other = qtn.sweep(TRAIN, VAL, flipped, **GRID)
    assert other.best.settings == swept[0].best.settings and other.best.val == swept[0].best.val
    np.testing.assert_allclose(other.best.test, 1 - np.array(swept[0].best.test))


def test_an_interrupted_sweep_resumes_to_the_same_table(swept, tmp_path, monkeypatch):
    epochs, train_epoch = [], Training._train_epoch

    def interrupted(self, members, epoch):
        epochs.append(epoch)
        if len(epochs) == 7:
            raise KeyboardInterrupt
        train_epoch(self, members, epoch)

    monkeypatch.setattr(Training, "_train_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        qtn.sweep(TRAIN, VAL, TEST, out=tmp_path, **GRID)
    with pytest.raises(ValueError, match="--resume"):
        qtn.sweep(TRAIN, VAL, TEST, out=tmp_path, **GRID)
    qtn.sweep(TRAIN, VAL, TEST, out=tmp_path, resume=True, **GRID)
    assert (tmp_path / "results.csv").read_text() == (swept[1] / "results.csv").read_text()
    assert len(epochs) <= 10  # the first shape did not train again


def test_runs_under_vmap_equal_runs_alone():
    runs = [(qtn.TTN(TRAIN, key=jax.random.key(i)), rate) for i in (0, 1) for rate in (0.01, 0.03)]
    training = Training(runs, TRAIN, VAL, Options(epochs=2), key=KEY)
    assert training._team.width == 4
    for (model, rate), together in zip(runs, training.run(), strict=True):
        alone = qtn.fit(model, TRAIN, VAL, key=KEY, epochs=2, learning_rate=rate)
        assert together.history[-1]["val_loss"] == pytest.approx(alone.history[-1]["val_loss"], abs=1e-3)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"model": ["uTTN", "xTTN"]}, "Unknown model"),
        ({"qubits": [1, 40]}, "memory"),
        ({"layers": []}, "one value"),
    ],
)
def test_a_bad_setting_is_refused_before_any_training(bad, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        qtn.sweep(TRAIN, VAL, key=KEY, out=tmp_path, **bad)
    assert not list(tmp_path.iterdir())

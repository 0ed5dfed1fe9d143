"""The splitter start, training for a device, and forecasts."""

import json

import equinox as eqx
import jax
import numpy as np
import pytest

import qtn
from qtn.data.synthetic import reviews
from qtn.training.hardware import for_device
from qtn.wiring.layout import layout_of
from qtn_circuits.hardware.votes import vote_accuracy

KEY = jax.random.key(0)
DATA = reviews(400)
TRAIN, VAL, TEST = DATA[:320], DATA[320:360], DATA[360:]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("uPTN", {}), ("uTTN", {"qubits": 2}), ("hTTN", {"ansatz": "isometry", "qubits": 2})],
)
def test_the_splitter_start_weighs_all_words_about_alike(name, settings):
    words = [f"w{i}" for i in range(11)]
    data = qtn.Dataset([" ".join(words), "w0"], labels=[0, 1])
    model = qtn.build_model(data, name, start="splitter", key=KEY, **settings)
    start = {table.name: model.boxes.start_angles(table, table.keys) for table in model.tables if table.keys}

    def moved(word):
        angles = start["words"].copy()
        angles[model.table("words").rows[word]] += 0.01 * np.arange(1, angles.shape[1] + 1)
        exported = qtn.export(model.with_angles(model.angles | start | {"words": angles}), data[0])
        assert exported.log_success > -0.02
        return exported.probabilities[1] - 0.5

    effects = np.array(list(map(moved, words)))
    assert abs(effects).min() > 1e-4 and (abs(effects / effects.mean() - 1) < 0.35).all()


def test_the_quick_layout_has_the_splits_of_the_schemes():
    model = qtn.STN(TRAIN, sharing="rule", start="splitter", key=KEY)
    reading = model.reader.read(TRAIN)
    layouts = model.wiring.layout(reading), layout_of(model.wiring.schemes(reading))
    quick, plain = ([layout.boxes[i] for i in layout.structure.boxes] for layout in layouts)
    assert quick == plain and any("@" in key for _, key in quick)


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    for name, rows in {"train": TRAIN, "val": VAL, "test": TEST}.items():
        qtn.write_dataset(rows, folder / f"{name}.jsonl")
    command = "train", folder, "--hardware", "H2-1", "--shots", 30, "--epochs", 25, "--out", folder / "run"
    (report,) = cli.json(*command)
    assert "other data or settings" in cli.run(*command, "--resume", "--shots", 31).stderr
    return folder, report


def test_training_for_a_device_reports_what_a_forecast_finds(cli, trained):
    folder, report = trained
    command = "forecast", folder / "run", folder / "test.jsonl", "--shots", 30
    (forecast,) = cli.json(*command, "--plot", folder / "plot.svg")
    assert report["metric"] == "shot_accuracy" and report["test_shot_accuracy"] > 0.8
    assert forecast["accuracy"] == pytest.approx(report["test_shot_accuracy"], abs=0.005)
    assert forecast["exact_accuracy"] == report["test_accuracy"]
    assert "Accuracy" in (folder / "plot.svg").read_text()
    assert "--overwrite" in cli.error(*command, "--plot", folder / "plot.svg")
    assert "Expected accuracy" in cli.text(*command)

    model = qtn.load(folder / "run")
    assert eqx.tree_equal(qtn.from_dict(json.loads(json.dumps(model.to_dict()))), model)
    assert "wiring" not in model.to_dict()


@pytest.mark.parametrize("device", ["H2-1", "Helios-1"])
def test_a_forecast_agrees_with_the_exports(trained, device):
    model, rows = qtn.load(trained[0] / "run"), TEST[:6]
    forecast = qtn.forecast(model, rows, device=device, shots=1000)
    summaries = [qtn.export(model, rows[row], device=device).summarise(1000) for row in range(len(rows))]
    assert forecast.qubits == max(summary.qubits for summary in summaries)
    assert forecast.credits == pytest.approx(sum(summary.credits for summary in summaries), rel=0.01)
    success = np.median([summary.success_probability for summary in summaries])
    assert forecast.median_success == pytest.approx(success, rel=0.03)


def test_a_vote_counts_failed_shots_and_ties():
    shares, first = np.array([[0.2, 0.5], [0.0, 0.0]]), np.arange(2)
    wins, ties = 0.5**2 + 2 * 0.5 * 0.3, 0.3**2 + 2 * 0.5 * 0.2
    np.testing.assert_allclose(
        vote_accuracy(shares, first, np.ones(2, int), 2), [wins + ties / 2, 0.5], atol=3e-3
    )


def test_a_sweep_is_scored_at_its_shots():
    found = qtn.sweep(TRAIN, VAL, VAL, key=KEY, seeds=1, epochs=2, shots=3)
    assert found.best.metric == "shot_accuracy" and found.best.test == pytest.approx(found.best.val, abs=1e-3)


def test_a_trained_product_model_starts_afresh_with_a_warning():
    model = qtn.TTN(TRAIN, key=KEY)
    model = model.with_parts(boxes=model.boxes.jittered(1.0, np.random.default_rng(0)))
    with pytest.warns(RuntimeWarning, match="starts afresh"):
        assert qtn.export(for_device(model, TRAIN, KEY), TRAIN[0]).log_success > -0.1


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, {"hardware": "H1-1"}, "retired"),
        ({}, {"hardware": "H2-1", "shots": 0}, "shots must"),
        ({}, {"shots": 9, "loss": qtn.Model.loss}, "loss of its own"),
        ({"ansatz": "tensor"}, {"shots": 9}, "no quantum circuit"),
        ({"head": "observables", "ansatz": "ansatz14"}, {"hardware": "H2-1"}, "Born head"),
    ],
)
def test_bad_budgets_are_refused(settings, options, message):
    with pytest.raises(ValueError, match=message):
        qtn.fit(qtn.TTN(TRAIN, key=KEY, **settings), TRAIN, VAL, key=KEY, **options)


def test_a_forecast_needs_labels_and_a_device(trained):
    model = qtn.load(trained[0] / "run")
    with pytest.raises(ValueError, match="labelled rows"):
        qtn.forecast(model, ["witty film"])
    with pytest.raises(ValueError, match="Unknown device 'H9'"):
        qtn.forecast(model, TEST, device="H9")

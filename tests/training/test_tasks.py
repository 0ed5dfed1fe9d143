"""What a model can be trained to do, and the choices that `fit` leaves to its caller."""

import jax
import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import qtn
from qtn.data.synthetic import reviews

KEY = jax.random.key(0)
TRAIN, VAL, TEST = reviews(256), reviews(64, 1), reviews(64, 2)


@pytest.fixture(scope="module")
def model():
    return qtn.TTN(TRAIN, key=KEY)


@pytest.mark.parametrize(
    ("species", "effect"),
    [("uTTN", "discard"), ("uCTN", "postselect"), ("uCTNS", "discard"), ("uSCTN", "postselect")],
)
def test_every_family_learns_calibrated_probabilities(species, effect):
    model = qtn.fit(
        qtn.build_model(TRAIN, species, effect=effect, key=KEY), TRAIN, VAL, key=KEY, epochs=30
    ).model
    found = qtn.evaluate(model, TEST)
    assert found.accuracy > 0.85 and found.loss < metrics.log_loss(TEST.labels, model.shot_proba(TEST)) + 0.05


def test_calibration_moves_no_boundary_where_validation_has_no_error():
    task = qtn.heads.Classes(classes=(0, 1))
    outputs, targets = np.array([[0, 30.0]] * 20 + [[1, 0]] * 20), np.repeat([1, 0], 20)
    assert task.calibrated(outputs, targets).choices(np.array([[0, 0.01], [0.01, 0]])).tolist() == [1, 0]


def test_regression_on_rows_of_numbers(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (700, 4))
    data = qtn.Dataset(features=x, labels=100 + x[:, 0] + 3 * x[:, 2] * x[:, 3])
    model = qtn.TTN(data[:600], sharing="height", qubits=2, head=qtn.heads.Regression(), key=KEY)
    qtn.save(qtn.fit(model, data[:600], key=KEY, epochs=40).model, tmp_path)
    model = qtn.load(tmp_path)
    found = qtn.evaluate(model, data[600:])
    assert found.r2 > 0.8 and model.embed(data).shape == (700, 4)
    assert found.r2 == pytest.approx(metrics.r2_score(data[600:].labels, model.predict(data[600:])), abs=1e-4)


def test_several_labels_for_a_row():
    rng = np.random.default_rng(0)
    labels = [
        sorted(rng.choice(["a", "b", "c"], rng.integers(3), replace=False).tolist()) for _ in range(256)
    ]
    data = qtn.Dataset([" ".join(["so", *row]) for row in labels], labels)
    model = qtn.fit(qtn.TTN(data, head=qtn.heads.MultiLabel(), key=KEY), data, key=KEY, epochs=30).model
    assert model.predict(["so a c", "so b", "so"]) == [["a", "c"], ["b"], []]


def test_metrics_are_scikit_learns(model):
    found, proba = qtn.evaluate(model, TEST), model.predict_proba(TEST)
    assert found.mcc == pytest.approx(metrics.matthews_corrcoef(TEST.labels, model.predict(TEST)))
    assert found.auroc == pytest.approx(metrics.roc_auc_score(TEST.labels, proba[:, 1]))
    assert np.array_equal(found.confusion, metrics.confusion_matrix(TEST.labels, model.predict(TEST)))


def test_only_trainable_arrays_move_and_a_callback_can_stop(model):
    def callback(record):
        return record["epoch"] == 2

    settings = {"trainable": lambda m: m.angles["words"], "callback": callback, "metric": "mcc"}
    result = qtn.fit(model, TRAIN, VAL, key=KEY, **settings)
    assert len(result.history) == 2 and "val_mcc" in result.history[0]
    moved = [
        name for name in model.angles if not np.array_equal(model.angles[name], result.model.angles[name])
    ]
    assert moved == ["words"]


def test_a_rare_class_is_found_by_default():
    rng = np.random.default_rng(0)
    labels = (rng.random(1500) < 0.05).astype(int)
    hints = np.where(rng.random(1500) < np.where(labels, 0.9, 0.1), "odd", "usual")
    data = qtn.Dataset([f"{hint} w{rng.integers(5)}" for hint in hints], labels)
    result = qtn.fit(qtn.TTN(data[:700], key=KEY), data[:700], data[700:1100], key=KEY, epochs=10)
    found = qtn.evaluate(result.model, data[1100:])
    assert result.metric == "balanced_accuracy" and found.balanced_accuracy > 0.8
    assert result.model.predict_proba(data[1100:])[:, 1].mean() == pytest.approx(0.05, abs=0.03)


def test_extending_keeps_the_old_angles_and_learns_the_new_class(model):
    trained = qtn.fit(model, TRAIN, VAL, key=KEY, epochs=10).model
    more = qtn.Dataset([*TRAIN.texts, *["perhaps so"] * 64], [*TRAIN.labels, *["unsure"] * 64])
    extended = qtn.extend(trained, more, key=KEY)
    old = trained.angles["words"]
    assert extended.classes == ["blame", "praise", "unsure"] and np.array_equal(
        extended.angles["words"][: len(old)], old
    )
    assert qtn.fit(extended, more, more, key=KEY, epochs=20).model.predict("perhaps so") == ["unsure"]


def test_estimators_work_in_a_search_and_a_pipeline():
    search = GridSearchCV(
        qtn.sklearn.Classifier(), {"epochs": [0, 15]}, cv=[(np.arange(192), np.arange(192, 256))], refit=False
    )
    search.fit(list(TRAIN.texts), list(TRAIN.labels))
    assert search.best_params_ == {"epochs": 15} and search.best_score_ > 0.9
    x = np.random.default_rng(0).normal(50, 10, (200, 2))
    pipeline = make_pipeline(StandardScaler(), qtn.sklearn.Regressor(epochs=40))
    assert pipeline.fit(x, x[:, 0] - x[:, 1]).score(x, x[:, 0] - x[:, 1]) > 0.8


def test_the_estimator_checks_that_need_little_compiling():
    names = (
        "get_params",
        "set_params",
        "no_attributes",
        "cloneable",
        "unfitted",
        "default_constructible",
        "requires_y",
    )
    checks = [
        (estimator, check)
        for cls in (qtn.sklearn.Classifier, qtn.sklearn.Regressor)
        for estimator, check in estimator_checks_generator(cls(epochs=1))
        if any(name in check.func.__name__ for name in names)
    ]
    assert len(checks) >= 10
    for estimator, check in checks:
        check(estimator)

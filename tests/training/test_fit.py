import csv

import jax
import numpy as np
import optax
import pytest

import qtn
from qtn.training import team
from qtn.training.loop import Training

KEY = jax.random.key(0)


def reviews(rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(["bad", "good"], rows)
    texts = [
        " ".join(rng.permutation([label, *(f"w{i}" for i in rng.integers(8, size=4))])) for label in labels
    ]
    return qtn.Dataset(texts, labels=labels)


TRAIN, VAL = reviews(128, 0), reviews(32, 1)


@pytest.fixture(scope="module")
def model():
    return qtn.TTN(TRAIN, key=KEY)


def same_angles(a, b):
    return all(np.array_equal(a.angles[name], b.angles[name]) for name in a.angles)


def test_defaults_learn_and_stop_early(model):
    result = qtn.fit(model, TRAIN, VAL, key=KEY, patience=3)
    assert qtn.evaluate(result.model, reviews(32, 2)).accuracy == 1
    assert len(result.history) == result.best_epoch + 3
    assert result.val_accuracy == result.history[result.best_epoch - 1]["val_accuracy"]


def test_the_key_decides_the_run_and_nothing_compiles_again(model):
    first = qtn.fit(model, TRAIN, VAL, key=KEY, epochs=3).model
    compiled = team._side_by_side._cache_size()
    assert same_angles(first, qtn.fit(model, TRAIN, VAL, key=KEY, epochs=3).model)
    assert not same_angles(first, qtn.fit(model, TRAIN, VAL, key=jax.random.key(1), epochs=3).model)
    qtn.fit(model, TRAIN, VAL, key=KEY, epochs=1, learning_rate=0.01)
    assert team._side_by_side._cache_size() == compiled


@pytest.mark.parametrize("restarts", [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(model, tmp_path, restarts):
    settings = {"key": KEY, "restarts": restarts}
    whole = qtn.fit(model, TRAIN, VAL, epochs=6, **settings)
    qtn.fit(model, TRAIN, VAL, epochs=2, out=tmp_path, **settings)
    resumed = qtn.fit(model, TRAIN, VAL, epochs=6, out=tmp_path, resume=True, **settings)
    assert same_angles(whole.model, resumed.model) and same_angles(whole.model, qtn.load(tmp_path))
    with (tmp_path / "history.csv").open() as file:
        assert [float(row["val_loss"]) for row in csv.DictReader(file)] == [
            r["val_loss"] for r in whole.history
        ]


def test_a_folder_is_not_overwritten_or_resumed_with_other_data(model, tmp_path):
    qtn.fit(model, TRAIN, VAL, key=KEY, epochs=1, out=tmp_path)
    with pytest.raises(ValueError, match="already holds a model"):
        qtn.fit(model, TRAIN, VAL, key=KEY, epochs=1, out=tmp_path)
    with pytest.raises(ValueError, match="other data or settings"):
        qtn.fit(model, TRAIN, reviews(32, 3), key=KEY, out=tmp_path, resume=True)


def test_restarts_drop_the_weak_and_keep_the_best(model, monkeypatch):
    sizes, train_epoch = [], Training._train_epoch

    def counting(self, members, *rest):
        sizes.append(len(members))
        return train_epoch(self, members, *rest)

    monkeypatch.setattr(Training, "_train_epoch", counting)
    result = qtn.fit(model, TRAIN, VAL, key=KEY, restarts=4, epochs=250, patience=250)
    assert sizes[0] == 4 and sizes[-1] < 4 and result.val_accuracy == 1


def test_a_loss_that_is_not_finite_ends_the_run_and_keeps_the_best(model):
    with pytest.warns(RuntimeWarning, match="stopped being finite"):
        result = qtn.fit(model, TRAIN, VAL, key=KEY, optimizer=optax.sgd(np.inf))
    assert result.diverged and same_angles(result.model, model)


def test_once_seen_words_train_the_unknown_token():
    train = qtn.Dataset([f"a name{i}" if i % 2 else "a b" for i in range(64)], labels=[0, 1] * 32)
    result = qtn.fit(qtn.TTN(train, key=KEY), train, key=KEY, learning_rate=0.05, epochs=20)
    assert result.model.predict_proba(["a stranger"])[0, 1] > 0.8


def test_shapes_follow_each_batch_however_uneven_the_lengths(model):
    data = qtn.Dataset(["good w1 w2"] * 2047 + ["bad " * 20_000])
    rooms = [batch.shape.engine.room for batch in model.batches(data, 16)]
    assert 20_000 <= rooms[-1] < 50_000 and max(rooms[:-1]) < rooms[-1] / 2


@pytest.mark.parametrize(
    "bad", [{"epochs": -1}, {"batch_size": 0}, {"learning_rate": 0}, {"optimizer": "sgd"}]
)
def test_bad_settings_are_refused(model, bad):
    with pytest.raises(ValueError, match="Expected"):
        qtn.fit(model, TRAIN, VAL, key=KEY, **bad)

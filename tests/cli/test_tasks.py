import numpy as np

import qtn


def test_regression_from_columns_of_numbers(cli, here):
    x = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    np.savetxt("rows.csv", np.c_[x, x[:, 0] - x[:, 1]], delimiter=",", header="a,b,label", comments="")
    (report,) = cli.json(
        "train", "rows.csv", "--test", "rows.csv", "--head", "regression", "--out", "run", "--epochs", 30
    )
    (score,) = cli.json("evaluate", "run", "rows.csv")
    assert report["test_r2"] == score["r2"] > 0.8


def test_fine_tuning_adds_words_and_leaves_frozen_tables(cli, trained, here):
    qtn.write_dataset(
        qtn.Dataset(None, ["praise", "blame"] * 8, ["(S truly warm)", "(S truly dull)"] * 8), "new.jsonl"
    )
    cli.json("train", "new.jsonl", "--from", trained[0], "--freeze", "merges", "--out", "run", "--epochs", 2)
    old, new = qtn.load(trained[0]), qtn.load("run")
    assert "truly" in new.table("words").keys and np.array_equal(old.angles["merges"], new.angles["merges"])


def test_folds_give_each_metric(cli, splits, here):
    (report,) = cli.json("train", splits / "train.jsonl", "--folds", 2, "--out", "run", "--epochs", 10)
    assert len(report["folds"]) == 2 and min(fold["mcc"] for fold in report["folds"]) > 0.7


def test_a_treebank_trains_and_labels_its_phrases(cli, here):
    (here / "trees.txt").write_text("(2 (1 a) (2 gem))\n(0 (1 a) (0 bore))\n" * 16)
    settings = "--model", "uSTN", "--ansatz", "isometry", "--head", "observables", "--node-labels"
    cli.json("train", "trees.txt", *settings, "--out", "run", "--epochs", 60, "--metric", "loss")
    first, *_ = cli.json("predict", "run", "trees.txt", "--phrases")
    assert [(x["text"], x["label"]) for x in first["phrases"]] == [("a", 1), ("gem", 2), ("a gem", 2)]

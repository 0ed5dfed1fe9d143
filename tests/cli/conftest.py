import pytest

import qtn
from qtn.data.synthetic import reviews


@pytest.fixture(scope="session")
def splits(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("reviews"), reviews(640)
    for name, rows in {"train": data[:512], "val": data[512:576], "test": data[576:]}.items():
        qtn.write_dataset(rows, folder / f"{name}.jsonl")
    return folder


@pytest.fixture(scope="session")
def trained(cli, splits, tmp_path_factory):
    """A run's folder and its report."""
    out = tmp_path_factory.mktemp("run")
    (report,) = cli.json("train", splits, "--model", "ustn", "--out", out, "--epochs", 30)
    return out, report

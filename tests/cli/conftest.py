import json

import pytest
from typer.testing import CliRunner

import qtn
from qtn.cli import app
from qtn.data.synthetic import reviews


class Commands:
    """Runs `qtn` in this process."""

    def run(self, *arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def text(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *arguments):
        return [json.loads(line) for line in self.text(*arguments, "--json").splitlines()]

    def error(self, *arguments):
        result = self.run(*arguments)
        assert (result.exit_code, result.stdout) == (1, "")
        assert result.stderr.startswith("Error: ") and len(result.stderr) < 900
        return result.stderr


@pytest.fixture(scope="session")
def cli():
    return Commands()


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


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path

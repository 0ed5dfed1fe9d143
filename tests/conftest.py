import gc
import json

import jax
import pytest
from typer.testing import CliRunner

from qtn.cli import app

gc.set_threshold(500_000)  # as the command line does: tracing makes many objects that live to the end


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Many tests, and the processes that they start, compile the same programs. Each worker has its own."""
    folder = str(tmp_path_factory.mktemp("compiled"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("compilation_cache_dir", folder), ("persistent_cache_min_compile_time_secs", 0)):
            jax.config.update(f"jax_{name}", value)
            patch.setenv(f"JAX_{name.upper()}", str(value))
        yield


@pytest.fixture
def x64():
    """Run the test in float64."""
    with jax.enable_x64(True):
        yield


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


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path

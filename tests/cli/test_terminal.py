import json
import os
import subprocess
import sys

import pytest

import qtn


def python(code, *arguments, **settings):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, stderr=subprocess.PIPE, text=True, **{"stdout": subprocess.PIPE} | settings
    )


def after_help(expression, **variables):
    """What an expression comes to in a process that has shown the help."""
    code = (
        "import atexit, os, sys; from qtn.cli import main; "
        f"atexit.register(lambda: print({expression})); main()"
    )
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    result = python(code, "train", "--help", env=inherited | variables)
    assert (result.returncode, result.stderr) == (0, "") and "--restarts" in result.stdout
    return result.stdout.splitlines()[-1]


def test_help_loads_no_heavy_library():
    assert after_help("{'jax', 'numpy', 'nltk', 'matplotlib', 'pytket'} & set(sys.modules)") == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is a Linux convention")
def test_the_cache_folder(tmp_path):
    folder = "os.environ.get('JAX_COMPILATION_CACHE_DIR')"
    (tmp_path / "file").touch()
    assert after_help(folder, XDG_CACHE_HOME=str(tmp_path)) == str(tmp_path / "qtn" / "compiled")
    assert after_help(folder, XDG_CACHE_HOME=str(tmp_path / "file")) == "None"
    assert after_help(folder, JAX_COMPILATION_CACHE_DIR="mine") == "mine"


def test_predict_ignores_labels_and_keeps_text_as_text(cli, trained, here):
    texts = ["[red]witty[/red] plot", "dull\tplot\x9b2J", "dull\tplot\x9b2J"]
    rows = [
        {"text": text, "tree": f"(NP {text})", "label": label}
        for text, label in zip(texts, ["new", None, 3], strict=True)
    ]
    (here / "d.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    lines = [line.split("\t") for line in cli.text("predict", trained[0], "d.jsonl").splitlines()]
    assert [text for _, _, text in lines] == [texts[0], r"dull\tplot\x9b2J", r"dull\tplot\x9b2J"]
    assert {label for label, _, _ in lines} <= {"praise", "blame"}


def test_predict_survives_a_closed_pipe(splits, trained):
    reader, writer = os.pipe()
    os.close(reader)
    code = "from qtn.cli import main; main()"
    result = python(code, "predict", trained[0], splits / "test.jsonl", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_damaged_model_is_named(cli, trained, here):
    (here / "cut.safetensors").write_bytes((trained[0] / "model.safetensors").read_bytes()[:-9])
    assert "cut.safetensors is damaged" in cli.error("predict", "cut.safetensors", "--text", "witty plot")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (MemoryError(), 1, "Error: Out of memory."),
        (ImportError("Install it."), 1, "Error: Install it."),
        (OSError(28, "No space left", "a\x1b[2J"), 1, r"Error: a\x1b[2J: No space left"),
    ],
)
def test_faults_are_one_line(cli, monkeypatch, error, status, message):
    def fail(path):
        raise error

    monkeypatch.setattr(qtn, "load", fail)
    result = cli.run("predict", "run", "--text", "witty plot")
    assert (result.exit_code, result.stderr) == (status, message + "\n")

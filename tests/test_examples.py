"""Every script in examples/ runs, learns its task, and writes what it says it does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WRITTEN = {
    "custom_loop.py": {},
    "custom_ansatz.py": {"ladder.svg": ">θ<"},
    "custom_scheme.py": {"both_ends.svg": ">backward<"},
    "custom_head.py": {"prototypes.svg": ">Prototypes<"},
    "custom_wiring.py": {"brickwork.svg": "start", "circuits/circuit-*.qasm": "hqslib1.inc"},
    "sweep.py": {"sweep/results.csv": "val_mean"},
    "export.py": {"circuits/circuit-*.qasm": "hqslib1.inc"},
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_example(script, tmp_path, monkeypatch):
    """Each has a process of its own, as a model class that it defines would outlive it."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"Test accuracy: (\S+)", done.stdout)[1]) >= 0.9
    for pattern, content in WRITTEN[script.name].items():
        (path,) = tmp_path.glob(pattern)
        assert content in path.read_text("utf-8")

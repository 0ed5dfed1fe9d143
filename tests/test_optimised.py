"""`make test` turns XLA's optimisations off, and users have them on. These tests run as users do."""

import os
import subprocess
import sys
from pathlib import Path


def test_the_reference_cases_and_training_with_optimisations_on():
    env = {name: x for name, x in os.environ.items() if name != "JAX_DISABLE_MOST_OPTIMIZATIONS"}
    files = "tests/models/test_reference.py", "tests/training/test_fit.py"
    chosen = "(test_reference and float32) or test_defaults_learn"
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, "-k", chosen
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout

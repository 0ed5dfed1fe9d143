"""The command line. Commands import JAX and NumPy only once they run, so that `--help` is quick."""

import contextlib
import gc
import io
import os
import sys

import platformdirs
import typer

from .analyse import analyse
from .demo import demo
from .download import download
from .draw import draw
from .export import export
from .forecast import forecast
from .generate import fill, sample, score
from .parse import parse
from .predict import embed, evaluate, predict
from .sweep import sweep
from .terminal import short_messages
from .train import train

_OBJECTS_PER_COLLECTION = 500_000
_CACHE_BYTES = 2**29  # JAX then drops the programs that were used least recently

app = typer.Typer(
    help="Train quantum tensor-network models of sequences, and export them to ion traps.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_COMMANDS = demo, train, sweep, evaluate, predict, embed, sample, fill, score
for command in (*_COMMANDS, forecast, export, parse, draw, download):
    app.command()(short_messages()(command))
app.add_typer(analyse, name="analyse")


def main() -> None:
    _keep_compiled_programs()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Loading JAX and tracing make many objects that live to the end, and collecting among them is slow.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        app(prog_name="qtn")
    finally:
        gc.freeze()


def _keep_compiled_programs() -> None:
    """Turn on JAX's compilation cache. JAX reads these variables when it is imported."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):
            folder = platformdirs.user_cache_path("qtn", appauthor=False) / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
                os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_CACHE_BYTES))

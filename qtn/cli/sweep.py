"""`qtn sweep`."""

import dataclasses
import functools
import itertools
from typing import Annotated, Any

import qtn

from .experiment import Experiment, is_discocat, takes_experiment
from .inputs import report_read
from .options import option
from .terminal import as_metric, note, show, show_json

_OF_MODEL = ("model", "qubits", "layers", "ansatz", "effect", "activation", "head", "window", "comparison")
_OF_TRAINING = {"lr": "learning_rate", "batch_size": "batch_size"}


@takes_experiment(repeatable=(*_OF_MODEL, *_OF_TRAINING))
def sweep(seeds: Annotated[int, option("Runs of each setting.", "N", min=1)] = 3, **options: Any) -> None:
    """Train a grid of settings from several seeds, and select on validation data.

    Repeat --model, --qubits, --layers, --ansatz, --effect, --activation, --head, --window, --comparison, --lr
    or --batch-size to span the grid.
    """
    import jax

    from ..training.runs import check_folder

    grid = {name: values for name in _OF_MODEL if (values := options.pop(name))}
    rates = {name: values for flag, name in _OF_TRAINING.items() if (values := options.pop(flag))}
    base = Experiment(**options)
    at = functools.cache(functools.partial(dataclasses.replace, base))  # so that seeds share one parser
    devices = base.start_devices()
    check_folder(**base.folder(), sweep=True)
    for values in itertools.product(*grid.values()):
        at(**dict(zip(grid, values, strict=True))).check()
    if base.unknown == "embed-nn":
        raise ValueError("--unknown embed-nn is fitted to a trained model; use it with `qtn train`.")
    files, _ = base.read(any(map(is_discocat, grid.get("model", ()))))
    splits = base.with_validation(files)

    def build(train: qtn.Dataset, key: Any, **point: Any) -> qtn.Model:
        model = at(**point).build(train, key)
        return qtn.with_unknown_words(model, base.unknown, key=root) if base.unknown else model

    root = jax.random.key(base.seed)
    report_read(files["train"], build(splits["train"], root, **{name: x[0] for name, x in grid.items()}))
    result = qtn.sweep(
        splits["train"],
        splits["val"],
        splits.get("test"),
        key=root,
        seeds=seeds,
        build=build,
        devices=devices,
        **grid | base.training() | base.folder() | rates,
    )
    if base.as_json:
        rows = [row.summary() | {"val": row.val, "test": row.test} for row in result.rows]
        show_json({"rows": rows, "best": rows[result.rows.index(result.best)]})
        return
    table = [[*result.best.settings, f"validation {result.best.metric}", "test", ""]]
    for row in result.rows:
        cells = row.summary()
        scores = (
            _figures(row.metric, cells[f"{name}_mean"], cells[f"{name}_deviation"])
            for name in ("val", "test")
        )
        table.append([*map(str, row.settings.values()), *scores, "selected" * (row is result.best)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        show("  ".join(map(str.ljust, line, widths)).rstrip())
    note(f"The table, its plot and the selected model are in {base.out}.")


def _figures(metric: str, mean: float | None, deviation: float | None) -> str:
    return " ± ".join(as_metric(metric, x) for x in (mean, deviation) if x is not None) or "-"

"""`qtn train`."""

from typing import Any

import typer

import qtn

from .experiment import Experiment, is_discocat, takes_experiment
from .terminal import note, show_fields, show_json


@takes_experiment()
def train(**options: Any) -> None:
    """Train a model, and save its best epoch."""
    import jax

    from ..training.runs import check_folder

    run = Experiment(**options)
    devices = run.start_devices()
    check_folder(run.out, run.resume, run.overwrite)
    run.check()
    splits, skipped = run.read(is_discocat(run.model))

    model_key, fit_key, unknown_key = jax.random.split(jax.random.key(run.seed), 3)
    start = run.build(splits["train"], model_key)
    if run.unknown == "default":  # the unknown token trains only if it is in use
        start = qtn.with_unknown_words(start, run.unknown, key=unknown_key)
    for rows in splits.values():  # A bad test row must not wait until training is over.
        rows.label_indices(start.classes)
        start.encode(rows)

    note(f"Training {start.name}, {start.n_parameters:,} parameters, on {len(splits['train']):,} rows.")
    result = qtn.fit(start, splits["train"], splits["val"], key=fit_key, devices=devices, **run.training())
    best, val_accuracy = result.model, result.val_accuracy
    if run.unknown is not None:
        best = qtn.with_unknown_words(best, run.unknown, key=unknown_key)
        if jax.process_index() == 0:
            qtn.save(best, run.out)
        val_accuracy = qtn.evaluate(best, splits["val"]).accuracy
    test_accuracy = qtn.evaluate(best, splits["test"]).accuracy if "test" in splits else None

    if run.as_json:
        show_json(
            {
                "model": best.name,
                "classes": best.classes,
                "n_parameters": best.n_parameters,
                "val_accuracy": val_accuracy,
                "test_accuracy": test_accuracy,
                "best_epoch": result.best_epoch,
                "epoch_seconds": [row["seconds"] for row in result.history],
                "rows": {name: len(rows) for name, rows in splits.items()},
                "skipped": skipped,
                "diverged": result.diverged,
            }
        )
    else:
        show_fields(
            {
                "Best epoch": f"{result.best_epoch} of {len(result.history)}",
                "Validation accuracy": f"{val_accuracy:.1%}",
                "Test accuracy": None if test_accuracy is None else f"{test_accuracy:.1%}",
                "Rows skipped": sum(skipped.values()) if run.skip_unparsed else None,
                "Saved in": run.out,
            }
        )
    if result.diverged:
        raise typer.Exit(1)

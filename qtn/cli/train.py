"""`qtn train`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import qtn

from .experiment import Experiment, is_discocat, takes_experiment
from .inputs import report_read
from .options import option
from .terminal import as_metric, metric_title, note, show_fields, show_json

if TYPE_CHECKING:
    from ..heads import Evaluation
    from ..training.loop import Result

_TITLES = {"val": "Validation", "test": "Test"}


@takes_experiment()
def train(
    folds: Annotated[
        int | None, option("First cross-validate on this many folds of DATA.", "K", min=2)
    ] = None,
    **options: Any,
) -> None:
    """Train a model, and save its best epoch."""
    import jax

    from ..training.hardware import METRIC, Budget
    from ..training.options import Options
    from ..training.runs import check_folder, sole_writer

    run = Experiment(**options)
    devices = run.start_devices()
    check_folder(**run.folder())
    run.check()
    files, skipped = run.read(is_discocat(run.species))
    splits = run.with_validation(files)
    model_key, fit_key, unknown_key = jax.random.split(jax.random.key(run.seed), 3)

    def build(rows: qtn.Dataset, key: Any) -> qtn.Model:
        model = run.build(rows, key)  # the unknown token trains only if it is in use
        return (
            qtn.with_unknown_words(model, "default", key=unknown_key) if run.unknown == "default" else model
        )

    start = build(splits["train"], model_key)
    for rows in splits.values():  # A bad test row must not wait until training is over.
        start.head.task.targets(rows)
        start.encode(rows)

    report_read(files["train"], start)
    note(f"Training {start.name}, {start.n_parameters:,} parameters, on {len(splits['train']):,} rows.")
    settings: dict[str, Any] = run.training() | {"devices": devices}
    by_fold = qtn.cross_validate(build, files["train"], folds, key=fit_key, **settings) if folds else []
    result = qtn.fit(start, splits["train"], splits["val"], key=fit_key, **settings, **run.folder())
    if run.unknown is not None:
        result = result._replace(model=qtn.with_unknown_words(result.model, run.unknown, key=unknown_key))
        if jax.process_index() == 0:
            with sole_writer(run.out):
                qtn.save(result.model, run.out)
    scores: dict[str, Evaluation] = {
        name: qtn.evaluate(result.model, splits[name]) for name in ("val", "test") if name in splits
    }
    budget = Budget.of(result.model, Options(hardware=run.hardware, shots=run.shots))
    votes = {name: budget.score(result.model, splits[name]) for name in scores} if budget else {}

    if run.as_json:
        counts = {"rows": {name: len(rows) for name, rows in splits.items()}, "skipped": skipped}
        show_json(
            _record(result, scores, by_fold) | {f"{name}_{METRIC}": x for name, x in votes.items()} | counts
        )
    else:
        skips = sum(skipped.values()) if run.skip_unparsed else None
        fields = _fields(result, scores, by_fold)
        if budget:
            for name, x in votes.items():
                fields[f"{_TITLES[name]} accuracy at {budget.shots:,} shots"] = f"{x:.1%} expected"
        show_fields(fields | {"Rows skipped": skips, "Saved in": run.out})
    if result.diverged:
        raise typer.Exit(1)


def _record(result: "Result", scores: dict[str, "Evaluation"], by_fold: list["Evaluation"]) -> dict[str, Any]:
    model = result.model
    record = {"model": model.name, "classes": model.classes, "n_parameters": model.n_parameters}
    record |= dict.fromkeys(
        f"{split}_{name}" for split in ("val", "test") for name in ("accuracy", *scores["val"].names)
    )
    record |= {f"{split}_{name}": x for split, score in scores.items() for name, x in score.to_dict().items()}
    if by_fold:
        record["folds"] = [score.to_dict() for score in by_fold]
    seconds = [row["seconds"] for row in result.history]
    return record | {
        "metric": result.metric,
        "best_epoch": result.best_epoch,
        "epoch_seconds": seconds,
        "diverged": result.diverged,
    }


def _fields(
    result: "Result", scores: dict[str, "Evaluation"], by_fold: list["Evaluation"]
) -> dict[str, object]:
    """The leading metrics and the one that chose the epoch, each beside what a constant answer gets."""
    import numpy as np

    fields: dict[str, object] = {"Best epoch": f"{result.best_epoch} of {len(result.history)}"}
    names = dict.fromkeys([*scores["val"].leading, *{result.metric} & set(scores["val"].names) - {"loss"}])
    for name in names if by_fold else ():
        values = np.array([getattr(score, name) for score in by_fold])
        spread = f"{as_metric(name, values.mean())} ± {as_metric(name, values.std(ddof=1))}"
        fields[f"Cross-validated {metric_title(name)}"] = f"{spread} over {len(values)} folds"
    for split, score in scores.items():
        for name in names:
            constant, size = score.of_constant(name), len(score.true)
            beside = "" if constant is None else f"; the majority class gets {as_metric(name, constant)}"
            title = f"{_TITLES[split]} {metric_title(name)}"
            fields[title] = (
                f"{as_metric(name, getattr(score, name))} on {size:,} row{'s' * (size > 1)}{beside}"
            )
    return fields

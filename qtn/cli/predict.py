"""`qtn evaluate`, `qtn predict` and `qtn embed`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import qtn
from qtn_circuits.writing import figure_format, keep_earlier

from . import options
from .inputs import Layout, parsable_rows, takes_layout
from .options import argument, flag, option
from .terminal import as_metric, metric_title, note, show, show_fields, show_json

_FEW_CHARACTERS = 10_000

Inputs = Annotated[Path | None, argument("FILE", "The inputs. Any labels are ignored.")]
Texts = Annotated[list[str] | None, option("An input, in place of FILE; repeatable.", "STRING")]


@takes_layout
def evaluate(
    saved: options.Saved,
    file: Annotated[Path, argument("FILE", "Labelled data.")],
    plot: Annotated[
        Path | None, option("Draw the confusion matrix in this .svg, .png or .pdf.", "FILE")
    ] = None,
    skip_unparsed: options.SkipUnparsed = False,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Print a saved model's metrics on labelled data."""
    if plot:
        figure_format(plot)
        keep_earlier([plot], overwrite)
    model = qtn.load(saved)
    data = kept = layout.read(file, labelled=model.head.task.needs_labels)
    if skip_unparsed:
        if not model.wiring.syntactic:
            raise ValueError(f"--skip-unparsed does not apply to {model.name}.")
        kept = parsable_rows(data, model.reader)
    score, skipped = qtn.evaluate(model, kept), len(data) - len(kept)
    if plot:
        qtn.plot_confusion(score, plot)
    if as_json:
        show_json(score.to_dict() | {"rows": len(kept), "skipped": skipped})
        return
    figures = {
        metric_title(name): as_metric(name, x) for name, x in score.to_dict().items() if isinstance(x, float)
    }
    fields: dict[str, object] = {title[0].upper() + title[1:]: text for title, text in figures.items()}
    show_fields(fields | {"Rows": f"{len(kept):,}", "Rows skipped": skipped if skip_unparsed else None})


@takes_layout
def predict(
    saved: options.Saved,
    file: Inputs = None,
    text: Texts = None,
    phrases: Annotated[bool, flag("--phrases", "Also predict every phrase of each tree, for STN.")] = False,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Print a prediction for each input, in order."""
    import jax

    data = layout.read_inputs(file, text or ())
    if sum(map(len, data.texts)) < _FEW_CHARACTERS:  # compiling is then nearly all of the time
        jax.config.update("jax_disable_most_optimizations", True)
    if not show_predictions(qtn.load(saved), data, phrases, as_json):
        raise typer.Exit(1)


@takes_layout
def embed(
    saved: options.Saved,
    file: Inputs = None,
    text: Texts = None,
    *,
    layout: Layout,
) -> None:
    """Print the state of each input's root, as a line of real numbers."""
    data = layout.read_inputs(file, text or ())
    for row in qtn.load(saved).embed(data).tolist():
        show(*(f"{x:.7g}" for x in row))


def show_predictions(
    model: "qtn.Model", data: "qtn.Dataset", phrases: bool = False, as_json: bool = False
) -> bool:
    """Print a line for each row, and say whether all had a result. A row that has no parse is marked."""
    kept, causes = _parsed(model, data)
    records = _records(model, kept, phrases)
    for row in range(len(data)):
        if row in causes:
            record: dict[str, Any] = {"label": None, "error": f"{data.where(row)}: {causes[row]}"}
            note(f"Error: {record['error']}")
        else:
            record = next(records)
        if as_json:
            show_json(record)
            continue
        show(*_cells(model, record), *(side.texts[row] for side in filter(None, (data, data.second))))
        for phrase in record.get("phrases", ()):
            show("", phrase["label"], phrase["text"])
        if record.get("known_words") == 0:
            note(f"Warning: {data.where(row)}: the model knows none of these words.")
    return not causes


def _parsed(model: "qtn.Model", data: "qtn.Dataset") -> tuple["qtn.Dataset", dict[int, str]]:
    """The rows that have a parse, and the cause for each other row."""
    # Rows may share a line, as in a JSON array, so for now each takes its position as its line.
    numbered = data.replace(lines=range(len(data)), files=None)
    kept, reasons = model.reader.parse(numbered, skip=True)
    start = numbered.where(0).removesuffix("0")
    causes = (reason.removeprefix(start).partition(": ") for reason in reasons)
    places = data[list(kept.lines)]
    return kept.replace(lines=places.lines, files=places.files), {int(row): why for row, _, why in causes}


def _records(model: "qtn.Model", data: "qtn.Dataset", phrases: bool) -> Iterator[dict[str, Any]]:
    if not len(data):
        return
    encoded, task = model.encode(data), model.head.task
    outputs = model.read(encoded, "outputs")
    columns = {"label": task.predictions(outputs)}
    if model.classes:
        columns["probabilities"] = task.values(outputs).tolist()
    if phrases:
        columns["phrases"] = [
            [{"text": x, "label": y} for x, y in row] for row in model.predict_phrases(encoded)
        ]
    for known, *cells in zip(encoded.known_words.tolist(), *columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True)) | ({} if known else {"known_words": 0})


def _cells(model: "qtn.Model", record: dict[str, Any]) -> tuple[str, ...]:
    """The prediction and its probability. Several labels have commas between them."""
    if "error" in record:
        return "?", "no parse"
    if "probabilities" not in record:
        return (f"{record['label']:.7g}",)
    labels, classes = (
        record["label"] if isinstance(record["label"], list) else [record["label"]],
        model.classes,
    )
    chances = (f"{record['probabilities'][classes.index(label)]:.4f}" for label in labels)
    return ",".join(map(str, labels)), ",".join(chances)

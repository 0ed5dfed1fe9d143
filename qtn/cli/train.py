"""`qtn train`."""

from pathlib import Path
from typing import Annotated

import typer

import qtn

from . import options
from .design import Design, read_qubits, species
from .inputs import Layout, choose_parser
from .options import argument, flag, option
from .terminal import note, show_fields, show_json


def train(
    data: Annotated[Path, argument("DATA", "A data file, or a folder of train, val and test files.")],
    out: Annotated[Path, option("The folder for the model, its history and a checkpoint.", "DIR")],
    model: Annotated[
        str, option("u or h with PTN, TTN, STN, CTN, CTNS or SCTN; rSTN; rSCTN; or DisCoCat.", "NAME")
    ] = "uTTN",
    val: Annotated[Path | None, option("Validation data; by default a tenth of DATA.", "FILE")] = None,
    test: Annotated[Path | None, option("Test data, scored once at the end.", "FILE")] = None,
    qubits: Annotated[str, option("Qubits per wire; for DisCoCat also as n=1,s=0.", "N")] = "1",
    layers: Annotated[int | None, option("The ansatz's depth; chosen by default.", "N", min=1)] = None,
    ansatz: Annotated[
        str | None, option("ansatz14 (default), ansatz9, sim14 (DisCoCat's default), sim15 or iqp.", "NAME")
    ] = None,
    effect: Annotated[str | None, option("postselect (default) or discard.", "NAME")] = None,
    window: Annotated[int | None, option("CTNS's window, a power of two; 4 by default.", "N")] = None,
    comparison: Annotated[str | None, option("For pairs: fidelity (default) or circuit.", "NAME")] = None,
    lexicon: options.Lexicon = None,
    parser: options.Parser = None,
    parser_model: options.ParserModel = None,
    rewrite: Annotated[
        list[str] | None,
        option(
            "For DisCoCat, repeatable: determiner, connector, coordination, prepositional_phrase.", "NAME"
        ),
    ] = None,
    skip_unparsed: options.SkipUnparsed = False,
    tokens: Annotated[str | None, option("word, char or kmer; char for a sequence column.", "UNIT")] = None,
    kmer: Annotated[int | None, option("Read k-mers of this length.", "K", min=1)] = None,
    lower: Annotated[bool, flag("--lower", "Lower-case the tokens.")] = False,
    lemmas: Annotated[bool, flag("--lemmas", "Reduce English words to their lemmas.")] = False,
    min_count: Annotated[int, option("Rarer words count as unknown.", "N", min=1)] = 1,
    embeddings: Annotated[
        str | None, option("Start from a fastText or GloVe file, or a Hugging Face model.", "SOURCE")
    ] = None,
    unknown: Annotated[
        str | None, option("For unseen words: default, zero, random, embed-raw or embed-nn.", "NAME")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    tree_column: options.TreeColumn = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    optimizer: Annotated[str, option("adamw or spsa.", "NAME")] = "adamw",
    epochs: Annotated[int | None, option("The most passes over the data.", "N", min=0)] = None,
    patience: Annotated[int | None, option("Stop after this many epochs without gain.", "N", min=1)] = None,
    batch_size: Annotated[int, option("Rows for each step.", "N", min=1)] = 64,
    lr: Annotated[float | None, option("The learning rate.", "X")] = None,
    restarts: Annotated[int, option("Train this many seeds, and keep the best.", "K", min=1)] = 1,
    seed: options.Seed = 0,
    resume: Annotated[bool, flag("--resume", "Go on from the checkpoint in --out.")] = False,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Train a model, and save its best epoch."""
    import jax

    from ..data import find_splits
    from ..models.settings import one_of
    from ..training.fit import VAL_SHARE
    from ..training.runs import check_folder
    from ..training.words import STRATEGY_NAMES

    if resume and overwrite:
        raise ValueError("Give either --resume or --overwrite, not both.")
    if (
        unknown is not None
        and one_of(unknown, "--unknown", STRATEGY_NAMES).startswith("embed")
        and not embeddings
    ):
        raise ValueError(f"--unknown {unknown} needs --embeddings.")
    check_folder(out, resume, overwrite)
    design = Design(
        name=species(model),
        qubits=read_qubits(qubits),
        layers=layers,
        ansatz=ansatz,
        effect=effect,
        window=window,
        parser=choose_parser(lexicon, parser, parser_model),
        rewrites=tuple(rewrite or ()),
        skip_unparsed=skip_unparsed,
        comparison=comparison,
        tokens=tokens,
        kmer=kmer,
        lower=lower,
        lemmas=lemmas,
        min_count=min_count,
    )

    layout = Layout(text_column, label_column, tree_column, encoding, delimiter)
    paths = find_splits(data) | {name: path for name, path in (("val", val), ("test", test)) if path}
    read = {name: layout.read(path, labelled=True) for name, path in paths.items()}
    splits = {name: design.usable_rows(rows) for name, rows in read.items()}
    skipped = {name: len(rows) - len(splits[name]) for name, rows in read.items()}
    if "val" not in splits:
        splits["train"], splits["val"] = splits["train"].split(VAL_SHARE, seed)

    model_key, fit_key, unknown_key = jax.random.split(jax.random.key(seed), 3)
    start = design.build(splits["train"], model_key)
    if embeddings is not None:
        start = qtn.start_from_embeddings(start, embeddings)
    if unknown == "default":  # the unknown token trains only if it is in use
        start = qtn.with_unknown_words(start, unknown, key=unknown_key)
    for rows in splits.values():  # A bad test row must not wait until training is over.
        rows.label_indices(start.classes)
        start.encode(rows)

    note(f"Training {start.name}, {start.n_parameters:,} parameters, on {len(splits['train']):,} rows.")
    result = qtn.fit(
        start,
        splits["train"],
        splits["val"],
        key=fit_key,
        optimizer=optimizer.lower(),
        learning_rate=lr,
        epochs=epochs,
        patience=patience,
        batch_size=batch_size,
        restarts=restarts,
        out=out,
        resume=resume,
        overwrite=overwrite,
        progress=True,
    )
    best, val_accuracy = result.model, result.val_accuracy
    if unknown is not None:
        best = qtn.with_unknown_words(best, unknown, key=unknown_key)
        qtn.save(best, out)
        val_accuracy = qtn.evaluate(best, splits["val"]).accuracy
    test_accuracy = qtn.evaluate(best, splits["test"]).accuracy if "test" in splits else None

    if as_json:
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
                "Rows skipped": sum(skipped.values()) if skip_unparsed else None,
                "Saved in": out,
            }
        )
    if result.diverged:
        raise typer.Exit(1)

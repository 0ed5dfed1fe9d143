"""`qtn sample`, `qtn fill` and `qtn score`, the commands of a Born machine."""

import itertools
from pathlib import Path
from typing import Annotated

import qtn

from . import options
from .inputs import Layout, takes_layout
from .options import argument, option
from .predict import Inputs, Texts
from .terminal import show, show_json


def sample(
    saved: options.Saved,
    count: Annotated[int, option("How many texts to draw.", "N")] = 10,
    length: Annotated[int | None, option("Tokens in each text; by default as in training.", "N")] = None,
    label: options.Label = None,
    given: Annotated[str | None, option('Draw only the masks of a text: "a <mask> film".', "TEXT")] = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Print texts drawn from a Born machine, one on each line."""
    import jax

    model, key = load_machine(saved), jax.random.key(seed)
    for text in model.sample(count, length=length, label=label, given=given, key=key):
        show_json({"text": text}) if as_json else show(text)


def fill(
    saved: options.Saved,
    text: Annotated[str, argument("TEXT", 'A text with masks, such as "a <mask> film".')],
    top: Annotated[int, option("How many tokens to list for each mask.", "N", min=1)] = 10,
    label: options.Label = None,
    as_json: options.AsJson = False,
) -> None:
    """Print the likeliest tokens for each mask, with their probabilities."""
    for number, found in enumerate(load_machine(saved).fill(text, label=label), 1):
        best = dict(itertools.islice(found.items(), top))
        if as_json:
            show_json({"mask": number, "probabilities": best})
            continue
        for token, probability in best.items():
            show(number, token, f"{probability:.4f}")


@takes_layout
def score(
    saved: options.Saved,
    file: Inputs = None,
    text: Texts = None,
    label: options.Label = None,
    as_json: options.AsJson = False,
    *,
    layout: Layout,
) -> None:
    """Print a Born machine's log-likelihood of each input, in nats."""
    data = layout.read_inputs(file, text or ())
    for row, nats in zip(data.texts, load_machine(saved).log_likelihood(data, label=label), strict=True):
        show_json({"log_likelihood": float(nats)}) if as_json else show(f"{nats:.4f}", row)


def load_machine(saved: Path) -> "qtn.BornMachine":
    if not isinstance(model := qtn.load(saved), qtn.BornMachine):
        raise ValueError(f"{saved} holds {model.name}, and no Born machine. Train one with --generative.")
    return model

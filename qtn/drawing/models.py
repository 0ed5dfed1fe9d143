"""A model's network for one input, and its legend."""

import functools
from typing import NamedTuple

import numpy as np

from qtn_circuits.scheme import label_width
from qtn_parse import split_type

from ..data import Dataset
from ..data.parsing import all_sentences
from ..data.vocabulary import PAD, word_key
from ..models.base import Model
from ..models.convolutional import CTNS
from ..models.discocat import DisCoCat
from ..models.pairs import Pairs, single
from ..models.sequence import SequenceModel
from ..models.text import TextModel
from ..schemes import windows
from . import symbols
from .canvas import Canvas, arranged, check_size
from .lettering import legible
from .network import BOXES, classify, draw_scheme, join
from .pregroup import draw_diagram
from .symbols import Symbol

MOST_TOKENS = 2048

_MOST_CHARACTERS = 100_000
_PAGE = 900
_WORDS = {symbols.WORD: "word", symbols.UNSEEN: "unseen word", symbols.PADDING: "padding"}
_COMPARISONS = {"fidelity": ("fidelity", ""), "circuit": ("C", "eq")}


class _Network(NamedTuple):
    canvas: Canvas
    caption: str
    legend: dict[str, Symbol]


def draw_model(model: Model, example: Dataset, legend: bool) -> Canvas:
    if isinstance(model, Pairs):
        canvas, caption, entries = _pair(model, example)
    else:
        canvas, caption, entries = _text(single(model, "draw"), example, measured=True)
    if legend:
        symbols.add_legend(canvas, f"{legible(model.name)}; {caption}", entries)
    return canvas


def _pair(model: Pairs, example: Dataset) -> _Network:
    if example.second is None:
        raise ValueError(f"{model.name} reads two texts, and got one.")
    both = all_sentences(example)
    first, second = (_text(model.encoder, both[side], measured=False) for side in (0, 1))
    canvas = arranged([first.canvas, second.canvas])
    join(canvas, symbols.CLASSIFIER, *_COMPARISONS[model.comparison])
    symbols.meter(canvas, *canvas.ports.pop())
    legend = first.legend | second.legend | {"comparison": symbols.swatch(symbols.CLASSIFIER)}
    return _Network(canvas, max(first.caption, second.caption, key=len), legend | {"measure": symbols.meter})


def _text(model: TextModel, example: Dataset, measured: bool) -> _Network:
    _check_length(model, example)
    if isinstance(model, DisCoCat):
        return _discocat(model, example, measured)
    assert isinstance(model, SequenceModel)
    return _sequence(model, example, measured)


def _check_length(model: TextModel, example: Dataset) -> None:
    """Refuse a long input before it is parsed or laid out."""
    check_size(len(example.texts[0]), _MOST_CHARACTERS, "characters")
    length = len(model.tokenizer.split(example.texts[0]))
    check_size(length, MOST_TOKENS, "tokens")
    if isinstance(model, CTNS):
        size, number, _ = windows(np.array(length), model.window)
        check_size(int(size * number), MOST_TOKENS, "tokens in all windows")


def _word(model: SequenceModel, key: str) -> tuple[str, str]:
    """The text and the colour of a word's box."""
    known = model.table("words").rows
    fill = symbols.PADDING if key == PAD else symbols.UNSEEN if known and key not in known else symbols.WORD
    return legible(key[1:] if word_key(key[1:]) == key else key), fill


def _sequence(model: SequenceModel, example: Dataset, measured: bool) -> _Network:
    schemes, effect = model.schemes(example), symbols.EFFECTS[model.effect]
    word = functools.partial(_word, model)
    panels = [draw_scheme(scheme, word, effect) for scheme in schemes]
    drops = measured and model.qubits > label_width(len(model.classes))

    boxes = {(box.table, box.key) for scheme in schemes for box in scheme.boxes}
    tables, fills = {table for table, _ in boxes}, {word(key)[1] for table, key in boxes if table == "words"}
    colours = {meaning: fill for fill, meaning in _WORDS.items() if fill in fills}
    colours |= {meaning: fill for table, (_, fill, meaning) in BOXES.items() if table in tables}
    legend = {meaning: symbols.swatch(fill) for meaning, fill in colours.items()}
    if drops or "merges" in tables:
        legend[model.effect] = effect
    if measured:
        legend |= {"classifier": symbols.swatch(symbols.CLASSIFIER), "measure": symbols.meter}
        for panel in panels:
            classify(panel, effect if drops else None)

    canvas = arranged(panels, _PAGE if measured else np.inf)
    caption = f"{model.qubits} qubit{'s' * (model.qubits > 1)} per wire"
    if len(panels) > 1 and measured:
        caption += f"; the probabilities are the mean of {len(panels)} windows"
    elif len(panels) > 1:
        join(canvas, symbols.PADDING, "mean")
    return _Network(canvas, caption, legend)


def _discocat(model: DisCoCat, example: Dataset, measured: bool) -> _Network:
    (diagram,) = model.prepared(example).diagrams or ()
    widths = {simple: model.width([simple]) for simple in diagram.legs}
    if not any(widths[simple] for simple in diagram.output_type):
        raise ValueError(f"{example.where(0)}: the output type has no qubits to measure.")
    canvas = draw_diagram(diagram, {simple for simple, width in widths.items() if not width})
    legend = {"word": symbols.swatch(symbols.WORD)}
    if any(word.kind == "rule" for word in diagram.words):
        legend["unary rule"] = symbols.swatch(symbols.MERGE)
    if any(word.kind == "spider" and len(word.type) != 2 for word in diagram.words):
        legend["spider"] = symbols.spider
    if diagram.cups:
        legend["postselect on a Bell pair"] = symbols.cup
    if measured:
        legend["measure"] = symbols.meter
        for port in canvas.ports:
            symbols.meter(canvas, *port)
    bases = sorted({f"{legible(split_type(simple)[0])} = {width}" for simple, width in widths.items()})
    return _Network(canvas, f"qubits: {', '.join(bases)}", legend)

"""A model's network for one input, and its legend."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qtn_circuits import Kind, Scheme
from qtn_circuits.ports import label_width
from qtn_parse import Diagram, split_type

from ..data import Dataset
from ..data.story_reader import Story
from ..data.vocabulary import PAD, word_key
from ..models import encoding
from ..models.model import Model
from . import symbols
from .canvas import Canvas, arranged, check_size
from .lettering import legible
from .network import BOXES, classify, draw_scheme, join
from .pregroup import draw_diagram
from .story import draw_story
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


def draw_model(model: Model, example: Dataset, legend: bool, phrases: bool) -> Canvas:
    if model.head.sides > 1 and example.second is None:
        raise ValueError(f"{model.name} reads two texts, and got one.")
    for side in filter(None, (example, example.second)):  # a long input is refused before it is parsed
        check_size(len(side.texts[0]), _MOST_CHARACTERS, "characters")
        check_size(len(side.texts[0].split()), MOST_TOKENS, "tokens")
    reading = model.reader.read(encoding.parsed(model.reader, encoding.with_sides(model, example)))
    for tokens, _ in reading.rows():
        check_size(len(tokens), MOST_TOKENS, "tokens")
        check_size(sum(map(len, model.wiring.pieces(tokens))), MOST_TOKENS, "tokens in all windows")

    labels = [legible(_short(label)) for _, label in model.predict_phrases(example)[0]] if phrases else []
    sides = [
        _network(model, tokens, syntax, schemes, labels)
        for (tokens, syntax), schemes in zip(reading.rows(), model.wiring.schemes(reading), strict=True)
    ]
    canvas, caption, entries = sides[0] if len(sides) == 1 else _pair(model, *sides)
    if legend:
        symbols.add_legend(canvas, f"{legible(model.name)}; {caption}", entries)
    return canvas


def _network(
    model: Model, tokens: Sequence[str], syntax: object, schemes: list[Scheme], labels: list[str]
) -> _Network:
    if isinstance(syntax, Story):
        return _story(model, tokens, syntax)
    return _diagram(model, syntax) if isinstance(syntax, Diagram) else _sequence(model, schemes, labels)


def _short(label: object) -> str:
    return f"{label:.3g}" if isinstance(label, float) else str(label)


def _pair(model: Model, first: _Network, second: _Network) -> _Network:
    canvas = arranged([first.canvas, second.canvas])
    join(canvas, symbols.CLASSIFIER, *_COMPARISONS.get(getattr(model.head, "comparison", ""), ("head", "")))
    symbols.meter(canvas, *canvas.ports.pop())
    legend = first.legend | second.legend | {"comparison": symbols.swatch(symbols.CLASSIFIER)}
    return _Network(canvas, max(first.caption, second.caption, key=len), legend | {"measure": symbols.meter})


def _head(model: Model, canvas: Canvas) -> dict[str, Symbol]:
    """Lead the open wires into one box for a head that is no plain measurement."""
    join(canvas, symbols.CLASSIFIER, legible(type(model.head).__name__))
    return {"head": symbols.swatch(symbols.CLASSIFIER)}


def _word(model: Model, table: str, key: str) -> tuple[str, str]:
    """The text and the colour of a word's box."""
    known = found.rows if (found := model.boxes.table(table)) else {}
    fill = symbols.PADDING if key == PAD else symbols.UNSEEN if known and key not in known else symbols.WORD
    return legible(key[1:] if word_key(key[1:]) == key else key), fill


def _sequence(model: Model, schemes: list[Scheme], labels: list[str]) -> _Network:
    qubits, effect = model.boxes.qubits, symbols.EFFECTS[model.semantics.effect]
    word = functools.partial(_word, model)
    panels = [draw_scheme(scheme, word, effect, labels) for scheme in schemes]
    single = model.head.sides == 1
    measured = single and model.head.measured_classes is not None
    drops = measured and qubits > label_width(len(model.classes))

    boxes = [box for scheme in schemes for box in scheme.boxes]
    kinds, fills = (
        {box.kind for box in boxes},
        {word(box.table, box.key)[1] for box in boxes if not box.inputs},
    )
    colours = {meaning: fill for fill, meaning in _WORDS.items() if fill in fills}
    colours |= {meaning: fill for kind, (_, fill, meaning) in BOXES.items() if kind in kinds}
    legend = {meaning: symbols.swatch(fill) for meaning, fill in colours.items()}
    if drops or Kind.MERGE in kinds:
        legend[model.semantics.effect] = effect
    if measured:
        legend |= {"classifier": symbols.swatch(symbols.CLASSIFIER), "measure": symbols.meter}
        for panel in panels:
            classify(panel, effect if drops else None)

    canvas = arranged(panels, _PAGE if measured else np.inf)
    caption = f"{qubits} qubit{'s' * (qubits > 1)} per wire"
    if len(panels) > 1 and measured:
        caption += f"; the probabilities are the mean of {len(panels)} windows"
    elif len(panels) > 1:
        join(canvas, symbols.PADDING, "mean")
    return _Network(canvas, caption, legend | (_head(model, canvas) if single and not measured else {}))


def _story(model: Model, nouns: Sequence[str], story: Story) -> _Network:
    canvas, qubits = draw_story(nouns, story), model.boxes.qubits
    fills = {"noun": symbols.WORD, "sentence": symbols.FILTER, "question": symbols.MERGE}
    legend = {meaning: symbols.swatch(fill) for meaning, fill in fills.items()} | {"discard": symbols.discard}
    if model.head.measured_classes is None:
        legend |= _head(model, canvas)
    else:
        classify(canvas, None)
        legend |= {"classifier": symbols.swatch(symbols.CLASSIFIER), "measure": symbols.meter}
    return _Network(canvas, f"{qubits} qubit{'s' * (qubits > 1)} per noun", legend)


def _diagram(model: Model, diagram: Diagram) -> _Network:
    widths = {simple: model.wiring.width([simple]) for simple in diagram.legs}  # type: ignore[attr-defined]
    canvas = draw_diagram(diagram, {simple for simple, width in widths.items() if not width})
    legend = {"word": symbols.swatch(symbols.WORD)}
    if any(word.kind == "rule" for word in diagram.words):
        legend["unary rule"] = symbols.swatch(symbols.MERGE)
    if any(word.kind == "spider" and len(word.type) != 2 for word in diagram.words):
        legend["spider"] = symbols.spider
    if diagram.cups:
        legend["postselect on a Bell pair"] = symbols.cup
    if model.head.sides == 1 and model.head.measured_classes is None:
        legend |= _head(model, canvas)
    elif model.head.sides == 1:
        legend["measure"] = symbols.meter
        for port in canvas.ports:
            symbols.meter(canvas, *port)
    bases = sorted({f"{legible(split_type(simple)[0])} = {width}" for simple, width in widths.items()})
    return _Network(canvas, f"qubits: {', '.join(bases)}", legend)

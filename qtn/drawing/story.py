"""A text circuit, with a wire down from each noun and a row for each sentence."""

from collections.abc import Sequence

from ..data.story_reader import BLANK, Sentence, Story
from . import symbols
from .canvas import Canvas
from .lettering import legible, text_width
from .symbols import BOX_HEIGHT

_ROW, _GAP, _HALF_BOX = 26, 10, 8


def draw_story(nouns: Sequence[str], story: Story) -> Canvas:
    """The circuit down to the question's output, which is left as a port.

    A sentence is a box on the wire of its first noun, tied to a dot on each other noun's.
    Its words are at the side.
    """
    canvas, texts = Canvas(), list(map(legible, nouns))
    pitch = max(map(symbols.state_width, texts)) + _GAP
    asked, last = story.question.wires, 2 * _GAP + _ROW * len(story.sentences)

    def row(sentence: Sentence, top: float, fill: str) -> None:
        (first, *others), y = (pitch * wire for wire in sentence.wires), top + BOX_HEIGHT / 2
        for x in others:
            canvas.line((first, y), (x, y))
            canvas.circle(x, y, 2.5)
        canvas.box(first - _HALF_BOX, top, first + _HALF_BOX, top + BOX_HEIGHT, fill)
        named = (nouns[wire] for wire in sentence.wires)
        words = (next(named, word) if word == BLANK else word for word in sentence.pattern.split())
        text = legible(" ".join(words))
        canvas.text(-pitch / 2 - text_width(text), y, text, anchor="start")

    for wire, text in enumerate(texts):
        symbols.state(canvas, pitch * wire, symbols.state_width(text), text, symbols.WORD)
        end = last + BOX_HEIGHT + _GAP if wire == asked[0] else last + BOX_HEIGHT / 2
        canvas.line((pitch * wire, 0), (pitch * wire, end if wire in asked else last - 2 * _GAP))
        if wire == asked[0]:
            canvas.ports.append((pitch * wire, end))
        elif wire not in asked:
            symbols.discard(canvas, pitch * wire, last - 2 * _GAP)
    for place, sentence in enumerate(story.sentences):
        row(sentence, _GAP + _ROW * place, symbols.FILTER)
    row(story.question, last, symbols.MERGE)
    return canvas

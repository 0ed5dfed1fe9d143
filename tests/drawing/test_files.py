import matplotlib
import numpy as np
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.image import imread

import qtn
from qtn.drawing import symbols
from qtn_parse import Diagram, Word
from tests.drawing.pictures import assert_tidy, bare, boxes, texts

PLAIN = ["$x^$", "<b>&amp;", "a\\b", "]]>", "café", "e\u0301", "\"'"]


def words(*tokens):
    return qtn.draw(Diagram([Word(token, ("n",)) for token in tokens], []))


def test_text_stays_text():
    shown = {"\x00\x1b\n": r"\x00\x1b\n", "\ud800\uffff": r"\ud800\uffff", "\u202e": r"\u202e", " ": "␣"}
    picture = words(*PLAIN, "电影很好", *shown, "x" * 500)
    assert texts(picture._repr_svg_())[::2] == [*PLAIN, "电影很好", *shown.values(), "x" * 47 + "…"]
    assert_tidy(picture)


def test_formats(tmp_path):
    picture = words(*PLAIN, "\x00\ud800")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "figure.facecolor": "black"}):
        for name in ("a.svg", "a.PNG", "a.pdf"):
            picture.save(tmp_path / "new" / name)
    assert len(list((tmp_path / "new").iterdir())) == 3
    assert (tmp_path / "new/a.svg").read_text("utf-8") == picture.svg()
    assert (tmp_path / "new/a.pdf").read_bytes().startswith(b"%PDF")

    image = imread(tmp_path / "new/a.PNG")[..., :3]
    scale = image.shape[1] / picture.width
    assert image.shape[0] == pytest.approx(picture.height * scale, abs=2) and image[0].min() == 1
    for box in boxes(picture.canvas):
        left, top, right, bottom = np.multiply(np.add(box, [3, 3, -3, -3]), scale).astype(int)
        inside = image[top:bottom, left:right].reshape(-1, 3)
        assert matplotlib.colors.to_hex(np.median(inside, 0)) == symbols.WORD and inside.min() < 0.3


def test_other_fonts_fill_gaps_and_what_none_has_is_named(tmp_path, monkeypatch):
    shipped = [font for font in fontManager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fontManager, "ttflist", shipped)
    with pytest.warns(UserWarning, match="No installed font has '电'") as caught:
        words("电", "\N{MATHEMATICAL BOLD CAPITAL A}").save(tmp_path / "a.png")
    assert len(caught) == 1 and imread(tmp_path / "a.png").size


def test_refused_files_are_not_written(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf"):
        words("a").save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match="Save it as SVG"):
        qtn.draw(bare("uPTN"), "word " * 300).save(tmp_path / "a.png")
    assert not list(tmp_path.iterdir())

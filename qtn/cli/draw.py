"""`qtn draw`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import qtn
from qtn_circuits.writing import figure_format, keep_earlier

from . import options
from .experiment import is_discocat, read_qubits
from .inputs import Layout, choose_parser, takes_layout
from .options import argument, flag, option
from .terminal import note

if TYPE_CHECKING:
    from qtn_parse import AbstractParser, Diagram

_SOURCES = {"--file", "--row", "--tree"}
_PARSING = {"--lexicon", "--parser"}
_DIAGRAM = {*_PARSING, "--rewrite"}


@takes_layout
def draw(
    out: Annotated[Path, option("The .svg, .png or .pdf file to write.", "FILE")],
    inputs: Annotated[
        list[str] | None,
        argument("DIR TEXT", "A saved model, and its input: a text, or two for pairs."),
    ] = None,
    model: Annotated[
        str | None, option("An untrained species such as hTTN, in place of DIR.", "NAME")
    ] = None,
    file: Annotated[Path | None, option("Take the input from this data file.", "PATH")] = None,
    row: Annotated[int | None, option("The row of --file, from 1; the first by default.", "N", min=1)] = None,
    tree: Annotated[str | None, option("The input as a bracketed tree or a derivation.", "STRING")] = None,
    ansatz: Annotated[str | None, option("Draw the gates of this ansatz.", "NAME")] = None,
    qubits: Annotated[str | None, option("The width of the ansatz, or of a model's wires.", "N")] = None,
    layers: Annotated[int | None, option("The ansatz's layers; 1 by default.", "N", min=1)] = None,
    effect: Annotated[str | None, option("postselect (default) or discard.", "NAME")] = None,
    window: Annotated[int | None, option("CTNS's window, a power of two; 4 by default.", "N")] = None,
    lexicon: options.Lexicon = None,
    parser: options.Parser = None,
    parser_model: options.ParserModel = None,
    rewrite: Annotated[list[str] | None, option("A rewrite of the diagram; repeatable.", "NAME")] = None,
    legend: Annotated[bool, option("Name the model and its symbols.")] = True,
    phrases: Annotated[bool, flag("--phrases", "Write a saved STN's prediction at every node.")] = False,
    overwrite: options.Overwrite = False,
    *,
    layout: Layout,
) -> None:
    """Draw a model's network for an input, a diagram or an ansatz.

    Without DIR, --model or --ansatz, draw the pregroup diagram from --lexicon, --parser, --file or --tree.
    """
    from qtn_circuits import named_ansatz

    out, texts = out.expanduser(), list(inputs or ())
    figure_format(out)
    keep_earlier([out], overwrite)
    given = {
        **{"--model": model, "--file": file, "--row": row, "--tree": tree, "--qubits": qubits},
        **{"--layers": layers, "--effect": effect, "--window": window, "--rewrite": rewrite or None},
        **{"--lexicon": lexicon, "--parser": parser, "--phrases": phrases or None},
    }
    chosen = choose_parser(lexicon, parser, parser_model)

    if ansatz is not None:
        _allow(given | {"A text": texts or None}, {"--qubits", "--layers"}, "--ansatz")
        if qubits is None or not qubits.strip().isdecimal():
            raise ValueError("--ansatz needs a number of qubits, such as --qubits 3.")
        picture = qtn.draw(named_ansatz(ansatz)(layers or 1), qubits=int(qubits))
    elif model is not None:
        _allow(given, _model_options(model), model)
        example = _example(texts, tree, file, row, layout)
        settings = {
            "qubits": read_qubits(qubits or "1"),
            "effect": effect,
            "window": window,
            "rewrites": rewrite,
        }
        picture = qtn.draw(_untrained(model, example, chosen, settings), example, legend=legend)
    elif texts and chosen is None:
        _allow(given, {*_SOURCES, "--phrases"}, "a saved model")
        if len(texts) == 1 and file is None and tree is None:
            raise ValueError("Give a saved model and a text, or a text with --model or --lexicon.")
        picture = qtn.draw(
            qtn.load(texts[0]), _example(texts[1:], tree, file, row, layout), legend=legend, phrases=phrases
        )
    else:
        _allow(given, _SOURCES | _DIAGRAM, "a diagram")
        picture = qtn.draw(_diagram(_example(texts, tree, file, row, layout), chosen, rewrite or []))
    picture.save(out)
    note(f"Saved in {out}")


def _allow(given: dict[str, Any], allowed: set[str], subject: str) -> None:
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise ValueError(f"{name} does not apply to {subject}.")


def _model_options(name: str) -> set[str]:
    from ..models.species import model_class

    allowed = {"--model", "--qubits", *_SOURCES}
    if is_discocat(name):
        return allowed | _DIAGRAM
    cls, _ = model_class(name)
    if cls is qtn.TextCircuit:
        return allowed
    return allowed | {"--effect", *["--window"] * issubclass(cls, qtn.CTNS), *[*_PARSING] * cls.syntactic}


def _example(
    texts: list[str], tree: str | None, file: Path | None, row: int | None, layout: Layout
) -> "qtn.Dataset":
    if bool(texts) + (tree is not None) + (file is not None) != 1 or len(texts) > 2:
        raise ValueError("Give one input: a text in quotes (two for pairs), --tree or --file.")
    if file is None:
        if row is not None:
            raise ValueError("--row needs --file.")
        return (
            qtn.Dataset([texts if len(texts) == 2 else texts[0]])
            if texts
            else qtn.Dataset(None, trees=[tree])
        )
    data = layout.read(file, labelled=False)
    if (row or 1) > len(data):
        raise ValueError(f"{file} has {len(data):,} rows; got --row {row}.")
    return data[(row or 1) - 1]


def _untrained(
    name: str, example: "qtn.Dataset", parser: "AbstractParser | None", settings: dict[str, Any]
) -> "qtn.Model":
    """A model with no words, made from plain data because the constructor would search for its angles."""
    import dataclasses

    import jax

    from qtn_circuits import Ansatz14

    from ..data.readers import default_parser
    from ..drawing.gates import ansatz_circuit
    from ..models.species import model_class

    cls, _ = model_class(name)
    if cls is qtn.TextCircuit:
        return cls(example[[0, 0]].replace(labels=[0, 1]), qubits=settings["qubits"], key=jax.random.key(0))
    if is_discocat(name) or cls.syntactic:
        parser = parser or default_parser(example, is_discocat(name))
    data = {key: value for key, value in settings.items() if value is not None}
    data |= {"model": name, "parser": parser and parser.to_dict(), "angles": {"words": {}}}
    data["tokenizer"] = dataclasses.asdict(example.tokenizer())
    if not is_discocat(name):
        data["angles"]["classifier"] = [0] * ansatz_circuit(Ansatz14(), data["qubits"]).n_angles
    return qtn.from_dict(data if example.second is None else data | {"comparison": "fidelity"})


def _diagram(example: "qtn.Dataset", parser: "AbstractParser | None", rewrites: list[str]) -> "Diagram":
    if example.second is not None:
        raise ValueError("A diagram is of one text. To draw a pair, add --model DisCoCat.")
    if parser is not None:
        example, _ = qtn.parse_dataset(example, parser)
    (diagram,) = qtn.with_diagrams(example, rewrites)[0].diagrams or ()
    return diagram

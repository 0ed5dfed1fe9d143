"""The sequence models of Harvey, Yeung and Meichanetzidis (2023). Each class only chooses five parts."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypedDict, Unpack

from jaxtyping import PRNGKeyArray

from qtn_circuits import AbstractSemantics, Ansatz, Pure, Scheme
from qtn_circuits.checks import one_of, whole
from qtn_circuits.free import FREE_ANSATZE, FreeAnsatz
from qtn_circuits.semantics import EFFECTS
from qtn_parse import AbstractParser, Tokenizer

from ..boxes import AbstractBoxes, FreeBoxes, GateBoxes
from ..boxes.free import WIDE
from ..data import Dataset
from ..data.readers import AbstractReader, FeatureReader, TextReader, default_parser
from ..heads import HEADS, AbstractHead, Born
from ..wiring import AbstractWiring, Balanced, Convolution, FilteredSyntax, Path, Syntax
from ..wiring.sharing import PREFIXES
from .building import Parts, prepare, with_labels
from .encoding import Data, dataset_of
from .model import Model
from .plain import own_fields
from .scheme_method import OwnWiring, SchemeMethod

PAIR_QUBITS = 6  # the overlap of two roots counts shared words with a noise of about 2^(-qubits / 2)
_WIDEST_GATES = 2  # qubits; on wider wires no built-in ansatz starts as a bag of words in few layers


class Settings(TypedDict, total=False):
    """The optional arguments of `SequenceModel`, which its docstring describes."""

    sharing: str
    qubits: int | None
    ansatz: Ansatz | FreeAnsatz | str | None
    effect: str
    activation: str | None
    start: str | None
    head: AbstractHead | str | None
    embeddings: str | os.PathLike[str] | None
    tokenizer: Tokenizer | None
    min_count: int
    parser: AbstractParser | None
    reader: AbstractReader | None
    boxes: AbstractBoxes | None
    semantics: AbstractSemantics | None


class SequenceModel(Model):
    """Words on wires, filters and merges down to one wire, and a head.

    For a wiring of your own, pass it as `wiring`, or subclass this and define `scheme`.

    Args:
        train: gives the vocabulary, the classes and the keys of the boxes.
        key: seeds the noise on the starting angles.
        sharing: which boxes share angles: "uniform" (all), "height", "position" or "rule" (a tree's labels).
        qubits: the width of a wire. By default it is enough to name every class.
        ansatz: gates such as `Ansatz14(layers=2)`, free boxes such as `Isometry()`, or the name of either. By
            default narrow wires get Ansatz14, and wide ones isometries.
        effect: "postselect" or "discard", for the qubits that a box does not keep.
        activation: a non-linearity such as "tanh" after each box, which makes the model classical.
        start: "product", "sum" or "splitter", for how untrained merges join words. By default it suits the
            other parts.
        head: one of `qtn.heads`, its name, or your own. By default the root is measured.
        embeddings: pretrained vectors, of which a trained map is added to each word's angles: a fastText or
            GloVe file, or a Hugging Face model's name or folder.
        tokenizer: by default words, or characters for sequences.
        min_count: rarer words count as unknown.
        parser: gives trees to data that has none.
        wiring, reader, boxes, semantics: parts of your own, in place of those that the other arguments
            choose.
    """

    syntactic: ClassVar[bool] = False  # whether `scheme` gets each input's tree, whose leaves are the tokens
    sharings: ClassVar[tuple[str, ...]] = ("uniform", "height", "position")

    def __init__(
        self,
        train: Data,
        *,
        key: PRNGKeyArray,
        wiring: AbstractWiring | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if unknown := settings.keys() - Settings.__optional_keys__:
            raise TypeError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        train = dataset_of(train)
        head = with_labels(choose_head(settings.get("head")), train)
        semantics = settings.get("semantics") or _semantics(settings)
        boxes = settings.get("boxes") or _boxes(settings, head, semantics, train)
        head.choose_qubits(boxes.qubits)

        if wiring is None:
            wiring = self.default_wiring(settings.get("sharing", "uniform"), {})
        elif "sharing" in settings:
            wiring = dataclasses.replace(wiring, sharing=settings["sharing"])
        wiring = self.own_wiring(wiring, own_fields(self), boxes.qubits)
        reader = settings.get("reader") or _reader(settings, wiring, train)
        parts = prepare(Parts(reader, wiring, boxes, semantics, head), train, key, settings.get("embeddings"))
        self.reader, self.wiring, self.boxes, self.semantics, self.head = parts

    def __check_init__(self) -> None:
        if isinstance(self.wiring, SchemeMethod) and not self.implies_wiring():
            raise ValueError(f"Set the fields of {type(self).__name__} before calling `super().__init__`.")

    def scheme(self, tokens: Sequence[str], tree: Any) -> Scheme:
        """The boxes and wires for these tokens. See `qtn_circuits.SchemeBuilder`."""
        return self._base_wiring.scheme(tokens, tree)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        """The wiring that the class stands for. `settings` are keys of `to_dict`, such as "window"."""
        if cls.scheme is SequenceModel.scheme:
            raise TypeError("Give SequenceModel a `wiring`, or subclass it and define `scheme`.")
        return OwnWiring(cls.__name__, cls.syntactic, cls.sharings, sharing=sharing)

    @classmethod
    def own_wiring(cls, wiring: AbstractWiring, fields: Mapping[str, Any], qubits: int) -> AbstractWiring:
        """The wiring itself, or if the class defines `scheme`, one that calls that method."""
        return wiring if cls.scheme is SequenceModel.scheme else SchemeMethod.of(cls, fields, wiring, qubits)

    def implies_wiring(self) -> bool:
        if type(self) is SequenceModel:
            return False
        base = (
            self.default_wiring(self.sharing, {"window": self.window})
            if self.sharing in self.sharings
            else None
        )
        implied = base and self.own_wiring(base, own_fields(self), self.qubits)
        return implied is not None and bool(implied.sized(self.boxes.start == "splitter") == self.wiring)

    @property
    def name(self) -> str:
        is_plain = type(self) is SequenceModel or type(self).__module__ == __name__
        return self.wiring.name if is_plain else PREFIXES[self.sharing] + type(self).__name__

    @property
    def _base_wiring(self) -> AbstractWiring:
        return self.wiring.owner.wiring if isinstance(self.wiring, SchemeMethod) else self.wiring

    # The settings, by the names of the constructor's arguments.
    sharing = property(lambda self: self.wiring.sharing)
    window = property(lambda self: self.wiring.window)
    qubits = property(lambda self: self.boxes.qubits)
    ansatz = property(lambda self: self.boxes.ansatz)
    effect = property(lambda self: self.semantics.effect)
    tokenizer = property(lambda self: self.reader.tokenizer)
    parser = property(lambda self: self.reader.parser)


class PTN(SequenceModel):
    """Path tensor network: tokens merge one by one from the left. See `SequenceModel` for the arguments."""

    def __init__(self, train: Data, *, key: PRNGKeyArray, **settings: Unpack[Settings]) -> None:
        super().__init__(train, key=key, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return Path(sharing=sharing)


class TTN(SequenceModel):
    """Tree tensor network: neighbours merge layer by layer. See `SequenceModel` for the arguments."""

    def __init__(self, train: Data, *, key: PRNGKeyArray, **settings: Unpack[Settings]) -> None:
        super().__init__(train, key=key, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return Balanced(sharing=sharing)


class STN(SequenceModel):
    """Syntactic tensor network: the merges follow each text's tree. See `SequenceModel` for the arguments."""

    syntactic = True
    sharings = Syntax.sharings

    def __init__(self, train: Data, *, key: PRNGKeyArray, **settings: Unpack[Settings]) -> None:
        super().__init__(train, key=key, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return Syntax(sharing=sharing)


class SCTN(SequenceModel):
    """Syntactic convolutional tensor network: STN with filters. See `SequenceModel` for the arguments."""

    syntactic = True
    sharings = FilteredSyntax.sharings

    def __init__(self, train: Data, *, key: PRNGKeyArray, **settings: Unpack[Settings]) -> None:
        super().__init__(train, key=key, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return FilteredSyntax(sharing=sharing)


class CTN(SequenceModel):
    """Convolutional tensor network on the whole input. See `SequenceModel` for the arguments."""

    def __init__(self, train: Data, *, key: PRNGKeyArray, **settings: Unpack[Settings]) -> None:
        super().__init__(train, key=key, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return Convolution(sharing=sharing)


class CTNS(SequenceModel):
    """The mean of a CTN's results over all windows of `window` tokens. See `SequenceModel` for the rest."""

    def __init__(
        self, train: Data, *, key: PRNGKeyArray, window: int = 4, **settings: Unpack[Settings]
    ) -> None:
        wiring = self.default_wiring(settings.get("sharing", "uniform"), {"window": window})
        super().__init__(train, key=key, wiring=wiring, **settings)

    @classmethod
    def default_wiring(cls, sharing: str, settings: Mapping[str, Any]) -> AbstractWiring:
        return Convolution(whole(settings.get("window", 4), "the window", 1), sharing=sharing)


def choose_head(head: AbstractHead | str | None) -> AbstractHead:
    return HEADS[one_of(head.lower(), "the head", HEADS)]() if isinstance(head, str) else head or Born()


def _semantics(settings: Settings) -> AbstractSemantics:
    effect = one_of(settings.get("effect", "postselect"), "the effect", EFFECTS)
    if (activation := settings.get("activation")) is None:
        return EFFECTS[effect]()
    if effect != "postselect":
        raise ValueError(f"An activation acts on amplitudes, so it does not go with the effect {effect}.")
    return Pure(activation)


def _boxes(
    settings: Settings, head: AbstractHead, semantics: AbstractSemantics, train: Dataset
) -> AbstractBoxes:
    wanted, ansatz, start = settings.get("qubits"), settings.get("ansatz"), settings.get("start")
    qubits = head.choose_qubits(None if wanted is None else whole(wanted, "qubits", 1))
    if train.second is not None and not semantics.mixed and wanted is None and ansatz is None:
        qubits = PAIR_QUBITS
    if ansatz is None:
        narrow = qubits <= (_WIDEST_GATES if head.measured_classes else 1)
        ansatz = "ansatz14" if narrow else "isometry"
    if isinstance(ansatz, str) and ansatz.lower() in FREE_ANSATZE:
        ansatz = FREE_ANSATZE[ansatz.lower()]()
    if isinstance(ansatz, FreeAnsatz):
        # Splitters keep a root's length from growing with its text, which suits measurements and overlaps.
        measured = head.measured_classes and semantics.postselect and ansatz.isometric and qubits < WIDE
        suited = "splitter" if measured or train.second is not None else None
        return FreeBoxes(ansatz, qubits=qubits, start=start or suited)
    return GateBoxes(ansatz, qubits=qubits, start=start)


def _reader(settings: Settings, wiring: AbstractWiring, train: Dataset) -> AbstractReader:
    if train.features is not None:
        if wiring.syntactic:
            raise ValueError(
                f"{wiring.name} follows a text's tree. For rows of numbers, use TTN, PTN or CTN."
            )
        return FeatureReader()
    tokenizer, min_count = train.tokenizer(settings.get("tokenizer")), settings.get("min_count", 1)
    parser = settings.get("parser") or (default_parser(train, False) if wiring.syntactic else None)
    return TextReader(tokenizer, wiring.syntactic, parser, min_count=min_count)

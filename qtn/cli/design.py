"""From the options of `qtn train` to an untrained model."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import qtn

from .inputs import parsable_rows

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from qtn_parse import AbstractParser, Tokenizer

_DISCOCAT = "DisCoCat"


def species(name: str) -> str:
    """A model's name in its proper case."""
    from ..saving import sequence_models

    names = {known.lower(): known for known in (*sequence_models(), _DISCOCAT)}
    if name.lower() not in names:
        raise ValueError(f"Unknown model {name!r}. Choose from {', '.join(names.values())}.")
    return names[name.lower()]


def read_qubits(text: str) -> int | dict[str, int]:
    """One width for all wires, or one for each type.

    >>> read_qubits("2"), read_qubits("n=1, s=0")
    (2, {'n': 1, 's': 0})
    """
    if text.strip().isdecimal():
        return int(text)
    matches = [re.fullmatch(r"\s*(\w+)\s*=\s*(\d+)\s*", part) for part in text.split(",")]
    widths = {match[1].lower(): int(match[2]) for match in matches if match}
    if len(widths) != len(matches):
        raise ValueError(f"Expected --qubits such as 2, or n=1,s=0 for DisCoCat; got {text!r}.")
    return widths


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model's settings, with None for those that were not given. Any that do not apply are refused."""

    name: str
    qubits: int | dict[str, int]
    layers: int | None
    ansatz: str | None
    effect: str | None
    window: int | None
    parser: AbstractParser | None
    rewrites: tuple[str, ...]
    skip_unparsed: bool
    comparison: str | None
    tokens: str | None
    kmer: int | None
    lower: bool
    lemmas: bool
    min_count: int

    def __post_init__(self) -> None:
        cls, _ = self._class()
        discocat = cls is qtn.DisCoCat
        syntactic = discocat or cls.syntactic
        misfits = {
            "--window": self.window is not None and not issubclass(cls, qtn.CTNS),
            "--rewrite": self.rewrites and not discocat,
            "--qubits by type": isinstance(self.qubits, dict) and not discocat,
            f"--effect {self.effect}": discocat and self.effect not in (None, "postselect"),
            "--parser spacy, which gives no CCG categories,": discocat
            and self.parser is not None
            and self.parser.name == "spacy",
            "--lexicon or --parser": self.parser is not None and not syntactic,
            "--skip-unparsed": self.skip_unparsed and not syntactic,
            "--tokens": self.tokens not in (None, "word") and syntactic,
            "--kmer": self.kmer is not None and syntactic,
        }
        for option, misfit in misfits.items():
            if misfit:
                raise ValueError(f"{option} does not apply to {self.name}.")
        if self.kmer is not None and self.tokens not in (None, "kmer"):
            raise ValueError(f"--kmer does not apply to --tokens {self.tokens}.")

    def usable_rows(self, data: qtn.Dataset) -> qtn.Dataset:
        if not self.skip_unparsed:
            return data
        return parsable_rows(data, self.parser, self.rewrites if self.name == _DISCOCAT else None)

    def build(self, train: qtn.Dataset, key: PRNGKeyArray) -> qtn.Model:
        import jax

        from qtn_circuits import named_ansatz

        if self.comparison is not None and train.second is None:
            raise ValueError(f"--comparison applies to sentence pairs, and {train.source} has single texts.")
        cls, sharing = self._class()
        discocat = cls is qtn.DisCoCat
        ansatz = self.ansatz or ("sim14" if discocat else "ansatz14")
        settings = {
            "sharing": sharing,
            "qubits": self.qubits,
            "ansatz": ansatz if self.layers is None else named_ansatz(ansatz)(self.layers),
            "effect": None if discocat else self.effect,
            "window": self.window,
            "rewrites": self.rewrites or None,
            "tokenizer": self._tokenizer(train),
            "min_count": self.min_count,
            "parser": self.parser,
        }
        model = cls(train, key=key, **{name: value for name, value in settings.items() if value is not None})
        if train.second is None:
            return model
        return qtn.Pairs(
            model, train, comparison=self.comparison or "fidelity", key=jax.random.fold_in(key, 1)
        )

    def _class(self) -> tuple[Any, str | None]:
        """The model's class and its sharing."""
        from ..saving import sequence_models

        return (qtn.DisCoCat, None) if self.name == _DISCOCAT else sequence_models()[self.name]

    def _tokenizer(self, train: qtn.Dataset) -> Tokenizer:
        from qtn_parse import Tokenizer

        unit: Any = self.tokens or ("kmer" if self.kmer else train.tokenizer().unit)
        return Tokenizer(unit, self.kmer or Tokenizer.k, lower=self.lower, lemmas=self.lemmas)

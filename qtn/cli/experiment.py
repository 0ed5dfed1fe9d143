"""The options that `qtn train` and `qtn sweep` share, and the data and models that they describe."""

import dataclasses
import functools
import inspect
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import qtn

from . import options
from .inputs import Layout, choose_parser, parsable_rows
from .options import argument, flag, option

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from qtn_parse import AbstractParser


@dataclasses.dataclass(frozen=True)
class Experiment:
    """Each field is an option. One that does not apply to the model is refused."""

    data: Annotated[Path, argument("DATA", "A data file, or a folder of train, val and test files.")]
    out: Annotated[Path, option("The folder for the model, its history and a checkpoint.", "DIR")]
    model: Annotated[
        str, option("u or h with PTN, TTN, STN, CTN, CTNS or SCTN; rSTN; rSCTN; or DisCoCat.", "NAME")
    ] = "uTTN"
    val: Annotated[Path | None, option("Validation data; by default a tenth of DATA.", "FILE")] = None
    test: Annotated[Path | None, option("Test data, scored once at the end.", "FILE")] = None
    qubits: Annotated[str, option("Qubits per wire; for DisCoCat also as n=1,s=0.", "N")] = "1"
    layers: Annotated[int | None, option("The ansatz's depth; chosen by default.", "N", min=1)] = None
    ansatz: Annotated[
        str | None, option("ansatz14 (default), ansatz9, sim14 (DisCoCat's default), sim15 or iqp.", "NAME")
    ] = None
    effect: Annotated[str | None, option("postselect (default) or discard.", "NAME")] = None
    window: Annotated[int | None, option("CTNS's window, a power of two; 4 by default.", "N")] = None
    comparison: Annotated[str | None, option("For pairs: fidelity (default) or circuit.", "NAME")] = None
    lexicon: options.Lexicon = None
    parser: options.Parser = None
    parser_model: options.ParserModel = None
    rewrite: Annotated[
        list[str] | None,
        option(
            "For DisCoCat, repeatable: determiner, connector, coordination, prepositional_phrase.", "NAME"
        ),
    ] = None
    skip_unparsed: options.SkipUnparsed = False
    tokens: Annotated[str | None, option("word, char or kmer; char for a sequence column.", "UNIT")] = None
    kmer: Annotated[int | None, option("Read k-mers of this length.", "K", min=1)] = None
    lower: Annotated[bool, flag("--lower", "Lower-case the tokens.")] = False
    lemmas: Annotated[bool, flag("--lemmas", "Reduce English words to their lemmas.")] = False
    min_count: Annotated[int, option("Rarer words count as unknown.", "N", min=1)] = 1
    embeddings: Annotated[
        str | None, option("Start from a fastText or GloVe file, or a Hugging Face model.", "SOURCE")
    ] = None
    unknown: Annotated[
        str | None, option("For unseen words: default, zero, random, embed-raw or embed-nn.", "NAME")
    ] = None
    text_column: options.TextColumn = None
    label_column: options.LabelColumn = None
    tree_column: options.TreeColumn = None
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    optimizer: Annotated[str, option("adamw or spsa.", "NAME")] = "adamw"
    epochs: Annotated[int | None, option("The most passes over the data.", "N", min=0)] = None
    patience: Annotated[int | None, option("Stop after this many epochs without gain.", "N", min=1)] = None
    batch_size: Annotated[int, option("Rows for each step.", "N", min=1)] = 64
    lr: Annotated[float | None, option("The learning rate.", "X")] = None
    restarts: Annotated[int, option("Train this many seeds, and keep the best.", "K", min=1)] = 1
    devices: Annotated[
        int | None, option("Train on this many of each host's devices or cores.", "N", min=1)
    ] = None
    hosts: Annotated[str | None, option("Join other hosts: ADDRESS:PORT,HOSTS,INDEX, or auto.", "SPEC")] = (
        None
    )
    seed: options.Seed = 0
    resume: Annotated[bool, flag("--resume", "Go on from the checkpoint in --out.")] = False
    overwrite: options.Overwrite = False
    as_json: options.AsJson = False

    def check(self) -> None:
        from ..models.settings import one_of
        from ..models.species import model_class
        from ..training.words import STRATEGY_NAMES

        cls, _ = model_class(self.model)
        discocat = cls is qtn.DisCoCat
        syntactic = discocat or cls.syntactic
        misfits = {
            "--window": self.window is not None and not issubclass(cls, qtn.CTNS),
            "--rewrite": self.rewrite and not discocat,
            "--qubits by type": isinstance(read_qubits(self.qubits), dict) and not discocat,
            f"--effect {self.effect}": discocat and self.effect not in (None, "postselect"),
            "--parser spacy, which gives no CCG categories,": discocat
            and (self.parser or "").lower() == "spacy",
            "--lexicon or --parser": (self.lexicon or self.parser) and not syntactic,
            "--skip-unparsed": self.skip_unparsed and not syntactic,
            "--tokens": self.tokens not in (None, "word") and syntactic,
            "--kmer": self.kmer is not None and syntactic,
        }
        for name, misfit in misfits.items():
            if misfit:
                raise ValueError(f"{name} does not apply to {self.model}.")
        if self.kmer is not None and self.tokens not in (None, "kmer"):
            raise ValueError(f"--kmer does not apply to --tokens {self.tokens}.")
        strategy = one_of(self.unknown or "default", "--unknown", STRATEGY_NAMES)
        if strategy.startswith("embed") and not self.embeddings:
            raise ValueError(f"--unknown {strategy} needs --embeddings.")

    def read(self, discocat: bool) -> tuple[dict[str, "qtn.Dataset"], dict[str, int]]:
        """The splits, and how many rows each file lost to --skip-unparsed."""
        from ..data import find_splits
        from ..training.fit import VAL_SHARE

        layout = Layout(self.text_column, self.label_column, self.tree_column, self.encoding, self.delimiter)
        paths = find_splits(self.data) | {name: x for name in ("val", "test") if (x := getattr(self, name))}
        splits = read = {name: layout.read(path, labelled=True) for name, path in paths.items()}
        if self.skip_unparsed:
            rewrites = (self.rewrite or ()) if discocat else None
            splits = {name: parsable_rows(rows, self._chosen_parser, rewrites) for name, rows in read.items()}
        skipped = {name: len(rows) - len(splits[name]) for name, rows in read.items()}
        if "val" not in splits:
            splits["train"], splits["val"] = splits["train"].split(VAL_SHARE, self.seed)
        return splits, skipped

    def build(self, train: "qtn.Dataset", key: "PRNGKeyArray") -> "qtn.Model":
        from qtn_parse import Tokenizer

        unit: Any = self.tokens or ("kmer" if self.kmer else train.tokenizer().unit)
        model = qtn.build_model(
            train,
            self.model,
            qubits=read_qubits(self.qubits),
            ansatz=self.ansatz,
            layers=self.layers,
            effect=None if is_discocat(self.model) else self.effect,
            window=self.window,
            comparison=self.comparison,
            rewrites=self.rewrite or None,
            tokenizer=Tokenizer(unit, self.kmer or Tokenizer.k, lower=self.lower, lemmas=self.lemmas),
            min_count=self.min_count,
            parser=self._chosen_parser,
            key=key,
        )
        return model if self.embeddings is None else qtn.start_from_embeddings(model, self.embeddings)

    def training(self) -> dict[str, Any]:
        """The arguments of `fit` and `sweep`."""
        same = "epochs", "patience", "batch_size", "restarts", "out", "resume", "overwrite"
        renamed = {"optimizer": self.optimizer.lower(), "learning_rate": self.lr, "progress": True}
        return {name: getattr(self, name) for name in same} | renamed

    def start_devices(self) -> list[Any] | None:
        """The devices to train on. JAX must not have computed anything yet."""
        import jax

        if self.devices is not None and self.devices > 1:
            jax.config.update("jax_num_cpu_devices", self.devices)
        if self.hosts is not None:
            if not (match := re.fullmatch(r"(.+:\d+),(\d+),(\d+)|auto", self.hosts)):
                raise ValueError(f"Expected --hosts auto, or as in node0:1234,2,0; got {self.hosts!r}.")
            if match[1]:  # JAX would listen on every interface
                os.environ.setdefault("JAX_COORDINATOR_BIND_ADDRESS", match[1])
            jax.distributed.initialize(*((match[1], int(match[2]), int(match[3])) if match[1] else ()))
        elif self.devices is None:
            return None
        if (self.devices or 0) > jax.local_device_count():
            raise ValueError(f"--devices is {self.devices}, and this host has {jax.local_device_count()}.")
        return [d for host in range(jax.process_count()) for d in jax.local_devices(host)[: self.devices]]

    @functools.cached_property
    def _chosen_parser(self) -> "AbstractParser | None":
        return choose_parser(self.lexicon, self.parser, self.parser_model)


def is_discocat(model: str) -> bool:
    return model.lower() == "discocat"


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


def takes_experiment(repeatable: Collection[str] = ()) -> Callable[[Any], Any]:
    """Give a command the fields of `Experiment` as its `**options`. The `repeatable` ones come as lists."""

    def decorate(command: Any) -> Any:
        shared = dict(inspect.signature(Experiment).parameters)
        for name in repeatable:
            kind, info = get_args(shared[name].annotation)
            item = (get_args(kind) or [kind])[0]
            shared[name] = shared[name].replace(annotation=Annotated[list[item] | None, info], default=None)  # type: ignore[valid-type]
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*shared.values(), *own]
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate

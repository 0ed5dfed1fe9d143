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

_OF_TOKENS = ("tokens", "kmer", "lower", "lemmas", "embeddings")
_OF_NEW_MODEL = (
    *("model", "qubits", "layers", "ansatz", "effect", "activation", "start", "head", "window", "comparison"),
    *("lexicon", "parser", "parser_model", "rewrite", "share_words", "noun", "min_count", *_OF_TOKENS),
)


@dataclasses.dataclass(frozen=True)
class Experiment:
    """Each field is an option. One that does not apply to the model is refused."""

    data: Annotated[Path, argument("DATA", "A data file, or a folder of train, val and test files.")]
    out: Annotated[Path, option("The folder for the model, its history and a checkpoint.", "DIR")]
    model: Annotated[
        str | None,
        option(
            "uTTN (default); u, h or p with PTN, TTN, STN, CTN, CTNS or SCTN; rSTN; rSCTN; DisCoCat; "
            "TextCircuit.",
            "NAME",
        ),
    ] = None
    start_from: Annotated[
        Path | None, option("Go on from this saved model, or from a Born machine's words.", "DIR", "--from")
    ] = None
    generative: Annotated[
        bool, flag("--generative", "Train a Born machine on the wiring of --model: uPTN by default.")
    ] = False
    masked: Annotated[bool, flag("--masked", "Train the Born machine on masked tokens.")] = False
    ignore_labels: Annotated[bool, flag("--ignore-labels", "Train the Born machine without classes.")] = False
    val: Annotated[Path | None, option("Validation data; by default a tenth of DATA.", "FILE")] = None
    test: Annotated[Path | None, option("Test data, scored once at the end.", "FILE")] = None
    qubits: Annotated[
        str | None,
        option("Qubits per wire, or for DisCoCat as n=1,s=0; by default enough for the classes.", "N"),
    ] = None
    layers: Annotated[int | None, option("The ansatz's depth; chosen by default.", "N", min=1)] = None
    ansatz: Annotated[
        str | None,
        option("Gates: ansatz14, ansatz9, sim14, sim15 or iqp. Free boxes: isometry or tensor.", "NAME"),
    ] = None
    effect: Annotated[str | None, option("postselect (default) or discard.", "NAME")] = None
    activation: Annotated[
        str | None, option("A non-linearity after each box: tanh, softsign or gelu.", "NAME")
    ] = None
    start: Annotated[
        str | None, option("How untrained merges join words: product, sum or splitter.", "NAME")
    ] = None
    head: Annotated[
        str | None, option("born (default), observables, linear, regression or multilabel.", "NAME")
    ] = None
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
    share_words: Annotated[
        bool | None, option("For DisCoCat: whether a word shares its weights between its types.")
    ] = None
    noun: Annotated[
        list[str] | None, option("For TextCircuit, repeatable: a common noun that gets a wire.", "WORD")
    ] = None
    skip_unparsed: options.SkipUnparsed = False
    tokens: Annotated[str | None, option("word, char or kmer; char for a sequence column.", "UNIT")] = None
    kmer: Annotated[int | None, option("Read k-mers of this length.", "K", min=1)] = None
    lower: Annotated[bool, flag("--lower", "Lower-case the tokens.")] = False
    lemmas: Annotated[bool, flag("--lemmas", "Reduce English words to their lemmas.")] = False
    min_count: Annotated[int, option("Rarer words count as unknown.", "N", min=1)] = 1
    embeddings: Annotated[
        str | None, option("Pretrained vectors: a fastText or GloVe file, or a Hugging Face model.", "SOURCE")
    ] = None
    unknown: Annotated[
        str | None, option("For unseen words: default, zero, random, embed-raw or embed-nn.", "NAME")
    ] = None
    text_column: options.TextColumn = None
    label_column: options.LabelColumn = None
    tree_column: options.TreeColumn = None
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    header: options.Header = None
    sheet: options.Sheet = None
    label_spellings: options.LabelSpellings = None
    optimizer: Annotated[str, option("adamw or spsa.", "NAME")] = "adamw"
    epochs: Annotated[int | None, option("The most passes over the data.", "N", min=0)] = None
    patience: Annotated[int | None, option("Stop after this many epochs without gain.", "N", min=1)] = None
    batch_size: Annotated[int, option("Rows for each step.", "N", min=1)] = 64
    lr: Annotated[float | None, option("The learning rate.", "X")] = None
    metric: Annotated[
        str | None, option("Chooses the epoch: accuracy, balanced_accuracy, f1, mcc, loss...", "NAME")
    ] = None
    class_weight: Annotated[
        str | None, option("balanced or none; by default balanced if very uneven.", "NAME")
    ] = None
    node_labels: Annotated[bool, flag("--node-labels", "Train on the label of every node of a treebank.")] = (
        False
    )
    dropout: Annotated[float | None, option("The chance that training hides a word.", "X")] = None
    freeze: Annotated[
        list[str] | None, option("Do not train this table, such as words; repeatable.", "TABLE")
    ] = None
    hardware: Annotated[str | None, option("Train for this machine: H2-1, H2-2 or Helios-1.", "NAME")] = None
    shots: Annotated[
        int | None, option("Train for this many shots of each circuit; 100 with --hardware.", "N", min=1)
    ] = None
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

    @property
    def species(self) -> str:
        return self.model or ("uPTN" if self.generative else "uTTN")

    @functools.cached_property
    def earlier(self) -> "qtn.Model | None":
        """The model of --from."""
        return None if self.start_from is None else qtn.load(self.start_from)

    @property
    def _machine(self) -> "qtn.BornMachine | None":
        """The Born machine from whose words a new model starts."""
        return self.earlier if isinstance(self.earlier, qtn.BornMachine) and not self.generative else None

    def check(self) -> None:
        from qtn_circuits.checks import one_of

        from ..models.species import model_class
        from ..models.words import STRATEGY_NAMES

        if self.hardware is not None:
            qtn.Noise.of(self.hardware)
        if (self.hardware or self.shots) and self.start not in (None, "splitter"):
            raise ValueError(
                f"Training for a device takes the splitter start; leave out --start {self.start}."
            )
        if (self.masked or self.ignore_labels) and not self.generative:
            raise ValueError("--masked and --ignore-labels need --generative.")
        if self.earlier is not None:
            if self.generative and not self.earlier.head.generative:
                raise ValueError(f"--generative goes on from a Born machine, and not {self.earlier.name}.")
            settled = _OF_TOKENS if self._machine else _OF_NEW_MODEL
            for field in dataclasses.fields(self):
                if field.name in settled and getattr(self, field.name) != field.default:
                    raise ValueError(
                        f"--{field.name.replace('_', '-')} does not go with --from, whose model has its own."
                    )
            if not self._machine:
                return
        cls, _ = model_class(self.species)
        discocat = cls is qtn.DisCoCat
        story = cls is qtn.TextCircuit
        syntactic = discocat or (not story and cls.syntactic)
        of_words = self.tokens or self.kmer or self.lower or self.lemmas or self.min_count > 1
        misfits = {
            "--window": self.window is not None and not issubclass(cls, qtn.CTNS),
            "--rewrite": self.rewrite and not discocat,
            "--share-words": self.share_words is not None and not discocat,
            "--noun": self.noun and not story,
            "An option for tokens or word vectors": story and (of_words or self.embeddings or self.unknown),
            "--qubits by type": isinstance(read_qubits(self.qubits or "1"), dict) and not discocat,
            f"--effect {self.effect}": (discocat and self.effect not in (None, "postselect"))
            or (story and self.effect not in (None, "discard")),
            "--activation or --start": (discocat or story) and (self.activation or self.start),
            "--lexicon or --parser": (self.lexicon or self.parser) and not syntactic,
            "--skip-unparsed": self.skip_unparsed and not syntactic,
            "--tokens": self.tokens not in (None, "word") and syntactic,
            "--kmer": self.kmer is not None and syntactic,
        }
        if self.generative and (self.unknown or self.node_labels):
            raise ValueError("--unknown and --node-labels do not apply to a Born machine.")
        for name, misfit in misfits.items():
            if misfit:
                raise ValueError(f"{name} does not apply to {self.species}.")
        if self.kmer is not None and self.tokens not in (None, "kmer"):
            raise ValueError(f"--kmer does not apply to --tokens {self.tokens}.")
        strategy = one_of(self.unknown or "default", "--unknown", STRATEGY_NAMES)
        if strategy.startswith("embed") and not self.embeddings:
            raise ValueError(f"--unknown {strategy} needs --embeddings.")

    def read(self, discocat: bool) -> tuple[dict[str, "qtn.Dataset"], dict[str, int]]:
        """The splits that the files hold, and how many rows each lost to --skip-unparsed."""
        from ..data import find_splits
        from ..data.readers import DiagramReader, TextReader, default_parser

        layout = Layout(*(getattr(self, name) for name in Layout._fields))
        paths = find_splits(self.data) | {name: x for name in ("val", "test") if (x := getattr(self, name))}
        labelled = False if self.ignore_labels else None if self.generative else True
        splits = read = {name: layout.read(path, labelled=labelled) for name, path in paths.items()}
        # The default parser, spaCy, parses every text.
        if self.skip_unparsed and (
            self.start_from or self._chosen_parser or not default_parser(read["train"], discocat)
        ):
            if self.earlier and not self._machine:
                reader = self.earlier.reader
            elif discocat:
                reader = DiagramReader(parser=self._chosen_parser, rewrites=tuple(self.rewrite or ()))
            else:
                reader = TextReader(trees=True, parser=self._chosen_parser)
            splits = {name: parsable_rows(rows, reader) for name, rows in read.items()}
        return splits, {name: len(rows) - len(splits[name]) for name, rows in read.items()}

    def with_validation(self, splits: dict[str, "qtn.Dataset"]) -> dict[str, "qtn.Dataset"]:
        """The splits, with a share of the training rows held out if there is no validation data."""
        import jax

        from ..data.generative import split_keeping_tokens
        from ..training.fit import VAL_SHARE

        if "val" in splits:
            return splits
        rows = splits["train"]
        if self.generative and (reader := self.build(rows, jax.random.key(0)).reader).closed:
            train, val = split_keeping_tokens(rows, VAL_SHARE, self.seed, reader)
        else:
            train, val = rows.split(VAL_SHARE, self.seed)
        return splits | {"train": train, "val": val}

    def build(self, train: "qtn.Dataset", key: "PRNGKeyArray") -> "qtn.Model":
        from qtn_parse import Tokenizer

        if self.earlier and not self._machine:
            return qtn.extend(self.earlier, train, key=key)
        qubits = self.qubits and read_qubits(self.qubits)
        if self.species.lower() == "textcircuit":
            chosen: dict[str, Any] = {name: getattr(self, name) for name in ("ansatz", "layers", "head")}
            return qtn.build_model(
                train, self.species, qubits=qubits, nouns=self.noun or None, key=key, **chosen
            )
        unit: Any = self.tokens or ("kmer" if self.kmer else train.tokenizer().unit)
        tokenizer = Tokenizer(unit, self.kmer or Tokenizer.k, lower=self.lower, lemmas=self.lemmas)
        same = (
            "generative",
            "ansatz",
            "layers",
            "window",
            "comparison",
            "activation",
            "start",
            "head",
            "min_count",
            "share_words",
        )
        model = qtn.build_model(
            train,
            self.species,
            qubits=qubits,
            effect=None if is_discocat(self.species) else self.effect,
            rewrites=self.rewrite or None,
            tokenizer=self._machine.reader.tokenizer if self._machine else tokenizer,
            parser=self._chosen_parser,
            embeddings=None if self.unknown else self.embeddings,
            key=key,
            **{name: getattr(self, name) for name in same},
        )
        if self._machine:
            return qtn.start_from_machine(model, self._machine)
        # The thesis's strategies for unseen words go with vectors that only move the start.
        return (
            qtn.start_from_embeddings(model, self.embeddings) if self.unknown and self.embeddings else model
        )

    def training(self) -> dict[str, Any]:
        """The arguments of `fit` and `sweep`."""
        same = (
            "epochs",
            "patience",
            "batch_size",
            "restarts",
            "hardware",
            "shots",
            "metric",
            "class_weight",
            "node_labels",
            "dropout",
        )
        renamed = {"optimizer": self.optimizer.lower(), "learning_rate": self.lr, "progress": True}
        frozen = {"trainable": functools.partial(_all_but, self.freeze)} if self.freeze else {}
        masked = {"loss": qtn.masked_loss} if self.masked else {}
        return {name: getattr(self, name) for name in same} | renamed | frozen | masked

    def folder(self) -> dict[str, Any]:
        """The arguments of `fit` and `sweep` that concern their folder."""
        return {"out": self.out, "resume": self.resume, "overwrite": self.overwrite}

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


def _all_but(tables: list[str], model: "qtn.Model") -> Any:
    if missing := set(tables) - model.angles.keys():
        raise ValueError(
            f"--freeze names {min(missing)!r}, and the model's tables are {', '.join(model.angles)}."
        )
    return [x for name, x in model.angles.items() if name not in tables], model.boxes.word_map, model.head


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

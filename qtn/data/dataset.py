"""Rows of text with their labels and syntax."""

import copy
import dataclasses
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qtn.data.features import Features, read_features
from qtn.data.labels import (
    Label,
    Labels,
    Spellings,
    are_continuous,
    match_classes,
    read_label_sets,
    read_labels,
    read_nested,
    read_numbers,
    unify_spellings,
)
from qtn.data.summary import describe
from qtn.data.syntax import Syntax, read_syntax, roots_are_classes, separate_classes
from qtn.data.units import are_sequences, are_unbroken
from qtn_parse.ccg.derivation import Derivation
from qtn_parse.tokens import Tokenizer
from qtn_parse.tree import Tree

MAX_CHARACTERS = 10_000_000

_SENTENCE_COLUMNS = ("texts", "trees", "derivations", "diagrams")
_COLUMNS = (*_SENTENCE_COLUMNS, "labels", "lines", "node_labels", "features", "questions")
_ALL_COLUMNS = (*_COLUMNS, "files", "written_labels")
# What a new value of each column makes stale, unless that is given too.
_STALE = {
    "texts": ("diagrams",),
    "trees": ("derivations", "diagrams", "node_labels"),
    "features": ("feature_names",),
    "derivations": ("diagrams", "node_labels"),
}


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset:
    """Immutable rows of text, each with an optional label, tree, CCG derivation and diagram.

    A tree is a bracket string, an `nltk.Tree`, a `Tree` or a CCG derivation. With trees, `texts` may be None:
    their leaves serve. For sentence pairs give 2-tuples as texts, trees and diagrams; the second sentences
    go to `second`. `unit="char"` marks sequences such as DNA. `source` and `lines` say where rows came from.

    `texts` may also be a data frame, which reads as its file would.
    `features` are rows of numbers in place of texts. A label is a class, a number or a list of classes.
    `node_labels` give each row a label or None for each node of its tree, as `Tree` numbers them. Trees whose
    roots are numbers, such as "(3 (2 a) (4 gem))", supply both `labels` and `node_labels`.

    >>> data = Dataset(["fine film", "dull plot", "so good"], labels=["pos", "neg", "Pos "])
    >>> data.classes, data.label_indices(data.classes).tolist()
    (['neg', 'pos'], [1, 0, 1])
    >>> data[1:].texts, data[1:].where(0)
    (('dull plot', 'so good'), 'row 2')
    """

    texts: tuple[str, ...]
    labels: Labels | None = None
    trees: tuple[Tree, ...] | None = None
    diagrams: tuple[Any, ...] | None = None
    derivations: tuple[Derivation, ...] | None = None
    unit: Literal["char"] | None = None
    second: "Dataset | None" = None
    source: str | None = None
    lines: tuple[int, ...] = ()
    node_labels: tuple[tuple[Label | None, ...], ...] | None = None
    features: Features | None = None
    feature_names: tuple[str, ...] | None = None  # The columns that they came from.
    label_spellings: Spellings = None
    written_labels: Labels | None = None  # As `labels`, but each as its row spelled it.
    files: tuple[str, ...] | None = None  # Each row's own file, if `source` is a folder.
    taken: str | None = None  # Which columns were read, in words.
    questions: tuple[str, ...] | None = None  # about the texts, for `TextCircuit`

    def __init__(
        self,
        texts: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        trees: Iterable[Any] | None = None,
        diagrams: Iterable[Any] | None = None,
        *,
        features: Any = None,
        questions: Iterable[str] | None = None,
        node_labels: Iterable[Any] | None = None,
        derivations: Iterable[Any] | None = None,
        unit: Literal["char"] | None = None,
        second: "Dataset | None" = None,
        source: str | None = None,
        lines: Iterable[int] | None = None,
        label_spellings: Spellings = None,
        taken: str | None = None,
    ) -> None:
        if hasattr(texts, "columns"):
            from qtn.data.coercion import as_dataset

            frame = as_dataset(
                texts, labelled=None if labels is None else False, label_spellings=label_spellings
            )
            beside = {"labels": labels, "trees": trees, "derivations": derivations, "unit": unit}
            self._set(**vars(frame.replace(**{name: x for name, x in beside.items() if x is not None})))
            return
        given = zip(
            _COLUMNS,
            (texts, trees, derivations, diagrams, labels, lines, node_labels, features, questions),
            strict=True,
        )
        columns = {name: _column(name, values) for name, values in given if values is not None}
        rows = next(
            (columns[name] for name in ("texts", "trees", "derivations", "features") if name in columns), None
        )
        if rows is None:
            raise ValueError("expected texts, trees to take them from, or features, got None")
        self._set(source=source, lines=columns.pop("lines", tuple(range(1, len(rows) + 1))))
        if features is None and len(rows) and _is_pair(rows[0]):
            halves = {name: self._unzip(name, columns[name]) for name in _SENTENCE_COLUMNS if name in columns}
            columns |= {name: first for name, (first, _) in halves.items()}
            others: dict[str, Any] = {"texts": None} | {name: other for name, (_, other) in halves.items()}
            second = Dataset(**others, unit=unit, source=source, lines=self.lines)
        self._fill(
            {**columns, "unit": unit, "second": second, "label_spellings": label_spellings, "taken": taken}
        )
        if unit is None and texts is not None and self.trees is None and are_sequences(self.texts):
            self._set(unit="char")
        if labels is None and node_labels is None and second is None and self.node_labels is not None:
            roots = [nodes[-1] for nodes in self.node_labels]
            self._set(labels=None if None in roots else tuple(roots))

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        held = [
            name
            for name in ("labels", *_SENTENCE_COLUMNS[1:], "node_labels")
            if getattr(self, name) is not None
        ]
        kind = "rows of features" if self.features is not None else "pairs" if self.second else "texts"
        return f"Dataset({', '.join([f'{len(self)} {kind}', *held])})"

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave behind what `derived` remembers."""
        return {name: value for name, value in vars(self).items() if name != "_derived"}

    def __getitem__(self, index: slice | ArrayLike) -> "Dataset":
        """The rows at an integer, a slice, an array of indices or a mask."""
        rows: Sequence[int]
        if isinstance(index, slice):
            rows = range(len(self))[index]
        elif (array := np.ravel(index)).dtype == bool:
            rows = np.arange(len(self))[array].tolist()
        else:
            rows = array.tolist()
        part = copy.copy(self)
        for name in _ALL_COLUMNS:
            if (column := getattr(self, name)) is not None:
                part._set(
                    **{
                        name: column[list(rows)]
                        if name == "features"
                        else tuple(map(column.__getitem__, rows))
                    }
                )
        part._set(second=None if self.second is None else self.second[index])
        return part

    def replace(self, **fields: Any) -> "Dataset":
        """A copy with some fields changed; only those are read and checked. A pair's other half is `second`.

        New `trees` replace the derivations too, and new `derivations` the trees, unless both are given.
        Diagrams and node labels that belonged to the old texts or trees are dropped.
        """
        if unknown := fields.keys() - {field.name for field in dataclasses.fields(self)}:
            raise TypeError(f"Dataset has no field {min(unknown)!r}")
        stale: dict[str, None] = {}
        for name in _ALL_COLUMNS:
            if fields.get(name) is not None:
                fields[name] = _column(name, fields[name])
                stale |= dict.fromkeys(_STALE.get(name, ()))
        if fields.get("trees", ()) is None:
            stale["node_labels"] = None
        changed = copy.copy(self)
        changed._fill(stale | fields)
        return changed

    def with_feature_order(self, names: Sequence[str] | None) -> "Dataset":
        """The data with its features in the order of another table's `feature_names`, if both have names."""
        own = self.feature_names
        if names is None or own is None or self.features is None or own == tuple(names):
            return self
        if differing := set(own) ^ set(names):
            raise ValueError(
                f"{self.source or 'the data'} and the training data differ in the column {min(differing)!r}; "
                "give both the same columns of features"
            )
        return self.replace(
            features=self.features[:, list(map(own.index, names))], feature_names=tuple(names)
        )

    def derived[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute()`, remembered under `key` for as long as this very data set lives."""
        known = vars(self).setdefault("_derived", {})
        if key not in known:
            known[key] = compute()
        return known[key]

    def where(self, index: int) -> str:
        """Where a row came from, for error messages: "train.csv, line 12" or "row 12", counted from 1."""
        source = self.files[index] if self.files else self.source
        return f"{source}, line {self.lines[index]}" if source else f"row {self.lines[index]}"

    def describe(self, tokenizer: Tokenizer | None = None) -> str:
        """One line that says what was read: the rows, the columns taken, the tokens and the classes.

        >>> Dataset(["fine film", "dull plot"], labels=["pos", "neg"]).describe()
        "2 rows; words as tokens; 2 classes: 'neg' (1), 'pos' (1)"
        """
        return describe(self, self.tokenizer(tokenizer))

    def tokenizer(self, base: Tokenizer | None = None) -> Tokenizer:
        """The default tokenizer for this data, or else `base`, set to ignore case if these are sequences."""
        base = base or Tokenizer(
            "char" if self.unit or (self.trees is None and are_unbroken(self.texts)) else "word"
        )
        return dataclasses.replace(base, sequence=True) if self.unit == "char" else base

    @property
    def classes(self) -> list[Any]:
        """The distinct labels, sorted."""
        return sorted(set(self._single_labels()))

    @property
    def looks_continuous(self) -> bool:
        """Whether the labels are measurements, such as 0.13 and 0.23, rather than classes."""
        return self.labels is not None and are_continuous(self.labels)

    def numbers(self) -> NDArray[np.float64]:
        """The labels as numbers, for regression."""
        return read_numbers(self._required_labels(), self.where)

    def label_sets(self) -> tuple[tuple[Label, ...], ...]:
        """Each row's labels, where a row may have several or none. Text is split at `,`, `;` and `|`."""
        return read_label_sets(
            self.written_labels or self._required_labels(), self.where, self.label_spellings
        )

    def label_indices(self, classes: Sequence[Label]) -> NDArray[np.int32]:
        """Each row's position in `classes`, whichever way either side spells a class."""
        labels = self._single_labels()
        labels = self.written_labels or labels  # The classes may tell apart what these few rows merged.
        found = match_classes(labels, classes)
        for label, position in found.items():
            if position is None:
                known = ", ".join(map(repr, classes[:10])) + (", ..." if len(classes) > 10 else "")
                where = self.where(labels.index(label))
                raise ValueError(f"{where}: unknown label {label!r:.60}; the training classes are {known}")
        return np.array([found[label] for label in labels], dtype=np.int32)

    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """The rest and a random, stratified `share` of the rows. Every class keeps a row in the rest."""
        if not 0 < share < 1:
            raise ValueError(f"expected a share between 0 and 1, got {share}")
        stratify = self.labels and not isinstance(self.labels[0], tuple) and not self.looks_continuous
        classes = self.label_indices(self.classes) if stratify else np.zeros(len(self), np.int32)
        shuffled = np.random.default_rng(seed).permutation(len(self))
        rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
        sizes = np.bincount(classes)
        size, rank = np.repeat(sizes, sizes), np.arange(len(self)) - np.repeat(sizes.cumsum() - sizes, sizes)
        # Taking rows by their quantile within their class draws from all classes in proportion.
        spare = rank < size - 1
        queue = rows[spare][np.argsort(((rank + 0.5) / size)[spare], kind="stable")]
        if not len(queue):
            raise ValueError(
                f"{self.source or 'the data'} has too few rows to hold any out, as no class has two; "
                "add rows or give validation data"
            )
        held = np.zeros(len(self), bool)
        held[queue[: max(1, round(share * len(self)))]] = True
        return self[~held], self[held]

    def _single_labels(self) -> Labels:
        labels = self._required_labels()
        if labels and isinstance(labels[0], tuple):
            raise ValueError(
                f"{self.where(0)}: expected one class, got the list {reprlib.repr(list(labels[0]))}; "
                "for several labels in a row, use --head multilabel"
            )
        return labels

    def _required_labels(self) -> Labels:
        if self.labels is None:
            raise ValueError(f"{self.source or 'the data'} has no labels; give every row a label")
        return self.labels

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def _fill(self, fields: dict[str, Any]) -> None:
        """Check and store fields, on a data set that nobody else holds yet."""
        for name in (*_ALL_COLUMNS, "second"):
            if fields.get(name) is not None and len(fields[name]) != len(self):
                raise ValueError(f"expected {len(self)} {name}, one for each row, got {len(fields[name])}")
        if fields.get("unit") not in (None, "char"):
            raise ValueError(f"expected 'char' or None as the unit, got {fields['unit']!r}")
        if fields.get("label_spellings") not in (None, "keep", "merge"):
            raise ValueError(f"expected keep or merge for label spellings, got {fields['label_spellings']!r}")
        self._set(**fields)
        if fields.get("features") is not None:
            features = read_features(fields["features"], self.where)
            self._set(features=features)
            if "texts" not in fields:
                self._set(texts=(" x ".join(map(str, features.shape[1:])) + " numbers",) * len(self))
        if "texts" in fields:
            self._set(texts=tuple(self._read_text(text, i) for i, text in enumerate(self.texts)))
        if fields.get("labels") is not None:
            written = read_labels(fields["labels"], self.where, from_file=self.source is not None)
            self._set(
                labels=unify_spellings(written, self.where, self.label_spellings), written_labels=written
            )
        elif "labels" in fields:
            self._set(written_labels=None)
        if fields.get("derivations") is not None:
            self._fill_syntax(fields["derivations"])
            if self.derivations is None:
                raise ValueError("expected CCG derivations, got plain trees; give those as trees")
        if fields.get("trees") is not None:
            derivations = self.derivations
            self._fill_syntax(fields["trees"])
            self._set(derivations=derivations or self.derivations)
        elif "texts" in fields and self.trees is not None:
            self._read_syntax(self.trees)
        if fields.get("node_labels") is not None:
            self._fill_node_labels(fields["node_labels"])

    def _fill_syntax(self, values: Sequence[Any]) -> None:
        rows = self._read_syntax(values)
        if roots_are_classes(rows):
            rows = separate_classes(rows)
            nodes = read_nested([row.nodes for row in rows], self.where, from_file=True)
            if self.labels is None or self.labels == tuple(row[-1] for row in nodes):
                self._set(node_labels=nodes)
        derivations = None if rows and rows[0].derivation is None else tuple(row.derivation for row in rows)
        self._set(trees=tuple(row.tree for row in rows), derivations=derivations)

    def _fill_node_labels(self, rows: Sequence[Any]) -> None:
        if self.trees is None:
            raise ValueError("node labels need trees; give those too")
        for row, (tree, labels) in enumerate(zip(self.trees, rows, strict=True)):
            nodes = len(tree.leaves) + len(tree.merges)
            if not isinstance(labels, list | tuple | np.ndarray) or len(labels) != nodes:
                raise ValueError(
                    f"{self.where(row)}: expected {nodes} node labels, for the leaves and then the merges, "
                    f"got {reprlib.repr(labels)}"
                )
        self._set(node_labels=read_nested(rows, self.where, from_file=self.source is not None))

    def _read_text(self, text: Any, row: int) -> str:
        if text is None or (isinstance(text, str) and not text.strip()):
            raise ValueError(f"{self.where(row)}: the text is empty; fill it in or remove the row")
        if not isinstance(text, str):
            raise ValueError(f"{self.where(row)}: expected a string as the text, got {reprlib.repr(text)}")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"{self.where(row)}: the text has {len(text):,} characters, over the limit of "
                f"{MAX_CHARACTERS:,}; split it"
            )
        return "".join(text.upper().split()) if self.unit == "char" else str(text)

    def _read_syntax(self, values: Sequence[Any]) -> list[Syntax]:
        texts = getattr(self, "texts", None)
        rows: list[Syntax] = []
        for i, value in enumerate(values):
            try:
                rows.append(read_syntax(value, texts[i] if texts else None))
                if (rows[-1].derivation is None) != (rows[0].derivation is None):
                    raise ValueError("plain trees and CCG derivations are mixed; give all rows one kind")
            except ValueError as error:
                raise ValueError(f"{self.where(i)}: {error}") from None
        if texts is None:
            self._set(texts=tuple(self._read_text(" ".join(r.tree.leaves), i) for i, r in enumerate(rows)))
        return rows

    def _unzip(self, name: str, pairs: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        for row, pair in zip(range(len(self)), pairs, strict=False):
            if not _is_pair(pair):
                raise ValueError(f"{self.where(row)}: expected a pair of {name}, got {reprlib.repr(pair)}")
        first, second = zip(*pairs, strict=True)
        return first, second


def _column(name: str, values: Any) -> Any:
    if name == "features" and hasattr(values, "__array__") and np.ndim(values):
        return np.asarray(values)
    if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise ValueError(f"expected a list of {name}, got one {type(values).__name__}; put it in a list")
    return tuple(values.tolist() if hasattr(values, "tolist") else values)


def _is_pair(value: Any) -> bool:
    return type(value) in (tuple, list) and len(value) == 2

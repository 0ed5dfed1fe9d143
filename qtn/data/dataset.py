"""Rows of text with their labels and syntax."""

import copy
import dataclasses
import reprlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qtn.data import checks
from qtn.data.features import Features
from qtn.data.labels import (
    Label,
    Labels,
    Spellings,
    are_continuous,
    match_classes,
    read_label_sets,
    read_numbers,
    unify_spellings,
)
from qtn.data.splits import stratified_share
from qtn.data.summary import describe
from qtn.data.table import column_key
from qtn.data.units import are_sequences, are_unbroken
from qtn_parse.ccg.derivation import Derivation
from qtn_parse.tokens import Tokenizer
from qtn_parse.tree import Tree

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
            vars(self).update(
                **vars(frame.replace(**{name: x for name, x in beside.items() if x is not None}))
            )
            return
        given = {"texts": texts, "trees": trees, "derivations": derivations, "diagrams": diagrams}
        given |= {"labels": labels, "lines": lines, "node_labels": node_labels}
        given |= {"features": features, "questions": questions}
        columns = {name: checks.column(name, values) for name, values in given.items() if values is not None}
        rows = next(
            (columns[name] for name in ("texts", "trees", "derivations", "features") if name in columns), None
        )
        if rows is None:
            raise ValueError("expected texts, trees to take them from, or features, got None")
        vars(self).update(source=source, lines=columns.pop("lines", tuple(range(1, len(rows) + 1))))
        if features is None and len(rows) and checks.is_pair(rows[0]):
            halves = {
                name: checks.unzip(self, name, columns[name])
                for name in checks.SENTENCE_COLUMNS
                if name in columns
            }
            columns |= {name: first for name, (first, _) in halves.items()}
            others: dict[str, Any] = {"texts": None} | {name: other for name, (_, other) in halves.items()}
            second = Dataset(**others, unit=unit, source=source, lines=self.lines)
        checks.fill(
            self,
            {**columns, "unit": unit, "second": second, "label_spellings": label_spellings, "taken": taken},
        )
        if unit is None and texts is not None and self.trees is None and are_sequences(self.texts):
            vars(self).update(unit="char")
        if labels is None and node_labels is None and second is None and self.node_labels is not None:
            roots = [nodes[-1] for nodes in self.node_labels]
            vars(self).update(labels=None if None in roots else tuple(roots))

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        held = [
            name
            for name in ("labels", *checks.SENTENCE_COLUMNS[1:], "node_labels")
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
        for name in checks.COLUMNS:
            if (column := getattr(self, name)) is not None:
                is_array = isinstance(column, np.ndarray)
                vars(part)[name] = column[list(rows)] if is_array else tuple(map(column.__getitem__, rows))
        vars(part).update(second=None if self.second is None else self.second[index])
        return part

    def replace(self, **fields: Any) -> "Dataset":
        """A copy with some fields changed; only those are read and checked. A pair's other half is `second`.

        New `trees` replace the derivations too, and new `derivations` the trees, unless both are given.
        Diagrams and node labels that belonged to the old texts or trees are dropped.
        """
        if unknown := fields.keys() - {field.name for field in dataclasses.fields(self)}:
            raise TypeError(f"Dataset has no field {min(unknown)!r}")
        stale: dict[str, None] = {}
        for name in checks.COLUMNS:
            if fields.get(name) is not None:
                fields[name] = checks.column(name, fields[name])
                stale |= dict.fromkeys(_STALE.get(name, ()))
        if fields.get("trees", ()) is None:
            stale["node_labels"] = None
        changed = copy.copy(self)
        checks.fill(changed, stale | fields)
        return changed

    def with_feature_order(self, names: Sequence[str] | None) -> "Dataset":
        """The data with the features of these names, in this order. Unnamed features stay as they are."""
        if names is None or self.feature_names in (None, tuple(names)) or self.features is None:
            return self
        places = {column_key(name): place for place, name in enumerate(self.feature_names or ())}
        for name in names:
            if column_key(name) not in places:
                raise ValueError(
                    f"{self.source or 'the data'} has no column {name!r}, which the training data had; "
                    "give both the same columns of features"
                )
        order = [places[column_key(name)] for name in names]
        return self.replace(features=self.features[:, order], feature_names=tuple(names))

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

    def label_sets(self, *, as_written: bool = False) -> tuple[tuple[Label, ...], ...]:
        """Each row's labels, where a row may have several or none. Text is split at `,`, `;` and `|`.

        Rare spellings of a label become its usual one, unless `as_written` is set.
        """
        rows = read_label_sets(self.written_labels or self._required_labels(), self.where)
        rows = rows if as_written else unify_spellings(rows, self.where, self.label_spellings)
        return tuple(tuple(dict.fromkeys(row)) for row in rows)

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
        held = stratified_share(classes, share, seed)
        if not held.any():
            raise ValueError(
                f"{self.source or 'the data'} has too few rows to hold any out, as no class has two; "
                "add rows or give validation data"
            )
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

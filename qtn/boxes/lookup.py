"""Which row of which table holds each box's angles, for boxes that training saw and for those it did not."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
from jaxtyping import Float, Int

from qtn_circuits import Box, Kind
from qtn_circuits.scheme import BoxType

from ..data.readers import AbstractReader
from ..data.vocabulary import UNKNOWN
from ..wiring import AbstractWiring
from .base import AbstractBoxes, Table


class Lookup:
    """Finds rows for the keys of one data set.

    A key that its table lacks takes a stand-in: another spelling, the unknown token, or a like box. If there
    is none, it gets a new row after the table's last. Those rows collect in `unseen`, and are not trained.
    """

    def __init__(
        self, reader: AbstractReader, wiring: AbstractWiring, boxes: AbstractBoxes, postselect: bool
    ) -> None:
        self._boxes, self._postselect, self._stand_in = boxes, postselect, wiring.stand_in
        self._split, self._spellings = wiring.split_key, reader.other_spellings
        self._new: dict[str, dict[str, int]] = {}
        self.tables = {table.name: table for table in boxes.tables}
        self.unseen: dict[str, Float[np.ndarray, "rows angles"]] = {}

    def table(self, name: str, type_: BoxType) -> Table:
        """The model's table of this name, or an empty one."""
        if name not in self.tables:
            self.tables[name] = self._boxes.new_table(name, type_, self._postselect)
        return self.tables[name]

    def rows(self, table: Table, keys: Sequence[str]) -> Int[np.ndarray, " keys"]:
        """The row of each key."""
        trained, new = table.rows, self._new.setdefault(table.name, {})
        rows, before = np.fromiter(map(trained.get, keys, repeat(-1)), np.int32, len(keys)), len(new)
        for i in np.flatnonzero(rows < 0).tolist():
            key = next((key for key in self._stand_ins(table, keys[i]) if key in trained), None)
            hidden = table.holds_words and not self._boxes.unknown
            fresh = (hidden and self.unknown_keys([keys[i]])[0]) or keys[i]
            rows[i] = new.setdefault(fresh, len(trained) + len(new)) if key is None else trained[key]
        if added := list(new)[before:]:
            earlier = self.unseen.get(table.name, np.zeros((0, table.form.n_angles)))
            self.unseen[table.name] = np.concatenate([earlier, self._untrained(table, added)])
        return rows

    def word(self, key: str) -> str | None:
        """The word behind a leaf's key, or None for a special token."""
        return self._split(key)[0]

    def unknown_keys(self, keys: Sequence[str]) -> list[str | None]:
        """For each key, that of the token which stands for unseen words like it. A special token has None."""
        return [None if word is None else UNKNOWN + rest for word, rest in map(self._split, keys)]

    def angles(self, box: Box) -> Float[np.ndarray, " angles"]:
        """One box's angles, in float64."""
        table, word_map = self.table(box.table, box.type), self._boxes.word_map
        rows, n_trained = self.rows(table, [box.key]), len(table.keys)
        if rows[0] < n_trained:
            angles = np.asarray(self._boxes.angles[table.name])[rows].astype(float)
        else:
            angles = self.unseen[table.name][rows - n_trained]
        if word_map and table.holds_words:
            angles = angles + word_map(table.name, rows, self.features(box)[None])
        return angles[0]

    def features(self, box: Box) -> Float[np.ndarray, " features"]:
        """What the model's word map reads for a leaf: its word's vector, its token's numbers, or zeros."""
        word_map = self._boxes.word_map
        assert word_map is not None
        if word_map.embedding:
            return word_map.vectors([self.word(box.key)])[0].astype(float)
        own = getattr(box.key, "features", None)
        return np.zeros(len(word_map.shared[box.table])) if own is None else own

    def _stand_ins(self, table: Table, key: str) -> Iterator[str]:
        if not table.holds_words:
            yield self._stand_in(table.keys, key)
            return
        word, rest = self._split(key)
        if word is not None:
            yield from (spelling + rest for spelling in self._spellings(word))
            if self._boxes.unknown is None:
                yield UNKNOWN + rest

    def _untrained(self, table: Table, keys: Sequence[str]) -> Float[np.ndarray, "keys angles"]:
        if table.type.kind == Kind.COPY:
            return np.zeros((len(keys), 0))
        angles, strategy = self._boxes.start_angles(table, keys), self._boxes.unknown
        words = {row: word for row, key in enumerate(keys) if (word := self.word(key)) is not None}
        if strategy and words and table.holds_words:
            angles[list(words)] = strategy.angles(list(words.values()), angles[0])
        return angles

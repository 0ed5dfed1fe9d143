"""A trained linear map from each token's numbers to a change of its angles."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, Int

from qtn_circuits.arrays import AnyArray, namespace, product
from qtn_circuits.part import Part

from .embeddings import Embedding


class WordMap(Part):
    """Adds `features @ (shared + own[row])` to a token's angles.

    Attributes:
        shared: for each table of words, the map of all its rows.
        own: for some tables, a further map for each row, so that each column of numbers has its own effect.
        embedding: the source of pretrained vectors. Without it the features come from the reader.
    """

    shared: dict[str, Float[Array, "features angles"]]
    own: dict[str, Float[Array, "rows features angles"]]
    embedding: Embedding | None = eqx.field(static=True, default=None)

    def __call__(
        self, table: str, rows: Int[AnyArray, " tokens"], features: Float[AnyArray, "tokens features"]
    ) -> Any:
        """The change of each token's angles."""
        xp = namespace(features)
        change = product(features, xp.asarray(self.shared[table])) if table in self.shared else 0
        if table not in self.own:
            return change
        own = xp.asarray(self.own[table])
        features = features * (rows < len(own))[:, None]  # later rows have no map of their own
        return change + (features[:, :, None] * own[xp.minimum(rows, len(own) - 1)]).sum(1)

    def vectors(self, words: Sequence[str | None]) -> Float[np.ndarray, "words features"]:
        """The pretrained vector of each word, and zeros for None."""
        assert self.embedding is not None
        places = [i for i, word in enumerate(words) if word is not None]
        found = np.zeros((len(words), len(self.embedding.mean)), np.float32)
        if places:
            found[places] = self.embedding.features([word for word in words if word is not None])
        return found

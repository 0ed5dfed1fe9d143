"""Start a model from the word states of a Born machine."""

import numpy as np

from qtn_circuits.scheme import WORDS

from ..boxes.embeddings import principal_components
from ..data.vocabulary import UNKNOWN
from .conditioning import tensors_of
from .machine import BornMachine
from .model import Model

_SCALE = 0.05  # radians; larger moves drown the evidence of a few labelled rows


def start_from_machine[M: Model](model: M, machine: BornMachine) -> M:
    """The untrained model with all the machine's words, each moved by its state in the machine.

    The two must cut text alike. The result does not need the machine any more.
    """
    if not isinstance(machine, BornMachine):
        raise ValueError(f"Expected a Born machine to start from; got {machine!r:.60}.")
    if (table := model.boxes.table(WORDS)) is None or model.head.generative or model.boxes.word_map:
        raise ValueError(f"{model.name} has no plain table of words that a Born machine could start.")
    if (own := getattr(model.reader, "tokenizer", None)) != machine.reader.tokenizer:
        raise ValueError(f"The model cuts text with {own}, and the machine with {machine.reader.tokenizer}.")

    words = [word for word in machine.vocabulary if word != UNKNOWN]
    states = tensors_of(machine, WORDS)[[machine.table(WORDS).rows[word] for word in words]]
    keys = (*table.keys, *(word for word in words if word not in table.rows))
    angles = np.concatenate([model.angles[WORDS], model.boxes.start_angles(table, keys[len(table.keys) :])])
    features = _features(states, table.form.n_angles)
    rows = dict(zip(keys, range(len(keys)), strict=True))
    angles[[rows[word] for word in words], : features.shape[1]] += _SCALE * features
    return model.with_parts(boxes=model.boxes.with_rows(table, keys, angles))


def _features(states: np.ndarray, size: int) -> np.ndarray:
    """Principal components of the states, without their norms and their overall phases."""
    states = states / np.linalg.norm(states, axis=1, keepdims=True)
    states = states * np.exp(-1j * np.angle(states @ np.linalg.eigh(states.conj().T @ states)[1][:, -1:]))
    vectors = np.hstack([states.real, states.imag])
    centred = vectors - vectors.mean(0)
    return centred @ principal_components(centred, size) if centred.any() else centred[:, :0]

"""How trainable and how expressive circuits are (Khatri 2022, chapter 7)."""

from .gradients import circuit_gradients, decay, gradients_by_qubits
from .length import gradients_by_length
from .measures import Expressibility, entangling_capability, expressibility, meyer_wallach
from .plots import plot_entanglement, plot_expressibility, plot_gradients, plot_length
from .states import ansatz_states, discocat_states, haar_states

__all__ = [
    "Expressibility",
    "ansatz_states",
    "circuit_gradients",
    "decay",
    "discocat_states",
    "entangling_capability",
    "expressibility",
    "gradients_by_length",
    "gradients_by_qubits",
    "haar_states",
    "meyer_wallach",
    "plot_entanglement",
    "plot_expressibility",
    "plot_gradients",
    "plot_length",
]

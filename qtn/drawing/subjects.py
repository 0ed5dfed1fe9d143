"""`qtn.draw`."""

from qtn_circuits import Ansatz, Circuit
from qtn_parse import DependencyTree, Derivation, Diagram, to_diagram

from ..boxes.gates import checked_ansatz
from ..models.encoding import Data, one_row
from ..models.model import Model
from .gates import ansatz_circuit, draw_circuit
from .models import draw_model
from .picture import Picture
from .pregroup import draw_diagram


def draw(
    subject: Model | Diagram | Derivation | DependencyTree | Ansatz | Circuit,
    example: Data | tuple[str, str] | None = None,
    *,
    qubits: int | None = None,
    legend: bool = True,
    phrases: bool = False,
) -> Picture:
    """A picture that a notebook shows, and that `save(path)` writes as SVG, PNG or PDF.

    Args:
        subject: a model, a pregroup diagram, a parse (for its diagram), an ansatz or a circuit.
        example: a model's input: raw text, two texts for a model of pairs, or a `Dataset` of one row.
        qubits: the width at which to draw an ansatz.
        legend: whether to name a model and its symbols under its network.
        phrases: whether to write the model's prediction beside every node of the tree, for STN.
    """
    if isinstance(subject, Model):
        if example is None or qubits is not None:
            raise ValueError('A model is drawn for one input, at its own width: draw(model, "some text").')
        return Picture(draw_model(subject, one_row(example), legend, phrases))
    if isinstance(subject, Diagram | Derivation | DependencyTree | Circuit):
        if example is not None or qubits is not None:
            raise ValueError(f"A {type(subject).__name__} is drawn as it is, without an input or `qubits`.")
        if isinstance(subject, Circuit):
            return Picture(draw_circuit(subject))
        return Picture(draw_diagram(subject if isinstance(subject, Diagram) else to_diagram(subject)))
    if not hasattr(subject, "gates"):
        raise TypeError(
            f"Expected a model, diagram, derivation, ansatz or circuit; got {type(subject).__name__}."
        )
    if example is not None or qubits is None:
        raise ValueError("An ansatz is drawn at a width, without an input: draw(ansatz, qubits=3).")
    return Picture(draw_circuit(ansatz_circuit(checked_ansatz(subject), qubits)))

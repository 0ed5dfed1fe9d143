"""A model and one input as programs on qubits."""

from typing import TYPE_CHECKING, Any

from qtn_circuits import Box, Program, Scheme
from qtn_circuits.free import NO_CIRCUIT
from qtn_circuits.lowering import Binding

from . import encoding

if TYPE_CHECKING:
    from .model import Model


def expect_single(model: "Model", what: str) -> None:
    if model.head.sides > 1:
        raise ValueError(
            f"A model of pairs compares two states in simulation, so {what} takes its `encoder`, "
            "one text at a time."
        )


def expect_measurement(model: "Model") -> None:
    """Refuse a model whose outputs are not the shares of one measurement's outcomes."""
    if model.head.measured_classes is None:
        raise ValueError(
            f"The {type(model.head).__name__} head computes its outputs from the root's state, so no shot "
            "of a circuit names a class. Use the Born head."
        )


def expect_circuit(model: "Model") -> None:
    """Refuse a model that is classical."""
    if model.head.generative:
        raise ValueError(
            "A Born machine's circuit draws texts, and reads none. Train it without a device, and make that "
            "circuit with qtn.export_sampler (qtn export --length)."
        )
    if model.semantics.activation is not None:
        raise ValueError(
            "The model is no quantum circuit: its activation is not linear. Train it without --activation."
        )
    if not all(table.form.unitary for table in model.tables):
        raise ValueError(NO_CIRCUIT)


def binding(model: "Model") -> Binding:
    """Gives each box its gates and angles, and works each out once."""
    expect_circuit(model)
    lookup, known = encoding.lookup(model), dict[Any, Any]()

    def bind(box: Box) -> Any:
        has_features = getattr(box.key, "features", None) is not None
        if (key := (box.table, box.key, has_features and id(box.key))) not in known:
            known[key] = lookup.table(box.table, box.type).form.gates(lookup.angles(box))
        return known[key]

    return bind


def lower(model: "Model", scheme: Scheme, bind: Binding) -> Program:
    """One scheme's program, with the gates and angles that `bind` gives each box.

    If the head does not measure the root, the program does so in the computational basis.
    """
    n_classes = model.head.measured_classes or 0
    return model.wiring.lower(scheme, bind, model.boxes.qubits, model.semantics.postselect, n_classes)


def lowered(model: "Model", example: encoding.Data) -> list[Program]:
    expect_single(model, "export")
    bind = binding(model)
    return [lower(model, scheme, bind) for scheme in model.schemes(example)]

"""Models by name."""

from typing import Any

import jax
from jaxtyping import PRNGKeyArray

from qtn_circuits import Ansatz, named_ansatz
from qtn_circuits.free import FREE_ANSATZE
from qtn_circuits.part import PARTS

from ..wiring.sharing import PREFIXES
from .discocat import DisCoCat
from .encoding import Data, dataset_of
from .machine import BornMachine
from .model import Model
from .pairs import Pairs
from .sequence import SequenceModel
from .text_circuit import TextCircuit


def species() -> dict[str, tuple[Any, dict[str, str]]]:
    """Each model by name, users' own too, with its class and the settings that the name implies."""
    classes = [cls for cls in PARTS.values() if issubclass(cls, SequenceModel) and cls is not SequenceModel]
    named = {PREFIXES[way] + cls.__name__: (cls, {"sharing": way}) for cls in classes for way in cls.sharings}
    return named | {"DisCoCat": (DisCoCat, {}), "TextCircuit": (TextCircuit, {})}


def model_class(name: str) -> tuple[Any, dict[str, str]]:
    """The entry of `species` for a name in any case."""
    known = species()
    for other, entry in known.items():
        if other.lower() == str(name).lower():
            return entry
    raise ValueError(
        f"Unknown model {name!r}. Choose from {', '.join(known)}, or first import a class of your own."
    )


def build_model(
    train: Data,
    model: str | None = None,
    *,
    ansatz: Ansatz | str | None = None,
    layers: int | None = None,
    comparison: str | None = None,
    generative: bool = False,
    key: PRNGKeyArray,
    **settings: Any,
) -> Model:
    """An untrained model by its name, such as "rSTN"; for sentence pairs, as `Pairs`.

    `layers` is the depth of a named ansatz. Other settings go to the model's class, and None is the default.
    With `generative` it is the Born machine on that model's wiring. The default is uTTN, or then uPTN.
    """
    train, (cls, implied) = dataset_of(train), model_class(model or ("uPTN" if generative else "uTTN"))
    if generative:
        settings |= {"ansatz": ansatz, "layers": layers, "comparison": comparison}
        given = {name: x for name, x in settings.items() if x is not None}
        if misfits := given.keys() - {"qubits", "tokenizer", "min_count"}:
            raise ValueError(f"A Born machine has no setting {min(misfits)!r}.")
        return BornMachine(train, key=key, wiring=cls.default_wiring(implied.get("sharing"), {}), **given)
    if layers is not None:
        if not isinstance(ansatz, str | None) or (ansatz or "").lower() in FREE_ANSATZE:
            raise ValueError(f"`layers` goes with the name of an ansatz of gates, and not with {ansatz}.")
        ansatz = named_ansatz(ansatz or ("sim14" if cls is DisCoCat else "ansatz14"))(layers)
    if comparison is not None and (train.second is None or cls is TextCircuit):
        raise ValueError(f"A comparison applies to sentence pairs, and {train.source} has single texts.")
    if train.second is not None and cls is not TextCircuit and settings.get("head") is not None:
        raise ValueError("A model of pairs compares two roots, and so takes no other head.")
    if comparison == "circuit" and cls is DisCoCat and settings.get("qubits") is None:
        settings["qubits"] = 1
    given = {name: x for name, x in (settings | {"ansatz": ansatz}).items() if x is not None}
    built = cls(train, key=key, **implied, **given)
    if built.reader.regroup(train).second is None:
        return built
    return Pairs(built, train, comparison=comparison or "fidelity", key=jax.random.fold_in(key, 1))

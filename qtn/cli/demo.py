"""`qtn demo`."""

import qtn

from . import options
from .predict import show_predictions
from .terminal import note, show, show_fields

_TRAIN, _VAL, _TEST, _SHOWN = 1600, 200, 200, 4


def demo(seed: options.Seed = 0) -> None:
    """Train a small model on a built-in task, offline. No model is saved."""
    import jax

    from ..data.synthetic import reviews

    data = reviews(_TRAIN + _VAL + _TEST, seed)
    train, val, test = data[:_TRAIN], data[_TRAIN:-_TEST], data[-_TEST:]
    model_key, fit_key = jax.random.split(jax.random.key(seed))
    model = qtn.TTN(train, key=model_key)
    note(f"Training {model.name} on {len(train):,} made-up reviews: is most of each one praise or blame?")
    result = qtn.fit(model, train, val, key=fit_key, epochs=20, progress=True)
    show_fields(
        {
            "Before training": f"{qtn.evaluate(model, test).accuracy:.1%}",
            "Test accuracy": f"{qtn.evaluate(result.model, test).accuracy:.1%}",
        }
    )
    show()
    show_predictions(result.model, test[:_SHOWN])
    note("\nOn your own data: qtn train reviews.csv --out runs/first")

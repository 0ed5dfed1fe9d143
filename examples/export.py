"""Train a model, and write one input's circuit for Quantinuum's H2-1. Nothing contacts a host."""

import jax

import qtn
from qtn.data.synthetic import reviews

train, test = reviews(400, seed=0), reviews(100, seed=1)
model = qtn.TTN(train, key=jax.random.key(0))
model = qtn.fit(model, train, key=jax.random.key(1), epochs=10).model
print(f"Test accuracy: {qtn.evaluate(model, test).accuracy:.2f}")

export = qtn.export(model, "witty script", device="H2-1")
export.write("circuits", overwrite=True)  # OpenQASM, pytket JSON and the summary
print(export.summary)
for name, probability in zip(export.classes, export.probabilities, strict=True):
    print(f"P({name}): {probability:.3f}")

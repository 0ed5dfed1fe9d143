"""Write a head of your own: each class has a trained prototype, and the nearest one wins."""

import dataclasses

import jax
import jax.numpy as jnp

import qtn
from qtn.data.synthetic import reviews


class Prototypes(qtn.heads.AbstractHead):
    sharpness: float = 4.0
    prototypes: jax.Array | None = None

    def prepare(self, wire, rng):
        shape = self.task.size, wire.n_features
        return dataclasses.replace(self, prototypes=jnp.asarray(rng.normal(0, 0.1, shape)))

    def __call__(self, states):
        """A logit for each row and class."""
        distances = ((states.features()[:, None] - self.prototypes) ** 2).sum(-1)
        return -self.sharpness * distances


train, test = reviews(400, seed=0), reviews(100, seed=1)
model = qtn.TTN(train, head=Prototypes(), key=jax.random.key(0))
model = qtn.fit(model, train, key=jax.random.key(1), epochs=15).model

qtn.save(model, "prototypes.safetensors")  # The class must be defined before the file is loaded.
model = qtn.load("prototypes.safetensors")
qtn.draw(model, "witty script").save("prototypes.svg")
print(f"Test accuracy: {qtn.evaluate(model, test).accuracy:.2f}")

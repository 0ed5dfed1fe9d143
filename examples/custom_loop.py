"""Train with equinox and optax, without `qtn.fit`."""

import equinox as eqx
import jax
import optax

import qtn
from qtn.data.synthetic import reviews

train, test = reviews(400, seed=0), reviews(100, seed=1)
model = qtn.STN(train, sharing="rule", key=jax.random.key(0))

optimizer = optax.adamw(2e-2)
state = optimizer.init(eqx.filter(model, eqx.is_inexact_array))


def loss(model, batch):
    return qtn.cross_entropy(model.log_proba(batch), batch)


@eqx.filter_jit
def step(model, state, batch):
    value, grads = eqx.filter_value_and_grad(loss)(model, batch)
    updates, state = optimizer.update(grads, state, eqx.filter(model, eqx.is_inexact_array))
    return eqx.apply_updates(model, updates), state, value


for epoch in range(10):
    for batch in model.batches(train, 64, key=jax.random.key(epoch)):
        model, state, value = step(model, state, batch)
    print(f"Epoch {epoch + 1}: loss {value:.3f}")

print(f"Test accuracy: {qtn.evaluate(model, test).accuracy:.2f}")

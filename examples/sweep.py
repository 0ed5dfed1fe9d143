"""Try two learning rates from three seeds each. The six runs train together, and validation picks."""

import jax

import qtn
from qtn.data.synthetic import reviews

train, val, test = reviews(640, seed=0), reviews(128, seed=1), reviews(128, seed=2)
result = qtn.sweep(
    train,
    val,
    test,
    model="uTTN",
    learning_rate=[0.0003, 0.01],  # any setting of the model or of `fit` can be a list
    seeds=3,
    epochs=10,
    key=jax.random.key(0),
    out="sweep",
    overwrite=True,
)
for row in result.rows:
    print(row.settings, "validation:", [round(accuracy, 3) for accuracy in row.val])
print(f"Test accuracy: {result.best.summary()['test_mean']:.3f}")

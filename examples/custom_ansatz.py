"""Define an ansatz, draw it, and train a model with it."""

import jax

import qtn
from qtn.data.synthetic import reviews
from qtn_circuits import Ansatz, Gate


class Ladder(Ansatz):
    """Ry on every qubit, then CX down the register. Each rotation takes one trained angle."""

    def gates(self, n_qubits):
        rotations = [Gate("Ry", i) for i in range(n_qubits)]
        return rotations + [Gate("CX", (i, i + 1)) for i in range(n_qubits - 1)]


qtn.draw(Ladder(), qubits=4).save("ladder.svg")

train, test = reviews(400, seed=0), reviews(100, seed=1)
model = qtn.TTN(train, ansatz=Ladder(), key=jax.random.key(0))
model = qtn.fit(model, train, key=jax.random.key(1), epochs=10).model

qtn.save(model, "ladder.safetensors")  # The file holds the gates, so it loads without the class.
print(f"Test accuracy: {qtn.evaluate(qtn.load('ladder.safetensors'), test).accuracy:.2f}")

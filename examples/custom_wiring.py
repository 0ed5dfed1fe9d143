"""Write a wiring of your own: a path that first lets each pair of neighbours meet in a filter."""

import jax

import qtn
from qtn.data.synthetic import reviews
from qtn_circuits import SchemeBuilder


class Brickwork(qtn.wiring.AbstractWiring):
    def scheme(self, tokens, tree):
        wires = SchemeBuilder()
        root, words = wires.word("<start>"), [wires.word(token) for token in tokens]
        for i in range(0, len(words) - 1, 2):
            words[i : i + 2] = wires.filter(words[i], words[i + 1])
        for word in words:
            root = wires.merge(root, word)
        return wires.finish(root)


train, test = reviews(400, seed=0), reviews(100, seed=1)
model = qtn.SequenceModel(train, wiring=Brickwork(), key=jax.random.key(0))
model = qtn.fit(model, train, key=jax.random.key(1), epochs=10).model

qtn.save(model, "brickwork.safetensors")  # The class must be defined before the file is loaded.
model = qtn.load("brickwork.safetensors")
qtn.draw(model, "bold plot , dull cast").save("brickwork.svg")
qtn.export(model, "witty script").write("circuits", overwrite=True)
print(f"Test accuracy: {qtn.evaluate(model, test).accuracy:.2f}")

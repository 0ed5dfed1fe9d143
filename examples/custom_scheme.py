"""Lay out a network of your own, draw it, and train it."""

import jax

import qtn
from qtn.data.synthetic import reviews
from qtn_circuits import SchemeBuilder


class BothEnds(qtn.SequenceModel):
    """One path reads the first half forwards, and another reads the second half backwards."""

    def scheme(self, tokens, tree):
        wires = SchemeBuilder()
        words = [wires.word(token) for token in tokens]
        if len(words) == 1:
            return wires.finish(words[0])
        middle = len(words) // 2
        left, right = words[0], words[-1]
        for word in words[1:middle]:
            left = wires.merge(left, word, "forward")  # Boxes with one key share their angles.
        for word in reversed(words[middle:-1]):
            right = wires.merge(word, right, "backward")
        return wires.finish(wires.merge(left, right, "meet"))


train, test = reviews(400, seed=0), reviews(100, seed=1)
model = BothEnds(train, key=jax.random.key(0))
qtn.draw(model, "bold plot , dull cast and warm music").save("both_ends.svg")

model = qtn.fit(model, train, key=jax.random.key(1), epochs=10).model
print(f"Test accuracy: {qtn.evaluate(model, test).accuracy:.2f}")

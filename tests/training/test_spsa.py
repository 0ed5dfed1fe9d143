import jax
import jax.numpy as jnp
import pytest

import qtn
from qtn_parse import LexiconParser

KEY = jax.random.key(0)


def test_steps_follow_the_schedule():
    optimizer, x = qtn.spsa(0.1, 0.2, 3.0), jnp.array([1.0])
    state = optimizer.init(x)
    for k in (1, 2):
        update, state = optimizer.update(None, state, x, value_fn=lambda x: (x**3).sum())
        slope = 3 + (0.2 / k**0.101) ** 2  # the central difference of x^3 at 1
        assert float(update[0]) == pytest.approx(-0.1 / (k + 3) ** 0.602 * slope, rel=1e-4)


@pytest.mark.parametrize("species", [qtn.DisCoCat, qtn.STN])
def test_spsa_lowers_the_loss(species):
    parser = LexiconParser(":- S, N\nowls => N\nmice => N\nhunt => S\\N\nflee => S\\N")
    data = qtn.Dataset(["owls hunt", "mice hunt", "owls flee", "mice flee"], labels=[0, 0, 1, 1])
    model = species(data, parser=parser, key=KEY)
    trained = qtn.fit(model, data, key=KEY, optimizer="spsa", epochs=200).model
    assert qtn.evaluate(trained, data).loss < qtn.evaluate(model, data).loss / 2

"""The padded method of Harvey et al. (appendix B.2), as a baseline for tree models on any device.

Every sentence is padded to the longest, and one scan does each sentence's merges in turn. The boxes' tensors
are built once a step. The batch is made beforehand, so the figure is device time alone.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from common import timed

from qtn.contraction.engine import Roots
from qtn.models import encoding, running
from qtn_circuits.arrays import as_numbers, as_parts

STEPS = 5


def padded_batch(model, data):
    """Each row's words, and for each merge its box and its two wires. The result stays on the first wire."""
    reading, _ = encoding.laid_out(model.reader, model.wiring, model.semantics, data)
    schemes = [scheme for (scheme,) in model.wiring.schemes(reading)]
    width = max(len(scheme.boxes) for scheme in schemes) // 2 + 3  # with two spare wires for the padding
    rows = {table.name: table.rows for table in model.tables}
    words = np.zeros((len(data), width), np.int32)
    merges = np.tile(np.int32([0, width - 2, width - 1]), (len(data), width - 3, 1))
    for row, scheme in enumerate(schemes):
        places, n_merges = {}, 0
        for box in scheme.boxes:
            key = rows[box.table].get(box.key, 0)
            if box.inputs:
                merges[row, n_merges] = key, *map(places.get, box.inputs)
                places[box.outputs[0]], n_merges = places[box.inputs[0]], n_merges + 1
            else:
                places[box.outputs[0]] = len(places) - n_merges
                words[row, places[box.outputs[0]]] = key
    return words, merges, model.head.task.targets(data)


def loss(model, words, merges, labels):
    leaves = as_numbers(running.tensors(model, model.table("words"), model.angles["words"][words.ravel()]))
    boxes = as_numbers(running.tensors(model, model.table("merges"), model.angles["merges"]))

    def merge(wires, step):
        box = boxes[..., step[0] if boxes.shape[-1] > 1 else 0]
        out = jnp.einsum("oij,i,j->o", box, wires[step[1]], wires[step[2]], precision="highest")
        return wires.at[step[1]].set(out), None

    roots = jax.vmap(lambda *row: jax.lax.scan(merge, *row)[0][0])(leaves.T.reshape(*words.shape, -1), merges)
    states = running.states_of(model, Roots(as_parts(roots.T), jnp.zeros(len(labels))), len(labels))
    return model.head.loss(model.head(states), labels).mean()


def step_ms(model, batch, size):
    """Milliseconds for an AdamW step on `size` rows, which repeat those of a padded batch."""
    batch = jax.device_put([x[np.arange(size) % len(x)] for x in batch])
    (arrays, fixed), optimizer = eqx.partition(model, eqx.is_inexact_array), optax.adamw(2e-3)

    @jax.jit
    def steps(arrays, batch):
        def step(carry, _):
            arrays, state = carry
            grads = jax.grad(lambda arrays: loss(eqx.combine(arrays, fixed), *batch))(arrays)
            updates, state = optimizer.update(grads, state, arrays)
            return (optax.apply_updates(arrays, updates), state), None

        return jax.lax.scan(step, (arrays, optimizer.init(arrays)), length=STEPS)[0]

    seconds = [timed(lambda: jax.block_until_ready(steps(arrays, batch)))[1] for _ in range(4)]
    return 1e3 * float(np.median(seconds[1:])) / STEPS

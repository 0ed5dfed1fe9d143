"""Trains on all devices and on one, and prints the largest differences. Arguments: HOSTS [ADDRESS INDEX]."""

import json
import sys

import jax
import numpy as np

import qtn
from qtn.data.synthetic import reviews

hosts = int(sys.argv[1])
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 3 if hosts == 1 else 1)
if hosts > 1:
    jax.distributed.initialize(sys.argv[2], hosts, int(sys.argv[3]), coordinator_bind_address=sys.argv[2])
key, train, val = jax.random.key(0), reviews(70, 0), reviews(20, 1)


def gap(function):
    one, many = (jax.tree.leaves(function(devices)) for devices in (None, jax.devices()))
    assert all(np.isfinite(x).all() for x in (*one, *many)) and any(np.any(x) for x in one)
    return max(
        float(np.abs(np.asarray(a) - np.asarray(b)).max(initial=0)) for a, b in zip(one, many, strict=True)
    )


def gradient(model):
    @jax.jit
    def of(model, batch):
        return jax.grad(lambda model: qtn.cross_entropy(model.log_proba(batch), batch))(model)

    return lambda devices: of(model, next(model.batches(train[:7], 8, devices=devices)))


def fitted(devices):
    result = qtn.fit(qtn.TTN(train, key=key), train, val, key=key, epochs=2, batch_size=32, devices=devices)
    return result.model, result.history[-1]["train_loss"], result.history[-1]["val_loss"]


def swept(devices):
    out = None if devices is None else "sweep"
    result = qtn.sweep(train, val, key=key, seeds=3, epochs=2, batch_size=32, devices=devices, out=out)
    return result.model, result.best.val, result.best.val_loss


checks = {"fit": fitted, "sweep": swept}
if hosts == 1:
    checks = {"sweep": swept} | {cls.__name__: gradient(cls(train, key=key)) for cls in (qtn.CTNS, qtn.SCTN)}
print(json.dumps({"devices": jax.device_count(), "gaps": {name: gap(f) for name, f in checks.items()}}))

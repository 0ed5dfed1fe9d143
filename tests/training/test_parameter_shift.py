import itertools

import equinox as eqx
import jax
import numpy as np
import pytest

import qtn
from qtn_circuits.hardware import export_programs
from tests.hardware.models import discocat_model, parsed, sequence_model

DATA = qtn.Dataset(["old old owls", "owls see voles"], labels=[0, 1])
WORD = qtn.Dataset(["owls"], labels=[1])
CASES = {
    "postselect": lambda: (sequence_model("uTTN", "postselect"), DATA),
    "discard": lambda: (sequence_model("hTTN", "discard"), DATA),
    "windows": lambda: (sequence_model("uCTNS", "postselect", window=2), DATA),
    "DisCoCat": lambda: discocat_model(parsed("owls see owls")),
}


@pytest.mark.parametrize("case", CASES)
def test_it_equals_autodiff(case):
    with jax.enable_x64(True):
        model, data = CASES[case]()
        (batch,) = model.batches(data, len(data))
        expected = eqx.filter_jit(eqx.filter_grad(lambda m: qtn.cross_entropy(m.log_proba(batch), batch)))(
            model
        )
        gradient = qtn.parameter_shift(model, data)
    assert jax.tree.structure(gradient) == jax.tree.structure(expected)
    for name, angles in expected.angles.items():
        np.testing.assert_allclose(gradient.angles[name], angles, atol=1e-9)


def test_the_emulator_gives_it_within_shot_noise():
    model, seeds = sequence_model("uTTN", "discard"), itertools.count()

    def run(programs):
        export = export_programs(programs, classes=model.classes)
        return export.shares(export.sample(shots=200, seed=next(seeds)))

    sampled, exact = (
        np.hstack(
            [qtn.parameter_shift(model, WORD, each).angles[name].ravel() for name in ("words", "classifier")]
        )
        for each in (run, None)
    )
    assert 0 < np.linalg.norm(sampled - exact) < np.linalg.norm(exact) / 2


@pytest.mark.parametrize(
    ("data", "run", "message"),
    [
        (qtn.Dataset(["owls"]), None, "labelled rows"),
        (WORD, lambda programs: [0.5, 0.5], r"shape \(1, 2\)"),
        (WORD, lambda programs: [[0.0, 0.0]], "kept no shot"),
    ],
)
def test_bad_input_is_named(data, run, message):
    with pytest.raises(ValueError, match=message):
        qtn.parameter_shift(sequence_model("uTTN", "discard"), data, run)

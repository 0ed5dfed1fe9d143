import sys

import numpy as np
import pytest
from guppylang.emulator import EmulatorBuilder
from hugr.package import Package

from qtn_circuits.hardware import Noise
from tests.circuit_oracle import exact_probabilities
from tests.hardware import programs
from tests.hardware.programs import assert_sampled, coin, export

LOUD = Noise(one_qubit=0.04, two_qubit=0.1, measurement=0.06)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"postselect": True, "n_classes": 3, "seed": 1}, {}),
        ({"seed": 2}, {"device": "H2-1", "feed_forward": True}),
        ({"q": 2, "postselect": True}, {"device": "Helios-1", "max_retries": 4}),
        ({"seed": 3}, {"device": "Helios-1"}),
    ],
)
def test_the_emulator_agrees_within_shot_noise(settings, options):
    exported = export(programs.path(3, **settings), programs.tree([1, 0], **settings), **options)
    results = exported.sample(2000)
    estimate = exported.estimate(results)
    assert (abs(estimate.probabilities - exported.probabilities) < 4 * estimate.standard_errors).all()
    worst = exported.shares(results).sum(axis=1).min()
    assert worst == pytest.approx(exported.summary.success_probability, abs=0.04)


@pytest.mark.parametrize("postselect", [False, True])
@pytest.mark.parametrize("options", [{"device": "H2-1"}, {"device": "Helios-1", "retry": False}])
def test_a_noisy_run_agrees_with_the_circuits_own_channels(options, postselect):
    exported = export(programs.path(2, postselect=postselect, seed=4), **options)
    noisy = exact_probabilities(exported.circuits[0], 2, LOUD)
    assert_sampled(exported.emulate(4000, noisy=LOUD), *noisy)
    assert abs(noisy[0] - exported.probabilities).max() > 0.05


def test_true_stands_for_the_devices_error_rates():
    certain = export(coin(0), device="H2-1")
    assert certain.emulate(10_000).probabilities[1] == 0
    assert 0 < certain.emulate(10_000, noisy=True).probabilities[1] < 0.003


@pytest.mark.parametrize("max_retries", [3, 20, 1000])
def test_retries_are_as_many_as_predicted(max_retries):
    tree = programs.tree(programs.random_merges(8, 1), postselect=True)
    exported, shots = export(tree, device="Helios-1", max_retries=max_retries), 600
    (result,) = exported.sample(shots)
    estimate, retries = exported.estimate(result), np.array([shot.as_dict()["retries"] for shot in result])
    assert_sampled(estimate, exported.probabilities, exported.summary.success_probability)
    assert estimate.shots_ran_out == shots - estimate.shots_kept
    assert retries.max() <= max_retries
    assert abs(retries.mean() - exported.summary.retries) < 4 * retries.std() / np.sqrt(shots)


def test_a_retry_costs_only_its_subtree():
    halves = [programs.tree(merges, postselect=True) for merges in ([0], [0, 1, 0])]
    pair, whole = (export(tree, device="Helios-1") for tree in halves)
    once = export(halves[0], device="Helios-1", retry=False).summary
    assert pair.summary.credits - 5 == pytest.approx((once.credits - 5) / once.success_probability, rel=0.15)
    assert whole.summary.retries < 0.8 * (np.exp(-whole.log_success[0]) - 1)
    assert export(programs.ctn(4, postselect=True), device="Helios-1").summary.retries is None


@pytest.mark.filterwarnings("ignore:Use `EmulatorState:DeprecationWarning")
def test_the_written_program_runs_on_selene(tmp_path):
    exported = export(programs.tree([0, 1, 0], postselect=True, n_classes=4), device="Helios-1")
    assert {path.suffix for path in exported.write(tmp_path)} == {".py", ".hugr", ".json"}
    package = Package.from_bytes((tmp_path / "circuit-0.hugr").read_bytes())
    built = EmulatorBuilder().with_build_dir(tmp_path / "build").build(package, exported.summary.qubits)
    assert_sampled(exported.estimate(built.with_shots(1000).with_seed(0).run()), exported.probabilities, 1)


def test_the_seed_decides_the_emulators_counts():
    exported = export(programs.path(2, n_classes=4))
    first, again, other = (exported.emulate(60, seed).to_dict() for seed in (0, 0, 1))
    assert first == again != other


def test_the_emulator_refuses_what_it_cannot_run(monkeypatch):
    with pytest.raises(ValueError, match="up to 26 qubits; got 30"):
        export(programs.path(30), reuse=False).emulate()
    with pytest.raises(ValueError, match="needs error rates"):
        export(programs.path(2)).emulate(noisy=True)
    with pytest.raises(ValueError, match="max_retries must"):
        export(programs.path(2), device="Helios-1", max_retries=-1)
    monkeypatch.setitem(sys.modules, "guppylang", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[emulator\]"'):
        export(programs.path(2)).emulate()

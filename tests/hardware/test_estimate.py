import json
from collections import Counter

import numpy as np
import pytest
from pytket.backends.backendresult import BackendResult
from pytket.circuit import Bit
from pytket.utils.outcomearray import OutcomeArray
from scipy.stats import binomtest

from qtn_circuits.hardware import export_programs, plot_samples
from tests.hardware import programs
from tests.hardware.programs import export


def result(counts, bits=(("label", 0),)):
    outcomes = {OutcomeArray.from_readouts([list(map(int, key))]): n for key, n in counts.items()}
    return BackendResult(c_bits=[Bit(*bit) for bit in bits], counts=Counter(outcomes))


def test_only_shots_that_pass_and_read_a_class_count():
    bits = ("label", 1), ("check1", 0), ("feed0", 0), ("label", 0), ("check0", 0)
    counts = {"00000": 1, "10100": 3, "00010": 6, "10010": 20, "01000": 30, "00001": 40}
    estimate = export(programs.path(2, n_classes=3)).estimate(result(counts, bits))
    np.testing.assert_allclose(estimate.probabilities, [0.1, 0.3, 0.6])
    assert (estimate.shots, estimate.shots_kept) == (100, 10)
    assert json.loads(json.dumps(estimate.to_dict()))["probabilities"] == [0.1, 0.3, 0.6]


@pytest.mark.parametrize("ones", [0, 7, 20])
def test_intervals_are_exact_binomial_ones(ones):
    estimate = export(programs.path(2)).estimate([result({"0": 20 - ones, "1": ones})], confidence=0.9)
    assert (estimate.lower[1], estimate.upper[1]) == pytest.approx(binomtest(ones, 20).proportion_ci(0.9))
    assert (estimate.standard_errors > 0).all()


def test_windows_weigh_the_same_and_their_intervals_cover():
    exported, rng = export(*[programs.path(2)] * 3), np.random.default_rng(0)
    truth, kept = np.array([0.5, 0.0, 0.97]), np.array([12, 400, 40])
    estimates = [
        exported.estimate(
            result({"0": n - k, "1": k}) for n, k in zip(kept, rng.binomial(kept, truth), strict=True)
        )
        for _ in range(300)
    ]
    sampled = np.array([e.probabilities[1] for e in estimates])
    assert sampled.mean() == pytest.approx(truth.mean(), abs=0.01)
    assert np.mean([e.standard_errors[1] for e in estimates]) == pytest.approx(sampled.std(), rel=0.15)
    assert np.mean([e.lower[1] <= truth.mean() <= e.upper[1] for e in estimates]) >= 0.95


def test_unusable_results_are_named():
    exported = export(programs.path(2, postselect=True))
    with pytest.raises(ValueError, match="None of the 9 shots of circuit 0 counts"):
        exported.estimate(result({"01": 9}, [("label", 0), ("check0", 0)]))
    with pytest.raises(ValueError, match="Expected 1 result"):
        exported.estimate([result({"0": 1})] * 2)
    with pytest.raises(ValueError, match="register 'label'"):
        exported.estimate(result({"0": 1}, [("c", 0)]))


def test_the_plot_shows_the_values_and_keeps_class_names_as_text(tmp_path):
    exported = export_programs([programs.path(2)], classes=["a", r"$\x$ <b>"])
    estimates = [exported.estimate(result({"0": 10 - ones, "1": ones})) for ones in (0, 4)]
    (panel,) = plot_samples([[0.9, 0.1], [0.5, 0.5]], estimates, tmp_path / "plot.svg").axes
    drawn = [list(line.get_ydata()) for line in panel.lines]
    assert [0, 0.4] in drawn
    assert [0.1, 0.5] in drawn
    assert r">P($\x$ &lt;b&gt;)</text>" in (tmp_path / "plot.svg").read_text()
    with pytest.raises(ValueError, match="one row of class probabilities"):
        plot_samples([0.1, 0.5], estimates, tmp_path / "plot.svg")

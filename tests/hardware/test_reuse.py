import numpy as np
import pytest

from tests.circuit_oracle import exact_probabilities
from tests.hardware import programs
from tests.hardware.programs import export


def width(program, **options):
    exported = export(program, **options)
    assert exported.circuits[0].n_qubits == exported.sizes[0].qubits
    return exported.sizes[0].qubits


@pytest.mark.parametrize("q", [1, 2])
@pytest.mark.parametrize("postselect", [False, True])
def test_paths_and_ctns_reach_their_least_widths(q, postselect):
    settings = {"q": q, "postselect": postselect}
    assert width(programs.path(9, **settings)) == 2 * q
    assert width(programs.path(9, **settings), reuse=False) == 9 * q
    assert [width(programs.ctn(2**k, **settings)) for k in range(7)] == [
        q * w for w in (1, 2, 3, 5, 7, 9, 11)
    ]


@pytest.mark.parametrize("seed", range(30))
def test_a_tree_takes_its_strahler_number(seed):
    merges = programs.random_merges(2 + 3 * seed, seed)
    assert width(programs.tree(merges)) == programs.strahler(merges)


def test_long_inputs_keep_their_widths_and_legal_registers():
    assert width(programs.ctn(512)) == 17
    assert width(programs.tree(programs.balanced_merges(2000))) == 11
    exported = export(programs.tree(range(2998, -1, -1), postselect=True))
    (circuit,) = exported.circuits
    assert exported.qasm()[0].count("measure") == exported.to_json()[0].count("Measure") == 3000
    assert (circuit.n_qubits, circuit.n_bits) == (2, 3000)
    assert max(register.size for register in circuit.c_registers) <= 32


@pytest.mark.parametrize("postselect", [False, True])
def test_reuse_changes_no_probability_of_a_long_sctn(postselect):
    program = programs.tree(programs.random_merges(40, 1), filters=True, postselect=postselect)
    narrow, wide = (export(program, reuse=reuse).circuits[0] for reuse in (True, False))
    assert narrow.n_qubits < wide.n_qubits / 2
    for got, expected in zip(exact_probabilities(narrow, 2), exact_probabilities(wide, 2), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-9)


def test_a_discocat_program_is_as_narrow_as_its_widest_word():
    assert width(programs.discocat()) == 4

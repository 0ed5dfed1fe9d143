"""Diagrams are contracted with random tensors and compared with the derivation evaluated rule by rule."""

import random
import zlib

import numpy as np
import opt_einsum
import pytest

from qtn_parse import REWRITES, Derivation, Diagram, Tree, read_derivation, to_diagram
from qtn_parse.ccg.category import parse_category
from qtn_parse.ccg.derivation import Node

SIZES = {"n": 2, "s": 3, "p": 2, "conj": 2}


def shape(legs):
    return [SIZES[leg.split(".")[0]] for leg in legs]


def state(name, legs):
    return np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape(legs))


def contract(diagram):
    index = list(range(len(diagram.legs)))
    for left, right in diagram.cups:
        index[right] = left
    operands, remaining = [], iter(index)
    for word in diagram.words:
        tensor = state(word.word, word.type)
        if word.kind == "spider":
            tensor = np.zeros_like(tensor)
            np.fill_diagonal(tensor, 1)
        operands += [tensor, [next(remaining) for _ in word.type]]
    return opt_einsum.contract(*operands, list(diagram.outputs), optimize="greedy")


def meaning(auto, rewrites=()):
    return contract(to_diagram(read_derivation(auto), rewrites))


def leaf(category, word):
    return f"(<L {category} X X {word} {category}>)"


def branch(category, *children):
    return f"(<T {category} 0 {len(children)}> {' '.join(children)})"


def keys(auto, rewrites=()):
    return [word.key for word in to_diagram(read_derivation(auto), rewrites).words]


# The direct evaluation orders a function's axes as result, then argument, whichever way its slash points.


def pregroup_order(category):
    if not category.slash:
        return [0]
    result = pregroup_order(category.result)
    argument = [len(result) + axis for axis in reversed(pregroup_order(category.argument))]
    return result + argument if category.slash == "/" else argument + result


def random_category(rng, depth):
    if depth == 0 or rng.random() < 0.6:
        return parse_category(rng.choice(["N", "S", "PP"]))
    return random_category(rng, depth - 1).taking(rng.choice("/\\"), random_category(rng, depth - 1))


def grow(rng, category, depth, nodes):
    """Append a random derivation of a category to `nodes`, and return its value."""
    if category.slash and category.argument.slash not in ("", category.slash):
        result, function = category.result, category.argument
        if function.result == result and rng.random() < 0.8:
            value = grow(rng, function.argument, depth, nodes)
            nodes.append(Node(category, 1))
            sizes = np.array(shape(result.type))[np.argsort(pregroup_order(result))].tolist()
            return np.multiply.outer(np.eye(int(np.prod(sizes))).reshape(sizes + sizes), value)
    if depth == 0 or len(category.type) > 5:
        nodes.append(Node(category, word=f"w{len(nodes)}"))
        return state(nodes[-1].word, category.type).transpose(np.argsort(pregroup_order(category)))
    result, passed = category, []
    while result.slash and rng.random() < 0.6:
        result, passed = result.result, [(result.slash, result.argument), *passed]
    slash, middle = rng.choice("/\\"), random_category(rng, 1)
    if rng.random() < 0.3 and len(result.type) < 3:
        middle = result.taking("/" if slash == "\\" else "\\", parse_category("N"))
    other = middle
    for passed_slash, argument in passed:
        other = other.taking(passed_slash, argument)
    side = 1 if slash == "/" else -1
    values = [grow(rng, child, depth - 1, nodes) for child in [result.taking(slash, middle), other][::side]]
    nodes.append(Node(category, 2))
    return np.tensordot(*values[::side], len(middle.type))


def test_random_derivations_mean_what_their_rules_say():
    rules = set()
    for seed in range(400):
        rng, nodes = random.Random(seed), []
        root = random_category(rng, 2)
        expected = grow(rng, root, 3, nodes).transpose(pregroup_order(root))
        derivation = Derivation(nodes)
        diagram = to_diagram(derivation)
        assert diagram.output_type == root.type
        np.testing.assert_allclose(contract(diagram), expected, atol=1e-9 * abs(expected).max())
        assert Diagram.from_dict(diagram.to_dict()) == diagram
        rules |= {node.rule for node in derivation.nodes}
    assert rules == {"L", "FA", "BA", "FC", "BC", "FX", "BX", "GFC", "GBC", "GFX", "GBX", "FTR", "BTR"}


ADA, BOB, RUNS = leaf("NP", "Ada"), leaf("NP", "Bob"), leaf(r"S[dcl]\NP", "runs")
ada, bob, runs = state("Ada", "n"), state("Bob", "n"), state("runs", "ns")
SEES = leaf(r"(S\NP)/NP", "sees")


def test_type_raising_gives_the_same_diagram_as_application():
    raised = branch("S", branch("S/NP", branch(r"S/(S\NP)", ADA), SEES), BOB)
    applied = branch("S", ADA, branch(r"S\NP", SEES, BOB))
    diagram = to_diagram(read_derivation(raised))
    assert diagram == to_diagram(read_derivation(applied))
    assert diagram.cups == ((0, 1), (3, 4))


def test_a_cap_that_meets_no_cup_stays():
    diagram = to_diagram(read_derivation(branch(r"S/(S\NP)", ADA)))
    assert [word.kind for word in diagram.words] == ["word", "spider"]
    assert diagram.output_type == ("s", "s.l", "n")


def test_a_unary_rule_is_a_box_keyed_by_its_types():
    auto = branch("NP", branch("NP", leaf("N", "Ada")), branch(r"NP\NP", RUNS))
    assert keys(auto) == ["Ada:n", "runs:n.r s", "[n.r s -> n.r n] s.r n.r.r n.r n"]
    box = state("n.r s -> n.r n", "snnn")
    np.testing.assert_allclose(meaning(auto), np.einsum("a,ms,smab->b", ada, runs, box))


def test_punctuation_has_no_state_but_may_change_a_type():
    sentence = branch("S", branch("S", branch("NP", leaf("LQU", "``"), ADA), RUNS), leaf(".", "!"))
    assert keys(sentence) == ["Ada:n", "runs:n.r s"]
    np.testing.assert_allclose(meaning(sentence), ada @ runs)
    adverbial = branch(r"(S\NP)\(S\NP)", leaf(",", ","), leaf(r"S[ng]\NP", "smiling"))
    assert keys(adverbial) == ["smiling:n.r s", "[n.r s -> s.r n.r.r n.r s] s.r n.r.r s.r n.r.r n.r s"]


@pytest.mark.parametrize("category", [r"NP\NP", "NP[conj]"])
@pytest.mark.parametrize(
    "conjunction, word",
    [
        (leaf("conj", "or"), "or"),
        (leaf(",", ","), ","),
        (branch("conj", leaf(",", ","), leaf("conj", "or")), "or"),
    ],
)
def test_a_conjunction_takes_both_conjuncts(category, conjunction, word):
    auto = branch("NP", ADA, branch(category, conjunction, BOB))
    assert keys(auto) == ["Ada:n", f"{word}:n.r n n.l", "Bob:n"]
    np.testing.assert_allclose(meaning(auto), np.einsum("a,axb,b->x", ada, state(word, "nnn"), bob))


def test_a_conjunction_of_several_words_gets_a_box():
    conjunction = branch("conj", leaf("conj/conj", "rather"), leaf("conj", "than"))
    assert keys(branch("NP", ADA, branch("NP[conj]", conjunction, BOB)))[1:4] == [
        "rather:conj conj.l",
        "than:conj",
        "[conj -> n.r n n.l] conj.r n.r n n.l",
    ]


def test_the_determiner_and_connector_rewrites_remove_their_words():
    subject = branch("NP", leaf("NP[nb]/N", "The"), leaf("N", "Ada"))
    auto = branch("S", leaf("S/S", "But"), branch("S", subject, RUNS))
    assert keys(auto, ["determiner"]) == ["But:s s.l", "Ada:n", "runs:n.r s"]
    assert keys(auto, ["connector"]) == ["The:n n.l", "Ada:n", "runs:n.r s"]
    np.testing.assert_allclose(meaning(auto, REWRITES), ada @ runs)
    assert keys(branch("NP", leaf("NP/N", "no"), leaf("N", "one")), REWRITES) == ["no:n n.l", "one:n"]


def test_the_coordination_rewrite_multiplies_the_conjuncts():
    verbs = branch(r"(S\NP)/NP[conj]", leaf("conj", "and"), leaf(r"(S\NP)/NP", "hears"))
    auto = branch("S", ADA, branch(r"S\NP", branch(r"(S\NP)/NP", SEES, verbs), BOB))
    expected = np.einsum("a,asb,b->s", ada, state("sees", "nsn") * state("hears", "nsn"), bob)
    np.testing.assert_allclose(meaning(auto, ["coordination"]), expected)


def test_the_prepositional_phrase_rewrite_passes_the_subject_through():
    phrase = branch(r"(S\NP)\(S\NP)", leaf(r"((S\NP)\(S\NP))/NP", "with"), BOB)
    auto = branch("S", ADA, branch(r"S\NP", RUNS, phrase))
    assert keys(auto, ["prepositional_phrase"]) == ["Ada:n", "runs:n.r s", "with:s.r s n.l", "Bob:n"]
    expected = np.einsum("s,stb,b->t", ada @ runs, state("with", "ssn"), bob)
    np.testing.assert_allclose(meaning(auto, ["prepositional_phrase"]), expected)


def test_a_very_deep_derivation():
    depth = 3000
    auto = f"(<T N 0 2> {leaf('N/N', 'the')} " * depth + leaf("N", "end") + ")" * depth
    assert len(to_diagram(read_derivation(auto)).cups) == depth
    assert keys(auto, ["determiner"]) == ["end:n"]


@pytest.mark.parametrize(
    "auto, message",
    [
        (branch("NP", ADA, BOB), r"rule 'UNK': NP \+ NP => NP"),
        (f"(<T NP fa 0 2> {ADA} {BOB})", "rule 'FA'"),
        (f"(<T S magic 0 2> {ADA} {RUNS})", "rule 'MAGIC'"),
        (leaf(".", "."), "at least one word"),
    ],
)
def test_what_has_no_diagram_is_named(auto, message):
    derivation = read_derivation(auto)
    with pytest.raises(ValueError, match=message):
        to_diagram(derivation)


def test_wrong_arguments():
    with pytest.raises(ValueError, match=r"among determiner.*'curry'"):
        keys(ADA, ["curry"])
    with pytest.raises(ValueError, match="needs categories"):
        to_diagram(Tree.read("(S a b)"))

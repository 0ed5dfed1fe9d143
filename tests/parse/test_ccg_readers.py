import json
import random

import pytest

from qtn_parse import REWRITES, Tree, read_derivation, read_derivations, to_diagram
from qtn_parse.ccg.category import parse_category

AUTO = (
    r"(<T S[dcl] 0 2> (<T S[dcl] 1 2> (<T NP 0 1> (<L N NNS NNS owls N>) ) (<T S[dcl]\NP 0 2> "
    r"(<L S[dcl]\NP VB VB hoot S[dcl]\NP_1>) (<T S[dcl]\NP[conj] 1 2> (<L conj CC CC and conj>) "
    r"(<L S[dcl]\NP VB VB fly S[dcl]\NP_2>) ) ) ) (<L RRB X X -RRB- RRB>) )"
)
EXTENDED = (
    r"(<T S[dcl] rp 0 2> (<T S[dcl] ba 1 2> (<T NP lex 0 1> (<L N owls owl NNS O XX N>) ) "
    r"(<T S[dcl]\NP ba 0 2> (<L S[dcl]\NP hoot hoot VB O XX S[dcl]\NP>) "
    r"(<T (S[dcl]\NP)\(S[dcl]\NP) conj 0 2> (<L conj and and CC O XX conj>) "
    r"(<L S[dcl]\NP fly fly VB O XX S[dcl]\NP>) ) ) ) (<L RRB -RRB- X X O XX RRB>) )"
)
PHRASE = r"S[dcl]\NP"
CONJUNCT = ("conj", f"({PHRASE})\\({PHRASE})", ("conj", "and"), (PHRASE, "fly"))
CLAUSE = ("ba", "S[dcl]", ("lex", "NP", ("N", "owls")), ("ba", PHRASE, (PHRASE, "hoot"), CONJUNCT))
SENTENCE = ("rp", "S[dcl]", CLAUSE, ("RRB", ")"))


def depccg(node):
    if len(node) == 2:
        return {"cat": node[0], "word": node[1], "pos": "XX"}
    return {"type": node[0], "cat": node[1], "children": [depccg(child) for child in node[2:]]}


def lambeq(node):
    category = node[len(node) > 2].lower().replace("[dcl]", "").replace("rrb", "punc")
    if len(node) == 2:
        return {"type": category, "rule": "L", "text": node[1]}
    rule = node[0].upper().replace("LEX", "U")
    return {"type": category, "rule": rule, "children": [lambeq(child) for child in node[2:]]}


DEPCCG, LAMBEQ = depccg(SENTENCE), lambeq(SENTENCE)
FLAT = read_derivation(AUTO).to_dict()


@pytest.mark.parametrize(
    "value", [EXTENDED, f"\ufeffID=7 PARSER=GOLD\r\n{AUTO}\r\n", DEPCCG, {"3": [DEPCCG]}, FLAT]
)
def test_formats_give_equal_derivations(value):
    derivation = read_derivation(AUTO)
    text = value if isinstance(value, str) else json.dumps(value, indent=1)
    assert {read_derivation(value), read_derivation(text), read_derivation(derivation)} == {derivation}


@pytest.mark.parametrize("value", [AUTO, LAMBEQ])
def test_tree_and_diagram(value):
    derivation = read_derivation(value)
    assert derivation.tree() == Tree.read("(RP (BA owls (BA hoot (CONJ and fly))) -RRB-)")
    assert to_diagram(derivation) == to_diagram(read_derivation(DEPCCG))


@pytest.mark.parametrize(
    "left, right, result, rule",
    [
        ("S/NP", "NP/N", "S/N", "FC"),
        (r"NP\N", r"S\NP", r"S\N", "BC"),
        ("S/S", r"S\NP", r"S\NP", "FX"),
        ("S/NP", r"S\S", "S/NP", "BX"),
        ("S/S", "(S/NP)/PP", "(S/NP)/PP", "GFC"),
        (r"(S\NP)\PP", r"S\S", r"(S\NP)\PP", "GBC"),
        ("S/S", r"(S\NP)/PP", r"(S\NP)/PP", "GFX"),
        ("(S/NP)/PP", r"S\S", "(S/NP)/PP", "GBX"),
        (",", r"S[ng]\NP", r"(S[ng]\NP)\(S[ng]\NP)", "CONJ"),
        (",", r"S[ng]\NP", r"(S\NP)\(S\NP)", "LP"),
        (",", "S[dcl]", "S[conj]", "CONJ"),
        (",", "NP[conj]", "NP[conj]", "LP"),
        ("NP", ",", "S/S", "RP"),
        ("NP", "NP", "NP", "UNK"),
    ],
)
def test_rules_are_inferred(left, right, result, rule):
    auto = f"(<T {result} 0 2> (<L {left} X X a {left}>) (<L {right} X X b {right}>))"
    assert read_derivation(auto).tree().labels == (rule,)


@pytest.mark.parametrize("word", [">", "(", ")", "<L", "naïve", "a/b"])
def test_awkward_words(word):
    assert read_derivation(f"(<L N X X {word} N>)").words == (word,)


def test_files_give_line_numbers():
    def lines(text):
        return [line for line, _ in read_derivations(text)]

    tree = json.dumps(DEPCCG)
    assert lines(f"ID=1\n{AUTO}\n\nID=2\n{EXTENDED}\n") == [2, 5]
    assert lines(f"{tree}\r\n\r\n{json.dumps(LAMBEQ)}") == [1, 3]
    assert lines(f'{{\n"1": [{tree},\n{tree}],\n"2": [{tree}]\n}}') == [2, 4]
    assert lines(f"[\n{tree},\n{tree}\n]") == [2, 3]
    assert lines(" \n") == []


def test_trees_with_one_id_are_one_sentence():
    other = "(<L N X X owls N>)"
    ranked = [(1, AUTO), (1, other), (11, other), (11, AUTO), (12, AUTO)]
    text = "".join(f"ID={id_}, log probability=-{rank}\n{tree}\n" for rank, (id_, tree) in enumerate(ranked))
    assert [(line, len(found.words)) for line, found in read_derivations(text)] == [(2, 5), (6, 1), (10, 5)]


def test_the_header_of_candc_and_the_misprint_in_ccgbank():
    misprint = r"((S[b]\NP)/NP)/"
    text = f"# made by\n#   bin/candc\n\nID=1 PARSER=GOLD NUMPARSE=1\n(<L {misprint} VB VB # {misprint}_2>)\n"
    ((line, derivation),) = read_derivations(text)
    assert line == 5 and to_diagram(derivation).words[0].key == "#:n.r s n.l"


@pytest.mark.parametrize("bad", [AUTO[:-2], "ID=2", "{", '{"cat": "N"}', "(<L NP XX XX FAILED NP>)"])
def test_errors_in_files_name_the_line(bad):
    with pytest.raises(ValueError, match=r"^line 3: "):
        read_derivations(f"{AUTO}\n\n{bad}")


def test_depth_has_no_limit():
    derivation = read_derivation("(<T N 0 2> (<L N/N X X a N/N>) " * 3000 + "(<L N X X b N>)" + ")" * 3000)
    assert hash(read_derivation(json.dumps(derivation.to_dict()))) == hash(derivation)
    assert len(derivation.tree().merges) == 3000


@pytest.mark.parametrize(
    "value, message",
    [
        ("", "one derivation, got 0"),
        (AUTO + AUTO, "one derivation, got 2"),
        (AUTO + ")", "AUTO nodes"),
        ("(S a b)", "AUTO nodes"),
        ("(<T N 0 2> (<L N X X a N>))", "2 children under N, got 1"),
        ("(<T N 0 0> )", "a word or children"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        ({"cat": "N", "children": [{"cat": "N", "word": "a"}] * 3}, "one or two children"),
        ({"cat": "N", "word": 3}, "'word'"),
        ({"nodes": [{"cat": "N", "word": "a"}] * 2}, "one root, got 2"),
        (None, "a node"),
    ],
)
def test_malformed_derivations(value, message):
    with pytest.raises(ValueError, match=message):
        read_derivation(value)


@pytest.mark.parametrize(
    "text", ["", "S/", "/S", "(S", "S)", "()", "S N", "S(N)", "S[", "S//N", "S" + "/N" * 200]
)
def test_malformed_categories(text):
    with pytest.raises(ValueError, match="Expected a category"):
        parse_category(text)


def survives(value):
    """Whether a value reads; any refusal, here or in making its diagram, must be a ValueError."""
    try:
        derivation = read_derivation(value)
    except ValueError:
        return False
    assert read_derivation(derivation.to_dict()) == derivation
    assert derivation.tree().leaves == derivation.words
    try:
        diagram = to_diagram(derivation, REWRITES)
    except ValueError as error:
        assert str(error).startswith(("Unsupported rule", "Expected a diagram with at least one word"))
    else:
        assert diagram.output_type == derivation.nodes[-1].category.type
    return True


@pytest.mark.parametrize(
    "text", [AUTO, EXTENDED, *map(json.dumps, ({"1": [DEPCCG]}, LAMBEQ, FLAT))], ids=range(5)
)
def test_fuzzed_text(text):
    rng, outcomes = random.Random(0), set()
    for _ in range(1000):
        start, source = rng.randrange(len(text)), rng.randrange(len(text))
        patch = rng.choice(
            ["", text[source : source + rng.randrange(12)], rng.choice('()<>[]{}/\\",0 \n\0é')]
        )
        outcomes.add(survives(text[:start] + patch + text[start + rng.randrange(6) :]))
    assert outcomes == {True, False}


def test_fuzzed_fields():
    rng, outcomes = random.Random(0), set()
    values = [None, -1, 1, 2, 1.5, True, [], [[]], {}, "", "conj", ",", "N", "LP", "rp", "fa", r"N\N", "N/,"]
    for _ in range(3000):
        data = json.loads(json.dumps(FLAT))
        for node in rng.sample(data["nodes"], rng.randint(1, 4)):
            node[rng.choice(list(node))] = rng.choice(values)
        outcomes.add(survives(data))
    assert outcomes == {True, False}

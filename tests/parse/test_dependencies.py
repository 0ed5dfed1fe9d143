import itertools

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qtn
from qtn_parse import REWRITES, DependencyTree, Diagram, Tree, factor, lift, read_conllu, to_diagram

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

WORDS = ["owls", "hunt", "the", "and", "that", "in", ",", ".", "("]
RELATIONS = "nsubj nsubj:pass obj dobj pobj ccomp amod det obl prep case cop cc conj mark punct sentence x"


@st.composite
def dependency_trees(draw):
    """Trees of any shape over the words in any order, so that most have crossing arcs."""
    size = draw(st.integers(1, 14))
    order = draw(st.permutations(range(size)))
    heads = {word: order[draw(st.integers(0, i - 1))] + 1 if i else 0 for i, word in enumerate(order)}

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=size, max_size=size))

    tags = column(["NOUN", "VERB", "PUNCT", "_"])
    return DependencyTree(column(WORDS), map(heads.get, range(size)), column(RELATIONS.split()), tags)


def tree(text):
    """From words written as form/head/relation, with a * after a verb."""
    words, heads, relations = zip(*(word.rsplit("/", 2) for word in text.split()), strict=True)
    tags = ["VERB" if word.endswith("*") else "X" for word in words]
    return DependencyTree([word.rstrip("*") for word in words], map(int, heads), relations, tags)


def keys(text, rewrites=()):
    return ", ".join(word.key for word in to_diagram(tree(text), rewrites).words)


def is_one_tree(diagram):
    holders = [place for place, word in enumerate(diagram.words) for _ in word.type]
    groups = [{place} for place in range(len(diagram.words))]
    for left, right in diagram.cups:
        joined = groups[holders[left]] | groups[holders[right]]
        groups = [joined if group & joined else group for group in groups]
    return len(groups[0]) == len(diagram.words) == len(diagram.cups) + 1


@seeded
@given(dependency_trees(), st.integers(3, 5))
def test_every_tree_has_a_diagram(parsed, max_legs):
    diagram = to_diagram(parsed)
    assert diagram.output_type == ("s",) and is_one_tree(diagram)
    assert [w.word for w in diagram.words if w.word.isalpha()] == [w for w in parsed.words if w.isalpha()]
    legs = diagram.legs
    assert all(legs[j] == legs[i] + ".r" or legs[i] == legs[j] + ".l" for i, j in diagram.cups)

    narrow = factor(diagram, max_legs)
    assert max(len(word.type) for word in narrow.words) <= max_legs
    assert narrow.output_type == ("s",) and is_one_tree(narrow)
    assert [w.word for w in narrow.words if w.kind == "word"] == [
        w.word for w in diagram.words if w.kind == "word"
    ]
    rewritten = to_diagram(parsed, REWRITES)
    assert rewritten.output_type == ("s",) and Diagram.from_dict(rewritten.to_dict()) == rewritten


@seeded
@given(dependency_trees())
def test_every_tree_is_a_binary_tree_and_survives_conllu(parsed):
    binary = Tree.read(parsed.brackets())
    assert (binary.leaves, binary.merges, binary.labels) == (parsed.words, parsed.merges, parsed.labels)
    rows = zip(itertools.count(1), parsed.words, parsed.tags, parsed.heads, parsed.relations)
    text = "".join("{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t_\n".format(*row) for row in rows)
    assert read_conllu(text)[0].tree == parsed == DependencyTree.from_dict(parsed.to_dict())


@pytest.mark.parametrize(
    "english, universal, expected",
    [
        (
            "owls/2/nsubj hunt*/0/ROOT mice/2/dobj in/2/prep old/6/amod barns/4/pobj ./2/punct",
            "owls/2/nsubj hunt*/0/root mice/2/obj in/6/case old/6/amod barns/2/obl ./2/punct",
            "owls:n, hunt:n.r s n.l, mice:n, in:s.r s n.l, old:n n.l, barns:n",
        ),
        (
            "owls/4/nsubj and/1/cc bats/1/conj fly*/0/ROOT",
            "owls/4/nsubj and/3/cc bats/1/conj fly*/0/root",
            "owls:n, and:n.r n n.l, bats:n, fly:n.r s",
        ),
        (
            "owls/2/nsubj are*/0/ROOT very/4/advmod wise/2/acomp",
            "owls/4/nsubj are*/4/cop very/4/advmod wise/0/root",
            "owls:n, are:n.r s n.l, very:n n.l, wise:n",
        ),
        (
            "mice/2/nsubj are*/0/ROOT in/2/attr barns/3/pobj",
            "mice/4/nsubj are*/4/cop in/4/case barns/0/root",
            "mice:n, are:n.r s n.l, in:n n.l, barns:n",
        ),
    ],
)
def test_both_sets_of_relations_give_one_diagram(english, universal, expected):
    assert keys(english) == expected
    assert to_diagram(tree(english)) == to_diagram(tree(universal))


def test_fragments_marks_and_further_sentences():
    assert keys("old/2/amod owls/0/root") == "old:n n.l, owls:n, [n -> s] n.r s"
    assert keys("?/0/root !/1/punct") == "?:n, [n -> s] n.r s"
    assert keys("!/0/punct") == "!:n, [n -> s] n.r s"
    assert keys("go*/0/root ./1/punct owls/4/nsubj hoot*/1/sentence") == "go:s, owls:n, hoot:n.r s.r s"
    assert lift(to_diagram(tree("go*/0/root")), ("n",)).output_type == ("n",)


def test_a_crossing_arc_is_a_crossing_cup():
    diagram = to_diagram(tree("talk/2/nsubj starts*/0/root on/1/prep owls/3/pobj"))
    assert diagram.cups == ((0, 3), (2, 4), (5, 6)) and diagram.outputs == (1,)


def test_rewrites_apply():
    text = "the/2/det owls/5/nsubj and/2/cc bats/2/conj fly*/0/root"
    assert keys(text, REWRITES) == "owls:n, [spider] n.r n n.l, bats:n, fly:n.r s"


CONLLU = """\
# sent_id = a
# text = Owls hunt.
# label = bird
1\tOwls\towl\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\thunt\thunt\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No
3\t.\t.\tPUNCT\t_\t_\t2\tpunct\t_\t_

# sent_id = b
# text = Il vient du nid
# label = nest
1\tIl\til\tPRON\t_\t_\t2\tnsubj\t_\t_
2\tvient\tvenir\tVERB\t_\t_\t0\troot\t_\t_
2.1\tvient\t_\t_\t_\t_\t_\t_\t2:conj\t_
3-4\tdu\t_\t_\t_\t_\t_\t_\t_\t_
3\tde\tde\tADP\t_\t_\t5\tcase\t_\t_
4\tle\tle\tDET\t_\t_\t5\tdet\t_\t_
5\tnid\tnid\tNOUN\t_\t_\t2\tobl:arg\t_\t_
"""


def test_a_file_keeps_its_trees_through_json(tmp_path):
    (tmp_path / "a.conllu").write_text(CONLLU, newline="\r\n")
    data = qtn.read_dataset(tmp_path / "a.conllu")
    assert data.texts == ("Owls hunt.", "Il vient de le nid") and data.labels == ("bird", "nest")
    assert data.lines == (1, 8) and data.trees[0].brackets() == "(punct (nsubj Owls hunt) .)"
    assert qtn.read_dataset(tmp_path / "a.conllu", label_column="sent_id").labels == ("a", "b")
    qtn.write_dataset(data, tmp_path / "a.jsonl")
    diagrams = qtn.with_diagrams(qtn.read_dataset(tmp_path / "a.jsonl"))[0].diagrams
    assert diagrams == tuple(map(to_diagram, data.trees)) and diagrams[1].words[2].key == "de:s.r s n.l"


def test_a_graph_from_nltk():
    graph = nltk.DependencyGraph("\n".join(CONLLU.splitlines()[3:6]), top_relation_label="root")
    assert qtn.Dataset(trees=[graph]).trees == (read_conllu(CONLLU)[0].tree,)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("2\tobl:arg", "4\tobl:arg", "line 1[67]: .*a cycle"),
        ("2\tobl:arg", "5\tobl:arg", "line 17: .*a cycle"),
        ("0\troot\t_\tSpace", "1\troot\t_\tSpace", "line [45]: .*a cycle"),
        ("2\tobl:arg", "0\tobl:arg", "line 17: Expected one root"),
        ("2\tobl:arg", "6\tobl:arg", "line 17: .*from 0 to 5"),
        ("2\tobl:arg", "_\tobl:arg", "line 17: .*as the head of 'nid'"),
        ("\tle\tDET", "\tDET", "line 16: Expected 10 columns"),
        ("_\n\n#", "_\n#", "line 10: Expected the word ID 4"),
        ("# label = nest\n", "", "line 8: .*label"),
    ],
)
def test_errors_name_the_file_and_the_line(tmp_path, old, new, message):
    (tmp_path / "a.conllu").write_text(CONLLU.replace(old, new))
    with pytest.raises(ValueError, match=rf"a\.conllu, {message}"):
        qtn.read_dataset(tmp_path / "a.conllu")

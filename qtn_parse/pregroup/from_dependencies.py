"""From a dependency tree to a pregroup diagram.

A phrase has one open leg: s if it is a clause, and n otherwise. An argument's leg goes into its head, as in
`n.r s n.l`. A modifier takes in the leg of the phrase that it modifies and gives out a new one, as in
`n n.l`. The relations are those of Universal Dependencies (UD) and of spaCy's English models.
"""

from qtn_parse.dependency.binarise import is_mark
from qtn_parse.dependency.order import children_of, top_down
from qtn_parse.dependency.tree import DependencyTree
from qtn_parse.pregroup.builder import DiagramBuilder
from qtn_parse.pregroup.diagram import Diagram, Word
from qtn_parse.pregroup.rewrites import Rewrite

_SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"})
_ARGUMENTS = _SUBJECTS | {"obj", "dobj", "iobj", "dative", "ccomp", "xcomp", "acomp", "attr", "oprd"}
_ARGUMENTS |= {"pobj", "pcomp"}
_CLAUSE_TAGS = ("VERB", "AUX")
# In UD these hang under a predicate, though they belong to its whole clause and so go with the copula.
_OF_THE_CLAUSE = _SUBJECTS | {"aux", "mark", "advcl", "cc", "parataxis", "discourse", "vocative", "sentence"}


def from_dependencies(tree: DependencyTree, rewrites: list[Rewrite]) -> Diagram:
    """The diagram of a tree. Its output is always s: a fragment gets there through a trained box."""
    parents, relations = _without_punctuation(tree)
    _raise_function_words(parents, relations)
    children, order = children_of(parents), top_down(parents)

    own: dict[int, str] = {}  # the type of each word's open leg; a modifier has that of its head
    for word in order:
        if parents[word] >= 0 and relations[word] not in _ARGUMENTS:
            own[word] = own[parents[word]]
        else:
            has_subject = any(relations[child] in _SUBJECTS for child in children[word])
            own[word] = "s" if has_subject or tree.tags[word] in _CLAUSE_TAGS else "n"

    holder: dict[int, int] = {}  # the word that holds each phrase's open leg: its outermost modifier's
    inputs: dict[int, list[int]] = {word: [] for word in order}  # the words whose open legs each one takes
    for word in reversed(order):
        holder[word] = word
        for child in sorted(children[word], key=lambda child: (child > word, abs(child - word))):
            if relations[child] in _ARGUMENTS:
                inputs[word].append(holder[child])
            else:
                inputs[child].append(holder[word])
                holder[word] = holder[child]

    wiring = DiagramBuilder()
    open_legs: dict[int, int] = {}
    takers: dict[int, int] = {}  # the leg that takes each word's open leg
    for word in sorted(order):
        # Cups nest when the legs run from the nearest word on the left round to the nearest on the right.
        ends = sorted([*inputs[word], word], key=lambda end: (end > word, end == word, -end))
        type_ = tuple(own[end] + ("" if end == word else ".r" if end < word else ".l") for end in ends)
        legs = dict(zip(ends, wiring.add_word(Word(tree.words[word], type_), rewrites), strict=True))
        open_legs[word] = legs.pop(word)
        takers |= legs
    for word, taker in takers.items():
        wiring.join([open_legs[word]], [taker])
    return wiring.finish(wiring.change_type([open_legs[holder[order[0]]]], ("s",)))


def _without_punctuation(tree: DependencyTree) -> tuple[list[int], list[str]]:
    """Each word's parent (-1 for the root) and its relation without a subtype. A mark is its own parent.

    What hangs under a mark goes to the nearest word above it. Marks stay if the text has nothing else.
    """
    parents = [head - 1 for head in tree.heads]
    relations = [relation.partition(":")[0].lower() for relation in tree.relations]
    marks = {
        place
        for place, word in enumerate(tree.words)
        if (relations[place] == "punct" or tree.tags[place] == "PUNCT") and is_mark(word.replace("`", ""))
    }
    if len(marks) == len(parents):
        return parents, relations
    for word in top_down(parents):
        if parents[word] in marks:
            parents[word] = parents[parents[word]]
    root, *others = (word for word, parent in enumerate(parents) if parent < 0 and word not in marks)
    for word in others:
        parents[word], relations[word] = root, "sentence"
    return [word if word in marks else parent for word, parent in enumerate(parents)], relations


def _raise_function_words(parents: list[int], relations: list[str]) -> None:
    """Make copulas, adpositions and conjunctions the heads of what they introduce, in place."""

    def raise_over(word: int, phrase: int) -> None:
        parents[word], relations[word] = parents[phrase], relations[phrase]
        parents[phrase], relations[phrase] = word, "pobj"

    def dependents(relation: str) -> list[int]:
        return [w for w in top_down(parents) if relations[w] == relation and parents[w] >= 0]

    children = children_of(parents)
    for conjunction in dependents("cc"):
        head = parents[conjunction]
        # spaCy hangs a conjunction under the conjunct before it, and UD under the one after it.
        later = [w for w in children[head] if w > conjunction and relations[w] == "conj"]
        if relations[head] == "conj" and conjunction < head and parents[head] >= 0:
            raise_over(conjunction, head)
        elif later and conjunction > head:
            raise_over(conjunction, later[0])
    children = children_of(parents)
    for copula in dependents("cop"):
        if relations[copula] == "cop":
            predicate = parents[copula]
            raise_over(copula, predicate)
            for word in children[predicate]:
                if word != copula and parents[word] == predicate and relations[word] in _OF_THE_CLAUSE:
                    parents[word] = copula
    # The outermost adposition goes first, so that "from under the bed" becomes a chain.
    for adposition in sorted(dependents("case"), key=lambda word: -abs(word - parents[word])):
        if relations[adposition] == "case":
            raise_over(adposition, parents[adposition])

"""DisCoCat on raw text, and text circuits on stories. See docs/discocat.md and docs/text-circuits.md.

Prints one JSON line for each row, with accuracies from 0 to 1. It needs spaCy with en_core_web_sm.
"""

import functools

import jax
import numpy as np
from common import arguments, files, report, splits, timed
from thesis import baselines, by_strategy, cell, keys, trained

import qtn
from qtn_parse import DependencyTree, SpacyParser, to_diagram

PARSER = SpacyParser()  # the default one; it is shared so that each text is parsed once


def raw(data):
    """The texts and labels alone, without any trees that the files hold."""
    texts = data.texts if data.second is None else list(zip(data.texts, data.second.texts, strict=True))
    return qtn.Dataset(texts, labels=data.labels)


def reviews(args):
    """Rotten Tomatoes under defaults. The first seed's time includes parsing and compiling."""
    train, val, test = map(raw, splits(args.data / "rotten_tomatoes"))

    def run(key):
        result = qtn.fit(qtn.DisCoCat(train, parser=PARSER, key=key), train, val, key=key)
        return result, qtn.evaluate(result.model, test).accuracy

    runs, seconds = zip(*(timed(functools.partial(run, key)) for key in keys(args.seeds)), strict=True)
    results, accuracies = zip(*runs, strict=True)
    yield cell(accuracies, task="rotten_tomatoes") | {
        "val_mean": np.mean([result.val_accuracy for result in results]),
        "epoch_s": np.median([epoch["seconds"] for result in results for epoch in result.history]),
        "whole_run_s": seconds[0],
    }


def diagrams(args):
    """A `Diagram` checks its own cups. A text's must also have the output s."""
    for task in ("rotten_tomatoes", "trec", "mrpc"):
        sides = [side for data in files(args.data / task).values() for side in (data, data.second) if side]
        texts = [text for side in sides for text in side.texts]
        found = [to_diagram(tree) for tree in PARSER.parse_all(texts) if isinstance(tree, DependencyTree)]
        legs = np.array([len(word.type) for diagram in found for word in diagram.words])
        valid = sum(diagram.output_type == ("s",) for diagram in found)
        widths = {"at_most_3_legs": np.mean(legs <= 3), "most_legs": int(legs.max())}
        yield {"task": task, "texts": len(texts), "valid": valid, **widths}


def paraphrase(args):
    """All of MRPC, from the default start, and then from embeddings with each strategy for unseen words."""
    train, val, test = (qtn.parse_dataset(raw(x), PARSER)[0] for x in splits(args.data / "mrpc"))
    yield from baselines("mrpc", train, test)
    encoder = qtn.DisCoCat(train, key=jax.random.key(0))
    models = [qtn.Pairs(encoder, train, key=key) for key in keys(args.seeds)]
    train, val, encoded = map(models[0].encode, (train, val, test))
    settings = {"metric": "accuracy", "patience": 1}  # it overfits from the second epoch on
    best = (trained(x, train, val, key, **settings) for x, key in zip(models, keys(args.seeds), strict=True))
    yield cell([qtn.evaluate(model, encoded).accuracy for model in best], task="mrpc", model=models[0].name)
    yield from by_strategy("mrpc", models, (train, val, test), args.embeddings, **settings)


def stories(args):
    """Trained on stories of 2 to 8 people, and tested on new ones of each size."""
    train, val, test = map(qtn.named_dataset("stories").get, ("train", "val", "test"))
    models = [qtn.fit(qtn.TextCircuit(train, key=key), train, val, key=key).model for key in keys(args.seeds)]
    yield cell([qtn.evaluate(model, test).accuracy for model in models], task="stories", people="2 to 8")
    for people in map(int, args.people.split(",")):
        rows = qtn.stories(int(args.rows), seed=people, people=people)
        encoded = models[0].encode(rows)
        accuracies = [qtn.evaluate(model, encoded).accuracy for model in models]
        sizes = {
            "people": people,
            "rows": len(rows),
            "median_multiply_adds": np.median(encoded.multiply_adds),
        }
        yield cell(accuracies, task="stories", **sizes)
        jax.clear_caches()


if __name__ == "__main__":
    args = arguments(
        __doc__,
        (reviews, diagrams, paraphrase, stories),
        people=("8,12,16", "the sizes of the test stories"),
        rows=(200, "how many stories of each size"),
        seeds=(5, "how many seeds"),
        embeddings=("sentence-transformers/all-MiniLM-L6-v2", "a vector file or a Hugging Face model"),
    )
    report(args)

"""lambeq's side of the MC benchmark in speed.py. It runs in an environment that has lambeq 0.5.0 and JAX.

Arguments: the training file, q_n, layers and epochs. Diagrams come from the file's tags, without a parser.
"""

import json
import sys
import tempfile
from pathlib import Path

import lambeq
import numpy as np
from lambeq.backend.grammar import Cup, Diagram, Word

n, s = lambeq.AtomicType.NOUN, lambeq.AtomicType.SENTENCE
TYPES = {"N": n, "ADJ": n @ n.l, "TV": n.r @ s @ n.l, "V": n.r @ s @ n.l}


def diagram(row):
    words = [
        Word(word, TYPES[tag]) for word, tag in zip(row["text"].split(), row["tags"].split(), strict=True)
    ]
    cups, waiting = [], []
    for place, type_ in enumerate(type_ for word in words for type_ in word.cod):
        if waiting and waiting[-1][1].r == type_:
            cups.append((Cup, waiting.pop()[0], place))
        else:
            waiting.append((place, type_))
    return Diagram.create_pregroup_diagram(words, cups)


path, (q_n, layers, epochs) = Path(sys.argv[1]), map(int, sys.argv[2:])
rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
ansatz, remove_cups = lambeq.Sim14Ansatz({n: q_n, s: 1}, n_layers=layers), lambeq.RemoveCupsRewriter()
circuits = [ansatz(remove_cups(diagram(row))) for row in rows]
labels = np.eye(2)[[row["label"] for row in rows]]
model = lambeq.NumpyModel.from_diagrams(circuits, use_jit=True)
with tempfile.TemporaryDirectory() as folder:
    trainer = lambeq.QuantumTrainer(
        model,
        loss_function=lambeq.BinaryCrossEntropyLoss(use_jax=True),
        epochs=epochs,
        optimizer=lambeq.SPSAOptimizer,
        optim_hyperparams={"a": 0.05, "c": 0.06, "A": 1},
        evaluate_on_train=False,
        log_dir=folder,
        verbose="suppress",
        seed=0,
    )
    trainer.fit(lambeq.Dataset(circuits, labels, batch_size=len(rows)))
print(json.dumps({"val_accuracy": float(np.mean(model(circuits).argmax(1) == labels.argmax(1)))}))

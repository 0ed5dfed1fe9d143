"""What a budget of shots buys on an ion trap, for Rotten Tomatoes. See docs/hardware.md.

Prints one JSON line for each row, with accuracies from 0 to 1. Nothing contacts a host.
"""

import functools
import itertools

import equinox as eqx
import jax
import numpy as np
from common import arguments, build, report, splits, timed
from export import distinct_words

import qtn
from qtn.models.noise import class_shares, log_shares
from qtn.models.running import read_all

TASK, SHOTS = "rotten_tomatoes", 100
DEVICES = "H2-1", "Helios-1"
LOUD = {channel: qtn.Noise(**{channel: 0.08}) for channel in ("one_qubit", "two_qubit", "measurement")}


def data(args):
    return splits(args.data / TASK)


@functools.cache
def fitted(folder, name, seed, hardware):
    train, val, _ = splits(folder)
    return qtn.fit(build(name, train, seed), train, val, key=jax.random.key(seed), hardware=hardware).model


def spread(rows):
    """The mean and the sample deviation of each figure over the seeds."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    means = {name: np.mean(column) for name, column in columns.items()}
    return means | {f"{name}_sd": np.std(x, ddof=1) for name, x in columns.items() if len(rows) > 1}


def table(args):
    """Trained for 100 shots on H2-1, and forecast on the test split."""
    for name in args.models.split(","):
        rows = []
        for seed in range(int(args.seeds)):
            model = fitted(args.data / TASK, name, seed, "H2-1")
            h2, helios = (qtn.forecast(model, data(args)[2], device=x) for x in DEVICES)
            rows.append(
                {f"at_{point['shots']}": point["accuracy"] for point in h2.curve([30, SHOTS, 300])}
                | {"exact": h2.exact_accuracy, "median_success": h2.median_success, "credits": h2.credits}
                | {"qubits": h2.qubits, "helios_at_100": helios.accuracy, "helios_credits": helios.credits}
                | {"helios_merges": helios.median_merges, "least_merges": h2.median_merges}
            )
        yield {"model": name, **spread(rows)}


def starts(args):
    """Exact validation accuracy under training for H2-1, and under default training."""
    for task, name, hardware in itertools.product(
        args.tasks.split(","), args.models.split(","), ("H2-1", None)
    ):
        folder = args.data / task
        models = (fitted(folder, name, seed, hardware) for seed in range(int(args.seeds)))
        rows = [{"val": qtn.evaluate(model, splits(folder)[1]).accuracy} for model in models]
        yield {"task": task, "model": name, "hardware": hardware, **spread(rows)}


def noise(args):
    """The noisy model against the noisy emulator: the largest gap in a class's share, in standard errors.

    With each loud channel alone, `gap_without_noise` shows that leaving it out would be noticed.
    """
    shots = 20_000
    for name, effect in itertools.product(("uTTN", "uCTN"), ("postselect", "discard")):
        model, text = distinct_words(name, effect, 4)
        for device, (channel, rates) in itertools.product(DEVICES, ({"published": None} | LOUD).items()):
            noisy = model.with_noise(rates or device)
            expected, _ = class_shares(read_all(noisy, noisy.encode([text]), log_shares), 2)
            exported = qtn.export(model, text, device=device, retry=False)
            sampled = exported.shares(exported.sample(shots, noisy=rates or True))
            errors = np.sqrt(expected * (1 - expected) / shots)
            ideal = exported.exact * np.exp(exported.log_success)[:, None]
            yield {"model": name, "effect": effect, "device": device, "noise": channel} | {
                "gap": (abs(sampled - expected) / errors).max(),
                "gap_without_noise": (abs(sampled - ideal) / errors).max(),
            }


def emulated(args):
    """A forecast beside several noisy emulated runs of 100 random test rows."""
    model, rows = fitted(args.data / TASK, "uTTN", 0, "H2-1"), data(args)[2].split(0.1, 0)[1][:100]
    runs = int(args.runs)
    for device in DEVICES:
        forecast, right, credits = qtn.forecast(model, rows, device=device, shots=SHOTS), [], 0.0
        for row, target in enumerate(rows.label_indices(model.classes)):
            exported = qtn.export(model, rows[row], device=device)
            results = (exported.sample(SHOTS, runs * row + run, noisy=True) for run in range(runs))
            shares = np.concatenate(list(map(exported.shares, results)))
            leading = shares == shares.max(1, keepdims=True)
            right.append(leading[:, target] / leading.sum(1))
            credits += exported.summarise(SHOTS).credits
        yield forecast.to_dict() | {"emulated": np.mean(right, 0).tolist(), "exported_credits": credits}


def times(args):
    """The limits are 5 s for the program, 10 s for a forecast, and 2 for the ratio of the steps."""
    model, text = distinct_words("uTTN", "postselect", 64)
    _, seconds = timed(lambda: qtn.export(model, text, device="Helios-1").hugr())
    yield {"what": "a Helios program of 64 tokens, with loading pytket and Guppy", "seconds": seconds}
    _, seconds = timed(lambda: qtn.export(model, text, device="Helios-1").hugr())
    yield {"what": "the same again", "seconds": seconds}

    train, _, test = data(args)
    for device in DEVICES:
        jax.clear_caches()
        model = build("uTTN", train, start="splitter")
        _, seconds = timed(functools.partial(qtn.forecast, model, test[:1000], device=device))
        yield {"what": f"a forecast of 1,000 rows on {device}, with compiling", "seconds": seconds}

    discard = build("uTTN", train, start="splitter", effect="discard")
    plain, noisy = (step_seconds(each, train) for each in (discard, model.with_noise("H2-1")))
    yield {"what": "loss and gradient", "discard_s": plain, "noisy_s": noisy, "ratio": noisy / plain}
    for name in ("uSTN", "rSTN"):
        seconds = {
            f"{x}_s": step_seconds(build(name, train, start=x), train) for x in ("product", "splitter")
        }
        yield {"what": f"loss and gradient of {name}, by its start", **seconds}


def step_seconds(model, train):
    gradient = eqx.filter_jit(eqx.filter_value_and_grad(lambda model, batch: model.loss(batch)))
    batches = list(model.batches(train, 64))

    def epoch():
        return jax.block_until_ready([gradient(model, batch)[0] for batch in batches])

    return min(timed(epoch)[1] for _ in range(5)) / len(batches)


if __name__ == "__main__":
    options = {
        "seeds": (5, "how many seeds"),
        "models": ("uTTN,uSTN", "for table and starts"),
        "tasks": (TASK, "for starts"),
        "runs": (1, "of the emulator, for emulated"),
    }
    report(arguments(__doc__, (times, table, starts, noise, emulated), **options))

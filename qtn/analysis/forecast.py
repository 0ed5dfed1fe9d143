"""What a budget of shots would buy on a device, before any credit is spent."""

import dataclasses
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from qtn_circuits.hardware.devices import (
    FEW_PASS,
    MAX_RETRIES,
    MAX_SHOTS,
    REMEDY,
    Device,
    check_shots,
    credits,
)
from qtn_circuits.hardware.votes import vote_accuracy
from qtn_circuits.writing import PathLike, figure_format, replacing

from ..data import Dataset
from ..models import encoding, noise, programs, running
from ..models.model import Model
from ..training.validation import evaluate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from qtn_circuits.hardware.costs import ShotCost

_PLOTTED_SHOTS = 1, 3, 10, 30, 100, 300, 1000, 3000, MAX_SHOTS


class _Circuits(NamedTuple):
    """For each circuit of a file, the classes' shares of its shots, its row and the weight of a shot."""

    shares: Float[np.ndarray, "circuits classes"]
    owners: Int[np.ndarray, " circuits"]
    weights: Float[np.ndarray, " circuits"]
    targets: Int[np.ndarray, " rows"]

    def right(self, shots: int) -> Float[np.ndarray, " rows"]:
        return vote_accuracy(self.shares, self.owners, self.targets, shots)

    def credits(self, shots: int) -> float:
        return sum(credits(shots, weight) for weight in self.weights.tolist())


@dataclasses.dataclass(frozen=True, eq=False)
class Forecast:
    """The expected result of running every row of a file, with `shots` of each of its circuits.

    Attributes:
        accuracy: of the vote among the shots that count, with noise. A tie, or no such shot, is a guess.
        standard_error: by which the accuracy of one run over these rows would differ from that.
        exact_accuracy: of the model itself, as `qtn.evaluate` gives it.
        median_success: the chance that a shot counts, with noise and any retries, in the median circuit.
        median_merges: that a shot makes in the median circuit, any retries included.
        qubits: of the widest circuit.
        credits: in HQC, for the whole file.
    """

    device: str
    shots: int
    rows: int
    accuracy: float
    standard_error: float
    exact_accuracy: float
    median_success: float
    median_merges: float
    qubits: int
    credits: float
    _circuits: _Circuits = dataclasses.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def fields(self) -> dict[str, str]:
        """The fields as people read them."""
        shots = f"{self.shots:,} shot{'s' * (self.shots > 1)}"
        fields = {
            "Device": self.device,
            "Rows": f"{self.rows:,}",
            "Expected accuracy": f"{self.accuracy:.1%} ± {self.standard_error:.1%} at {shots}",
            "Exact accuracy": f"{self.exact_accuracy:.1%}",
            "Median success": f"{self.median_success:.3g}",
            "Median merges": f"{self.median_merges:,.1f} in a shot",
            "Qubits": f"{self.qubits:,}",
            "Credits": f"{self.credits:,.0f} HQC",
        }
        return fields | (
            {"Note": f"Almost all shots would fail. {REMEDY}"} if self.median_success < FEW_PASS else {}
        )

    def __str__(self) -> str:
        return "\n".join(f"{name:<21}{text}" for name, text in self.fields().items())

    def curve(self, shots: Iterable[int] = _PLOTTED_SHOTS) -> list[dict[str, float]]:
        """The credits and the accuracy at other numbers of shots."""
        circuits = self._circuits
        return [
            {"shots": n, "credits": circuits.credits(n), "accuracy": float(circuits.right(n).mean())}
            for n in shots
        ]

    def plot(self, path: PathLike) -> "Figure":
        """Draw the accuracy against the credits, and save it in the format of `path`."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import PercentFormatter

        format_, points = figure_format(path), self.curve(sorted({*_PLOTTED_SHOTS, self.shots}))
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        xs, ys = ([point[name] for point in points] for name in ("credits", "accuracy"))
        axes.plot(xs, ys, "o-", label="Expected, by the shots of each circuit")
        for point, x, y in zip(points, xs, ys, strict=True):
            axes.annotate(f"{point['shots']:,}", (x, y), (6, -10), textcoords="offset points", fontsize=8)
        axes.plot(self.credits, self.accuracy, "o", color="tab:red", label=f"{self.shots:,} shots")
        axes.axhline(self.exact_accuracy, color="grey", linestyle="--", label="Exact")
        axes.set(
            xscale="log", xlabel=f"Credits on {self.device} for {self.rows:,} rows (HQC)", ylabel="Accuracy"
        )
        axes.margins(0.1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
        with replacing(path) as draft:
            figure.savefig(draft, format=format_, dpi=150)
        return figure


def forecast(
    model: Model, data: encoding.Data, *, device: str = "H2-1", shots: int = 100, retry: bool = True
) -> Forecast:
    """The accuracy, success rate, qubits and credits of running labelled data on a device. No host is asked.

    On Helios, postselected trees make a failed subtree again within the shot, unless `retry` is False.
    """
    target, rows = Device.named(device), encoding.dataset_of(data)
    check_shots(shots)
    noisy = model.with_noise(target.noise)
    programs.expect_measurement(model)
    if rows.labels is None or not len(rows):
        raise ValueError(f"A forecast of accuracy needs labelled rows; {rows.source or 'the data'} has none.")
    targets, encoded = model.head.task.targets(rows), noisy.encode(rows)

    with ThreadPoolExecutor(1) as pool:  # the circuits are priced while XLA compiles
        pricing = pool.submit(_costs, model, rows, target, MAX_RETRIES * (retry and target.helios))
        logs, exact = running.read_all(noisy, encoded, noise.log_shares), evaluate(model, rows)
        costs = pricing.result()
    shares, owners = noise.class_shares(logs, len(model.classes), [cost.finished for cost in costs])
    circuits = _Circuits(shares, owners, np.array([cost.weight for cost in costs]), targets)
    right = circuits.right(shots)
    return Forecast(
        device=device,
        shots=int(shots),
        rows=len(rows),
        accuracy=float(right.mean()),
        standard_error=float(np.sqrt((right * (1 - right)).sum()) / len(rows)),
        exact_accuracy=float(exact.accuracy),  # type: ignore[attr-defined]
        median_success=float(np.median(circuits.shares.sum(1).clip(max=1))),
        median_merges=float(np.median([cost.merges for cost in costs])),
        qubits=max(cost.qubits for cost in costs),
        credits=circuits.credits(shots),
        _circuits=circuits,
    )


def _costs(model: Model, rows: Dataset, device: Device, max_retries: int) -> list["ShotCost"]:
    """The cost of a shot of each circuit of each row. A circuit that is too wide is refused."""
    from qtn_circuits.hardware.costs import Costing

    costing, bind, costs = Costing(max_retries), programs.binding(model), []
    reading, _ = encoding.laid_out(
        model.reader, model.wiring, model.semantics, encoding.with_sides(model, rows)
    )
    for row, schemes in enumerate(model.wiring.schemes(reading)):
        costs += [costing(programs.lower(model, scheme, bind)) for scheme in schemes]
        try:
            device.check_width(costs[-1].qubits)
        except ValueError as error:
            raise ValueError(f"{rows.where(row)}: {error}") from None
    return costs

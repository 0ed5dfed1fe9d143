import json

import pytest
from typer.testing import CliRunner

from qtn import analysis
from qtn.cli import app


def run(line, *more):
    return CliRunner().invoke(app, ["analyse", *line.split(), *map(str, more)], catch_exceptions=False)


def rows(line, *more):
    result = run(line, *more, "--json")
    assert result.exit_code == 0, result.stderr
    return [json.loads(row) for row in result.stdout.splitlines()]


def test_expressibility():
    line = "expressibility --ansatz sim14 --qubits 2 --layers 3"
    (row,) = rows(line)
    assert 0 < row["kl"] < 0.02
    assert rows(f"{line} --ansatz haar")[0] == row != rows(f"{line} --seed 1")[0]
    headings, values = map(str.split, run(line).stdout.splitlines())
    assert float(values[headings.index("kl")]) == pytest.approx(row["kl"], rel=1e-3)


def test_entanglement(tmp_path):
    found = rows("entanglement --ansatz haar --ansatz thesis-iqp --noun-qubits 0 --out", tmp_path / "q.png")
    haar, iqp = found
    assert haar["haar"] == 0.4 == pytest.approx(haar["entanglement"], abs=4 * haar["error"])
    assert (iqp["ansatz"], iqp["layers"], iqp["noun_qubits"]) == ("thesis-iqp", 1, 0)
    assert (tmp_path / "q.png").read_bytes().startswith(b"\x89PNG")


def test_gradients_and_overwriting(tmp_path):
    line, out = "gradients --ansatz iqp --qubits 2-3 --samples 20 --out", tmp_path / "g.svg"
    out.write_text("mine")
    refused = run(line, out)
    assert (refused.exit_code, refused.stdout, out.read_text()) == (1, "", "mine")
    assert [row["qubits"] for row in rows(line, out, "--overwrite")] == [2, 2, 2, 3, 3, 3]
    assert "Variance of the gradient" in out.read_text()


def test_length(tmp_path):
    line = "length --model uptn --effect discard --start default --lengths 2,16 --samples 4 --out"
    found = rows(line, tmp_path / "l.pdf")
    short, long = (row["variance"] for row in found if row["boxes"] == "first word")
    assert 0.4**14 < long / short < 0.6**14  # a beam splitter passes on half
    assert (tmp_path / "l.pdf").read_bytes().startswith(b"%PDF")


def test_plot_shows_each_row():
    grid = [(name, n, layers) for name in "ab" for n in range(1, 6) for layers in (1, 2)]
    data = [{"ansatz": name, "qubits": n, "layers": layers, "kl": n / layers} for name, n, layers in grid]
    panels = {panel.get_title(): panel for panel in analysis.plot_expressibility(data).axes}
    assert len(panels) == 5
    assert {line.get_label(): line.get_xydata().tolist() for line in panels["4 qubits"].lines} == {
        name: [[1, 4], [2, 2]] for name in "ab"
    }
    with pytest.raises(ValueError, match="fields"):
        analysis.plot_gradients(data)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gradients --qubits 2-40", "memory"),
        ("gradients --qubits 5-2", "--qubits"),
        ("gradients --layers two", "--layers"),
        ("gradients --ansatz sim14 --ansatz sim99", "Unknown ansatz"),
        ("gradients --angle 1 --all-angles", "not both"),
        ("gradients --out figure.txt", ".svg"),
        ("gradients --out no/such/figure.png", "no folder"),
        ("expressibility --qubits 2,40", "memory"),
        ("expressibility --qubits 2,40 --ansatz haar", "memory"),
        ("entanglement --qubits 0", "--qubits"),
        ("length --model DisCoCat", "--model"),
        ("length --effect ignore", "--effect"),
        ("length --window 4", "does not apply"),
    ],
)
def test_bad_options_are_refused_before_any_work(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (1, "") and message in result.stderr

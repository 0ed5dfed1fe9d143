import json
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

import qtn
from tests.models.sampling import OWN_GATES, random_model

SAVED = Path(__file__).parents[1] / "reference" / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["probabilities"])
def test_files_of_version_1_keep_opening(name):
    model = qtn.load(SAVED / f"{name}.safetensors")
    proba = model.predict_proba(qtn.Dataset(None, trees=[EXPECTED["tree"]]))
    assert model.name == name
    np.testing.assert_allclose(proba[0], EXPECTED["probabilities"][name], atol=1e-4)


@pytest.mark.parametrize("name", EXPECTED["texts"])
def test_files_of_version_1_keep_their_parser_and_unknown_words(name):
    text, expected = EXPECTED["texts"][name]
    proba = qtn.load(SAVED / f"{name}.safetensors").predict_proba(
        [text if name == "DisCoCat" else tuple(text)]
    )
    np.testing.assert_allclose(proba[0], expected, atol=1e-4)


def test_a_full_disk_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    old, new = (qtn.from_dict(random_model(name)) for name in ("uTTN", "uPTN"))
    qtn.save(old, tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"model\.safetensors"):
            qtn.save(new, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert qtn.load(tmp_path).name == "uTTN" and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("double", [False, True])
@pytest.mark.parametrize(
    "described",
    [
        random_model("hPTN", "discard", 2, 5, ansatz="ansatz9", layers=2),
        random_model("rSCTN", ansatz=OWN_GATES),
        random_model("uCTNS", window=8) | {"classes": ["négatif", "positif"]},
    ],
    ids=lambda described: described["model"],
)
def test_round_trips(tmp_path, described, double):
    with jax.enable_x64(double):
        model = qtn.from_dict(described)
        qtn.save(model, tmp_path)
        copies = qtn.load(tmp_path), qtn.from_dict(json.loads(json.dumps(model.to_dict())))
    for copy in copies:
        assert copy.tables == model.tables and copy.classes == described["classes"]
        assert copy.to_dict() == model.to_dict()
        assert copy.angles["words"].dtype == (np.float64 if double else np.float32)
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b"uTTN", b"uPTN"), "checksum"),
        (lambda data: data.replace(b'"version":"2"', b'"version":"9"'), "version 9"),
        (lambda data: safetensors.numpy.save({"x": np.zeros(1)}), "not a qtn model"),
    ],
)
def test_damaged_files(tmp_path, damage, message):
    path = tmp_path / "m.safetensors"
    qtn.save(qtn.from_dict(random_model("uTTN")), path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=rf"m\.safetensors.*{message}"):
        qtn.load(path)


def test_a_refused_save_keeps_the_old_file(tmp_path):
    model = qtn.from_dict(random_model("uTTN"))
    qtn.save(model, tmp_path)
    with pytest.raises(ValueError, match="not finite"):
        qtn.save(jax.tree.map(lambda x: np.full_like(x, np.nan), model), tmp_path)
    assert qtn.load(tmp_path).to_dict() == model.to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "rTTN"}, "Unknown model"),
        ({"qubits": 2}, "Expected 8 angles"),
        ({"angles": {}}, "classifier"),
        ({"classes": ["one"]}, "number of classes"),
    ],
)
def test_bad_dicts(change, message):
    with pytest.raises(ValueError, match=message):
        qtn.from_dict(random_model("uTTN") | change)

"""Ordinary input gives the right result from the file to the prediction, or an error that says what to do."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import qtn

KEY = jax.random.key(0)
INPUTS = Path(__file__).parents[1] / "data" / "inputs"
TEXTS = ["it's a wonderful film", "it didn't work", "a wonderful plot", "a dull film"]
LEXICON = ":- S, N\nowls => N\nmice => N\nhunt => S\\N\nnap => S\\N\n"


def untrained(cli, data, *options):
    """What `qtn train` says on standard error."""
    result = cli.run("train", data, "--val", data, "--out", "run", "--epochs", 0, "--overwrite", *options)
    assert result.exit_code == 0, result.stderr
    return result.stderr


@pytest.fixture(scope="module")
def model():
    model = qtn.TTN(qtn.Dataset(TEXTS, [1, 0, 1, 0]), key=KEY)
    words = np.random.default_rng(0).normal(size=model.angles["words"].shape)
    return model.with_angles(model.angles | {"words": jax.numpy.asarray(words)})


@pytest.fixture
def saved(model, here):
    qtn.save(model, "model.safetensors")
    return "model.safetensors"


def test_training_says_what_it_read(cli, here):
    Path("d.csv").write_text("id,review,stars\n1,fine film,1\n2,dull film,0\n3,fine plot,1\n")
    assert untrained(cli, "d.csv", "--kmer", 2).startswith(
        "Read 3 rows of d.csv; text from 'review', labels from 'stars'; 2-mers as tokens; "
        "2 classes: 0 (1), 1 (2).\n"
    )


def test_each_option_that_an_error_names_settles_the_file(cli, here):
    Path("d.csv").write_text("text,label\n" + "a b,Yes\nb c,yes\nc d,no\n" * 3)
    assert "--label-spellings merge" in cli.error("train", "d.csv", "--out", "run")
    assert "2 classes" in untrained(cli, "d.csv", "--label-spellings", "merge")
    assert "3 classes" in untrained(cli, "d.csv", "--label-spellings", "keep")

    Path("d.csv").write_text("our notes,odd\n" + "a fine film,yes\nso very dull,no\n" * 3)
    assert "--no-header" in cli.error("train", "d.csv", "--out", "new")
    assert "Read 6 rows" in untrained(cli, "d.csv", "--header")
    assert len(cli.json("predict", "run", "d.csv", "--no-header", "--text-column", 1)) == 7
    assert "no sheet 'x'" in cli.error("predict", "run", INPUTS / "sheet.xlsx", "--sheet", "x")


def test_measurements_are_not_taken_for_classes(cli, here):
    Path("d.csv").write_text("text,label\n" + "".join(f"a b,0.{i}3\n" for i in range(1, 9)))
    assert "--head regression" in cli.error("train", "d.csv", "--out", "run")


def test_the_width_follows_the_classes(cli, here):
    Path("d.csv").write_text("text,label\n" + "".join(f"w{i} a,c{i}\n" for i in range(6)) * 2)
    assert "cannot name 6 classes" in cli.error("train", "d.csv", "--out", "run", "--qubits", 1)
    assert qtn.TTN(qtn.read_dataset("d.csv"), key=KEY).qubits >= 3


@pytest.mark.parametrize(
    ("name", "classes", "token"),
    [
        ("bit_labels.csv", ["00", "01", "10", "11"], None),
        ("genotype_labels.csv", ["AA", "Aa", "aa"], None),
        ("japanese.csv", None, "画"),
    ],
)
def test_classes_and_tokens_reach_the_model(name, classes, token):
    model = qtn.TTN(qtn.read_dataset(INPUTS / name), ansatz="isometry", key=KEY)
    assert model.classes == classes if classes else token in model.table("words").keys


def test_spellings_that_are_classes_stay_apart_everywhere():
    data = qtn.Dataset(["a", "b", "c"] * 3, ["AA", "Aa", "aa"] * 3)
    grown = qtn.heads.Classes(classes=("AA", "other")).prepare(data)
    assert grown.classes == ("AA", "other", "Aa", "aa")
    assert qtn.heads.LabelSets().prepare(data).targets(data[:3]).tolist() == np.eye(3).tolist()


def test_the_same_words_in_another_form_give_the_same_result(model):
    import polars as pl

    expected = model.predict_proba(TEXTS[:2])
    assert abs(expected[0] - expected[1]).min() > 0.01
    frame = pl.DataFrame({"id": [7, 8], "text": TEXTS[:2]})
    for other in (
        ["it\u2019s a wonderful film", "it didn\u2019t work"],
        [x.upper() for x in TEXTS[:2]],
        frame,
    ):
        np.testing.assert_array_equal(model.predict_proba(other), expected)


@pytest.mark.parametrize("line", ["{label}  {text}", "{text}\t{label}", "__label__{label} {text}"])
def test_predict_does_not_read_a_label_as_a_word(cli, model, saved, line):
    Path("d.txt").write_text("".join(line.format(label=i % 2, text=x) + "\n" for i, x in enumerate(TEXTS)))
    found = [row["probabilities"] for row in cli.json("predict", saved, "d.txt")]
    np.testing.assert_allclose(found, model.predict_proba(TEXTS), atol=1e-6)


def test_predict_says_when_it_knows_no_word(cli, saved):
    result = cli.run("predict", saved, "--text", "a film", "--text", "zig zag")
    assert cli.json("predict", saved, "--text", "zig zag")[0]["known_words"] == 0
    assert result.stderr == "Warning: row 2: the model knows none of these words.\n"


@pytest.mark.parametrize(("name", "line"), [("d.txt", 2), ("d.json", 1)])
def test_predict_goes_on_past_a_row_without_a_parse(cli, here, name, line):
    from qtn_parse import LexiconParser

    Path("lexicon.txt").write_text(LEXICON)
    texts = ["owls hunt", "hunt: nap", "mice nap"]
    parser = LexiconParser.from_file("lexicon.txt")
    model = qtn.STN(qtn.Dataset(texts[::2], [0, 1]), parser=parser, key=KEY)
    qtn.save(model, ".")
    Path("d.txt").write_text("\n".join(texts))
    Path("d.json").write_text(json.dumps([{"text": text} for text in texts]))
    result = cli.run("predict", ".", name, "--json")
    first, failed, last = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1 and failed["error"].startswith(f"{name}, line {line}: ")
    found = [first["probabilities"], last["probabilities"]]
    np.testing.assert_allclose(found, model.predict_proba(texts[::2]), atol=1e-6)


def test_columns_of_numbers_are_found_by_name(cli, here):
    Path("train.csv").write_text("x,y,z,price\n1,20,3,0.13\n4,50,9,0.27\n7,10,2,0.99\n")
    train = qtn.read_dataset("train.csv", label_column="price")
    qtn.save(qtn.TTN(train, head="regression", key=KEY), ".")
    Path("new.csv").write_text("Z,x,y\n3,1,20\n9,4,50\n2,7,10\n")
    assert cli.json("predict", ".", "new.csv") == cli.json("predict", ".", "train.csv")
    Path("new.csv").write_text("x,w,z\n1,20,3\n")
    assert "has no column 'y'" in cli.error("predict", ".", "new.csv")


def test_a_model_moves_with_its_word_vectors(here):
    Path("old").mkdir()
    Path("old/words.vec").write_text("a 1 0\nfilm 0 1\nplot 1 1\nnew 2 1\n")
    train = qtn.Dataset(TEXTS, [1, 0, 1, 0])
    plain, mapped = qtn.TTN(train, key=KEY), qtn.TTN(train, embeddings="old/words.vec", key=KEY)
    for number, model in enumerate([qtn.start_from_embeddings(plain, "old/words.vec"), mapped]):
        qtn.save(model, f"old/run/{number}")
        assert str(here).encode() not in Path(f"old/run/{number}").read_bytes()
    shutil.move("old", "new")
    for number in range(2):
        assert qtn.load(f"new/run/{number}").encode(["a new film"]).known_words.tolist() == [2]

"""The forms in which people keep labelled data."""

import csv
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from qtn.data import Dataset, as_dataset, find_splits, read_dataset, write_dataset
from qtn.data.spreadsheets import inert

pl = pytest.importorskip("polars")
xlsxwriter = pytest.importorskip("xlsxwriter")

INPUTS = Path(__file__).with_name("inputs")
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
A, B, C = "a warm and witty film", "the soup went cold", "what a bright morning"


def workbook(**sheets):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(i, 0, row)
    return packed.getvalue()


def parquet(frame):
    frame.write_parquet(packed := io.BytesIO())
    return packed.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_inputs(name):
    options = {}
    if name == "three_words.fasta":
        with pytest.raises(ValueError, match=r"1 'P0', 2 'cytoplasm', 3 'train'\. Set --label-column"):
            read_dataset(INPUTS / name)
        options = {"label_column": 2}
    data = read_dataset(INPUTS / name, **options)
    assert (list(data.texts), list(data.labels)) == (EXPECTED[name]["texts"], EXPECTED[name]["labels"])
    assert read_dataset(INPUTS / name, labelled=False).texts == data.texts


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("d.csv", "", "{t},{y}"),
        ("d.csv", "", "{i}0,{y},{t}"),
        ("d.csv", "Avis;Note\n", "{t};{y}"),
        ("d.csv", "Our reviews\n\nid,Customer Review,Stars\n", '{i}, "{t}", {y}'),
        ("d.csv", ",tweet,date,sentiment\n", "{i},{t},2020-01-0{i},{y}"),
        ("d.tsv", "idx\tlabel\tsentence\n", "{i}\t{y}\t{t}"),
        ("d.txt", "", "{y} {t}"),
        ("d.txt", "", "{y}\t{t}"),
        ("d.txt", "", "{t};{y}"),
        ("d.txt", "", "{t} __label__{y}"),
        ("d.txt", "", "__label__{y} , {t}"),
        ("d.jsonl", "", '{{"id": {i}, "review": "{t}", "stars": {y}}}'),
    ],
)
def test_the_text_and_the_label_are_found(read, name, head, row):
    rows = [row.format(i=i, t=t, y=y) for i, t, y in [(1, A, 1), (2, B, 0), (3, C, 1)]]
    data = read(name, head + "\n".join(rows))
    assert (data.texts, data.labels) == ((A, B, C), (1, 0, 1))
    assert read(name, head + "\n".join(rows), labelled=False).texts == (A, B, C)


@pytest.mark.parametrize(
    "header",
    ["sentence1\tsentence2\tgold_label", "question\tsentence\tlabel", "#1 String\t#2 String\tQuality"],
)
def test_glue_pairs(read, header):
    data = read("d.tsv", f'index\t{header}\n0\t"{A}\t{B}\tyes\n1\t{B}\t{C}"\tno\n')
    assert (data.texts, data.second.texts, data.labels) == ((f'"{A}', B), (B, f'{C}"'), ("yes", "no"))


@pytest.mark.parametrize(
    "lines", [["0 1 1 2", "1 1 0 2", "0 0 0 1", "1 2 2 2"], ["3 idiots", "12 angry men"]]
)
def test_a_first_number_may_be_text(read, lines):
    data = read("d.txt", "\n".join(lines))
    assert (list(data.texts), data.labels) == (lines, None)


def test_options_settle_what_is_open(read):
    table = "nice film,good\nwhat a sad day,bad\n"
    assert read("d.csv", table, header=False).labels == ("good", "bad")
    assert read("d.csv", table, header=True, text_column=1, label_column=2).labels == ("bad",)
    assert read("d.txt", "1  a\n0  b", text_column="line").texts == ("1  a", "0  b")
    assert read("d.csv", 'text,label\na 5" disk,1\na 3" disk,0\n').texts == ('a 5" disk', 'a 3" disk')


def test_sheets(read):
    rows = {0: ["Reviews"], 2: ["text", "label"], 3: [A, 1], 5: [7, 0]}
    data = read("d.xlsx", workbook(notes=[["From the survey"]], data=rows))
    assert (data.texts, data.labels, data.lines) == ((A, "7"), (1, 0), (4, 6))
    two = workbook(old=rows, new=[["text", "label"], [B, 0]])
    with pytest.raises(ValueError, match="'old', 'new'; set --sheet"):
        read("d.xlsx", two)
    assert read("d.xlsx", two, sheet="new").texts == (B,)


def test_tables_of_numbers(read):
    x, y = np.array([[0.5, 1, 2], [-1.25, 0, 3]]), [0.13, 0.23]
    np.savez(archive := io.BytesIO(), X=x, y=y)
    for name, content, options in [
        ("d.csv", "id,a,b,c,target\n1,0.5,1,2,0.13\n2,-1.25,0,3,0.23", {}),
        ("d.csv", "a;b;c;label\n0,5;1;2;0,13\n-1,25;0;3;0,23", {}),
        ("d.csv", "0.5,1,2,0.13\n-1.25,0,3,0.23", {"label_column": 4}),
        ("d.parquet", parquet(pl.DataFrame({"features": x.tolist(), "label": y})), {}),
        ("d.npz", archive.getvalue(), {}),
    ]:
        data = read(name, content, **options)
        assert (data.features.tolist(), data.numbers().tolist()) == (x.tolist(), y)
        assert data.looks_continuous
        assert read(name, content, labelled=False, **options).features.shape == (2, 3)
    data = read("d.csv", 'b,a,note,label\n"1,234.5",2,,x\n3,4,odd,y\n5,6,,x').with_feature_order(("a", "b"))
    assert data.features.tolist() == [[2, 1234.5], [4, 3], [6, 5]]
    with pytest.raises(ValueError, match="has no column 'c'"):
        data.with_feature_order(("a", "c"))
    assert read("d.csv", "bits,parity\n0110,0\n1110,1").texts == ("0110", "1110")
    assert read("d.csv", "a,b,species\n1,2,setosa\n3,4,virginica").labels == ("setosa", "virginica")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("d.csv", 'text,labels\na,"x, y"\nb,\nc,y\nd,x', {}),
        ("d.csv", "text,tags\na,\"['x', 'y']\"\nb,[]\nc,['y']\nd,['x']", {}),
        ("d.csv", "text,x,y\na,1,1\nb,0,0\nc,0,1\nd,1,0", {"label_column": "x,y"}),
        ("d.txt", "__label__x __label__y a\nb\n__label__y c\n__label__x d", {}),
        ("d.pq", parquet(pl.DataFrame({"text": [*"abcd"], "label": [["x", "y"], [], ["y"], ["x"]]})), {}),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_several_labels(read, name, content, options):
    assert read(name, content, **options).label_sets() == (("x", "y"), (), ("y",), ("x",))


def test_frames_read_as_files_do():
    columns = {"review": [A, B], "id": [5, 6], "sentiment": ["1", "0"]}
    for frame in (pl.DataFrame(columns), pytest.importorskip("pandas").DataFrame(columns, index=[9, 3])):
        for data in (as_dataset(frame), Dataset(frame)):
            assert (data.texts, data.labels) == ((A, B), (1, 0))
        assert Dataset(frame, labels=[3, 4]).labels == (3, 4)


def test_folders(tmp_path):
    for name in (
        "train/pos/1.txt",
        "train/neg/2",
        "train/unsup/3.txt",
        "train/urls.txt",
        "train/pos/.DS_Store",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"1  one\n{name}\n")
    data = read_dataset(find_splits(tmp_path)["train"])
    assert (data.labels, data.texts[0]) == (("neg", "pos"), "1  one\ntrain/neg/2")
    assert data[1].where(0) == f"{tmp_path / 'train' / 'pos' / '1.txt'}, line 1"
    assert find_splits(tmp_path / "train") == {"train": tmp_path / "train"}


@pytest.mark.parametrize("names", [("a.neg", "a.pos"), ("neg.txt", "pos.txt")])
def test_one_file_for_each_class(tmp_path, names):
    for name in (*names, "README.txt"):
        (tmp_path / name).write_text(f"{A}\n{B}\n")
    assert read_dataset(tmp_path).labels == ("neg", "neg", "pos", "pos")


def test_files_with_labels_are_not_classes(tmp_path):
    for name in ("mc_1.txt", "mc_2.txt"):
        (tmp_path / name).write_text(f"1  {A}\n0  {B}\n")
    with pytest.raises(ValueError, match="labels of its own"):
        read_dataset(tmp_path)
    train = (tmp_path / "mc_1.txt").rename(tmp_path / "mc_train_data.txt")
    val = (tmp_path / "mc_2.txt").rename(tmp_path / "mc_dev_data.txt")
    assert find_splits(tmp_path) == {"train": train, "val": val}


@pytest.mark.parametrize("seed", range(20))
def test_any_table_reads_back_from_every_format(read, tmp_path, seed):
    rng = random.Random(seed)
    pieces = [*"ab ,;|\t\n\"'\\#é映😀", "=1+1", "@x", "NA", "007", "text", "1.0"]
    texts = tuple("".join(rng.choices(pieces, k=rng.randint(1, 9))).strip() or "-" for _ in range(12))
    classes = rng.choice([(0, 1, -1), ("00", "0", "10"), ("NA", "=x", "très bien"), ("0.5", "1.5")])
    labels = tuple(rng.choices(classes, k=12 - len(classes))) + classes
    rows = [("text", "label"), *zip(texts, labels, strict=True)]
    write_dataset(Dataset(texts, labels), tmp_path / "out.jsonl")
    files = {"d.jsonl": (tmp_path / "out.jsonl").read_bytes(), "d.xlsx": workbook(data=rows)}
    files["d.parquet"] = parquet(pl.DataFrame({"text": texts, "label": labels}))
    for name, delimiter in [("d.csv", ","), ("e.csv", ";"), ("d.tsv", "\t")]:
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
        files[name] = out.getvalue()
    for name, content in files.items():
        data = read(name, content)
        assert (data.texts, data.labels) == (texts, labels), name
    for text in texts:
        assert inert(text) in (text, "'" + text) and inert(text)[0] not in "=+-@"


def test_small_files_that_unpack_past_the_limits(read, monkeypatch):
    monkeypatch.setattr("qtn_parse.decoding.MAX_BYTES", 10**6)
    monkeypatch.setattr("qtn.data.binary.MAX_WORKBOOK", 10**6)
    padded = io.BytesIO(workbook(data=[["text"], [A]]))
    with zipfile.ZipFile(padded, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.xml", " " * 10**6)
    np.savez_compressed(arrays := io.BytesIO(), x=np.zeros((1000, 1000)))
    for name, content in [
        ("d.xlsx", padded.getvalue()),
        ("d.xlsx", workbook(data=[["a" * 30_000]] * 100)),
        ("d.xlsx", workbook(data={0: ["text"], 10**6: [None] * 16_000 + [A]})),
        ("d.parquet", parquet(pl.DataFrame({"text": ["a" * 30_000] * 100}))),
        ("d.npz", arrays.getvalue()),
        ("d.csv", "text" + ",x" * 30_000 + "\na" * 30_000),
    ]:
        with pytest.raises(ValueError, match="the limit"):
            read(name, content)

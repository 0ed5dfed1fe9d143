import gzip
import json
import os
import random
import sys

import pytest

from qtn.data import Dataset, find_splits, read_dataset, write_dataset

AUTO = r"(<T S 1 2> (<L NP X X dogs NP>) (<L S\NP X X bark S\NP>) )"
CSV = 'text,label\n"café, ""so"" good",1\nNA,0\n'
JSONL = '{"text": "café, \\"so\\" good", "label": 1}\n{"text": "NA", "label": 0}\n'
FASTA = ">a label=x\nacg\nTN\n\n>b label=y\nGG\n"
TREES = "1\t(S a (V b c))\n0\t(L d)\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", CSV),
        ("D.CSV.gz", gzip.compress(CSV.encode())),
        *[("d.csv", CSV.encode(name)) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")],
        *[("d.csv", CSV.replace("\n", end)) for end in ("\r\n", "\r", "\n\n", ",,\n,,\n")],
        *[("d.csv", title + CSV) for title in ("Reviews, 2020\n\n", "Text\n", '"Open\n', "sep=,\n")],
        ("d.csv", ' Label ;id; TEXT\n1,0;7;"café, ""so"" good"\n 0.0 ;8; NA \n'),
        ("d.tsv", 'text\tlabel\ncafé, "so" good\t1\nNA\t0'),
        ("d.txt", 'text\tlabel\n"café, ""so"" good"\t1\nNA\t0'.encode("utf-16")),
        ("d.csv", ',text,label\n0,"café, ""so"" good",1E+00\n\n1,NA,０\n'),
        ("d.jsonl", JSONL),
        ("d.jsonl", JSONL.replace('"label": 1', '"Label": "1"').replace("0}", "0.0}\n")),
        ("d.json", json.dumps([json.loads(line) for line in JSONL.splitlines()], indent=2)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_files_as_people_save_them(read, name, content):
    data = read(name, content)
    assert (data.texts, data.labels, data.unit) == (('café, "so" good', "NA"), (1, 0), None)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[("cp1252", text) for text in ("naïve", "costs £5", "it’s “so” – good", "a " * 150_000 + "café.")],
        ("cp1250", "Příliš žluťoučký kůň úpěl"),
        ("cp1251", "очень хороший фильм"),
        ("gbk", "这部电影非常好看"),
        ("shift_jis", "この映画は面白かった"),
        ("mac_roman", "un café très naïf à côté"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_legacy_encodings(read, encoding, text):
    data = read("d.csv", f"text,label\n{text},1\nthe soup went cold,0\n".encode(encoding))
    assert data.texts[0] == text and "read as" in data.describe()


def test_utf8_is_never_misread(read):
    rng = random.Random(0)
    pieces = [
        *"ab ,[]<>|/é日Ж😀€Ã©\x01",
        "+AGE-",
        "~{",
        "# coding: latin-1 ",
        '<meta charset="cp1252">',
    ]
    for _ in range(300):
        text = "a" + "".join(rng.choices(pieces, k=rng.randint(1, 8))) + "z"
        assert read("d.txt", text).texts == (text,)


def test_options(read):
    options = {"text_column": "review", "label_column": "stars", "encoding": "cp1251", "delimiter": ":"}
    data = read("d.csv", "Review:Stars\nфильм:5\n".encode("cp1251"), **options)
    assert (data.texts, data.labels) == (("фильм",), (5,))
    assert read("d.csv", "text,label\na,\nb,1\nc\n", labelled=False).labels is None
    assert read("d.csv", "text,label\na,\n").labels is None
    assert read("d.csv", "a,b\nx,y\n", text_column="a,b").second.texts == ("y",)
    assert read("d.csv", "Sequence,label\nacgt,1\n").unit == "char"


def test_lines_are_physical_and_fields_may_be_long(read):
    data = read("d.csv", f'text,label\r\n"a\r\nb",1\r\n\r\n{"x" * 2**20},0\r\n')
    assert data.texts == ("a\nb", "x" * 2**20)
    assert data[1].where(0).endswith("d.csv, line 5")


def test_no_row_is_lost_to_quotes_or_a_late_header(read):
    assert read("d.tsv", 'text\tlabel\n"a\t1\nb"\t0\n').texts == ('"a', 'b"')
    assert read("d.tsv", 'text\tlabel\n"a" b\t1\n').texts == ('"a" b',)
    assert read("d.txt", "text\na, b\n\n(c) d\u2028e\n").texts == ("text", "a, b", "(c) d\u2028e")


@pytest.mark.parametrize("header", [">{} note label={} n=2", ">{}|{}", ">{} {}", '>{} [Class="{}"]'])
def test_fasta(read, header):
    data = read("d.fa", f"{header.format('a', 'x')}\nacg\nTN\n\n{header.format('b', 'y')}\nGG")
    assert (data.texts, data.labels, data.unit, data.lines) == (("ACGTN", "GG"), ("x", "y"), "char", (1, 5))


@pytest.mark.parametrize("name", ["d.trees", "d.txt"])
@pytest.mark.parametrize(
    "content", [TREES, "(S a (V b c))\t1\n(L d)\t0", "1 (S a b c)\n0 (L d)", "(1 (2 a) (4 b c))\n(0 d)"]
)
def test_trees(read, name, content):
    data = read(name, content)
    assert (data.texts, data.labels) == (("a b c", "d"), (1, 0))
    assert not any(rule.isdecimal() for rule in data.trees[0].labels)


def test_root_labels_are_classes_on_request(read):
    content = "(pos a (V b c))\n(neg (S d e))"
    assert read("d.trees", content).labels is None
    data = read("d.trees", content, label_column="root")
    assert (data.labels, data.trees[0].labels) == (("pos", "neg"), ("V", "X"))


def test_ccg_files(read):
    data = read("d.auto", f"ID=1\n{AUTO}\nID=2\n{AUTO}\n")
    assert (data.texts, data.lines) == (("dogs bark",) * 2, (2, 4))
    assert read("d.jsonl", json.dumps(data.derivations[0].to_dict())).derivations == data.derivations[:1]


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
@pytest.mark.parametrize(
    "data",
    [
        Dataset([" =1+1\n\u2028é\ud800", "null"], ["a", "NA"]),
        Dataset(["acgt"], [3], unit="char"),
        Dataset([("f(x) y", "dogs bark")], [1], [("(S f-LRB-x-RRB- y)", AUTO)]),
    ],
)
def test_written_data_reads_back(tmp_path, name, data):
    write_dataset(data, tmp_path / name)
    back = read_dataset(tmp_path / name)
    for old, new in [(data, back), (data.second or data, back.second or back)]:
        for field in ("texts", "labels", "trees", "derivations", "unit"):
            assert getattr(new, field) == getattr(old, field)
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "", "has no rows"),
        ("d.csv", "text,label\n", "has no rows"),
        ("d.csv", "a b c,1\nd e f,0\ng, h i,0\n", "line 3: 3 cells"),
        ("d.csv", "text,label,Text\na,1,b\n", "line 1: two columns"),
        ("d.csv", "text,label\na,1\nb, c,0\n", "line 3: 3 cells"),
        ("d.csv", 'text,label\n"a,1\nb,0\n', "line 2: a cell opens with a quote"),
        ("d.csv", "text,label\na,1\n,0\n", "line 3: the text is empty"),
        ("d.csv", "text,label\na,1\nb\n", "line 3: the label is missing"),
        ("d.csv", "text,label\na,1\nb,NA\n", "line 3: the label is missing"),
        ("d.csv", CSV + "b,#DIV/0!", "line 4: the label is missing"),
        ("d.csv", CSV + "b,1\nTotal,2", "line 5: this is a spreadsheet's total"),
        ("d.csv", CSV + CSV, "line 4: the header is repeated"),
        ("d.csv", CSV + "b," + "x" * 1001, "line 4: the label has over 1,000"),
        ("d.csv", "text,label,tree\na b,1,(S a c)\n", "line 2: the tree's leaves differ"),
        ("d.csv.gz", gzip.compress(CSV.encode())[:-9], "damaged"),
        ("d.jsonl", JSONL + '{"text": "a"\n' + JSONL, "line 3: not valid JSON"),
        ("d.jsonl", JSONL + '{"label": 1}', "line 3: the text is empty"),
        ("d.jsonl", JSONL + "[1]", "line 3: expected an object"),
        ("d.jsonl", '{"a":' * 100_000, "line 1: the JSON is nested too deeply"),
        ("d.fa", "ACGT\n", "line 1: expected a header"),
        ("d.fa", ">a\nACGT\n", "line 1: found no labels"),
        ("d.fa", FASTA + ">c label=x\n", "line 7: the text is empty"),
        ("d.trees", TREES + "1\t(S a", "line 3: malformed tree"),
        ("d.auto", f"{AUTO}\n{AUTO[:-9]}", "line 2: "),
        ("d.csv", "text\na\n", "line 1: no column 'label'.*--label-column"),
        ("d.csv", "title,body2,label\nhow it all began,it was a dark night,1\n", "be the text.*'title'"),
        ("d.csv", "text,topic,author\na,x,p\nb,y,q\n", "be the label.*'topic', 'author'"),
        ("d.csv", "nice film,good\nwhat a sad day,bad\n", "line 1: .*--no-header"),
        ("d.csv", "a,b,label\n1,2,x\n3,4,y\n5,?,x\n", "line 4: expected a number .* in 'b'"),
        ("d.csv", "a,b,sex,label\n1,2,m,x\n3,4,f,y\n", "'sex' holds words among numbers"),
        ("d.txt", "1  a b\n0  c d\nso on\n1  e f\n", "line 3: the label is missing"),
        ("d.fa", "".join(f">sp|P{i}|X{i}_HUMAN\nMK\n" for i in range(5)), "which field.*2 'P0'"),
        ("d.xlsx", "text", "not an Excel workbook"),
        ("d.parquet", "text", "not a Parquet file"),
        ("d.npy", "text", "not a NumPy file"),
        ("d.doc", "", "expected a name that ends in"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_errors_name_file_line_and_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, content, labelled=True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "limit", ["qtn_parse.decoding.MAX_BYTES", "qtn_parse.decoding.MAX_LINES", "qtn_parse.decoding.MAX_LINE"]
)
def test_limits(read, monkeypatch, limit, pack):
    monkeypatch.setattr(limit, 100)
    with pytest.raises(ValueError, match="over 100 "):
        read("d.txt", pack(b"a\n" * 500 + b"a" * 500))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", CSV),
        ("d.tsv", CSV.replace(",", "\t")),
        ("d.jsonl", JSONL),
        ("d.fa", FASTA),
        ("d.trees", TREES),
        ("d.txt", TREES),
        ("d.auto", AUTO),
    ],
    ids=lambda value: ascii(value)[:9],
)
def test_fuzzed_files_are_read_or_refused_by_name(read, name, content):
    rng = random.Random(0)
    for _ in range(100):
        damaged = bytearray(content.encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(damaged) + 1)
            damaged[at : at + rng.randint(0, 4)] = rng.choices(b'(){}[]<>"|,;\t\n\r \\=a1\0\xe9', k=at % 3)
        try:
            data = read(name, bytes(damaged))
        except ValueError as error:
            assert name in str(error)
        else:
            assert len(data.texts) == len(data) > 0 and all(text.strip() for text in data.texts)


def test_find_splits(tmp_path):
    with pytest.raises(ValueError, match=r"such as train\.csv"):
        find_splits(tmp_path)
    files = {"train": tmp_path / "Train.csv", "val": tmp_path / "dev.jsonl.gz", "test": tmp_path / "test.fa"}
    for file in [*files.values(), tmp_path / "lexicon.txt", tmp_path / "train.log"]:
        file.touch()
    assert find_splits(tmp_path) == files
    assert find_splits(files["test"]) == {"train": files["test"]}
    (tmp_path / "val.csv").touch()
    with pytest.raises(ValueError, match=r"both dev\.jsonl\.gz and val\.csv"):
        find_splits(tmp_path)


@pytest.mark.parametrize("cell", ["NaN", "n/a", "#DIV/0!", "about 0.5"])
def test_a_stray_cell_among_numbers_is_named(read, cell):
    with pytest.raises(ValueError, match="line 3: "):
        read("d.csv", f"text,label\na,0.13\nb,{cell}\nc,0.27\nd,0.99\n").describe()
    with pytest.raises(ValueError, match="line 1: "):  # It does not make its row a header.
        read("d.tsv", f"a warm and witty film\t{cell}\nso very dull\t0\nno fun at all\t0\nit is fine\t1\n")


def test_totals_without_a_header_are_no_example(read):
    with pytest.raises(ValueError, match="line 4: this is a spreadsheet's total"):
        read("d.tsv", "a fine film\t1\nso very dull\t0\nit is fun\t1\nTotal\t2\n")


def test_a_full_stop_makes_no_new_class(read):
    assert read("d.csv", "text,label\na,pos\nb,Pos.\nc,pos\nd,.\n").labels == ("pos", "pos", "pos", ".")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "d.csv")
    with pytest.raises(ValueError, match="a device or a pipe"):
        read_dataset(tmp_path / "d.csv")


@pytest.mark.parametrize("row", ["{}", '{{"text": {}}}', '{{"text": "a", "label": {}}}'])
def test_nesting_near_the_recursion_limit_is_refused(read, row):
    for depth in range(sys.getrecursionlimit() - 100, sys.getrecursionlimit()):
        with pytest.raises(ValueError, match="line 1"):
            read("d.jsonl", row.format("[" * depth + "]" * depth))

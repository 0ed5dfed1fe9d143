"""Named data sets, against a server on loopback with made-up files."""

import gzip
import hashlib
import http.server
import io
import json
import os
import pickle
import tarfile
import threading

import numpy as np
import pytest
from typer.testing import CliRunner

import qtn
from qtn.cli import app
from qtn.data import find_splits
from qtn.data.named import CATALOGUE
from qtn.data.named.harvey import unpickle
from qtn_parse import LexiconParser

SPLITS = ("train", "val", "test")
TAGGED = b"1  old_ADJ owl_N eats_TV seeds_N\n0  owl_N writes_TV code_N"
TREE = "(BA owls (FA hunt -LRB-mice))"
PAIR = ("owls hoot", "bats hoot")


def pickles(split, **tables):
    """In protocol 4, as the paper's files are."""
    return {role: pickle.dumps(value, 4) for role, value in (dict.fromkeys(SPLITS, split) | tables).items()}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"aclImdb/{name}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def depccg(text):
    leaves = [{"word": word, "cat": cat} for word, cat in zip(text.split(), ("NP", "S\\NP"), strict=True)]
    return json.dumps({"type": "ba", "cat": "S", "children": leaves}) + "\n"


TABLES = {"w2i": {"(mice": 0, "owls": 1, "hunt": 2}, "r2i": {"BA": 2, "FA": 3}}
LONG = {"words": [[1, 2, 0]], "rules": [[3, 2]], "labels": [np.array([1, 0])]}
SHORT = {"words": [[1]], "rules": [[]], "labels": [np.array([0, 1])]}
REVIEWS = {
    "pos/0_9.txt": "Très bon.",
    "neg/10_2.txt": "Dull.<br />",
    "neg/9_1.txt": "Bad",
    "unsup/0_0.txt": "?",
}
FILES = {
    "rotten_tomatoes": pickles(
        {name: LONG[name] + SHORT[name] for name in LONG} | {"offsets": [[(1, 2), (0, 1)], []]}, **TABLES
    ),
    "clickbait_reduced": pickles([LONG | {"I_offsets": [[1, 0]]}, SHORT | {"I_offsets": [[]]}], **TABLES),
    "dna_binding": pickles({"words": [[1, 0], [0, 0]], "labels": [[0, 1], [1, 0]]}, w2i={"A": 0, "G": 1}),
    "clickbait": {
        role: gzip.compress("".join(f"{role} {i}\n\n" for i in range(20)).encode())
        for role in ("news", "clickbait")
    },
    "imdb": {
        "archive": archive({f"{s}/{name}": text for s in ("train", "test") for name, text in REVIEWS.items()})
    },
    "mc": dict.fromkeys(SPLITS, TAGGED),
    "rp": dict.fromkeys(SPLITS, b"1 seed_N that_RPRON owl_N eat_V\n0 owl_N that_RPRON eat_V seed_N"),
    "mrpc": dict.fromkeys(SPLITS, '\ufeffQuality\ta\tb\tc\td\n1\t7\t8\t"Yes," I said.\tI agreed.\n'.encode()),
    "trec": dict.fromkeys(SPLITS, b"LOC:city Which twin\xf0town ?\nABBR:exp What is CCG ?\n"),
    "sst": {"train": b"(3 (2 a) (4 gem))\n(0 dull)\n(2 so)\n", "val": b"(2 so)\n", "test": b"(1 meh)\n"},
    "gue_core_promoter": dict.fromkeys(SPLITS, b"sequence,label\r\nACGT,1\r\nTTGA,0\r\n"),
    "sick": {
        "pairs": b"id\ta\tb\tscore\tjudgement\n" + b"4\towls hoot \tbats hoot\t3.6\tNEUTRAL\n" * 5,
        "trees": "".join(map(depccg, PAIR * 5)).encode(),
    },
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.cut])

    def log_message(self, *_):
        pass


class Server(http.server.HTTPServer):
    """Stands in for every source, with the catalogue's addresses and hashes changed to its own."""

    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.monkeypatch = f"http://127.0.0.1:{self.server_port}", monkeypatch
        self.files, self.asked, self.cut = {}, [], None
        for name, entry in CATALOGUE.items():
            for role in entry.sources:
                self.publish(name, role, FILES[name][role])

    def publish(self, name, role, content):
        source = CATALOGUE[name].sources[role]
        path = f"/source/{name}/{source.url.rpartition('/')[2]}"
        self.files[path] = content
        local = source._replace(url=self.url + path, sha256=hashlib.sha256(content).hexdigest())
        self.monkeypatch.setitem(CATALOGUE[name].sources, role, local)

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "user")
    monkeypatch.chdir(tmp_path)
    server = Server(monkeypatch)
    threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
    yield server
    server.stop()


def download(*arguments):
    return CliRunner().invoke(app, ["download", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "texts", "labels"),
    [
        ("rotten_tomatoes", ("owls hunt (mice", "owls"), (1, 0)),
        ("clickbait_reduced", ("owls hunt (mice", "owls"), (1, 0)),
        ("dna_binding", ("GA", "AA"), (1, 0)),
        ("imdb", ("Bad", "Dull.<br />", "Très bon."), (0, 0, 1)),
        ("mc", ("old owl eats seeds", "owl writes code"), (1, 0)),
        ("rp", ("seed that owl eat", "owl that eat seed"), (1, 0)),
        ("mrpc", ('"Yes," I said.',), (1,)),
        ("trec", ("Which twin town ?", "What is CCG ?"), (4, 0)),
        ("sst", ("meh",), (1,)),
        ("gue_core_promoter", ("ACGT", "TTGA"), (1, 0)),
        ("sick", PAIR[:1], (1,)),
    ],
)
def test_the_function_and_the_command_give_the_same_rows(name, texts, labels):
    splits = qtn.named_dataset(name)
    assert (splits["test"].texts, splits["test"].labels) == (texts, labels)
    assert CATALOGUE[name].licence in download(name, "--out", "sets").stdout
    files = find_splits(f"sets/{name}")
    assert list(files) == list(splits)
    for split, data in splits.items():
        written = qtn.read_dataset(files[split])
        for field in ("texts", "labels", "trees", "derivations", "unit", "node_labels"):
            assert getattr(written, field) == getattr(data, field)


def test_trees_pairs_and_sequences():
    for name in ("rotten_tomatoes", "clickbait_reduced"):
        assert [tree.brackets() for tree in qtn.named_dataset(name)["val"].trees] == [TREE, "(L owls)"]
    assert qtn.named_dataset("dna_binding")["train"].unit == "char"
    assert qtn.named_dataset("sst")["train"].node_labels == ((2, 4, 3), (0,))
    assert qtn.named_dataset("mrpc")["train"].second.texts == ("I agreed.",)
    assert [found.words for found in qtn.named_dataset("sick")["train"].second.derivations] == [
        ("bats", "hoot")
    ] * 3


def test_clickbait_has_a_fixed_shuffled_split():
    splits = qtn.named_dataset("clickbait")
    assert [len(data) for data in splits.values()] == [32, 4, 4]
    rows = {row for data in splits.values() for row in zip(data.texts, data.labels, strict=True)}
    assert len(rows) == 40 and all(text.startswith(("news", "click")[label]) for text, label in rows)
    assert splits["val"].classes == [0, 1]
    assert qtn.named_dataset("clickbait")["test"].texts == splits["test"].texts


@pytest.mark.parametrize("name", ["mc", "rp"])
def test_the_lexicon_parses_every_row(name):
    download(name)
    parser = LexiconParser.from_file(f"data/{name}/lexicon.txt")
    assert len(qtn.parse_dataset(qtn.named_dataset(name)["test"], parser)[0].derivations) == 2


def test_a_second_call_needs_no_server(server, capfd):
    first = qtn.named_dataset("mc", cache="cache")
    server.stop()
    assert qtn.named_dataset("mc", cache="cache")["val"].texts == first["val"].texts
    assert capfd.readouterr() == ("", "")
    result = download("mc")
    assert result.exit_code == 1 and "cannot be reached" in result.stderr


def test_a_damaged_cache_entry_is_fetched_again(server, tmp_path):
    qtn.named_dataset("mc", cache="cache")
    (tmp_path / "cache/mc/mc_dev_data.txt").write_bytes(TAGGED[:20])
    assert len(qtn.named_dataset("mc", cache="cache")["val"]) == 2
    assert server.asked[3:] == ["/source/mc/mc_dev_data.txt"]


def test_a_cut_off_download_leaves_nothing_behind(server):
    server.cut = 10
    with pytest.raises((OSError, ValueError), match=r"cut off|incomplete"):
        qtn.named_dataset("mc", cache="cache")
    assert os.listdir("cache/mc") == []
    server.cut = None
    assert len(qtn.named_dataset("mc", cache="cache")) == 3


class Hostile:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_wrong_hash_is_refused_before_decoding(server):
    server.files["/source/dna_binding/train_data"] = pickle.dumps(Hostile())
    with pytest.raises(ValueError, match="train_data is incomplete or another file: its SHA-256"):
        qtn.named_dataset("dna_binding", cache="cache")
    assert os.listdir("cache/dna_binding") == []


@pytest.mark.parametrize("value", [Hostile(), np.array([None]), np.ndarray.tofile], ids=type)
def test_a_pickle_with_the_right_hash_may_still_hold_only_data(server, value):
    server.publish("dna_binding", "train", pickle.dumps(value, 4))
    with pytest.raises(ValueError, match="train_data is not a pickle of plain data"):
        qtn.named_dataset("dna_binding")
    assert not os.path.exists("ran")


def test_arrays_from_numpy_1_are_read(tmp_path):
    (tmp_path / "old").write_bytes(pickle.dumps(np.eye(2), 3).replace(b"numpy._core", b"numpy.core"))
    assert unpickle(tmp_path / "old").tolist() == [[1, 0], [0, 1]]


def test_a_mirror_has_the_layout_of_a_cache(server):
    server.files = {path.replace("/source/", "/copy/"): body for path, body in server.files.items()}
    assert "answered 404" in download("trec").stderr
    assert download("trec", "--mirror", server.url + "/copy/", "--cache", "cache").exit_code == 0
    assert sorted(server.asked[1:]) == sorted(f"/copy/trec/{name}" for name in os.listdir("cache/trec"))
    assert "http://" in download("mc", "--mirror", "folder").stderr


def test_changed_files_are_replaced_only_on_request(tmp_path):
    assert download("mc").exit_code == download("mc").exit_code == 0
    (tmp_path / "data/mc/lexicon.txt").write_text("mine")
    assert "--overwrite" in download("mc").stderr
    assert (tmp_path / "data/mc/lexicon.txt").read_text() == "mine"
    download("mc", "--overwrite")
    assert "owl => N" in (tmp_path / "data/mc/lexicon.txt").read_text()


def test_listing_and_unknown_names_download_nothing(server):
    listing = download().stdout
    assert all(name in listing and entry.credit in listing for name, entry in CATALOGUE.items())
    result = download("mc", "imbd")
    assert result.exit_code == 1 and "choose among rotten_tomatoes" in result.stderr
    assert (server.asked, os.listdir()) == ([], [])

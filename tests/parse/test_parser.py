import io
import pickle
from dataclasses import dataclass

import pytest

import qtn
from qtn_parse import AbstractParser, Tree


@pytest.fixture
def parsed():
    return []


@pytest.fixture
def parser(parsed):
    @dataclass(frozen=True)
    class Counting(AbstractParser):
        name = "counting"

        def _parse_batch(self, texts):
            parsed.extend(texts)
            return [ValueError("no parse") if text == "bad" else Tree.read(f"(X {text})") for text in texts]

    return Counting()


def test_each_text_is_parsed_once_in_whatever_slices(parser, parsed):
    data = qtn.Dataset([("a b", "c"), ("c", "a  b"), ("d", "bad")])
    for part in (data[:1], data, data[1:], data):
        kept, _ = qtn.parse_dataset(part, parser, skip=True)
    assert sorted(parsed) == ["a b", "bad", "c", "d"]
    assert kept.second.trees[1].leaves == ("a", "b")


def test_the_memory_is_no_part_of_the_parser(parser):
    parser.parse("secret")
    assert {parser} == {type(parser)()} and parser.to_dict() == {"parser": "counting"}
    assert b"secret" not in pickle.dumps(parser.__getstate__())


def test_the_oldest_parses_are_forgotten(parser, parsed, monkeypatch):
    monkeypatch.setattr("qtn_parse.parser.MAX_REMEMBERED", 2)
    assert [tree.leaves for tree in parser.parse_all("abc")] == [("a",), ("b",), ("c",)]
    parser.parse_all("abc")
    assert parsed == ["a", "b", "c", "a"]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(parser, monkeypatch, capsys, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    parser.parse_all(map(str, range(1000)))
    assert ("Parsing 1,000 texts" in stream.getvalue()) == terminal
    assert capsys.readouterr().out == ""

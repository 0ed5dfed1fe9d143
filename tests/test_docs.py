"""The examples in docstrings and in the manual run."""

import doctest
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("qtn", "qtn_circuits", "qtn_parse")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    path
    for path in (*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(path.read_text("utf-8"))
]
# The code of qtn 0.1.0's pages and examples. What today's still have word for word is tested as theirs.
RELEASED = json.loads((ROOT / "tests/reference/released/manual.json").read_text("utf-8"))
CURRENT = "".join(path.read_text("utf-8") for path in (*PAGES, *ROOT.glob("examples/*.py")))
RETIRED = [name for name, blocks in RELEASED.items() if not all(block in CURRENT for block in blocks)]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted and not results.failed


def run(blocks, folder, monkeypatch):
    """A page is one script in a process of its own, as its classes and settings would outlive it."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = folder / "page.py"
    script.write_text("\n".join(blocks), "utf-8")
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page, tmp_path, monkeypatch):
    run(BLOCK.findall(page.read_text("utf-8")), tmp_path, monkeypatch)


@pytest.mark.parametrize("name", RETIRED)
def test_the_manual_and_examples_of_the_first_release(name, tmp_path, monkeypatch):
    run(RELEASED[name], tmp_path, monkeypatch)


def test_links_lead_somewhere():
    def anchors(path):
        text = path.read_text("utf-8")
        titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles} | {
            *re.findall(r'<a id="(.*?)"', text)
        }

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in index] == ["index.md"]

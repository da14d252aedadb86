"""Every example in the docs runs. The Python ones are doctests, which pytest collects itself."""

import inspect
import re
from importlib import import_module

import pytest
from docs_files import PAGES, ROOT, blocks, commands, make_files

import howsure as hs
from howsure.cli import main


@pytest.mark.parametrize("words", [w for page in PAGES for w in commands(page)], ids=" ".join)
def test_command_runs(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_files(words)
    before = set(tmp_path.iterdir())
    status = main(words)
    out, err = capsys.readouterr()
    assert status in (0, "--pass-if-no-worse" in words), err
    assert out or set(tmp_path.iterdir()) > before


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_are_doctests(page):
    assert [text for text in blocks(page, "python", "pycon") if not text.startswith(">>>")] == []


def test_the_guide_names_every_question():
    guide = (ROOT / "docs" / "choosing.md").read_text("utf-8")
    functions = {name for name in hs.__all__ if inspect.isfunction(getattr(hs, name))}
    assert functions - set(re.findall(r"(\w+)\(", guide)) == {"load", "read"}


@pytest.mark.parametrize("name", ["howsure", "howsure.recalibrate"])
def test_the_reference_has_every_returned_type(name):
    reference = "".join(page.read_text() for page in (ROOT / "docs" / "api").glob("*.rst"))
    module = import_module(name)
    for function in filter(inspect.isfunction, (getattr(module, n) for n in module.__all__)):
        returned = function.__annotations__["return"]
        if getattr(returned, "__module__", "").startswith("howsure"):
            assert f".{returned.__name__}()" in reference

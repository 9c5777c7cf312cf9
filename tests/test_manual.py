"""Each page's examples run in order, in a folder that looks like a fresh checkout.

The `pycon` blocks of docs/api.md are the docstrings' own, and run as doctests.
"""

import re
import runpy
import shlex
import shutil

import pytest
from examples import ROOT, run_python

from bayesresid.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHARED = ROOT.parent / "shared"
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)


def runs_here(command):
    """Not installing, testing or benchmarks, and of the studies only the small one."""
    if command[:2] == ["bayesresid", "study"]:
        return "models/studies/small.toml" in command
    return command[:1] == ["bayesresid"]


def examples(page):
    """The place of each example, with its Python source or its command's words."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        place = f"{page.name}, the block at line {line}"
        if block[1] == "python":
            yield place, block[2]
            continue
        for typed in block[2].replace("\\\n", " ").splitlines():
            command = shlex.split(typed.removeprefix("./run "), comments=True)
            if runs_here(command):
                yield place, command


def needs_real_data(example):
    words = [example] if isinstance(example, str) else example
    named = re.findall(r"models/[\w/.-]+\.toml", " ".join(words))
    texts = [*words, *((ROOT / spec).read_text("utf-8") for spec in named)]
    return any("../shared/data" in text for text in texts)


def status_of(command):
    try:
        return main(command[1:])
    except SystemExit as stop:
        return stop.code


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT / "models", folder / "models")
    (tmp_path / "shared").symlink_to(SHARED)
    # Several pages run the small study, which the studies' own tests run at full length.
    small = folder / "models" / "studies" / "small.toml"
    small.write_text(
        re.sub(r"replicates = \d+", "replicates = 2", small.read_text("utf-8")), "utf-8"
    )
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name
)
def test_the_examples_run(page, checkout):
    namespace, left_out = {"__name__": "__main__"}, []
    for place, example in examples(page):
        if needs_real_data(example) and not (SHARED / "data").is_dir():
            left_out.append(place)
        elif isinstance(example, str):
            run_python(example, place, namespace)
        else:
            assert status_of(example) == 0, f"{place}: {shlex.join(example)}"
    if left_out:
        pytest.skip(f"the rest ran, but these need ../shared/data: {'; '.join(left_out)}")


def test_the_api_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    is_current = generator["PAGE"].read_text("utf-8") == generator["render"]()
    assert is_current, "docs/api.md is out of date. Rewrite it: ./run python docs/make_api.py"

"""The manual's commands parse, its Python runs, and its links lead somewhere."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

import cotgraph
from cotgraph.cli import app
from docs import write_reference
from tests.ddgae.examples import rings_and_cliques, write_tu

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["cotgraph"]:
            app.parse_args(words[1:], exit_on_error=False)
        if module := re.search(r"python -m (benchmarks\.\w+)", line):
            assert (ROOT / f"{module[1].replace('.', '/')}.py").exists()


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if f"docs/{page}" not in readme] == ["README.md"]


def test_the_reference_is_current():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.reference(), "Run make docs."


def test_python_examples_run(tmp_path, tiny_model, trace_files, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(trace_files[0].parent, tmp_path / "work"))
    shutil.make_archive(
        "MUTAG", "zip", write_tu(tmp_path / "MUTAG", rings_and_cliques(12), "MUTAG")
    )
    monkeypatch.setattr(cotgraph, "analyze", partial(cotgraph.analyze, model=tiny_model))
    for page in PAGES:  # The README's comes first, and makes the run that the others open.
        names = {}
        for code in blocks(page, "python"):
            exec(code, names)
    assert "same_length" in capsys.readouterr().out

"""The manual's commands parse, its Python runs, and its links lead somewhere."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

import cotgraph
from cotgraph.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse_and_links_exist(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("cotgraph "):
            app.parse_args(shlex.split(line, comments=True)[1:], exit_on_error=False)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []


def test_python_examples_run(tmp_path, tiny_model, trace_files, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(trace_files[0].parent, tmp_path / "work"))
    monkeypatch.setattr(cotgraph, "analyze", partial(cotgraph.analyze, model=tiny_model))
    for page in ("README.md", "comparing.md", "training.md"):
        for code in blocks(page, "python"):
            exec(code, {})
    assert "same_length" in capsys.readouterr().out

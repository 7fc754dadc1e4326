"""The manual's commands print what it shows, its Python runs, and its links lead somewhere."""

import re
import shlex
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cotgraph
from cotgraph.cli import app, main
from docs import write_reference
from tests.ddgae.examples import rings_and_cliques, write_tu
from tests.tiny import CHAT_TEMPLATE, save_causal

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def lines_of(page):
    return "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()


def test_commands_parse():
    commands = [shlex.split(line, comments=True) for page in PAGES for line in lines_of(page)]
    ours = [words[1:] for words in commands if words[:1] == ["cotgraph"]]
    parsed = {app.parse_args(words, exit_on_error=False)[0].__name__ for words in ours}
    assert {name for name in app if not name.startswith("-")} - parsed <= {"demo", "graphs"}


def test_shown_output_is_what_the_commands_print(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "src/cotgraph/samples", tmp_path / "work"))
    sessions = [session for page in PAGES for session in blocks(page, "console")]
    assert sessions
    for session in sessions:
        command, *shown = session.splitlines()
        assert main(shlex.split(command.removeprefix("$ cotgraph"))) == 0
        printed = capsys.readouterr()
        lines = iter((printed.err + printed.out).splitlines())
        # `in` consumes the lines, so they must come in the order shown.
        assert [line for line in shown if line != "…" and line not in lines] == [], printed


def test_benchmarks_that_are_named_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES.values())
    named = set(re.findall(r"python -m (benchmarks[.\w]+)", text))
    assert named
    assert [name for name in named if not find_spec(name)] == []


def test_links_lead_somewhere():
    links = [
        (page.parent / file if file else page, anchor)
        for page in PAGES.values()
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    ]
    assert len(links) > len(PAGES)
    assert [target for target, _ in links if not target.exists()] == []
    assert [link for link in links if link[1] and link[1] not in anchors(link[0])] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if f"{page})" not in readme] == ["README.md"]


def test_the_reference_is_current():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.reference(), "Run make docs."


def test_python_examples_run(tmp_path, tiny_model, trace_files, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(trace_files[0].parent, tmp_path / "work"))
    shutil.make_archive(
        "MUTAG", "zip", write_tu(tmp_path / "MUTAG", rings_and_cliques(20), "MUTAG")
    )
    shutil.copy("reasoning.jsonl", "kept.jsonl")
    save_causal("tuned", chat_template=CHAT_TEMPLATE)
    monkeypatch.setattr(cotgraph, "analyze", partial(cotgraph.analyze, model=tiny_model))
    cotgraph.analyze("base.jsonl", "reasoning.jsonl", out="runs/first")
    for page in PAGES:
        names = {}
        for code in blocks(page, "python"):
            exec(code, names)
    assert "same_length" in capsys.readouterr().out

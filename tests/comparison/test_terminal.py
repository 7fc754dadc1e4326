import re
import shutil

import pandas as pd
import pytest

import cotgraph
from cotgraph.cli import main
from cotgraph.comparison.groups import group_facts
from cotgraph.runs.trace_set import open_trace_set
from tests.tiny import make_traces


def printed(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    out, err = capsys.readouterr()
    assert not re.search(r"\bnan\b", out)
    return out, err


def test_analyze_ends_with_one_screen_that_leads_with_the_thinking(capsys, thinking_run, tmp_path):
    run = shutil.copytree(thinking_run.folder, tmp_path / "run")
    out, err = printed(capsys, "analyze", run, "--out", run)
    assert re.search(r"^r1 +30 +0 +2 ", out, re.MULTILINE)
    assert re.search(r"thinking +equal stretch +whole trace +equal stretch", out)
    assert re.search(r"^steps +[\d.]+ < ([\d.]+) +[\d.]+ > \1", out, re.MULTILINE)
    assert "Lower in the thinking but higher in the whole trace: words, steps" in out
    assert sum(1 + len(line) // 100 for line in out.splitlines()) <= 30
    assert "Another draw of the codebook changes the verdict on" in err


def test_compare_shows_the_whole_trace_beside_a_part_unless_told_otherwise(capsys, thinking_run):
    out, _ = printed(capsys, "compare", thinking_run.folder, "--part", "reply", "--metric", "grade")
    assert re.search(r"reply +equal stretch +whole trace", out)
    assert re.search(r"^grade +45.5 > 15.5 +\+30.0 \[30.0, 30.0\]", out, re.MULTILINE)
    assert "thinking" not in printed(capsys, "compare", thinking_run.folder, "--part", "all")[0]


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory, tiny_model):
    rows = [row for n in range(14) for row in make_traces(1 + n % 3, seed=n, group=f"step-{n}")]
    rows[0]["text"] = "The answer is 1.\n" + "Wait, let me check that once more.\n" * 150
    out = tmp_path_factory.mktemp("runs") / "checkpoints"
    return cotgraph.analyze(pd.DataFrame(rows), out=out, model=tiny_model, k=8)


def test_many_contrasts_take_a_column_each(capsys, checkpoints):
    out, _ = printed(capsys, "compare", checkpoints.folder)
    assert re.search(r"Against step-0\n +step-2 +step-3 +step-4\n", out)
    assert "(3 more)" in out
    assert len(out.splitlines()) < 60


def test_a_groups_words_are_counted_in_loops_and_after_the_answer(checkpoints):
    facts = group_facts(open_trace_set([checkpoints]))
    assert facts["looping"].tolist() == [1] + [0] * 13
    assert facts["share_in_loops"][0] > 0.9
    assert facts["share_after_answer"][0] == pytest.approx(1050 / 1054)
    assert not facts["share_in_loops"][1:].any()


def test_a_run_that_kept_no_vectors_is_not_refitted(capsys, thinking_run, tmp_path):
    lent = ("--codebook", thinking_run.folder, "--discard-vectors")
    out, err = printed(capsys, "analyze", thinking_run.folder, *lent, "--out", tmp_path)
    assert "r1 against base" in out
    assert "Another draw" not in err


def test_one_groups_undefined_mean_is_said_in_words(capsys, trace_files, tiny_model, tmp_path):
    options = ("--model", tiny_model, "--k", 1, "--limit", 2, "--out", tmp_path / "run")
    assert "undefined" in printed(capsys, "analyze", trace_files[0], *options)[0]

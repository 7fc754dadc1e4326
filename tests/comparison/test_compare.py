"""`compare` on files: sides, parts, accuracy, the rule on length, and a user's own metrics."""

import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from tests.tiny import make_traces

FIGURES = ["difference", "ci_low", "ci_high", "p_value", "verdict"]


def by_row(table):
    return table.set_index(["metric", "control"]).sort_index()


def groups(**rows):
    return pd.concat(pd.DataFrame(some).assign(group=name) for name, some in rows.items())


def rewritten(rows, rewrite):
    return [row | {"text": rewrite(row["text"].split("\n"))} for row in rows]


def test_files_are_compared_with_no_torch(trace_files):
    code = (
        "import sys, cotgraph; cotgraph.compare(*sys.argv[1:]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, *trace_files], check=True)


def test_the_thinking_leads_and_a_trace_with_no_markers_serves_as_either_part(thinking_traces):
    steps = {
        part: by_row(cotgraph.compare(thinking_traces, part=part)).loc["steps", "none"]
        for part in (None, "all", "reply")
    }
    thoughts = [row["text"].count("\n") + 1 for row in make_traces(30, 3, seed=1)]
    assert steps[None][["part", "group_mean"]].tolist() == ["thinking", np.mean(thoughts)]
    assert steps[None]["baseline_mean"] == steps["all"]["baseline_mean"]
    assert [row["verdict"] for row in steps.values()] == ["lower", "higher", "higher"]
    assert steps["reply"][["n", "missing", "traces"]].tolist() == [28, 2, 56]


@pytest.mark.parametrize(
    "layout",
    [
        lambda lines: "<think>\n" + "\n".join(lines) + "\n</think>",
        lambda lines: "\n\n\n".join(lines),
        lambda lines: " \r\n".join(lines) + "\r\n",
    ],
    ids=["markers", "blank lines", "line endings"],
)
def test_layout_makes_no_finding(layout):
    rows = rewritten(make_traces(60), lambda lines: "\n".join([*lines, "The answer is 1."]))
    table = cotgraph.compare(groups(plain=rows, laid_out=rewritten(rows, layout)))
    assert set(table["verdict"]) == {"unclear"}
    assert table.dropna(subset="p_value")["difference"].abs().max() < 1e-9


def test_accuracy_comes_first_and_is_graded_where_there_are_only_golds():
    rows = [{"question": f"What is {n} + 1?", "gold": str(n + 1)} for n in range(40)]
    good = [row | {"text": f"I add one.\nThe answer is {row['gold']}."} for row in rows]
    bad = good[:10] + [row | {"text": "I add one.\nThe answer is 99."} for row in rows[10:]]
    first = cotgraph.compare(groups(good=good, bad=bad)).iloc[0]
    assert first[["metric", "group_mean", "baseline_mean"]].tolist() == ["accuracy", 0.25, 1]
    assert first["verdict"] == "lower"
    assert first["ci_low"] < -0.75 < first["ci_high"]
    assert "accuracy" not in set(
        cotgraph.compare(groups(a=good, b=bad).drop(columns="gold")).metric
    )


def test_an_empty_reply_counts_as_wrong():
    rows = [row | {"correct": True} for row in make_traces(20)]
    silent = rows[:5] + [row | {"text": ""} for row in rows[5:]]
    table = by_row(cotgraph.compare(groups(a=rows, b=silent)))
    assert table.loc[("accuracy", "none"), ["group_mean", "n"]].tolist() == [0.25, 20]
    assert table.loc[("words", "none"), ["difference", "n", "unshared"]].tolist() == [0, 5, 15]


def attempts(samples):
    """The better model writes more. Within a model and question, a right attempt writes less."""
    rng = random.Random(0)
    rows = []
    for group, skill, lines in (("weak", 0.25, 4), ("strong", 0.75, 14)):
        for number in list(range(40)) * samples:
            right = rng.random() < skill
            text = "\n".join(f"Add {n} to it." for n in range(lines - right + rng.randint(0, 1)))
            rows.append({"question": f"Q{number}", "text": text, "correct": right, "group": group})
    return pd.DataFrame(rows)


def test_by_correct_holds_the_model_and_the_question_fixed():
    row = by_row(cotgraph.compare(attempts(6), by="correct")).loc["steps", "none"]
    assert row[["group", "paired", "confounded", "verdict"]].tolist() == [
        "True",
        True,
        False,
        "lower",
    ]
    assert row["difference"] == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("within", [None, "group"])
def test_by_correct_finds_nothing_where_each_model_has_one_attempt(within, caplog, printed):
    table = cotgraph.compare(attempts(1), by="correct", within=within)
    assert table["confounded"].all()
    assert set(table["verdict"]) == {"unclear"}
    assert "cannot tell right attempts from wrong" in caplog.text
    assert cotgraph.find_phrases(attempts(1), by="correct", within=within).empty
    out = printed(attempts(1), "--by", "correct", *["--within", "group"] * bool(within))
    assert "No finding for right against wrong" in out
    assert "words" not in out


@pytest.mark.parametrize("half", [0, 1], ids=["first", "second"])
def test_nothing_remains_or_reverses_against_a_traces_own_half(half):
    def framed(lines):
        return "\n".join(["First I read the question again."] * 2 + lines + ["Wait, check it."] * 2)

    rows = rewritten(make_traces(150, 12), framed)
    cut = [(row, len(row["text"]) // 2) for row in rows]
    halves = [row | {"text": row["text"][at:] if half else row["text"][:at]} for row, at in cut]
    table = cotgraph.compare(groups(half=halves, whole=rows), phrase=["apples", "wait", "first"])
    assert not {"remains", "reverses"} & set(table["verdict"])


def test_a_phrase_said_at_the_same_rate_for_longer_is_no_more_than_length():
    traces = groups(short=make_traces(100, 8), long=make_traces(100, 30, seed=1))
    verdicts = by_row(cotgraph.compare(traces, phrase="apples")).loc["says_apples", "verdict"]
    assert verdicts[["none", "same_length"]].tolist() == ["higher", "no more than length"]


@pytest.mark.parametrize("lines", [12, 60], ids=["as long", "far longer"])
@pytest.mark.parametrize("place", range(3), ids=["start", "middle", "end"])
def test_a_planted_habit_is_never_called_length_and_its_place_is_found(place, lines):
    def work(some):
        return [f"So the total is {number} + 2 apples." for number in range(len(some))]

    def planted(some):
        at = (2 * place + 1) * len(some) // 6
        return "\n".join([*work(some)[:at], "Wait, let me check that.", *work(some)[at:]])

    plain = rewritten(make_traces(80, 12), lambda some: "\n".join(work(some)))
    habit = rewritten(make_traces(80, lines, seed=1), planted)
    table = by_row(cotgraph.compare(groups(plain=plain, habit=habit), phrase="Let me check"))
    for metric in ("check_share", "says_let_me_check"):
        assert table.loc[(metric, "none"), "verdict"] == "higher"
        assert table.loc[(metric, "same_length"), "verdict"] in ("remains", "higher", "unclear")
    thirds = table.loc["check_share"].loc[["first_third", "middle_third", "last_third"]]
    assert (thirds["verdict"] == "higher").tolist() == [third == place for third in range(3)]


def test_a_function_is_cut_and_corrected_like_any_count(thinking_traces):
    metric = {"waits": lambda text: text.count("Wait"), "length": len}
    table = by_row(cotgraph.compare(thinking_traces, metric=metric, phrase="wait", part="all"))
    assert len(table.loc["waits"]) == 5
    pd.testing.assert_frame_equal(table.loc["waits", FIGURES], table.loc["says_wait", FIGURES])
    means = thinking_traces["text"].str.len().groupby(thinking_traces["group"]).mean()
    assert table.loc[("length", "none"), "difference"] == pytest.approx(means["r1"] - means["base"])
    assert table.loc[("length", "same_start"), "group_mean"] < means["r1"]


def test_a_column_is_compared_raw_even_if_it_was_stored_as_text(thinking_traces):
    columns = ["mark", "written", "correct", "words"]
    table = by_row(cotgraph.compare(thinking_traces, metric=columns))
    for name in ("mark", "written"):
        assert table.loc[name, ["difference", "verdict"]].to_numpy().tolist() == [[30, "higher"]]
    accuracy = thinking_traces["correct"][30:].mean()
    assert table.loc[("correct", "none"), "group_mean"] == pytest.approx(accuracy)
    assert len(table.loc["words"]) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"baseline": "bass"}, "not one of: base, r1"),
        ({"by": "level"}, "no such column"),
        ({"within": "group"}, "nothing to compare"),
        ({"metric": "score"}, "score: no such column"),
        ({"metric": "judge"}, "has 'ok', which is not a finite number"),
        ({"metric": {"first": lambda text: text[0]}}, "first failed on trace .*returns a number"),
        ({"metric": {"ratio": lambda text: 1 / text.count("@")}}, "ratio failed.*ZeroDivision"),
        ({"metric": lambda text: 1}, "give each function a name"),
        ({"metric": {"three": 3}}, "a column or a function"),
    ],
)
def test_bad_options_are_refused_with_the_remedy(thinking_traces, options, words):
    with pytest.raises(CotgraphError, match=words):
        cotgraph.compare(thinking_traces, **options)


@pytest.mark.parametrize(
    ("count", "words"), [(1, "nothing to compare"), (502, "501 contrasts, past the limit of 500")]
)
def test_one_group_or_too_many_are_refused(count, words):
    traces = pd.DataFrame({"question": "Q", "text": "A.", "group": [f"g{n}" for n in range(count)]})
    with pytest.raises(CotgraphError, match=words):
        cotgraph.compare(traces)

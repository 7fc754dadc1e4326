import json
import random
import re

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from tests.tiny import make_traces


def series(names, questions=20, shared=True):
    """Each group is a little longer than the one before, and more often right and flattering."""
    rng, rows = random.Random(0), []
    for place, name in enumerate(names):
        along = place / (len(names) - 1)
        for row in make_traces(questions, 6, seed=place):
            work = [f"Then add {number} more." for number in range(round(8 * along))]
            praise = ["What a splendid puzzle."] * (rng.random() < along)
            text = "\n".join([row["text"], *work, *praise])
            question = row["question"] + ("" if shared else f" ({place})")
            right = rng.random() < 0.2 + 0.7 * along
            rows.append({"question": question, "text": text, "correct": right, "group": name})
    return pd.DataFrame(rows)


STEPS = [f"step-{step}" for step in (0, 50, 100, 400, 1000)]


@pytest.mark.parametrize("shared", [True, False], ids=["paired", "unpaired"])
def test_one_test_covers_the_series_whatever_order_its_rows_come_in(shared):
    traces = series(STEPS, shared=shared)
    trends = cotgraph.find_trends(traces.sample(frac=1, random_state=0), phrase="splendid")
    assert list(trends.columns[:5]) == ["metric", "first", "last", "p_value", "verdict"]
    trends = trends.set_index("metric")
    assert set(trends["verdict"][["accuracy", "words", "says_splendid"]]) == {"rises"}
    assert trends["verdict"]["has_loop"] == "unclear"
    backwards = traces.replace({"group": dict(zip(STEPS, STEPS[::-1], strict=True))})
    assert cotgraph.find_trends(backwards).set_index("metric")["verdict"]["words"] == "falls"
    accuracy = traces.groupby("group", sort=False)["correct"].mean().tolist()
    assert trends.loc["accuracy", "curve"] == pytest.approx(accuracy)
    assert trends.loc["says_splendid", ["first", "last", "paired"]].tolist() == [0, 1, shared]


@pytest.mark.parametrize(
    "names",
    [
        ["run/checkpoint-50", "run/checkpoint-100", "run/checkpoint-1000"],
        ["ppo_global_step_500_eval", "ppo_global_step_1k_eval", "ppo_global_step_2k_eval"],
        ["Qwen2.5-500M-Instruct", "Qwen2.5-1.5B-Instruct", "Qwen2.5-14B-Instruct"],
        ["epoch 0.5", "epoch 1", "epoch 10"],
        ["9", "10", "200"],
    ],
)
def test_steps_and_sizes_are_read_from_names(names):
    traces = series(names, questions=8)
    steps = (traces["text"].str.count("\n") + 1).groupby(traces["group"], sort=False).mean()
    trends = cotgraph.find_trends(traces[::-1]).set_index("metric")
    assert trends.loc["steps", "curve"] == pytest.approx(steps.tolist())


def test_each_line_of_checkpoints_is_a_series_and_a_numeric_column_makes_one():
    lines = [series([f"{line}/{step}" for step in STEPS[:3]], 8) for line in ("sft", "rl")]
    both = pd.concat([*lines, pd.DataFrame(make_traces(8, group="base"))])
    assert cotgraph.find_trends(both)["series"].unique().tolist() == ["sft", "rl"]
    hot = series([0.2, 0.6, 1.0]).rename(columns={"group": "temperature"})
    assert (
        cotgraph.find_trends(hot, by="temperature").set_index("metric")["verdict"]["words"]
        == "rises"
    )


@pytest.mark.parametrize("names", [["base", "tuned", "other"], ["seed-1", "seed-2", "seed-3"]])
def test_groups_with_no_order_have_no_trend(names):
    with pytest.raises(CotgraphError, match="no order"):
        cotgraph.find_trends(series(names, questions=3))


def test_the_terminal_shows_every_group_then_curves_and_json_has_them_too(printed):
    out = printed(series(STEPS))
    assert all(
        re.search(rf"^{name} +[\d.]+% \(\d+ to \d+\) +20", out, re.MULTILINE) for name in STEPS
    )
    assert "From step-0 to step-1000: 5 stages, paired on 20 questions, 100 traces" in out
    assert re.search(r"^accuracy +[\d.]+% +[\d.]+% +[▁-█]{5} +rises", out, re.MULTILINE)
    assert re.search(r"splendid puzzle.* 0% +100% .* rises", out)
    assert "against step-0" not in out
    first = json.loads(printed(series(STEPS), "--json"))[0]
    assert pd.DataFrame(first["trends"])["verdict"].equals(
        cotgraph.find_trends(series(STEPS))["verdict"]
    )
    assert any("splendid" in row["phrase"] for row in first["phrase_trends"])


def test_a_step_may_be_named_by_its_number():
    assert set(cotgraph.compare(series(STEPS[:3], 5), baseline=100)["baseline"]) == {"step-100"}

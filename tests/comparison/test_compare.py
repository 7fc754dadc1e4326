from types import SimpleNamespace

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.comparison.contrasts import find_contrasts, why_not_comparable
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.verdicts import CUTS, add_verdicts
from cotgraph.comparison.wording import sentences
from cotgraph.metrics.table import METRICS
from tests.tiny import save_causal


def test_every_metric_depth_and_k_under_each_control(tiny_run):
    table = cotgraph.compare(tiny_run, baseline="reasoning")
    metrics = table.groupby("control")["metric"].agg(set)
    assert metrics["none"] == set(METRICS)
    assert {"words", "tokens", "steps"} <= metrics["none"] - metrics["same_length"]
    assert all({"cycle_count", "check_share", "has_loop"} <= metrics[cut] for cut in CUTS)
    assert len(metrics["shuffled"]) == 8
    assert set(table.groupby(["control", "metric"]).size()) == {4}
    assert set(table["part"]) == {"all"}
    row = table.query("control == 'none' and metric == 'nodes' and depth == 0.5 and k == 12").iloc[
        0
    ]
    means = tiny_run.summary().query("depth == 0.5 and k == 12").set_index("group")["nodes"]
    assert (row["group"], row["baseline"], row["n"]) == ("base", "reasoning", 30)
    assert row["difference"] == pytest.approx(means["base"] - means["reasoning"])
    pd.testing.assert_frame_equal(table, cotgraph.compare([tiny_run.folder], baseline="reasoning"))


def test_by_splits_on_any_column(tiny_run, caplog):
    table = cotgraph.compare(tiny_run, by="correct", within="group")
    contrasts = table[["within", "group", "baseline"]].drop_duplicates().to_numpy().tolist()
    assert contrasts == [["base", "True", "False"], ["reasoning", "True", "False"]]
    assert "pools the groups" not in caplog.text
    assert set(cotgraph.compare(tiny_run, by="correct", baseline="true")["group"]) == {"False"}
    assert "pools the groups" in caplog.text


def test_across_observers_only_the_hop_forms_are_ranked(tmp_path, tiny_run, trace_files, caplog):
    model = save_causal(tmp_path / "model", config={"num_hidden_layers": 2})
    other = cotgraph.analyze(trace_files[0], out=tmp_path / "other", model=model, depth=0.5, k=8)
    table = cotgraph.compare(tiny_run, other)
    assert set(table["group"]) == {"reasoning", "other/base"}
    assert set(zip(table["depth"], table["k"], strict=True)) == {(0.5, 8)}
    assert "hop_diameter" in set(table["metric"])
    assert not {"diameter", "path_length", "small_world"} & set(table["metric"])
    assert "Use their hop forms" in caplog.text
    assert cotgraph.report(tiny_run, other, out=tmp_path / "both.html").stat().st_size

    other = cotgraph.analyze(trace_files[0], out=other, model=model, depth=0.5, k=7)
    with pytest.raises(CotgraphError, match="no depth and k in common"):
        cotgraph.compare(tiny_run, other)
    with pytest.raises(CotgraphError, match="nothing to compare"):
        cotgraph.compare(other)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"baseline": "bass"}, "not one of: base, reasoning"), ({"by": "level"}, "no such column")],
)
def test_unknown_names_list_the_known(tiny_run, options, words):
    with pytest.raises(CotgraphError, match=words):
        cotgraph.compare(tiny_run, **options)


@pytest.mark.parametrize(
    ("interval", "p_value", "ending"),
    [
        ((-0.5, -0.1), 0.01, ", but less often over an equal stretch"),
        ((0.1, 0.3), 0.01, ", and still more often over an equal stretch"),
        ((-0.2, 0.2), 0.9, ", which is no more than length"),
        ((-0.9, 0.9), 0.9, "; over an equal stretch the difference is unclear"),
    ],
)
def test_finding_nothing_is_not_called_length(interval, p_value, ending):
    common = {
        "group": "b",
        "baseline": "a",
        "depth": 1,
        "k": 5,
        "metric": "cycle_count",
        "n": 9,
        "missing": 0,
        "baseline_mean": 1.25,
    }
    columns = ["control", "group_mean", "difference", "ci_low", "ci_high", "p_value"]
    rows = [
        ("none", 3.25, 2, 1.8, 2.2, 0.001),
        *((cut, 1, sum(interval) / 2, *interval, p_value) for cut in CUTS),
    ]
    table = add_verdicts(pd.DataFrame(rows, columns=columns).assign(**common))
    sentence = sentences(table)["cycle_count"]
    assert sentence.startswith(f"Revisits a node 2.6 times as often (3.25 against 1.25){ending}")


def test_checks_and_doubts_lead_the_kinds_in_plain_words():
    gaps = {"conclude": -0.3, "plan": 0.2, "work": 0.1, "doubt": -0.02, "check": 0.01}
    rows = pd.DataFrame({"metric": [f"{kind}_share" for kind in gaps], "difference": gaps.values()})
    rows = rows.assign(
        **{"group": "b", "baseline": "a", "depth": 1, "k": 5, "control": "none"},
        **{"n": 9, "missing": 0, "p_value": 0},
        **dict.fromkeys(["ci_low", "ci_high"], rows["difference"]),
        baseline_mean=0.4,
        group_mean=0.4 + rows["difference"],
    )
    assert list(sentences(add_verdicts(rows)).values()) == [
        "Doubts itself less (38.0% against 40.0%).",
        "Checks its work more (41.0% against 40.0%).",
        "Spends less on concluding (10.0% against 40.0%).",
    ]


def test_a_sentence_says_when_it_rests_on_fewer_questions(tiny_run):
    rows = tiny_run.comparison.query("depth == 1 and k == 12")
    row = rows.query("metric == 'hop_small_world' and control == 'none'").iloc[0]
    steps, small_world = (sentences(rows)[name] for name in ("steps", "hop_small_world"))
    assert "in hops" in small_world
    assert row["missing"] > 0
    assert f"on the {row['n']} questions where it is defined" in small_world
    assert "questions" not in steps


def test_a_difference_needs_all_four_cuts_and_length_needs_one():
    def verdict(*cuts):
        rows = [("none", 2, 1.8, 2.2, 0.001)]
        rows += [
            (cut, at, at - 0.2, at + 0.2, 0.001 if abs(at) > 0.2 else 0.9)
            for cut, at in zip(CUTS, cuts, strict=True)
        ]
        table = pd.DataFrame(
            rows, columns=["control", "difference", "ci_low", "ci_high", "p_value"]
        )
        return add_verdicts(table.assign(depth=1, k=5, metric="nodes"))["verdict"][1]

    assert verdict(0.5, 0.5, 0.5, 0.5) == "remains"
    assert verdict(-0.5, -0.5, -0.5, -0.5) == "reverses"
    assert verdict(0.5, 0.5, 0.5, -0.5) == "unclear"
    assert verdict(0.5, 0.5, 0.1, 0.5) == "no more than length"


def test_the_limit_counts_contrasts_and_not_cells():
    traces = pd.DataFrame({"group": list(map(str, range(502))) * 2, "question_id": 0})
    traces["correct"] = traces.index < 502
    some = traces[traces.index % 502 < 300].reset_index()
    assert len(find_contrasts(some, CompareOptions(by="correct", within="group"))) == 300
    with pytest.raises(CotgraphError, match="501 contrasts, past the limit of 500"):
        find_contrasts(traces, CompareOptions())
    assert why_not_comparable(SimpleNamespace(groups=range(501))) is None
    assert "501 contrasts" in why_not_comparable(SimpleNamespace(groups=range(502)))


def test_a_group_is_never_held_against_itself(tiny_run):
    pairs = [("base", "base"), ("reasoning", "base")]
    (contrast,) = find_contrasts(tiny_run.traces, CompareOptions(), pairs)
    assert contrast.labels == {"group": "reasoning", "baseline": "base"}
    with pytest.raises(CotgraphError, match="nothing to compare"):
        cotgraph.compare(tiny_run, within="group")

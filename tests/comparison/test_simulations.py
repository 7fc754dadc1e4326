"""The comparison on made-up paths whose truth is known. Every draw is seeded."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cotgraph.comparison import controls, estimates
from cotgraph.comparison.contrasts import Sides, find_contrasts
from cotgraph.comparison.differences import families_of, family_table
from cotgraph.comparison.estimates import Measured, estimate
from cotgraph.comparison.groups import means_over_questions
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.series import Series, trend_table
from cotgraph.comparison.verdicts import CUTS, add_verdicts
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import METRICS
from cotgraph.topology.compiled import MEASURES
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths

# One family with all of the false alarms, so that a few trials can see its level.
(GRAPHS,) = families_of(METRICS[name] for name in MEASURES[1:])
GRAPHS = replace(GRAPHS, metrics=[METRICS["steps"], *GRAPHS.metrics], share=1)
K = 12
CENTROIDS = np.random.default_rng(0).normal(size=(K, 4)).astype(np.float32)
DESIGNS = pytest.mark.parametrize("shared", [True, False], ids=["paired", "unpaired"])


def walks(rng, count, lengths=(6, 16), back=0.0):
    """Random walks that go back to the node before last with the extra chance `back`."""
    made = []
    for length in rng.integers(*lengths, size=count):
        walk = [rng.integers(K)]
        while len(walk) < length:
            goes_back = len(walk) > 1 and rng.random() < back
            walk.append(walk[-2] if goes_back else (walk[-1] + rng.integers(1, K)) % K)
        made.append(walk)
    return made


def compare(baseline, group, shared=True, questions=None, seed=0):
    paths = Paths.from_lists([*baseline, *group])
    if questions is None:
        questions = [*range(len(baseline)), *range(len(group))] if shared else range(len(paths))
    traces = pd.DataFrame(
        {"group": ["a"] * len(baseline) + ["b"] * len(group), "question_id": questions}
    )
    split = SplitTraces(
        traces, pd.DataFrame(index=range(len(paths.nodes))), paths.offsets, (), None
    )
    chosen = ChosenSteps.of(split, Graphs(paths, [CENTROIDS], np.zeros(len(paths), int)))
    (contrast,) = find_contrasts(traces, CompareOptions())
    measured = controls.Controls(chosen, GRAPHS.metrics).measure(contrast.sides, GRAPHS.controls)
    return family_table(contrast, GRAPHS, [{None: measured}], seed).set_index(["control", "metric"])


def skewed_walks(rng, count):
    """Most are short, and a few go on and on, as real traces do."""
    lengths = 3 + rng.lognormal(1.2, 0.9, count).astype(int)
    moves = np.split(rng.integers(1, K, lengths.sum()), lengths.cumsum()[:-1])
    return [own.cumsum() % K for own in moves]


@pytest.mark.parametrize(
    ("shared", "samples"),
    [(True, 1), (True, 8), (False, 1), (False, 8)],
    ids=["paired", "paired, 1 against 8", "unpaired", "unpaired, 1 against 8"],
)
def test_a_model_differs_from_itself_about_one_time_in_twenty(shared, samples, monkeypatch):
    monkeypatch.setattr(estimates, "RESAMPLES", 199)
    monkeypatch.setattr(estimates, "CLOSE_CALL", 0)
    monkeypatch.setattr(controls, "STEPS_TO_SPEND", 0)
    rng, trials = np.random.default_rng(1), 60
    questions = [*range(20), *np.repeat(range(20), samples) + 20 * (not shared)]
    tables = [
        compare(skewed_walks(rng, 20), skewed_walks(rng, 20 * samples), questions=questions)
        for _ in range(trials)
    ]
    alarms = sum((table["p_value"] < 0.05).groupby("control").any() for table in tables)
    assert alarms.max() <= stats.binom.ppf(0.999, trials, 0.05), alarms
    assert 0 < alarms.mean() / trials <= 0.09, alarms
    rows = pd.concat(tables).dropna(subset="p_value")
    assert 0.93 < ((rows["ci_low"] <= 0) & (rows["ci_high"] >= 0)).mean() < 0.98


@DESIGNS
def test_an_opening_and_an_ending_unlike_the_body_make_no_difference_remain(shared):
    rng = np.random.default_rng(7)

    def framed(length):
        bodies = (4 + rng.integers(1, K - 4, (200, length)).cumsum(axis=1) % (K - 4)).tolist()
        return [[0, 1, *body, 2, 3] for body in bodies]

    table = compare(framed(8), framed(30), shared)
    assert table.loc[("same_length", "cycle_count"), "p_value"] < 0.05  # One cut alone is fooled.
    assert table.loc[("same_length", "cycle_count"), "verdict"] == "no more than length"
    assert set(table.loc["same_length", "verdict"]) <= {"no more than length", "unclear"}


def test_each_cut_keeps_its_own_piece_of_the_longer_walk():
    longer = [0, 1, 0, 1, 2, 3, 4, 5, 6, 0]
    table = compare([[0, 1, 2, 3]] * 2, [longer] * 2).xs("nodes", level="metric")
    stretches = [len(set(longer[start : start + 4])) for start in range(7)]
    assert table.loc[list(CUTS), "group_mean"].tolist() == pytest.approx(
        [np.mean(stretches), len({0, 1}), len({4, 5, 6, 0}), len({0, 1, 6})]
    )


def test_no_verdict_turns_on_the_seed():
    rng = np.random.default_rng(8)
    for _ in range(20):
        sides = walks(rng, 30), walks(rng, 30, back=0.15)
        if compare(*sides)["p_value"].between(0.045, 0.055).any():
            break
    else:
        pytest.fail("There was no close call to settle.")
    tables = [compare(*sides, seed=seed) for seed in range(8)]
    assert len({tuple(table["verdict"]) for table in tables}) == 1
    assert len({tuple(table["p_value"].dropna()) for table in tables}) > 1


@DESIGNS
def test_a_difference_of_length_alone_disappears(shared):
    rng = np.random.default_rng(2)
    table = compare(walks(rng, 300), walks(rng, 300, lengths=(20, 60)), shared)
    assert table.loc[("none", "cycle_count"), "verdict"] == "higher"
    assert table.loc[("same_length", "cycle_count"), "verdict"] == "no more than length"
    assert (table.loc["same_length", "p_value"] > 0.05).all()


@DESIGNS
def test_saying_every_step_twice_creates_no_difference(shared):
    once = walks(np.random.default_rng(3), 100)
    table = compare(once, [np.repeat(walk, 2) for walk in once], shared)
    assert table.index[table["p_value"] < 0.05].tolist() == [
        ("none", "steps"),
        ("none", "longest_stall"),
    ]
    np.testing.assert_allclose(table.loc["same_length", "difference"], 0, atol=1e-9)


@DESIGNS
def test_a_planted_difference_is_found_under_both_controls(shared):
    rng = np.random.default_rng(4)
    table = compare(walks(rng, 150), walks(rng, 150, lengths=(20, 40), back=0.5), shared)
    assert table.loc[("same_length", "cycle_count"), "verdict"] == "remains"
    assert table.loc[("shuffled", "edges"), "verdict"] == "lower"


def test_a_longer_group_that_loops_less_is_said_to_reverse():
    rng = np.random.default_rng(5)
    table = compare(walks(rng, 150, back=0.4), walks(rng, 150, lengths=(40, 60)))
    assert table.loc[("same_length", "cycle_count"), "verdict"] == "reverses"


def test_the_question_is_the_unit():
    line = list(range(K))
    baseline = [line[:2]] * 5 + [line[:4]]
    group = [line[:3], line[:5], line[:9], line[:7], line[:7]]
    table = compare(baseline, group, questions=[*"aaaabx", *"aabyz"])
    row = table.loc[("none", "steps")]
    assert not row["paired"]
    assert (row["group_mean"], row["baseline_mean"], row["n"]) == (
        pytest.approx(27 / 4),
        pytest.approx(8 / 3),
        7,
    )

    table = compare(baseline[:5], group, questions=[*"aaaab", *"aabyz"])
    row = table.loc[("none", "steps")]
    assert row[["group_mean", "baseline_mean", "n", "unshared"]].tolist() == [6.5, 2, 2, 2]
    assert table.loc[("none", "clustering"), ["n", "missing"]].tolist() == [0, 2]


@pytest.mark.parametrize("questions", [200, 3000], ids=["permuted", "normal limit"])
@DESIGNS
def test_one_column_agrees_with_the_t_tests(shared, questions):
    rng = np.random.default_rng(6)
    one, other = rng.normal(2 / questions**0.5, size=questions), rng.normal(size=questions)
    traces = np.arange(2 * questions)
    sides = Sides.of(traces, traces // 2 if shared else traces, traces % 2 == 0, shared)
    ours = estimate(Measured.of(np.stack([one, other], axis=1).reshape(-1, 1), sides), sides, rng)
    theirs = (stats.ttest_rel if shared else stats.ttest_ind)(one, other)
    np.testing.assert_allclose(ours["p_value"], theirs.pvalue, atol=0.03)
    np.testing.assert_allclose(
        [*ours["ci_low"], *ours["ci_high"]], theirs.confidence_interval(), atol=1e-3
    )


@pytest.mark.parametrize(
    ("metric", "cuts", "reach", "verdict"),
    [
        ("nodes", [0.5, 0.5, 0.5, 0.5], 0.2, "remains"),
        ("nodes", [-0.5, -0.5, -0.5, -0.5], 0.2, "reverses"),
        ("nodes", [0.5, 0.0, -0.4, 0.1], 0.2, "no more than length"),
        ("nodes", [1.5, 0.0, 1.5, 1.5], 0.2, "unclear"),  # One cut alone cannot call it length.
        ("nodes", [0.0, 0.0, 0.0, 0.0], 1.5, "unclear"),  # Nor can tests that find nothing.
        ("nodes", [0.5, 0.5, 0.05, 0.5], 0.01, "unclear"),
        ("check_share", [0.5, 0.5, 0.5, 0.5], 0.2, "higher"),
        ("check_share", [0.0, 0.0, 0.0, 0.0], 0.2, "unclear"),
    ],
)
def test_the_joint_verdict_on_a_raw_difference_of_two(metric, cuts, reach, verdict):
    gaps = np.array([2, *cuts])
    table = pd.DataFrame({"control": ["none", *CUTS], "difference": gaps, "depth": 1, "k": 5})
    table = table.assign(ci_low=gaps - reach, ci_high=gaps + reach, metric=metric, n=9)
    table["p_value"] = np.where(np.abs(gaps) > reach, 0.001, 0.9)
    assert add_verdicts(table, METRICS.values())["verdict"][1] == verdict


@pytest.mark.parametrize("samples", [[1] * 6, [1, 12, 12]], ids=["even", "uneven"])
@DESIGNS
def test_a_flat_series_has_a_trend_about_one_time_in_twenty(shared, samples, monkeypatch):
    monkeypatch.setattr(estimates, "RESAMPLES", 99)
    monkeypatch.setattr(estimates, "CLOSE_CALL", 0)
    places = np.repeat(np.arange(len(samples)), np.multiply(samples, 15))
    questions = np.concatenate([np.repeat(np.arange(15), count) for count in samples])
    questions += 15 * places * (not shared)
    series = Series("", "step", places * 1.0, np.unique(places) * 1.0, [])
    rng, trials, alarms = np.random.default_rng(9), 100, 0
    for trial in range(trials):
        # Questions differ far more than their attempts do, and all values are skewed.
        values = rng.lognormal(size=(questions.max() + 1, len(MEASURES)))[questions] * 3
        values = pd.DataFrame(values + rng.lognormal(size=values.shape), columns=MEASURES)
        values["has_cycle"] = rng.random(len(values)) < 0.03  # Single samples often hold none.
        table = trend_table(series, values.assign(question_id=questions), GRAPHS, trial)
        alarms += (table["verdict"] != "unclear").any()
    assert set(table["paired"]) == {shared}
    assert 0 < alarms <= stats.binom.ppf(0.99, trials, 0.05)


def test_intervals_are_wilsons_for_shares_and_students_for_the_rest():
    table = pd.DataFrame(
        {"question_id": [*"aabcd"], "has_cycle": [1, 1, 1, 1, 1.0], "steps": [8, 12, 11, 15, 20.0]}
    )
    found = means_over_questions(table.assign(group="g"), ["has_cycle", "steps"]).loc["g"]
    wilson = stats.binomtest(4, 4).proportion_ci(method="wilson")
    student = stats.ttest_1samp([10, 11, 15, 20], 0).confidence_interval()
    assert found.tolist() == pytest.approx([1, *wilson, 14, *student])
    below = means_over_questions(table.assign(group="g", gain=-table["steps"]), ["gain"]).loc["g"]
    assert below.tolist() == pytest.approx([-14, -student.high, -student.low])


@pytest.mark.parametrize("spread", [0.5, 50], ids=["questions differ", "questions are alike"])
def test_accuracy_over_several_attempts_is_covered_by_its_interval(spread):
    rng = np.random.default_rng(10)
    chances = rng.beta(3 * spread, spread, (400, 20)).repeat(8)
    table = pd.DataFrame({"accuracy": rng.random(len(chances)) < chances})
    table = table.assign(group=table.index // 160, question_id=table.index // 8)
    found = means_over_questions(table, ["accuracy"])
    assert 0.91 < ((found["accuracy_low"] < 0.75) & (found["accuracy_high"] > 0.75)).mean() < 0.98


def test_one_attempt_against_many_does_not_differ_by_holding_no_rare_event():
    """Thirty single traces hold none of a 6% event one time in six."""
    rng = np.random.default_rng(11)
    questions = np.r_[:30, 30 + np.arange(240) // 8]
    sides = Sides.of(np.arange(270), questions, questions >= 30, paired=False)
    events = np.r_[np.zeros(30), np.arange(240) % 17 == 0]
    assert estimate(Measured.of(events[:, None], sides), sides, rng)["p_value"][0] > 0.1

import numpy as np
import pandas as pd
import pytest

from cotgraph import measure
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import values_of
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import METRICS
from cotgraph.text.kinds import shipped_classifier
from cotgraph.text.steps import split_steps
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths

CENTROIDS = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
TEXTS = [
    "<think>a\nb b\nc</think>\nd d d\n<think>e</think>\nf",
    "g\nh h\ni\nj",
    "<think>k\nl",
]
PATHS = [[0, 1, 1, 2, 0, 3], [4, 4, 2, 4], [1, 0]]


def chosen(part="all", all_thinking=None):
    traces = pd.DataFrame({"question": "", "text": TEXTS})
    spans = [split_steps(text) for text in TEXTS]
    split = SplitTraces.of(traces, spans, shipped_classifier(), all_thinking)
    return ChosenSteps.of(
        split, Graphs(Paths.from_lists(PATHS), [CENTROIDS], np.zeros(3, int)), part
    )


def paths_of(chosen):
    return [chosen.paths[index].tolist() for index in range(len(chosen))]


def value(chosen, name):
    return values_of(chosen, [METRICS[name]])[:, 0]


def test_a_part_joins_its_stretches_and_an_unmarked_text_serves_as_either():
    thinking, reply = chosen("thinking"), chosen("reply")
    assert paths_of(thinking) == [[0, 1, 1, 0], PATHS[1], PATHS[2]]
    assert paths_of(reply) == [[2, 3], PATHS[1], []]
    assert list(reply.texts()) == ["d d d\nf", TEXTS[1], ""]
    np.testing.assert_array_equal(value(thinking, "words"), [5, 5, 2])
    np.testing.assert_array_equal(value(reply, "words"), [4, 5, np.nan])
    expected = measure(paths_of(thinking), CENTROIDS)
    for name in expected:
        np.testing.assert_array_equal(value(thinking, name), expected[name])


def test_a_trace_cut_off_in_thinking_that_its_prompt_opened_has_no_reply():
    assert chosen("reply", np.array([False, True, False])).lengths.tolist() == [2, 0, 0]


def test_a_cut_counts_visits_and_keeps_all_their_steps():
    whole = chosen()
    assert whole.extents.tolist() == [5, 3, 2]
    stretches = whole.cut(np.array([0, 1, 0]), [1, 0, 4], [2, 1, 1])
    assert paths_of(stretches) == [[1, 1, 2], [4, 4], [3]]
    assert value(stretches, "words").tolist() == [6, 3, 1]
    assert paths_of(whole.cut(np.array([0]), [[0, 4]], [[2, 1]])) == [[0, 1, 1, 3]]
    assert paths_of(whole.take(np.array([2, 2, 1]))) == [PATHS[2], PATHS[2], PATHS[1]]


def test_a_cut_of_text_counts_words_and_keeps_the_steps_whose_middle_it_holds():
    text = ChosenSteps.of(chosen().source, None)
    assert text.extents.tolist() == [9, 5, 2]
    cuts = text.cut(np.array([1, 1, 1, 0]), [0, 0, 2, 8], [2, 3, 3, 1])
    assert list(cuts.texts()) == ["g", "g\nh h", "h h\ni\nj", "f"]


@pytest.mark.parametrize("part", ["all", "reply"])
def test_a_shuffle_changes_just_the_metrics_that_the_table_says_depend_on_order(part):
    whole = chosen(part)
    of_walks = [one for one in METRICS.values() if one.needs == "codebook" and not one.is_length]
    before = values_of(whole, of_walks)
    same = [
        np.isclose(values_of(whole.shuffled(seed), of_walks), before, equal_nan=True).all(axis=0)
        for seed in range(20)
    ]
    changed = {
        one.name for one, kept in zip(of_walks, np.all(same, axis=0), strict=True) if not kept
    }
    ordered = {metric.name for metric in of_walks if metric.depends_on_order}
    assert changed <= ordered
    assert part == "reply" or {"clustering", "diameter", "hop_diameter"} <= changed
    assert paths_of(whole) == paths_of(chosen(part))

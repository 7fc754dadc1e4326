import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array

from cotgraph.nodes.usage import p_values


def test_usage_counts_what_the_paths_hold(tiny_run):
    usage = tiny_run.node_usage(depth=1, k=8).set_index(["group", "node"])
    paths = pd.concat(
        tiny_run.path(trace.trace_id, depth=1, k=8).assign(group=trace.group, trace=trace.trace_id)
        for trace in tiny_run.traces.itertuples()
    )
    used = usage[usage["steps"] > 0]
    assert used["steps"].to_dict() == paths.groupby(["group", "node"]).size().to_dict()
    revisits = paths.groupby(["group", "node", "trace"])["visit"].max() - 1
    assert used["revisits"].to_dict() == revisits.groupby(["group", "node"]).sum().to_dict()
    shares = pd.crosstab([paths["group"], paths["trace"]], paths["node"], normalize="index")
    expected = shares.groupby("group").mean().stack()
    assert usage["step_share"].to_dict() == pytest.approx(expected.to_dict())


def test_with_one_column_it_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    one = rng.normal(1, 1, 30)
    other = 0.6 - one + rng.normal(0, 0.3, 30)
    values, rows = csr_array(np.concatenate([one, other])[:, None]), np.arange(30)
    (found,) = p_values(values, rows, rows + 30, np.tile(rows, 2))
    assert found == pytest.approx(stats.ttest_rel(one, other).pvalue)


@pytest.mark.parametrize(
    ("questions", "attempts", "paired"),
    [((40, 40), (1, 1), True), ((20, 20), (7, 1), True), ((10, 300), (1, 1), False)],
)
def test_sides_that_do_not_differ_rarely_get_a_node(questions, attempts, paired):
    rng, alarms = np.random.default_rng(0), 0
    sides = [np.arange(count).repeat(each) for count, each in zip(questions, attempts, strict=True)]
    asked = np.concatenate([sides[0], sides[1] + (0 if paired else questions[0])])
    rows, others = np.split(np.arange(len(asked)), [len(sides[0])])
    for _ in range(100):
        # Each question has its own few nodes, and some nodes are common to all.
        topics = rng.dirichlet(1 / np.arange(1, 61), asked.max() + 1)
        shares = csr_array(rng.multinomial(12, topics[asked]) / 12)
        alarms += p_values(shares, rows, others, asked).min() < 0.05
    assert alarms <= 6

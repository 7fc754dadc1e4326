import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph.runs import clustering
from cotgraph.runs.trace_set import open_trace_set


def nodes(runs, refit):
    trace_set = open_trace_set(runs)
    return trace_set.graphs(trace_set.main_setting, refit).paths.nodes


def test_values_are_means_over_refits_that_are_fitted_once(run_copy, monkeypatch):
    trace_set = open_trace_set([run_copy])
    setting = trace_set.main_setting
    means = trace_set.values(setting, refits=3)
    draws = [trace_set.graphs(setting, refit) for refit in range(3)]
    assert len({graphs.centroids[0].tobytes() for graphs in draws}) == 3
    np.testing.assert_array_equal(draws[0].paths.nodes, run_copy.nodes(depth=1, k=12))
    each = [
        cotgraph.measure(map(one.paths.__getitem__, range(60)), *one.centroids) for one in draws
    ]
    expected = pd.concat(each).groupby(level=0).mean()
    pd.testing.assert_frame_equal(means[expected.columns], expected)

    monkeypatch.setattr(clustering, "fit_centroids", lambda *_: pytest.fail("fitted again"))
    pd.testing.assert_frame_equal(open_trace_set([run_copy]).values(setting, refits=3), means)


def test_a_new_analysis_keeps_its_refits_only_if_they_still_hold(run_copy):
    nodes([run_copy], 1)
    cotgraph.analyze(run_copy, out=run_copy)
    assert len(list(run_copy.folder.glob("refits/*"))) == 1
    cotgraph.analyze(run_copy, out=run_copy, seed=1)
    assert not list(run_copy.folder.glob("refits/*"))


def test_runs_that_share_a_codebook_share_its_refits(run_copy, trace_files, tmp_path):
    borrower = cotgraph.analyze(trace_files[0], out=tmp_path / "borrower", codebook=run_copy)
    refitted, steps = nodes([run_copy, borrower], 1), len(borrower.steps)
    np.testing.assert_array_equal(refitted[:steps], refitted[-steps:])
    assert (refitted[-steps:] != borrower.nodes(depth=1, k=12)).any()

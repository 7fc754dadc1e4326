import pandas as pd
import pytest

from cotgraph.runs.vectors.worker import Worker


@pytest.fixture
def traces_read(monkeypatch):
    """The (trace id, layers) that the observer is given from here on."""
    seen, read = [], Worker.read

    def spy(worker, job, on_batch=None):
        seen.extend((trace_id, job.shard.layers) for trace_id in job.trace_ids)
        read(worker, job, on_batch)

    monkeypatch.setattr(Worker, "read", spy)
    return seen


@pytest.fixture
def quick_report(monkeypatch):
    """Comparing and drawing take most of a small analysis's time, so two small files stand in."""

    class Comparison:
        phrases = phrase_trends = None

        def __init__(self, trace_set, options=None):
            self.trace_set = trace_set

        def save(self, run):
            groups = pd.DataFrame({"group": run.analysis.groups})
            if len(groups) > 1:
                groups.to_parquet(run.destination("comparison.parquet"))

    def write_report(comparison, path):
        path.write_text("".join(run.analysis.id for run in comparison.trace_set.runs))

    monkeypatch.setattr("cotgraph.analysis.analyze.Comparison", Comparison)
    monkeypatch.setattr("cotgraph.analysis.analyze.write_report", write_report)
    monkeypatch.setattr("cotgraph.analysis.embed.refresh_report", lambda run: None)

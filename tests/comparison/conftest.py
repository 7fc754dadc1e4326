import re

import pandas as pd
import pytest

import cotgraph
from cotgraph.cli import main
from tests.tiny import make_traces


@pytest.fixture(scope="session")
def thinking_traces():
    """One group thinks briefly and replies at length, and its first two traces are cut off."""
    base, thoughts, replies = (
        pd.DataFrame(make_traces(30, lines, seed)) for seed, lines in enumerate([8, 3, 14])
    )
    texts = (
        "<think>\n"
        + thoughts["text"]
        + ("\n</think>\n" + replies["text"]).where(thoughts.index > 1, "")
    )
    traces = pd.concat([base.assign(group="base"), thoughts.assign(group="r1", text=texts)])
    return traces.assign(mark=range(60), written=[f" {n}" for n in range(60)], judge="ok")


@pytest.fixture(scope="session")
def thinking_run(tmp_path_factory, tiny_model, thinking_traces):
    out = tmp_path_factory.mktemp("runs") / "thinking"
    return cotgraph.analyze(thinking_traces, out=out, model=tiny_model, k=10, seed=5)


@pytest.fixture
def printed(capsys, tmp_path):
    """What `cotgraph compare` prints for a table of traces, or for a run."""

    def run(source, *flags):
        if isinstance(source, pd.DataFrame):
            source.to_json(source := tmp_path / "traces.jsonl", orient="records", lines=True)
        capsys.readouterr()
        assert main(["compare", str(getattr(source, "folder", source)), *flags]) == 0
        out = capsys.readouterr().out
        assert not re.search(r"\bnan\b", out)
        return out

    return run

import pandas as pd
import pytest

import cotgraph
from tests.tiny import make_traces


@pytest.fixture(scope="session")
def thinking_run(tmp_path_factory, tiny_model):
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
    traces = traces.assign(grade=range(60), written=[f" {n}" for n in range(60)], judge="ok")
    out = tmp_path_factory.mktemp("runs") / "thinking"
    return cotgraph.analyze(traces, out=out, model=tiny_model, k=10, seed=5)

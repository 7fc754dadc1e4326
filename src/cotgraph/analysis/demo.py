"""`analyze` on the bundled samples."""

from pathlib import Path

from cotgraph.analysis.analyze import analyze
from cotgraph.errors import CotgraphError
from cotgraph.run import Run
from cotgraph.runs.folder import inspect_destination
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import FilePath, as_path

# The samples have too few steps for the usual 200 nodes.
DEMO_K = 24
# Every release's samples say this of themselves.
PROVENANCE = "These traces are model-written illustrations, not findings."


def demo(out: FilePath = "runs/demo") -> Run:
    """Analyze the sample traces, which are model-written illustrations and not findings."""
    return analyze(samples_for(out), out=out, k=DEMO_K)


def samples_for(out: FilePath) -> list[Path]:
    """The two files of samples, if their run may go there."""
    _refuse_a_users_run(as_path(out, "out"))
    return sorted(Path(__file__).parents[1].glob("samples/*.jsonl"))


def _refuse_a_users_run(folder: Path) -> None:
    if inspect_destination(folder).analysis is None:
        return
    traces = RunFolder(folder).traces
    if "provenance" not in traces or not traces["provenance"].isin([PROVENANCE]).all():
        raise CotgraphError(
            f"{folder} is a run of your own traces, which the demo would replace. Choose another "
            "--out."
        )

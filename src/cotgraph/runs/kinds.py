"""Which kinds of sentence an analysis or a scorer uses."""

from cotgraph.runs.stored import RunFolder
from cotgraph.text.kinds import KindClassifier
from cotgraph.traces.kinds_file import fit_kinds_file


def own_classifier(choice: str | None, run: RunFolder | None) -> KindClassifier | None:
    """One fitted on the file that --kinds names, else the run's. None means the shipped one."""
    if choice is None:
        return run.own_classifier() if run else None
    return None if choice == "shipped" else fit_kinds_file(choice)

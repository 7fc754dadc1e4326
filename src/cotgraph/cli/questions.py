"""The command that looks at each question's attempts."""

import cotgraph
from cotgraph.cli.parameters import AsJson, TraceFiles
from cotgraph.terminal import show


def questions(*files: TraceFiles, as_json: AsJson = False) -> None:
    """Show which questions got worse, and where a wrong attempt leaves the right ones."""
    show(cotgraph.by_question(*files), as_json)

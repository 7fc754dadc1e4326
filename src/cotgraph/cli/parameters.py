"""How the library's options and arguments appear on the command line."""

from typing import Annotated

from cyclopts import Parameter
from cyclopts.help import DefaultFormatter, HelpPanel
from rich.console import Console, ConsoleOptions

from cotgraph.traces.options import COMMON_OPTIONS

# Each field of an Options class becomes a flag of its own.
FLAGS = Parameter(name="*")

AsJson = Annotated[bool, Parameter(name="--json", help="Print the table as JSON.")]
TraceFiles = Annotated[
    str, Parameter(help="Trace files, folders of them, runs, or Hugging Face data set ids.")
]


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


class CommonOptionsApart(DefaultFormatter):
    """Lists in a panel of their own the options that most commands have."""

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        shared = {"--json", *map(flag_of, COMMON_OPTIONS)}
        common = [entry for entry in panel.entries if shared.intersection(entry.names)]
        if own := [entry for entry in panel.entries if entry not in common]:
            super().__call__(console, options, panel.copy(entries=own))
        if common:
            super().__call__(console, options, panel.copy(title="Common options", entries=common))

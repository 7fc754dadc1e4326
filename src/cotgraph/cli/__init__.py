"""The command line: its help, and how it runs a command and tells of an error."""

import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Group, MissingArgumentError, Parameter
from cyclopts.help import DefaultFormatter, HelpPanel
from pydantic import ValidationError
from rich.console import Console, ConsoleOptions

import cotgraph
from cotgraph import CotgraphError, __version__
from cotgraph.cli import commands, graphs
from cotgraph.errors import speaks_of_flags
from cotgraph.terminal import NoticeHandler, notice
from cotgraph.traces.options import COMMON_OPTIONS

# In the order of the work, not of the alphabet.
_COMMANDS = {
    "How does this model reason differently from that one?": "demo compare analyze report read",
    "On which questions did it get worse, and where?": "questions",
    "Which traces loop, go on after their answer, or are unusual?": "score embed label export",
    "Which answer is likely to be right?": "predict grade",
    "Which examples should I fine-tune on?": "select",
    "How does the reasoning change while I train?": "finetune generate study",
}
_GRAPH_COMMANDS = [getattr(graphs, n) for n in "train embed neighbours evaluate sample".split()]
_RESUMING = "demo analyze study label generate finetune embed train".split()
_MOST_USED = "--out --model --base-url -n --where --baseline --phrase --limit --json".split()


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


class _MostUsedFirst(DefaultFormatter):
    """Lists the most used options first, and the rest of those that commands share last."""

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        first = [entry for flag in _MOST_USED for entry in panel.entries if flag in entry.names]
        rest = [entry for entry in panel.entries if entry not in first]
        shared = [entry for entry in rest if set(entry.names) & set(map(flag_of, COMMON_OPTIONS))]
        if own := first + [entry for entry in rest if entry not in shared]:
            super().__call__(console, options, panel.copy(entries=own))
        if shared:
            super().__call__(console, options, panel.copy(title="Shared options", entries=shared))


app = App(
    name="cotgraph",
    help="Turn chains of thought into graphs, and measure how a model reasons.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_formatter=_MostUsedFirst(),
)
for question, names in _COMMANDS.items():
    group = Group.create_ordered(question)
    for place, name in enumerate(names.split()):
        app.command(getattr(commands, name), sort_key=place, group=group)
app.command(App(name="graphs", help="Learn embeddings of any graphs, and make new graphs."))
for place, function in enumerate(_GRAPH_COMMANDS):
    app["graphs"].command(function, sort_key=place)
app["graphs"].group = app["--help"].group = app["--version"].group = Group.create_ordered("More")


def main(arguments: Sequence[str] | None = None) -> int:
    # A terminal's encoding, such as cp1252, may lack the characters of a trace or of our tables.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("cotgraph"), NoticeHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    wording = speaks_of_flags.set(True)
    try:
        return _run(arguments)
    except CycloptsError as error:
        notice(f"Error: {_explain(error)} See --help.", style="red")
        return 2
    except (CotgraphError, OSError) as error:
        notice(f"Error: {error}", style="red")
        return 1
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        speaks_of_flags.reset(wording)


def _run(arguments: Sequence[str] | None) -> int:
    command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    try:
        # torch takes seconds to import, which would otherwise pass in silence.
        with Console(stderr=True).status("Starting"):
            name = "by_question" if command is commands.questions else command.__name__
            getattr(cotgraph, "GraphEmbedder" if command in _GRAPH_COMMANDS else name, None)
        command(*bound.args, **bound.kwargs)
    except KeyboardInterrupt:
        place = bound.arguments.get("out") or bound.arguments.get("run")
        resumes = command is not graphs.embed and command.__name__ in _RESUMING
        kept = f" The same command goes on from what is finished in {place}."
        notice("Stopped." + (kept if resumes and place and Path(place).exists() else ""))
        return 130
    return 0


def _explain(error: CycloptsError) -> str:
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        return f"{error.argument.name} is required."
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    fault = error.__cause__.errors()[0]
    return f"{flag_of(str(fault['loc'][0]))} cannot be {fault['input']}. {fault['msg']}."

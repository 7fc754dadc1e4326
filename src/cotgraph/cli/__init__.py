"""The command line: parse options, call one function, print.

Commands reach the library through `cotgraph.<name>` or import it inside their bodies, so that
`--help` loads neither torch nor pandas.
"""

import io
import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Group, MissingArgumentError, Parameter
from pydantic import ValidationError
from rich.console import Console

import cotgraph
from cotgraph import CotgraphError, __version__
from cotgraph.cli import (
    analysis,
    comparison,
    graphs,
    learning,
    questions,
    reporting,
    selection,
    traces,
    training,
)
from cotgraph.cli.parameters import CommonOptionsApart, flag_of
from cotgraph.errors import speaks_of_flags
from cotgraph.terminal import NoticeHandler, notice

app = App(
    name="cotgraph",
    help="Turn chains of thought into graphs, and measure how a model reasons.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_formatter=CommonOptionsApart(),
)


# In the order of the work, not of the alphabet.
_QUESTIONS = {
    "How does this model reason differently from that one?": (
        analysis.demo,
        comparison.compare,
        analysis.analyze,
        reporting.report,
        traces.read,
    ),
    "On which questions did it get worse, and where?": (questions.questions,),
    "Which traces loop, go on after their answer, or are unusual?": (
        traces.score,
        learning.embed,
        analysis.label,
        selection.export,
    ),
    "Which answer is likely to be right?": (learning.predict, traces.grade),
    "Which examples should I fine-tune on?": (selection.select,),
    "How does the reasoning change while I train?": (
        training.finetune,
        training.generate,
        analysis.study,
    ),
}


_RESUMING = (
    *(analysis.demo, analysis.analyze, analysis.study, analysis.label),
    *(training.generate, training.finetune, learning.embed, graphs.train),
)


def _add(parent: App, commands: Sequence[Callable[..., None]], group: Group | None = None) -> None:
    for place, command in enumerate(commands):
        parent.command(command, sort_key=place, group=group)


for _question, _commands in _QUESTIONS.items():
    _add(app, _commands, Group.create_ordered(_question))
_more = Group.create_ordered("More")
app.command(App(name="graphs", help="Learn embeddings of any graphs, and make new graphs."))
_add(app["graphs"], graphs.COMMANDS)
app["graphs"].group = app["--help"].group = app["--version"].group = _more


def _explain(error: CycloptsError) -> str:
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        return f"{error.argument.name} is required."
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    fault = error.__cause__.errors()[0]
    return f"{flag_of(str(fault['loc'][0]))} cannot be {fault['input']}. {fault['msg']}."


def _load_library_for(command: Callable[..., None]) -> None:
    """torch takes seconds to import, which would otherwise pass in silence."""
    with Console(stderr=True).status("Starting"):
        name = "by_question" if command is questions.questions else command.__name__
        getattr(cotgraph, "GraphEmbedder" if command in graphs.COMMANDS else name, None)


def _what_is_kept(command: Callable[..., None], arguments: Mapping[str, Any]) -> str:
    place = arguments.get("out") or arguments.get("run")
    if command in _RESUMING and place and Path(place).exists():
        return f" The same command goes on from what is finished in {place}."
    return ""


def main(arguments: Sequence[str] | None = None) -> int:
    # A terminal's encoding, such as cp1252, may lack the characters of a trace or of our tables.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("cotgraph")
    handler = NoticeHandler()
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
        _load_library_for(command)
        command(*bound.args, **bound.kwargs)
    except KeyboardInterrupt:
        notice(f"Stopped.{_what_is_kept(command, bound.arguments)}")
        return 130
    return 0

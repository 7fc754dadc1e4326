"""The command line: parse options, call one function, print.

Commands reach the library through `cotgraph.<name>` or import it inside their bodies, so that
`--help` loads neither torch nor pandas.
"""

import logging
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from cotgraph import CotgraphError, __version__
from cotgraph.cli import analysis, experiments, graphs, learning
from cotgraph.cli.output import NoticeHandler, notice

app = App(
    name="cotgraph",
    help="Turn chains of thought into graphs, and measure how a model reasons.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for command in (*analysis.COMMANDS, *experiments.COMMANDS, *learning.COMMANDS):
    app.command(command)
app.command(graphs.app)


def _explain(error: CycloptsError) -> str:
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    fault = error.__cause__.errors()[0]
    flag = "--" + str(fault["loc"][0]).replace("_", "-")
    return f"{flag} cannot be {fault['input']}. {fault['msg']}."


def main(arguments: Sequence[str] | None = None) -> int:
    logger = logging.getLogger("cotgraph")
    handler = NoticeHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        notice(f"Error: {_explain(error)} See --help.", style="red")
        return 2
    except KeyboardInterrupt:
        notice("Stopped. Finished work is kept, and the same command resumes.")
        return 130
    except (CotgraphError, OSError) as error:
        notice(f"Error: {error}", style="red")
        return 1
    finally:
        logger.removeHandler(handler)
    return 0

"""The command that looks at each question's attempts."""

from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.questions.options import QuestionsOptions
from cotgraph.terminal import show


def questions(
    *files: TraceFiles,
    options: Annotated[QuestionsOptions, FLAGS] = QuestionsOptions(),
    as_json: AsJson = False,
) -> None:
    """Show which questions got worse, and where a wrong attempt leaves the right ones."""
    from cotgraph.questions.table import open_questions
    from cotgraph.questions.terminal import print_questions

    if as_json:
        show(cotgraph.by_question(*files, **options.given()), as_json)
    else:
        print_questions(open_questions(files, options))

"""The options of whatever reads traces."""

from pydantic import PositiveInt

from cotgraph.options import LoadOptions, Options, SeedOptions, Split


class QuestionOptions(Options):
    question_field: str | None = None
    """The field that holds the question."""
    gold_field: str | None = None
    """The field that holds the reference answer."""


class ReadOptions(QuestionOptions):
    text_field: str | None = None
    """The field that holds the trace. Dotted paths reach into nested records."""
    reasoning_field: str | None = None
    """The field that holds the thinking before that text, or `none`. By default, found by name."""
    correct_field: str | None = None
    """The field that says whether the answer is right."""
    group_field: str | None = None
    """The field that names the group, or `none`. By default `group`, a single file's step,
    checkpoint or model, or else the file's name."""
    id_field: str | None = None
    """The field that pairs traces whose prompts differ, or `none`. By default the prompts pair
    them, or else a field such as `id`."""
    limit: PositiveInt | None = None
    """Take only the first N traces of each file."""
    skip_bad_rows: bool = False
    """Skip and count the rows that cannot be read, instead of stopping at the first."""

    def chosen_fields(self) -> dict[str, str]:
        """By role, the fields that the user named."""
        roles = ("text", "reasoning", "question", "gold", "correct", "group", "id")
        return {role: path for role in roles if (path := getattr(self, f"{role}_field"))}


class StepOptions(ReadOptions):
    split: Split = "lines"
    """How to split a trace into steps."""


# Help and the reference list these apart from a command's own.
COMMON_OPTIONS = ReadOptions.model_fields | LoadOptions.model_fields | SeedOptions.model_fields

"""How the library's options and arguments appear on the command line."""

from typing import Annotated

from cyclopts import Parameter

# Each field of an Options class becomes a flag of its own.
FLAGS = Parameter(name="*")

AsJson = Annotated[bool, Parameter(name="--json", help="Print the table as JSON.")]

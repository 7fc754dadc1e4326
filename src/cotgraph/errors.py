"""The one exception that users are meant to see."""

import re
from contextvars import ContextVar

# The command line sets this. Messages are written for it, with flags.
speaks_of_flags = ContextVar("speaks_of_flags", default=False)

# A command to type, or a quoted value, keeps its flags.
_KEPT = r"""(?<![\w/.-])cotgraph \w.*|(?<!\w)'[^'\n]*'|"[^"\n]*\""""
_FLAG = re.compile(rf"{_KEPT}|(?<![^\s(])(?:--([a-z][a-z-]*)|-(n)\b)")


class CotgraphError(Exception):
    """Bad input or a bad option. The message names the place and the remedy."""

    def __str__(self) -> str:
        message = super().__str__()
        return message if speaks_of_flags.get() else _FLAG.sub(_as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    flag = found[1] or found[2]
    return f"`{flag.replace('-', '_')}`" if flag else found[0]

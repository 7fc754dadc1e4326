"""Data as JSON that can stand inside a script element."""

import json
from typing import Any


def to_json(data: Any) -> str:
    text = json.dumps(
        data, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=vars
    )
    # With no "<" left, nothing in a trace can close the element or open a comment.
    return text.replace("<", "\\u003c")

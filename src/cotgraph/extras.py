"""The optional parts of an installation."""

from importlib.util import find_spec

from cotgraph.errors import CotgraphError

_EXTRA_OF = {
    "datasets": "generate",
    "openai": "generate",
    "peft": "finetune",
    "ray": "ray",
    "trl": "finetune",
}


def require_extra(purpose: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            extra = _EXTRA_OF[module]
            raise CotgraphError(
                f'{purpose} needs the `{extra}` extra: pip install "cotgraph[{extra}]"'
            )

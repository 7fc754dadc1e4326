"""Writes the generated part of reference.md from the code. `make docs` runs it."""

import inspect
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from cyclopts import App, Argument

import cotgraph
from cotgraph.cli import app, flag_of
from cotgraph.traces.options import COMMON_OPTIONS

PAGE = Path(__file__).with_name("reference.md")
MARK = "<!-- `make docs` writes everything below this line. -->\n"
COMMON = {
    flag_of(name): " ".join(str(one.description).split()) for name, one in COMMON_OPTIONS.items()
}


def reference() -> str:
    commands = dict(_commands(app))
    sections = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK.rstrip(), "## Commands"]
    common = {}
    for name, command in commands.items():
        arguments = list(_arguments(command))
        common |= {argument.name: argument for argument in arguments if _is_common(argument)}
        sections += _command(name, command, arguments)
    sections += ["### Common options", _table(common[flag] for flag in COMMON), "## Python"]
    for name in cotgraph.__all__:
        sections += _export(name, getattr(cotgraph, name))
    return "\n\n".join(sections) + "\n"


def _commands(parent: App, prefix: str = "") -> Iterator[tuple[str, App]]:
    for name in parent:
        if not name.startswith("-"):
            if parent[name].default_command:
                yield prefix + name, parent[name]
            else:
                yield from _commands(parent[name], f"{name} ")


def _arguments(command: App) -> Iterator[Argument]:
    found = command.assemble_argument_collection(parse_docstring=True)
    return (argument for argument in found if argument.show and argument.name != "*")


def _help(argument: Argument) -> str:
    return " ".join(str(argument.parameter.help).split())


def _is_common(argument: Argument) -> bool:
    return COMMON.get(argument.name) == _help(argument)


def _command(name: str, command: App, arguments: list[Argument]) -> list[str]:
    own = [one for one in arguments if not _is_common(one) and one.name != "--json"]
    others = ", ".join(f"`{one.name}`" for one in arguments if one not in own)
    summary = str(inspect.getdoc(command.default_command)).partition("\n")[0]
    return [
        f"### cotgraph {name}",
        summary + (f" It also takes {others}." if others else ""),
        _table(own),
    ]


def _table(arguments: Iterable[Argument]) -> str:
    rows = ["| | Default | Meaning |", "|---|---|---|"]
    for argument in arguments:
        meaning = _help(argument)
        if choices := argument.get_choices():
            meaning += " One of " + ", ".join(f"`{choice}`" for choice in choices) + "."
        rows.append(f"| `{argument.name}` | {_default(argument)} | {meaning} |")
    return "\n".join(rows)


def _default(argument: Argument) -> str:
    default = argument.field_info.default
    if default is inspect.Parameter.empty:
        return "required"
    if default is None or default is False or default == []:
        return ""
    return f"`{default[0] if isinstance(default, list) else default}`"


def _export(name: str, value: Any) -> list[str]:
    sections = [f"### {name}", _entry(name, value)]
    if name in ("Run", "GraphEmbedder", "Scorer"):
        members = {
            one: getattr(value, one) for one in vars(value) if not one.startswith(("_", "set_"))
        }
        lines = (_member(one, member) for one, member in members.items() if _is_member(member))
        sections.append("\n".join(lines))
    return sections


def _is_member(value: Any) -> bool:
    return callable(value) or isinstance(value, property | cached_property)


def _entry(name: str, value: Any) -> str:
    text = str(inspect.getdoc(value)).partition("\n\nOptions:")[0]
    return text if name == "CotgraphError" else f"`{name}{_signature(value)}`\n\n{text}"


def _member(name: str, value: Any) -> str:
    text = " ".join(str(inspect.getdoc(value)).split())
    return f"- `{name}{_signature(value) if callable(value) else ''}`: {text}"


def _signature(function: Any) -> str:
    """With no types, and with a command's options left to its table."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and parameter.annotation is not parameter.empty
    ]
    shown = str(inspect.Signature(parameters))
    has_options = len(parameters) < len(set(signature.parameters) - {"self"})
    return re.sub(r"\)$", ", **options)", shown) if has_options else shown


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")

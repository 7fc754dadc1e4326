"""The base of every feature's options, and those that several features share.

An option is declared once. Its flag, its keyword, its help and the reference derive from that.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cotgraph import limits
from cotgraph.errors import CotgraphError

Function = TypeVar("Function", bound=Callable[..., Any])


class Options(BaseModel):
    """A field's docstring is its help, on the command line and in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """pydantic lists inherited fields first, where they would bury a command's own."""
        fields = cls.model_fields
        declared = (name for owner in cls.__mro__ for name in inspect.get_annotations(owner))
        for name in dict.fromkeys(declared):
            if name in fields:
                fields[name] = fields.pop(name)

    @classmethod
    def check(cls, keywords: Mapping[str, Any]) -> Self:
        try:
            return cls(**keywords)
        except ValidationError as error:
            fault = first_cause(error)
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            known = ", ".join(cls.model_fields)
            raise CotgraphError(f"There is no option {name}. The options are {known}.")
        if fault["type"] == "missing":
            raise CotgraphError(f"The option {name} is required.")
        raise CotgraphError(f"{name} cannot be {fault['input']!r}. {fault['msg']}.")

    def given(self) -> dict[str, Any]:
        """The options that the user set, as keywords."""
        return self.model_dump(exclude_unset=True)

    def share_of(self, other: type["Options"]) -> dict[str, Any]:
        """The options that `other` has too, as keywords."""
        return self.model_dump(include=set(other.model_fields))


def first_cause(error: ValidationError) -> Mapping[str, Any]:
    """A misspelt name also makes a required one missing, and the spelling is the cause."""
    return min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")


def takes(options: type[Options]) -> Callable[[Function], Function]:
    """Spell out a function's `**keywords`, so that notebooks can list and complete them."""

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:"]
        for name, field in options.model_fields.items():
            default = inspect.Parameter.empty if field.is_required() else field.default
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
            entry = f"{name}: {field.description}"
            lines += textwrap.wrap(entry, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join(lines)
        return function

    return describe


def spread(arguments: Iterable[Any]) -> list[Any]:
    """So that `f(a, b)` and `f([a, b])` are the same call."""
    lists = (given if isinstance(given, list | tuple) else [given] for given in arguments)
    return [one for some in lists for one in some]


PAPER_DEPTH = 0.9
PAPER_K = 200


def as_name(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value


PartChoice = Literal["all", "thinking", "reply"]
NameOrPath = Annotated[str, BeforeValidator(as_name)]
# A step or an id may well be given as a number.
Name = Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))]
Depth = Annotated[float, Field(ge=0, le=1)]
K = Annotated[int, Field(ge=1, le=limits.K)]
Refits = Annotated[int, Field(ge=1, le=limits.REFITS)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class SeedOptions(Options):
    seed: Seed = 0
    """Fixes every random choice."""


class DeviceOptions(Options):
    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps."""


class TrustOptions(Options):
    trust_remote_code: bool = False
    """Let a model run Python code from its own repository."""


class LoadOptions(DeviceOptions, TrustOptions):
    """What it takes to load a model."""


class PartOptions(Options):
    part: PartChoice = "all"
    """Which part of each trace to measure. A trace with no thinking markers serves as either."""


class PhraseOptions(Options):
    phrase: Annotated[list[str], BeforeValidator(as_list)] = []
    """Count this text in each trace, as a metric: "let me check" gives `says_let_me_check`.
    Repeat for more."""


class KindOptions(Options):
    kinds: NameOrPath | None = None
    """Your own kinds of sentence: a file with rows of `text` and `kind`, in any language. `shipped`
    goes back to the usual seven."""


class CodebookOptions(Options):
    depth: Depth | None = None
    """Which of the run's depths to use. By default, the one nearest 0.9."""
    k: K | None = None
    """Which of the run's values of k to use. By default, the one nearest 200."""


Split = Literal["lines", "raw-lines", "paragraphs", "sentences"]

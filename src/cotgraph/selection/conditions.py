"""`--where`: an expression that compares columns. It is read as a tree, and is never run."""

import ast
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from typing import Any

import pandas as pd

from cotgraph.errors import CotgraphError

LONGEST = 10_000

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_WORDS = {"true": True, "false": False, "null": None}
_HELP = (
    "Compare columns, numbers and quoted texts with < <= > >= == != in, or `is None`, and join "
    "the comparisons with and, or, not. For example: not has_loop and words < 4000"
)
_PIECE = re.compile(r"""(?P<text>'[^']*'|"[^"]*")|`(?P<name>[^`]+)`|.""", re.DOTALL)
# As an expression may come out of a document or a script.
_AS_PYTHON = str.maketrans(
    {"“": '"', "”": '"', "‘": "'", "’": "'", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-"}
    | dict.fromkeys("\r\n\xa0", " ")
)

# A column with one of pandas' nullable types, whose logic knows that a value may be missing.
Column = Any


class Where:
    """The `conditions` that an expression joins with `and`, and the `names` of their columns."""

    def __init__(self, expression: str | None) -> None:
        self.conditions = {} if expression is None else _conditions(expression)
        nodes = (node for tree in self.conditions.values() for node in ast.walk(tree))
        used = {node.id for node in nodes if isinstance(node, ast.Name)} - _WORDS.keys()
        self.names = {name.strip("`") for name in used}

    def check(self, columns: Collection[str]) -> None:
        """Refuses what it could never evaluate, before any work is spent."""
        self.verdicts(pd.DataFrame(columns=list(dict.fromkeys(columns))))

    def verdicts(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each row and condition: true, false, or missing where a missing value decides."""
        truths = map(_Evaluation(table).truth, self.conditions.values())
        return pd.DataFrame(dict(zip(self.conditions, truths, strict=True)), table.index)


def _conditions(expression: str) -> dict[str, ast.expr]:
    """Each one's tree, under its wording. A name that was given in backticks keeps them."""
    if broken := re.search("[\ud800-\udfff]", expression):
        raise CotgraphError(
            f"--where cannot be read: character {broken.start() + 1} is not valid text. "
            "Type it again, in a terminal that is set to UTF-8."
        )
    quoted: dict[str, str] = {}

    def as_python(found: re.Match[str]) -> str:
        if found["name"] is None:
            return found[0] if found["text"] else found[0].translate(_AS_PYTHON)
        quoted[stand_in := f"_quoted_{len(quoted)}_"] = found[0]
        return stand_in

    try:
        if len(expression) > LONGEST or not expression.strip():
            raise SyntaxError(f"it must have 1 to {LONGEST:,} characters")
        tree = ast.parse(_PIECE.sub(as_python, expression).strip(), mode="eval").body
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = quoted.get(node.id, node.id)
        parts = tree.values if isinstance(tree, ast.BoolOp) and type(tree.op) is ast.And else [tree]
        return {ast.unparse(part): part for part in parts}
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        fault = getattr(error, "msg", "it is nested too deeply")
        raise CotgraphError(f"--where cannot be read: {fault}. {_HELP}") from None


@dataclass(frozen=True)
class _Evaluation:
    table: pd.DataFrame

    def truth(self, node: ast.expr) -> Column:
        column = self.value(node)
        if column.dtype == "boolean" or column.isna().all():
            return column.astype("boolean")
        if column.dtype == "Float64" and column.dropna().isin([0, 1]).all():
            return column == 1
        raise _fault(node, "is not true or false. Compare it with something")

    def number(self, node: ast.expr) -> Column:
        column = self.value(node)
        if column.dtype == "string":
            raise _fault(node, "is text, and a number is needed there")
        return column.astype("Float64")

    def value(self, node: ast.expr) -> Column:
        match node:
            case ast.Name(id=name) if name in _WORDS:
                return self.value(ast.Constant(_WORDS[name]))
            case ast.Name(id=name):
                return self._column(name.strip("`"))
            case ast.Constant(value=bool() | str() as value):
                return pd.Series(
                    value, self.table.index, "string" if type(value) is str else "boolean"
                )
            case ast.Constant(value=int() | float() as value):
                return pd.Series(float(min(value, 1e308)), self.table.index, "Float64")
            case ast.UnaryOp(op=ast.Not()):
                return ~self.truth(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return -self.number(node.operand)
            case ast.BoolOp():
                join = operator.and_ if isinstance(node.op, ast.And) else operator.or_
                return reduce(join, map(self.truth, node.values))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return _ARITHMETIC[type(node.op)](self.number(node.left), self.number(node.right))
            case ast.Compare():
                lefts = [node.left, *node.comparators]
                return reduce(operator.and_, map(self._compare, lefts, node.ops, node.comparators))
        raise _fault(node, f"is not allowed. {_HELP}")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Column:
        match op, right:
            case ast.Is() | ast.Eq(), ast.Constant(value=None) | ast.Name(id="null"):
                return self.value(left).isna().astype("boolean")
            case ast.Is(), ast.Constant(value=bool()) | ast.Name(id="true" | "false"):
                return self._compare(left, ast.Eq(), right).fillna(False)
            case (ast.IsNot(), _) | (ast.NotEq(), ast.Constant(value=None) | ast.Name(id="null")):
                return ~self._compare(left, ast.Is(), right)
            case ast.In(), ast.List(items) | ast.Tuple(items) | ast.Set(items) if items:
                return reduce(operator.or_, (self._compare(left, ast.Eq(), item) for item in items))
            case ast.NotIn(), _:
                return ~self._compare(left, ast.In(), right)
        if type(op) not in _COMPARISONS:
            raise _fault(ast.Compare(left, [op], [right]), f"is not allowed. {_HELP}")
        one, other = self.value(left), self.value(right)
        if one.isna().all() or other.isna().all():
            return pd.Series(pd.NA, self.table.index, "boolean")
        if "string" not in (one.dtype, other.dtype) or one.dtype != other.dtype:
            one, other = self._as_number(left, one), self._as_number(right, other)
        return _COMPARISONS[type(op)](one, other).astype("boolean")

    def _as_number(self, node: ast.expr, column: Column) -> Column:
        """Text that is held against a number must be one, as a gold answer may be."""
        numbers = pd.Series(pd.to_numeric(column, errors="coerce")).astype("Float64")
        if isinstance(node, ast.Constant) and numbers.isna().all():
            raise _fault(node, "is text, and is compared with a number")
        return numbers

    def _column(self, name: str) -> Column:
        if name not in self.table:
            spellings = {str(column).lower(): column for column in self.table}
            close = get_close_matches(name.lower(), spellings, 1)
            guess = f" Did you mean {spellings[close[0]]}?" if close else " A text needs quotes."
            known = ", ".join(self.table.columns)
            raise CotgraphError(f"--where: there is no column {name}.{guess} There are: {known}.")
        column = self.table[name].convert_dtypes()
        if column.dtype.kind == "b":
            return column
        is_number = column.dtype.kind in "iuf" or column.isna().all()
        return column.astype("Float64" if is_number else "string")


def _fault(node: ast.expr, fault: str) -> CotgraphError:
    return CotgraphError(f"--where: {ast.unparse(node)} {fault}.")

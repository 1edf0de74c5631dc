"""Conditions on attributes in TestDesign's R notation, such as `DOK >= 2 & TYPE %in% c("MC", "CR")`.

The text is respelled as a Python expression, parsed, and interpreted node by node. It is never evaluated.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import polars as pl

from stopwise._calls import literal, syntax_tree
from stopwise._checks import suggestion
from stopwise._kernels import Floats, Mask
from stopwise.errors import DesignError
from stopwise.spelling import spelled

_EXAMPLE = 'LEVEL == 3 & TYPE %in% c("MC", "CR")'
_TOKEN = re.compile(
    r""" "[^"]*" | '[^']*' | `[^`]*` | \d{1,3}:\d{1,3}\b | %in% | &&? | \|\|? | [!<>=]?= | ! | [\w.]+ """, re.VERBOSE
)
_OPERATORS = {"%in%": " in ", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not ", "=": "=="}
_LOGICAL = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def find_column(table: pl.DataFrame, name: str) -> pl.Series | None:
    return next((table[column] for column in table.columns if column.casefold() == name.strip().casefold()), None)


def named_column(table: pl.DataFrame, name: str) -> pl.Series:
    column = find_column(table, name)
    if column is None:
        raise DesignError(
            f"there is no attribute {name.strip()!r}.{suggestion(name, table.columns)} The attributes are "
            f"{', '.join(table.columns)}; pass {spelled('attributes')} or {spelled('passages')} to add more."
        )
    return column


def as_numbers(column: pl.Series) -> Floats:
    """NaN where a value is blank."""
    numbers = column.cast(pl.String).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    wrong = column.filter(numbers.is_null() & column.is_not_null())
    if wrong.len():
        raise DesignError(f"the attribute {column.name} must hold numbers, but it has {wrong[0]!r}.")
    return numbers.to_numpy()


def _as_logical(column: pl.Series) -> pl.Series:
    truth = column.cast(pl.String).str.to_lowercase().replace_strict(_LOGICAL, default=None, return_dtype=pl.Boolean)
    wrong = column.filter(truth.is_null() & column.is_not_null())
    if wrong.len():
        raise DesignError(f"{column.name} has {wrong[0]!r}, not TRUE or FALSE. Compare it, as in {_EXAMPLE}")
    return truth


def with_na_as_blank(table: pl.DataFrame) -> pl.DataFrame:
    """R writes NA for a blank. Among numbers or truth values it can be nothing else, but among words it can."""

    def cleared(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not (column == "NA").any():
            return column
        rest = column.replace("NA", None)
        values = rest.drop_nulls().str.to_lowercase()
        is_number = values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).is_not_null()
        return rest if (is_number | values.is_in(list(_LOGICAL))).all() else column

    return pl.DataFrame([cleared(column) for column in table])


def matches(condition: str, table: pl.DataFrame, three_valued: bool = True) -> Mask:
    """Which rows of `table` meet the condition.

    As in R, a comparison with a blank is unknown, and so is its negation. Without `three_valued` it is false.
    """
    names: list[str] = []

    def respell(token: re.Match[str]) -> str:
        text = token.group()
        if text[0] in "\"'":
            return repr(text[1:-1])
        if span := re.fullmatch(r"(\d+):(\d+)", text):
            return str(list(range(int(span[1]), int(span[2]) + 1)))
        if text in _OPERATORS or not re.match(r"[^\W\d]|`", text):
            return _OPERATORS.get(text, text)
        # Attribute names may hold dots or be Python keywords, so each is replaced by its number.
        names.append(text.strip("`"))
        return f"_{len(names) - 1}"

    def name(node: ast.expr) -> str:
        return names[int(node.id[1:])] if isinstance(node, ast.Name) else ""

    def value(node: ast.expr) -> Any:
        return name(node) or literal(node)

    def compare(column: pl.Series, comparison: type, other: Any) -> pl.Series:
        if isinstance(other, str):
            return _COMPARISONS[comparison](column.cast(pl.String).str.to_lowercase(), other.strip().lower())
        if not isinstance(other, int | float):
            raise DesignError(f"cannot compare {column.name} with {other!r}.")
        if column.name == "id" and comparison is ast.Eq:
            return compare(column, comparison, str(other))
        return _COMPARISONS[comparison](pl.Series(as_numbers(column), nan_to_null=True), float(other))

    def interpret(node: ast.expr) -> pl.Series:
        """True, false or null for each row. Polars' & and | treat null as R treats NA."""
        match node:
            case ast.BoolOp(op=ast.And(), values=parts):
                return reduce(operator.and_, map(interpret, parts))
            case ast.BoolOp(op=ast.Or(), values=parts):
                return reduce(operator.or_, map(interpret, parts))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~interpret(operand) if three_valued else ~interpret(operand).fill_null(False)
            case ast.Name():
                return _as_logical(named_column(table, name(node)))
            case ast.Call(func=function, args=[ast.Name() as column]) if name(function) == "is.na":
                return named_column(table, name(column)).is_null()
            case ast.Compare(left=ast.Name() as left, ops=[ast.In()], comparators=[right]):
                options = right.args if isinstance(right, ast.Call) and name(right.func) == "c" else [right]
                series, found = named_column(table, name(left)), pl.repeat(False, table.height, eager=True)
                for listed in map(value, options):
                    for option in listed if isinstance(listed, tuple) else [listed]:
                        found |= compare(series, ast.Eq, option)
                return found.fill_null(False)  # R's %in% is never NA.
            case ast.Compare(left=ast.Name() as left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
                if name(right) and find_column(table, name(right)) is not None:
                    raise DesignError(f"an attribute can be compared with a value, but not with {name(right)}.")
                return compare(named_column(table, name(left)), type(op), value(right))
        raise DesignError(f"cannot read the condition {condition!r}. Write it like this: {_EXAMPLE}")

    respelled = _TOKEN.sub(respell, condition.translate(str.maketrans("“”", '""')))
    try:
        tree = syntax_tree(respelled, _EXAMPLE, most_characters=200_000)
    except DesignError:
        tree = ast.Constant(None)
    try:
        return interpret(tree).fill_null(False).to_numpy()
    except RecursionError:
        raise DesignError("the condition is nested too deeply.") from None

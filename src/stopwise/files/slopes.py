"""A slope for each trait, which becomes one slope and a direction. The rest is then read as for one trait."""

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.correlations import check_count
from stopwise.files.headings import TRAIT
from stopwise.files.options import BankOptions
from stopwise.files.parameter_columns import ParameterColumns
from stopwise.irt.models.base import Problem
from stopwise.irt.traits import slopes_and_directions

_ROUNDING = 0.005


def take_directions(
    columns: ParameterColumns,
    models: NDArray[np.str_],
    asked: str | None,
    options: BankOptions,
    problems: list[Problem],
) -> Floats | None:
    """The items' directions, if the columns describe several traits. Only the slope `a1` is left of them."""
    if weights := columns.roles_beginning(TRAIT):
        directions = np.nan_to_num(np.column_stack([columns.read(role) for role in weights]))
        faulty = np.abs(np.abs(directions).sum(axis=1) - 1) > _ROUNDING
        problems.append((faulty, lambda _: f"its weights under {TRAIT} must sum to 1, signs aside."))
        return directions
    if not _are_traits(columns, models, asked, options):
        return None
    if "a" in columns:
        raise BankError(f"{columns.name} has the slope a, and also a1 and a2. Delete the columns that do not apply.")
    roles = columns.numbered_roles("a")
    check_count(max(int(role[1:]) for role in roles), columns.name)
    a, directions = slopes_and_directions(np.nan_to_num(columns.read_numbered("a")))
    if (a == 0).any():
        problems.append((a == 0, lambda _: "it has no slope on any trait. Remove the item."))
    columns.remove(*(role for role in roles if role != "a0"))
    columns.put("a1", np.where(a == 0, 1, a))
    # Beside several slopes, c1, c2, ... are intercepts, as flexMIRT and IRTPRO head them.
    if not columns.has_any("b", "b1", "d1", "intercept1"):
        for role in columns.numbered_roles("c"):
            columns.put(f"intercept{role[1:]}", columns.peek(role))
            columns.remove(role)
    _check_locations(columns, directions, options.form)
    return directions


def _are_traits(columns: ParameterColumns, models: NDArray[np.str_], asked: str | None, options: BankOptions) -> bool:
    """Whether a1, a2, ... are the slopes of traits, and not those of a nominal item's categories."""
    if not columns.has_all("a1", "a2"):
        return False
    could_be_nominal = "c1" in columns and "ak1" not in columns and ("b" not in columns or "c2" in columns)
    if not could_be_nominal:
        return True
    if asked == "nominal" or "nominal" in models or "a0" in columns or isinstance(options.traits, str):
        return False
    if options.traits is not None or options.correlations is not None:
        return True
    return not columns.are_in_pairs() and (bool(asked) or bool((models != "").all()))


def _check_locations(columns: ParameterColumns, directions: Floats, form: str | None) -> None:
    loads_on_several = np.count_nonzero(directions, axis=1) > 1
    if not loads_on_several.any():
        return
    if (columns.has_any("b", "b1") and form != "intercept") or form == "difficulty":
        raise UnsettledError(
            f"{columns.name} has items with several slopes, for which programs define a difficulty in different "
            "ways. Give the intercepts, as d or d1, d2, ...",
            [Suggestion({"form": "intercept"}, "if the logit is a1 * theta1 + a2 * theta2 + ... + b")],
        )
    if (loads_on_several & np.isfinite(columns.peek("d2")) & (columns.peek("upper") > 0)).any():
        raise BankError(
            f"{columns.name} has items with both d1, d2, ... and an upper asymptote. Those are mirt's partially "
            "compensatory items, which are not supported."
        )

"""Several slopes for an item: one for each trait, which become a slope and a direction, or one for each category."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError
from stopwise.files.advice import question
from stopwise.files.banks.correlations import check_count
from stopwise.files.banks.headings import TRAIT
from stopwise.files.banks.parameter_columns import ParameterColumns, trailing_zeros
from stopwise.irt.traits import slopes_and_directions

_ROUNDING = 0.005

_ROUNDING_OF_SUMS = 0.02


def take_directions(columns: ParameterColumns) -> Floats | None:
    """The items' directions, if the columns describe several traits. Only the slope `a1` is left of them."""
    if weights := [role for role in columns if role.startswith(TRAIT)]:
        directions = np.nan_to_num(np.column_stack([columns.read(role) for role in weights]))
        faulty = np.abs(np.abs(directions).sum(axis=1) - 1) > _ROUNDING
        columns.problems.append((faulty, f"its weights under {TRAIT} must sum to 1, signs aside."))
        return directions
    if not _are_traits(columns):
        return None
    if "a" in columns:
        raise BankError(f"{columns.name} has the slope a, and also a1 and a2. Delete the columns that do not apply.")
    roles = columns.numbered_roles("a")
    check_count(max(int(role[1:]) for role in roles), columns.name)
    a, directions = slopes_and_directions(np.nan_to_num(columns.read_numbered("a")))
    columns.problems.append((a == 0, "it has no slope on any trait. Remove the item."))
    for role in set(roles) - {"a0"}:
        del columns[role]
    columns["a1"] = np.where(a == 0, 1, a)
    # Beside several slopes, c1, c2, ... are intercepts, as flexMIRT and IRTPRO head them.
    if not columns.has_any("b", "b1", "d1", "intercept1"):
        for role in columns.numbered_roles("c"):
            columns[f"intercept{role[1:]}"] = columns.pop(role)
    _check_locations(columns, directions)
    return directions


def _are_traits(columns: ParameterColumns) -> bool:
    """Whether a1, a2, ... are the slopes of traits, and not those of a nominal item's categories."""
    if "a1" not in columns or "a2" not in columns:
        return False
    could_be_nominal = "c1" in columns and "ak1" not in columns and ("b" not in columns or "c2" in columns)
    if not could_be_nominal:
        return True
    options = columns.options
    if _is_said_to_be_nominal(columns) or "a0" in columns or isinstance(options.traits, str):
        return False
    if options.traits is not None or options.correlations is not None:
        return True
    return not columns.are_in_pairs() and (bool(columns.asked) or "" not in columns.models)


def _is_said_to_be_nominal(columns: ParameterColumns) -> bool:
    return "nominal" in (columns.asked, *columns.models)


def _check_locations(columns: ParameterColumns, directions: Floats) -> None:
    loads_on_several = np.count_nonzero(directions, axis=1) > 1
    if not loads_on_several.any():
        return
    if (columns.has_any("b", "b1") and columns.form != "intercept") or columns.form == "difficulty":
        raise question(
            f"{columns.name} has items with several slopes, for which programs define a difficulty in different "
            "ways. Give the intercepts, as d or d1, d2, ...",
            "form",
            intercept="if the logit is a1 * theta1 + a2 * theta2 + ... + b",
        )
    if (loads_on_several & np.isfinite(columns.peek("d2")) & (columns.peek("upper") > 0)).any():
        raise BankError(
            f"{columns.name} has items with both d1, d2, ... and an upper asymptote. Those are mirt's partially "
            "compensatory items, which are not supported."
        )


def nominal_parameters(columns: ParameterColumns) -> dict[str, Floats]:
    """The plain columns a1, c1, a2, c2, ..., relative to the first category. The items' `models` are filled in."""
    models = columns.models
    if "ak1" in columns:
        scores = columns.read_numbered("ak", 0)
        slopes, intercepts = columns.read("a1")[:, None] * scores, columns.read_numbered("d", 0)
        # mirt stores partial credit items as nominal ones whose slopes are evenly spaced.
        evenly_spaced = (np.nan_to_num(scores - np.arange(scores.shape[1])) == 0).all(axis=1)
        # Its graded items, in the same table, have neither scores nor a d0.
        without_scores = np.isnan(scores).all(axis=1) & np.isnan(intercepts[:, 0])
        if columns.implied_model is None:
            models[without_scores & np.isfinite(columns.peek("d2")) & (models == "")] = "graded"
    elif columns.keys() >= {"a1", "c1"} and ("b" not in columns or columns.keys() >= {"a2", "c2"}):
        slopes, intercepts = _by_category(columns)
        evenly_spaced = np.zeros(len(models), dtype=bool)
    else:
        return {}
    has_slopes = np.isfinite(slopes[:, 1:]).any(axis=1)
    nominal = has_slopes & ~evenly_spaced
    models[has_slopes & evenly_spaced] = "gpcm"
    models[nominal & (models == "")] = "nominal"
    return {
        f"{prefix}{k}": np.where(nominal, values[:, k] - values[:, 0], np.nan)
        for prefix, values in (("a", slopes), ("c", intercepts))
        for k in range(1, values.shape[1])
    }


def _by_category(columns: ParameterColumns) -> tuple[Floats, Floats]:
    """Slopes and intercepts with a column for every category, the first included."""
    first = 0 if "a0" in columns else 1
    slopes, intercepts = columns.read_numbered("a", first), columns.read_numbered("c", first)
    sum_to_zero = np.abs([np.nansum(slopes, axis=1), np.nansum(intercepts, axis=1)]).max() <= _ROUNDING_OF_SUMS
    begin_with_zero = not np.nan_to_num(np.abs(slopes[:, 0]) + np.abs(intercepts[:, 0])).any()
    if first == 1 and not sum_to_zero and not begin_with_zero:
        if "a2" in columns and not (_is_said_to_be_nominal(columns) or columns.are_in_pairs()):
            raise question(
                f"{columns.name}: a1, a2, ... could be the slopes of nominal items' categories, or those of several "
                "traits.",
                "model",
                nominal="if the items are nominal",
                graded="if they are graded items of several traits, with the intercepts under c",
            )
        slopes, intercepts = (np.pad(values, ((0, 0), (1, 0))) for values in (slopes, intercepts))
    if slopes.shape == intercepts.shape:
        # Zeros pad a category only if both of its numbers are zero.
        padded = trailing_zeros(slopes) & (np.nan_to_num(intercepts) == 0)
        padded[:, :2] = False
        slopes[padded] = intercepts[padded] = np.nan
    for role in columns.numbered_roles("[ac]"):
        del columns[role]  # So that no later step gives it another meaning.
    return slopes, intercepts

"""Nominal items: a slope and an intercept for each category, which a bank of several traits can resemble."""

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats
from stopwise.errors import Suggestion, UnsettledError
from stopwise.files.parameter_columns import ParameterColumns

_ROUNDING = 0.02


def nominal_parameters(columns: ParameterColumns, models: NDArray[np.str_], asked: str | None) -> dict[str, Floats]:
    """The plain columns a1, c1, a2, c2, ..., relative to the first category. The items' `models` are filled in."""
    if "ak1" in columns:
        scores = columns.read_numbered("ak", 0)
        slopes, intercepts = columns.read("a1")[:, None] * scores, columns.read_numbered("d", 0)
        # mirt stores partial credit items as nominal ones whose slopes are evenly spaced.
        evenly_spaced = (np.nan_to_num(scores - np.arange(scores.shape[1])) == 0).all(axis=1)
        # Its graded items, in the same table, have neither scores nor a d0.
        without_scores = np.isnan(scores).all(axis=1) & np.isnan(intercepts[:, 0])
        if asked is None:
            models[without_scores & np.isfinite(columns.peek("d2")) & (models == "")] = "graded"
    elif columns.has_all("a1", "c1") and ("b" not in columns or columns.has_all("a2", "c2")):
        slopes, intercepts = _by_category(columns, models, asked)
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


def _by_category(columns: ParameterColumns, models: NDArray[np.str_], asked: str | None) -> tuple[Floats, Floats]:
    """Slopes and intercepts with a column for every category, the first included."""
    first = 0 if "a0" in columns else 1
    slopes, intercepts = columns.read_numbered("a", first), columns.read_numbered("c", first)
    sum_to_zero = np.abs([np.nansum(slopes, axis=1), np.nansum(intercepts, axis=1)]).max() <= _ROUNDING
    begin_with_zero = not np.nan_to_num(np.abs(slopes[:, 0]) + np.abs(intercepts[:, 0])).any()
    if first == 1 and not sum_to_zero and not begin_with_zero:
        if asked != "nominal" and "nominal" not in models:
            _ask_about_traits(columns)
        slopes, intercepts = (np.pad(values, ((0, 0), (1, 0))) for values in (slopes, intercepts))
    if slopes.shape == intercepts.shape:
        # Zeros pad a category only if both of its numbers are zero.
        trailing_zeros = np.logical_and.accumulate((np.nan_to_num(slopes) == 0)[:, ::-1], axis=1)[:, ::-1]
        padded = trailing_zeros & (np.nan_to_num(intercepts) == 0)
        padded[:, :2] = False
        slopes[padded] = intercepts[padded] = np.nan
    columns.remove(*columns.numbered_roles("[ac]"))
    return slopes, intercepts


def _ask_about_traits(columns: ParameterColumns) -> None:
    if "a2" not in columns or columns.are_in_pairs():
        return
    raise UnsettledError(
        f"{columns.name}: a1, a2, ... could be the slopes of nominal items' categories, or those of several traits.",
        [
            Suggestion({"model": "nominal"}, "if the items are nominal"),
            Suggestion({"model": "graded"}, "if they are graded items of several traits, with the intercepts under c"),
        ],
        in_design_files={"model": "nominal"},
    )

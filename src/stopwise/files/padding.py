"""Telling zeros that pad an item with fewer categories from thresholds that really are zero."""

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.errors import Suggestion, UnsettledError
from stopwise.irt.models.base import Problem


def without_padding(
    values: Floats, categories: Floats | None, padding: str | None, name: str, problems: list[Problem]
) -> Floats:
    """`values`, a row of thresholds per item, with NaN in place of padding."""
    trailing = np.logical_and.accumulate(np.nan_to_num(values[:, ::-1]) == 0, axis=1)[:, ::-1]
    zeros = trailing & (values == 0)
    zeros[:, 0] = False
    if categories is not None:
        beyond = np.arange(2, values.shape[1] + 2) > categories[:, None]
        counted = np.where(beyond & trailing, np.nan, values)
        found = np.maximum(np.isfinite(counted).sum(axis=1), 1) + 1
        wrong = np.isfinite(categories) & (found != categories) & np.isfinite(values).any(axis=1)
        problems.append((wrong, lambda row: f"it has {categories[row]:g} categories, but thresholds for {found[row]}."))
        return counted
    if padding is None and zeros.any():
        padding = _evidence(values, zeros)
        if padding is None:
            raise padding_question(name)
    return np.where(zeros, np.nan, values) if padding == "zero" else values


def padding_question(name: str) -> UnsettledError:
    return UnsettledError(
        f"{name}: the last threshold or step of some items is 0.",
        [
            Suggestion({"padding": "zero"}, "if such zeros only fill the row"),
            Suggestion({"padding": "blank"}, "if they are real"),
        ],
    )


def _evidence(values: Floats, zeros: Mask) -> str | None:
    if (np.isnan(values[:, -1]) & np.isfinite(values[:, 1])).any():
        return "blank"
    others = values[np.isfinite(values) & (values != 0)]
    # Among round numbers a zero is nothing special. Among estimates with many decimals it hardly ever occurs.
    round_numbers = np.mean(np.isclose(others, others.round(1))) > 0.5 if others.size else True
    last_real = np.where(zeros | np.isnan(values), -np.inf, values).max(axis=1)
    fits_order = zeros.any(axis=1) & (zeros.sum(axis=1) == 1) & (last_real < 0)
    if round_numbers:
        if fits_order.sum() == zeros.any(axis=1).sum():
            return "blank"
        return "zero" if not fits_order.any() and (zeros.sum(axis=1) > 1).any() else None
    many_decimals = np.mean(np.isclose(others, others.round(3), rtol=0)) < 0.5
    return (
        "zero"
        if many_decimals or (zeros.sum(axis=1) > 1).any() or zeros.any(axis=1).sum() > 1 + len(values) / 50
        else None
    )

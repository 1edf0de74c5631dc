"""Parameters drawn around a bank's, with the standard errors in its attributes `a_se`, `b_se`, `b1_se`, ..., `c_se`."""

import re

import numpy as np
import polars as pl

from stopwise._kernels import Bits, Floats
from stopwise.engine.randomness import Purpose, normal
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.irt.models.base import column

_FIRST_DRAW = 2  # The draws before it are those of items without standard errors.


def with_own_errors(bank: Bank, keys: Bits, otherwise: pl.DataFrame) -> pl.DataFrame:
    """Drawn parameters. An item without any standard error takes its row of `otherwise`."""
    names = [name for name in bank.parameters.columns if re.fullmatch(r"a|b\d*|c", name)]
    values = {name: bank.parameters[name].to_numpy() for name in names}
    errors = {name: np.where(np.isnan(values[name]), np.nan, _standard_errors(bank, name)) for name in names}
    thresholds = [name for name in names if name[1:]]
    # On an item with thresholds but no errors for them, b_se is that of their common location.
    drawn_singly = np.isfinite([column(bank.parameters, "b"), *(errors[name] for name in thresholds)])
    location_error = np.where(drawn_singly.any(axis=0), np.nan, _standard_errors(bank, "b"))
    has_own = np.isfinite([location_error, *errors.values()]).any(axis=0)
    if not has_own.any():
        raise DesignError(
            'calibration_error(se="bank") needs a bank with standard errors, in columns such as a_se and b_se, and '
            "no truth. Without them, state the errors: calibration_error(a=0.15, b=0.15)."
        )
    drawn = {
        name: _drawn(name, values[name], np.nan_to_num(errors[name]), normal(keys, Purpose.CALIBRATION, draw))
        for draw, name in enumerate(names, start=_FIRST_DRAW)
    }
    if "c" in drawn:
        drawn["c"] = np.clip(drawn["c"], 0, (values["c"] + column(bank.parameters, "d", 1)) / 2)
    if thresholds:
        shift = np.nan_to_num(location_error) * normal(keys, Purpose.CALIBRATION, _FIRST_DRAW + len(names))
        drawn |= {name: drawn[name] + shift for name in thresholds}
        sign, graded = np.sign(values["a"]), (bank.parameters["model"] == "graded").to_numpy()
        in_order = sign * np.sort([sign * drawn[name] for name in thresholds], axis=0)
        drawn |= {name: np.where(graded, row, drawn[name]) for name, row in zip(thresholds, in_order, strict=True)}
    return otherwise.with_columns(
        pl.Series(name, np.where(has_own, drawn[name], otherwise[name].to_numpy()), nan_to_null=True) for name in names
    )


def _drawn(name: str, values: Floats, errors: Floats, deviates: Floats) -> Floats:
    if name != "a":
        return values + errors * deviates
    # A log-normal factor keeps the sign. This one has the mean 1, and gives the slope the stated SD.
    variance = np.log1p((errors / values) ** 2)
    return values * np.exp(np.sqrt(variance) * deviates - variance / 2)


def _standard_errors(bank: Bank, parameter: str) -> Floats:
    name = f"{parameter}_se"
    if name not in map(str.casefold, bank.attributes.columns):
        return np.full(len(bank), np.nan)
    cells = bank.attribute(name)
    errors = cells.cast(pl.Float64, strict=False).to_numpy()
    wrong = np.flatnonzero(cells.is_not_null().to_numpy() & ~(np.isfinite(errors) & (errors >= 0)))
    if wrong.size:
        row = int(wrong[0])
        raise DesignError(
            f"{bank.name}, item {bank.ids[row]}: {name} must be blank or a number from 0 up, not {cells[row]!r}."
        )
    return errors

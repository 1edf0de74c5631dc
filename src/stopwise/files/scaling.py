"""The scaling constant D, which is never guessed."""

import numpy as np

from stopwise._checks import number
from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.parameter_columns import ParameterColumns
from stopwise.spelling import spelled

_NORMAL_METRIC = (1.7, 1.701, 1.702)
_SUGGESTIONS = (
    Suggestion({"D": 1}, "if the slopes are in the logistic metric (mirt, flexMIRT, IRTPRO, catR's default, PROMIS)"),
    Suggestion({"D": 1.7}, "if they are in the normal metric (the default of BILOG-MG, NAEP, TIMSS)"),
)


def take_column(columns: ParameterColumns) -> Floats:
    """The column of D, or blanks. Where letter case is lost, `d` is that column if it can be nothing else."""
    if "D" in columns or not columns.has_any("b", "b1"):
        return columns.read("D")
    d = columns.peek("d")
    could_be_asymptote = columns.has_any("b", "c")
    if np.isin(d, _NORMAL_METRIC).all() or ((d == 1).all() and not could_be_asymptote):
        columns.remove("d")
        return d
    return columns.read("D")


def constant(asked: float | None, column: Floats, fixed: float | None, name: str, like_mirt: bool) -> Floats | float:
    """D from the file's column, else from the user, else from the layout."""
    if asked is not None:
        asked = number("D", asked, above=0, most=10)
    stated = np.unique(column[np.isfinite(column)])
    if stated.size:
        if stated[0] <= 0 or stated[-1] > 10 or (len(stated) > 1 and np.isnan(column).any()):
            raise BankError(f"{name}: the column D must hold the scaling constant, such as 1 or 1.7, for every item.")
        if asked is not None and np.abs(stated - asked).max() > 0.005:
            raise BankError(
                f"{name} has D = {stated[-1]:g} in its column D, but {spelled(D=asked)} was given. Drop one of them."
            )
        return np.where(np.isnan(column), stated[0], column)
    D = asked or fixed
    if D is None:
        raise UnsettledError(
            f"{name} does not give the scaling constant D, and the wrong one misstates information by up to 2.9 times.",
            _SUGGESTIONS,
            in_design_files={"D": 1} if like_mirt else None,
        )
    return D

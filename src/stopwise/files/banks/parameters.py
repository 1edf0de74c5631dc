"""From the text of items' rows to checked parameters in the plain layout."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._checks import choice, number
from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks import headings, unread_columns
from stopwise.files.banks.conversion import FORMS, Conversion
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.banks.parameter_columns import ParameterColumns
from stopwise.files.banks.slopes import take_directions
from stopwise.files.options import BankOptions
from stopwise.irt.models import MODELS
from stopwise.irt.models.base import Problem
from stopwise.spelling import spelled

_LARGEST_SLOPE, _LARGEST_VALUE = 1_000, 1e9
_MISSING_CODES = (99, 999, 9999)
_IF_NOT_GRADED = (
    Suggestion({"model": "gpcm"}, "if they are the steps of partial credit items"),
    Suggestion({"form": "intercept"}, "if they are intercepts"),
)

_NORMAL_METRIC = (1.7, 1.701, 1.702)
_METRICS = (
    Suggestion({"D": 1}, "if the slopes are in the logistic metric (mirt, flexMIRT, IRTPRO, catR's default, PROMIS)"),
    Suggestion({"D": 1.7}, "if they are in the normal metric (the default of BILOG-MG, NAEP, TIMSS)"),
)


@dataclass(frozen=True)
class Parameters:
    """The parameters in the plain layout, the indexes of the columns that they came from, and how those were read."""

    table: pl.DataFrame
    used: set[int]
    notes: list[str]
    directions: Floats | None


def parameters_of(items: ItemRows, options: BankOptions, layouts_constant: float | None) -> Parameters:
    problems: list[Problem] = []
    numbers = {role: _numbers(items, index, problems) for role, index in items.numeric_roles.items()}
    columns = ParameterColumns(items.name, numbers)
    stated_constants = _take_constants(columns)
    asked = _model(options.model)
    models = _stated_models(items, options.model, problems)
    directions = take_directions(columns, models, asked, options, problems)
    conversion = Conversion(
        columns=columns,
        header=items.header,
        models=models,
        implied_model=asked or _model_of_headings(items),
        form=options.form and choice("form", options.form, FORMS),
        padding=options.padding and choice("padding", options.padding, ("zero", "blank")),
    )
    unreadable = np.any([rows for rows, _ in problems], axis=0)
    try:
        plain = conversion.plain()
    except BankError:
        # Faulty cells come before any question about the file, which they may have caused.
        items.refuse(problems)
        raise
    problems += [(rows & ~unreadable, say) for rows, say in [*conversion.problems, *_model_problems(plain)]]
    items.refuse(problems, suggestions=_IF_NOT_GRADED if "graded" in plain["model"] else ())
    _check_model_applies(options.model, plain, items.name)
    spare = {items.roles[role] for role in columns.unread()}
    unread_columns.check_spare(items, spare, options)
    fixed = layouts_constant or conversion.D
    D = _scaling_constant(options.D, stated_constants, fixed, items.name, conversion.headed_like_mirt)
    table = plain.select(
        items.cells["id"], "model", pl.Series("D", np.broadcast_to(D, plain.height)), pl.exclude("model")
    )
    return Parameters(table, set(items.numeric_roles.values()) - spare, conversion.notes, directions)


def _numbers(items: ItemRows, index: int, problems: list[Problem]) -> Floats:
    heading, text, values = items.header[index], items.text(index), items.numbers(index).to_numpy()
    not_numbers = np.isnan(values) & text.is_not_null().to_numpy()
    codes, huge = np.isin(np.abs(values), _MISSING_CODES), np.abs(values) > _LARGEST_VALUE
    problems += [
        (not_numbers, lambda row: f"{heading} must be a number, not {text[row]!r}."),
        (codes, lambda row: f"{heading} = {text[row]} looks like a code for a missing value. Leave the cell blank."),
        (huge, lambda row: f"{heading} = {text[row]} is too large to be a parameter."),
    ]
    return np.where(huge, np.nan, values)


def _model(name: str | None) -> str | None:
    if name is None:
        return None
    return headings.model_named(str(name)) or choice("model", name, MODELS)


def _model_of_headings(items: ItemRows) -> str | None:
    implied = {headings.meaning(items.header[index])[1] for index in items.roles.values()} - {None}
    return implied.pop() if len(implied) == 1 else None


def _stated_models(items: ItemRows, asked: str | None, problems: list[Problem]) -> NDArray[np.str_]:
    """Each row's model by the file's own column, or ""."""
    if "model" not in items.roles:
        return np.full(items.cells.height, "", dtype="U24")
    text = items.text(items.roles["model"]).fill_null("")
    models = text.replace_strict({name: headings.model_named(name) or "" for name in text.unique()})
    unknown = ((models == "") & (text != "")).to_numpy()
    problems.append((unknown, lambda row: f"the model {text[row]!r} is none of {', '.join(MODELS)}."))
    if _model(asked) not in (None, "logistic"):
        differs = ~models.is_in(["", "logistic", _model(asked)]).to_numpy()
        given = spelled(model=asked)
        problems.append((differs, lambda row: f"the file says {text[row]}, but {given} was given. Drop one."))
    return models.to_numpy().astype("U24")


def _model_problems(plain: pl.DataFrame) -> list[Problem]:
    problems = []
    for name, model in MODELS.items():
        own = (plain["model"] == name).to_numpy()
        if own.any():
            problems += [(rows & own, say) for rows, say in model.problems(plain)]
    for column in (column for column in plain.columns if column[0] == "a"):
        steep = (plain[column].abs() > _LARGEST_SLOPE).fill_null(False).to_numpy()
        problems.append(
            (steep, lambda _: f"the slope is beyond the limit of {_LARGEST_SLOPE:,}. Is a decimal point missing?")
        )
    return problems


def _check_model_applies(asked: str | None, plain: pl.DataFrame, name: str) -> None:
    model = _model(asked)
    # With two categories and no asymptote, every model is the 2PL.
    fits_any_model = "b" in plain.columns and not {"c", "d"} & set(plain.columns)
    if model is not None and model not in plain["model"] and not fits_any_model:
        raise BankError(
            f"{name}: {spelled('model')} says {asked}, but the columns describe {plain['model'][0]} items. Name "
            "thresholds b1, b2, ... and nominal parameters a1, c1, a2, c2, ..."
        )


def _take_constants(columns: ParameterColumns) -> Floats:
    """The column of D, or blanks. Where letter case is lost, `d` is that column if it can be nothing else."""
    if "D" in columns or not columns.has_any("b", "b1"):
        return columns.read("D")
    d = columns.peek("d")
    could_be_asymptote = columns.has_any("b", "c")
    if np.isin(d, _NORMAL_METRIC).all() or ((d == 1).all() and not could_be_asymptote):
        columns.remove("d")
        return d
    return columns.read("D")


def _scaling_constant(
    asked: float | None, column: Floats, fixed: float | None, name: str, like_mirt: bool
) -> Floats | float:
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
        subject = f"{name} has mirt's headings but" if like_mirt else name
        raise UnsettledError(
            f"{subject} does not give the scaling constant D, and the wrong one misstates information by up to "
            "2.9 times.",
            _METRICS,
        )
    return D

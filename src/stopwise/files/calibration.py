"""From the text of items' rows to checked parameters in the plain layout."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._checks import choice, number
from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files import headings
from stopwise.files.item_rows import ItemRows
from stopwise.files.options import BankOptions
from stopwise.files.parameters import FORMS, Parameters
from stopwise.irt.models import MODELS
from stopwise.irt.models.base import Problem

_LARGEST_SLOPE, _LARGEST_VALUE = 1_000, 1e9
_MISSING_CODES = (99, 999, 9999)


@dataclass(frozen=True)
class Calibration:
    """The parameters, and notes on how they were read."""

    parameters: pl.DataFrame
    notes: list[str]


def calibration_of(items: ItemRows, options: BankOptions, layouts_scale: float | None) -> Calibration:
    _check_nothing_overlooked(items, options)
    problems: list[Problem] = []
    numbers = {role: _numbers(items, index, problems) for role, index in items.numeric_roles.items()}
    _notice_scale_column(numbers)
    reader = Parameters(
        name=items.name,
        header=items.header,
        columns=numbers,
        models=_stated_models(items, options.model, problems),
        implied_model=_model(options.model) or _model_of_headings(items),
        form=options.form and choice("form", options.form, FORMS),
        padding=options.padding and choice("padding", options.padding, ("zero", "blank")),
    )
    unreadable = np.any([rows for rows, _ in problems], axis=0)
    try:
        plain = reader.plain()
        problems += [(rows & ~unreadable, say) for rows, say in [*reader.problems, *_model_problems(plain)]]
    finally:
        # Faulty cells come before any question about the file, which they may have caused.
        items.refuse(problems)
    _check_model_applies(options.model, plain, items.name)
    scale = np.broadcast_to(
        _scale(options.D, numbers.get("D"), layouts_scale or reader.scale, items.name), plain.height
    )
    return Calibration(
        plain.select(items.cells["id"], "model", pl.Series("D", scale), pl.exclude("model")), reader.notes
    )


def _check_nothing_overlooked(items: ItemRows, options: BankOptions) -> None:
    """A missing slope means 1 and a missing asymptote 0, so either under an unknown heading would pass unnoticed."""
    if headings.squeezed(str(options.model)) in ("rasch", "1pl", "pcm", "rsm"):
        return
    unclaimed = {index: heading for index, heading in enumerate(items.header) if index not in items.roles.values()}
    for role, what, low, high in (("a", "slope", 0.01, 10), ("c", "lower asymptote", 0, 0.99)):
        if {role, f"{role}1"} & {*items.roles, *options.columns}:
            continue
        for index, heading in unclaimed.items():
            values = items.numbers(index).drop_nulls()
            if headings.could_hold(role, heading) and (values % 1 != 0).any() and values.is_between(low, high).all():
                raise BankError(
                    f"{items.name} names no {what}, but the column {heading} could be one. Pass --column "
                    f"{role}={heading} if it is, or --column {role}= if the items have none."
                )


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
    return headings.MODEL_NAMES.get(headings.squeezed(str(name))) or choice("model", name, MODELS)


def _model_of_headings(items: ItemRows) -> str | None:
    implied = {headings.meaning(items.header[index])[1] for index in items.roles.values()} - {None}
    return implied.pop() if len(implied) == 1 else None


def _stated_models(items: ItemRows, asked: str | None, problems: list[Problem]) -> NDArray[np.str_]:
    """Each row's model by the file's own column, or ""."""
    if "model" not in items.roles:
        return np.full(items.cells.height, "", dtype="U24")
    text = items.text(items.roles["model"]).fill_null("")
    names = {model: model for model in MODELS} | headings.MODEL_NAMES
    models = text.replace_strict({name: names.get(headings.squeezed(name), "") for name in text.unique()})
    unknown = ((models == "") & (text != "")).to_numpy()
    problems.append((unknown, lambda row: f"the model {text[row]!r} is none of {', '.join(MODELS)}."))
    if _model(asked) not in (None, "logistic"):
        differs = ~models.is_in(["", "logistic", _model(asked)]).to_numpy()
        problems.append((differs, lambda row: f"the file says {text[row]}, but --model says {asked}. Drop one."))
    return models.to_numpy().astype("U24")


def _notice_scale_column(numbers: dict[str, Floats]) -> None:
    """Where letter case is lost, `d` is the scaling constant if it can be nothing else."""
    if "d" not in numbers or "D" in numbers or not {"b", "b1"} & numbers.keys():
        return
    could_be_asymptote = bool({"b", "c"} & numbers.keys())
    if np.isin(numbers["d"], (1.7, 1.701, 1.702)).all() or ((numbers["d"] == 1).all() and not could_be_asymptote):
        numbers["D"] = numbers.pop("d")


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
    if (
        model is not None
        and model not in plain["model"]
        and ({"c", "d"} & set(plain.columns) or "b" not in plain.columns)
    ):
        raise BankError(
            f"{name}: --model says {asked}, but the columns describe {plain['model'][0]} items. Name thresholds b1, "
            "b2, ... and nominal parameters a1, c1, a2, c2, ..., or map them with --column b1=HEADING."
        )


def _scale(asked: float | None, column: Floats | None, fixed: float | None, name: str) -> Floats | float:
    if asked is not None:
        asked = number("D", asked, above=0, most=10)
    if column is not None and not np.isnan(column).all():
        stated = np.unique(column[np.isfinite(column)])
        if stated[0] <= 0 or stated[-1] > 10 or (len(stated) > 1 and np.isnan(column).any()):
            raise BankError(f"{name}: the column D must hold the scaling constant, such as 1 or 1.7, for every item.")
        if asked is not None and np.abs(stated - asked).max() > 0.005:
            raise BankError(f"{name} has D = {stated[-1]:g} in its column D, but --D says {asked:g}. Drop one of them.")
        return np.where(np.isnan(column), stated[0], column)
    scale = asked or fixed
    if scale is None:
        raise UnsettledError(
            f"{name} does not give the scaling constant D, and the wrong one misstates information by up to 2.9 times. "
            "Pass --D 1 if the slopes are in the logistic metric (mirt, flexMIRT, IRTPRO, catR's default, PROMIS), or "
            "--D 1.7 if they are in the normal metric (the default of BILOG-MG, NAEP).", [Suggestion({"D": 1}), Suggestion({"D": 1.7})],
        )  # fmt: skip
    return scale

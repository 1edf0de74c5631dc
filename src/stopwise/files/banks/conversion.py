"""From difficulties, intercepts or offsets to the plain layout, asking wherever the file allows two readings."""

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Mask
from stopwise.errors import UnsettledError
from stopwise.files.advice import question
from stopwise.files.banks.parameter_columns import ParameterColumns, trailing_zeros
from stopwise.files.banks.slopes import nominal_parameters

_STEP_PREFIXES = ("b", "d", "intercept", "t", "c")
_ROUNDING = 0.02


def plain_parameters(columns: ParameterColumns) -> pl.DataFrame:
    """The columns `model`, a, b, c, d, b1, b2, ... and a1, c1, a2, c2, ..., as far as they are used."""
    nominal, models = nominal_parameters(columns), columns.models
    if not columns.has_any("a", "a1"):
        columns.notes.append("no slope column, so a = 1")
    only_mirts = "ak1" in columns or {"g", "u"} <= columns.headings
    if only_mirts or (is_headed_like_mirt(columns) and columns.form != "difficulty"):
        columns.D = 1.0
        columns.notes.append("mirt coefficients")
    difficulty, upper = _difficulty_and_upper(columns)
    steps, lower = _steps(columns, difficulty), columns.read("c")
    has_several = np.isfinite(steps[:, 1:]).any(axis=1)
    models[(models == "") & ~has_several] = "logistic"
    if "" in models:
        models[models == ""] = _model_of(columns, steps)
    right_wrong = models == "logistic"
    stepped = ~right_wrong & (models != "nominal")
    has_upper = np.isfinite(upper) & ~np.isin(upper, (0, 1))
    columns.problems += [
        (
            (models == "nominal") & (np.nan_to_num(difficulty) != 0),
            "a difficulty beside nominal parameters makes a nested logit model, which is not supported.",
        ),
        (~right_wrong & (np.nan_to_num(lower) != 0), "only a right/wrong item can have a lower asymptote c."),
        (
            right_wrong & has_several,
            "a right/wrong item cannot have several thresholds. Check its model.",
        ),
    ]
    if (stepped & has_upper).any():
        columns.notes.append("d not used for items with several categories")
    if np.isnan(lower[right_wrong]).any() and np.isfinite(lower[right_wrong]).any():
        columns.notes.append("blank c read as 0")
    plain = {
        "a": np.where(models != "nominal", _slope(columns), np.nan),
        "b": np.where(right_wrong, np.where(np.isnan(steps[:, 0]), difficulty, steps[:, 0]), np.nan),
        "c": np.where(right_wrong, lower, np.nan),
        "d": np.where(right_wrong, upper, np.nan),
        **{f"b{k}": np.where(stepped, values, np.nan) for k, values in enumerate(steps.T, start=1)},
        **nominal,
    }
    used = {role: values for role, values in plain.items() if not np.isnan(values).all()}
    return pl.DataFrame({"model": models.tolist(), **used}, nan_to_null=True)


def _slope(columns: ParameterColumns) -> Floats:
    role = "a" if "a" in columns else "a1"
    return columns.read(role) if role in columns else np.ones(len(columns.models))


def is_headed_like_mirt(columns: ParameterColumns) -> bool:
    return "a1" in columns and columns.has_any("d", "d1")


def _from_intercepts(columns: ParameterColumns, intercepts: Floats) -> Floats:
    columns.notes.append("slope-intercept form, b = -intercept / a")
    slope = _slope(columns)
    return (-intercepts.T / np.where(slope == 0, 1, slope)).T


def _pass_over_restated_intercepts(columns: ParameterColumns) -> None:
    """Some programs print each difficulty in both forms."""
    for number in ["", *(role.removeprefix("b") for role in columns.numbered_roles("b"))]:
        implied = -_slope(columns) * columns.peek(f"b{number}")
        for prefix in ("d", "intercept", "c") if number else ("d", "intercept"):
            given = columns.peek(prefix + number)
            if np.isfinite(given).any() and np.allclose(given, implied, _ROUNDING, _ROUNDING, equal_nan=True):
                del columns[prefix + number]


def _difficulty_and_upper(columns: ParameterColumns) -> tuple[Floats, Floats]:
    upper = 1 - columns.read("slip") if "slip" in columns else columns.read("upper")
    if columns.has_any("b", "b1"):
        _pass_over_restated_intercepts(columns)
        b = columns.read("b")
        if "d" in columns:
            upper = columns.read("d")
        return _from_intercepts(columns, b) if columns.form == "intercept" else b, upper
    if "intercept" in columns:
        return _from_intercepts(columns, columns.read("intercept")), upper
    d = columns.read("d")
    if "d" not in columns or columns.form == "difficulty":
        return d, upper
    if columns.form != "intercept" and columns.D is None:
        raise question(
            f"{columns.name}: there is a column d but no b.",
            "form",
            intercept="if the logit is a * theta + d",
            difficulty="if it is a * (theta - d)",
        )
    return _from_intercepts(columns, d), upper


def _steps(columns: ParameterColumns, location: Floats) -> Floats:
    """Each item's thresholds or steps on the theta scale."""
    categories = columns.read("categories")
    prefix = next((each for each in _STEP_PREFIXES if f"{each}1" in columns), None)
    if prefix is None:
        lacks_steps = (categories > 2) & np.isin(columns.models, ("", "logistic"))
        columns.problems.append((lacks_steps, lambda row: f"it has {categories[row]:g} categories, but one b."))
        return np.full((len(columns.models), 1), np.nan)
    values = columns.read_numbered(prefix, first=0 if prefix == "b" and "b0" in columns else 1)
    values[columns.models == "nominal"] = np.nan
    if "b" in columns or ("d" in columns and prefix == "d"):
        only_padding = trailing_zeros(values)[:, 0] & np.isfinite(location)
        values[only_padding] = np.nan
    values = _without_padding(columns, values, categories)
    has_steps = np.asarray(np.isfinite(values).any(axis=1))
    located = has_steps & np.isfinite(location) & ("b" in columns)
    if prefix == "b":
        # A location beside the thresholds is their mean, or padding, unless they are offsets from it.
        mean = np.nansum(values, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
        is_not_mean = located & (location != 0) & (np.abs(mean - location) > _ROUNDING)
        if columns.form in ("minus", "plus") or is_not_mean.any():
            return _from_offsets(columns, location, values, prefix)
        return _from_intercepts(columns, values) if columns.form == "intercept" else values
    if located.any() and prefix != "intercept" and columns.form != "intercept":
        return _from_offsets(columns, location, values, prefix)
    if prefix in ("t", "c"):
        columns.problems.append((has_steps, f"{prefix}1, {prefix}2, ... are offsets, but the location b is missing."))
        return values
    if columns.form == "difficulty":
        return values
    return _from_step_intercepts(columns, values, certain=columns.form == "intercept" or prefix == "intercept")


def _from_step_intercepts(columns: ParameterColumns, values: Floats, certain: bool) -> Floats:
    # mirt gives a partial credit item a d0. A graded item has none, and its intercepts fall.
    like_mirts_graded = columns.D is not None and "d0" not in columns
    credit = (columns.models == "gpcm") | (columns.models == "") & (columns.implied_model == "gpcm")
    changes = np.diff(values, axis=1)
    mostly_rise = (changes > 0).sum() > (changes < 0).sum()
    unlike_mirt = like_mirts_graded and (mostly_rise or credit.any())
    if not certain and (columns.D is None or unlike_mirt):
        which = " of partial credit items without a d0" if unlike_mirt and credit.any() else ""
        raise question(
            f"{columns.name}: the columns d1, d2, ...{which} could be thresholds or intercepts.",
            "form",
            difficulty="if they are thresholds or steps on the theta scale",
            intercept="if they are intercepts",
        )
    if like_mirts_graded and not mostly_rise:
        columns.implied_model = columns.implied_model or "graded"
    # A partial credit item's intercepts accumulate its steps.
    steps = np.diff(values, axis=1, prepend=np.nan_to_num(columns.read("d0"))[:, None])
    return _from_intercepts(columns, np.where(credit[:, None], steps, values))


def _from_offsets(columns: ParameterColumns, location: Floats, offsets: Floats, prefix: str) -> Floats:
    naep = prefix == "d" and "naepid" in columns.headings
    usual_form = "minus" if naep else {"t": "plus", "c": "minus"}.get(prefix)
    usual_model = "gpcm" if naep else {"c": "graded"}.get(prefix)
    form = columns.form if columns.form in ("minus", "plus") else usual_form
    if form is None:
        raise question(
            f"{columns.name}: the items have a location b and also {prefix}1, {prefix}2, ...",
            "form",
            minus=f"if step k is b - {prefix}k (NAEP, TIMSS, PARSCALE)",
            plus=f"if it is b + {prefix}k (Andrich's thresholds)",
        )
    columns.implied_model = columns.implied_model or usual_model
    columns.notes.append(f"step k = b {'-' if form == 'minus' else '+'} {prefix}k")
    return location[:, None] + (-offsets if form == "minus" else offsets)


def _model_of(columns: ParameterColumns, steps: Floats) -> str:
    """That of the items with several steps whose rows name none."""
    if columns.implied_model and columns.implied_model != "nominal":
        return columns.implied_model
    evidence = "The values are in order, which fits both."
    if (np.sign(_slope(columns))[:, None] * np.diff(steps, axis=1) <= 0).any():
        evidence = "Some values are out of order, which only partial credit allows."
    raise question(
        f"{columns.name}: the file does not say whether its items are graded or partial credit. {evidence}",
        "model",
        graded="if they are graded",
        gpcm="if they are partial credit",
    )


def _without_padding(columns: ParameterColumns, values: Floats, categories: Floats) -> Floats:
    """`values`, a row of thresholds per item, with NaN in place of padding."""
    trailing = trailing_zeros(values)
    zeros = trailing & (values == 0)
    zeros[:, 0] = False
    if "categories" in columns:
        beyond = np.arange(2, values.shape[1] + 2) > categories[:, None]
        counted = np.where(beyond & trailing, np.nan, values)
        found = np.maximum(np.isfinite(counted).sum(axis=1), 1) + 1
        wrong = np.isfinite(categories) & (found != categories) & np.isfinite(values).any(axis=1)
        columns.problems.append(
            (wrong, lambda row: f"it has {categories[row]:g} categories, but thresholds for {found[row]}.")
        )
        return counted
    if not zeros.any():
        return values
    padding = columns.options.padding or _evidence(values, zeros)
    if padding is None:
        raise padding_question(columns.name)
    return np.where(zeros, np.nan, values) if padding == "zero" else values


def padding_question(name: str) -> UnsettledError:
    message = f"{name}: the last threshold or step of some items is 0."
    return question(message, "padding", zero="if such zeros only fill the row", blank="if they are real")


def _evidence(values: Floats, zeros: Mask) -> str | None:
    if (np.isnan(values[:, -1]) & np.isfinite(values[:, 1])).any():
        return "blank"
    others, counts = values[np.isfinite(values) & (values != 0)], zeros.sum(axis=1)
    # Among round numbers a zero is nothing special. Among estimates with many decimals it hardly ever occurs.
    if not others.size or np.isclose(others, others.round(1)).mean() > 0.5:
        fits_order = (counts == 1) & ~((values >= 0) & ~zeros).any(axis=1)
        if fits_order[counts > 0].all():
            return "blank"
        return "zero" if counts.max() > 1 and not fits_order.any() else None
    many_decimals = np.isclose(others, others.round(3), rtol=0).mean() < 0.5
    return "zero" if many_decimals or counts.max() > 1 or np.count_nonzero(counts) > 1 + len(values) / 50 else None

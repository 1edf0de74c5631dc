"""From difficulties, intercepts or offsets to the plain layout, asking wherever the file allows two readings."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Mask
from stopwise.errors import Suggestion, UnsettledError
from stopwise.files.banks.parameter_columns import ParameterColumns
from stopwise.files.banks.slopes import nominal_parameters
from stopwise.irt.models.base import Problem

FORMS = ("difficulty", "intercept", "minus", "plus")
_STEP_PREFIXES = ("b", "d", "intercept", "t", "c")
_ROUNDING = 0.02


@dataclass
class Conversion:
    """Works out what the numeric columns mean.

    Attributes:
        models: Each row's model, or "" while it is not known.
        implied_model: The model of the items with several categories, if the user or the headings name it.
        form: What the user says the b or d columns are.
        notes: How the columns were read.
        D: The scaling constant, if the columns are those of a program that fixes it.
    """

    columns: ParameterColumns
    header: list[str]
    models: NDArray[np.str_]
    implied_model: str | None
    form: str | None
    padding: str | None
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    D: float | None = None
    headed_like_mirt: bool = False

    def plain(self) -> pl.DataFrame:
        """The columns `model`, a, b, c, d, b1, b2, ... and a1, c1, a2, c2, ..., as far as they are used."""
        nominal = nominal_parameters(self.columns, self.models, self.implied_model)
        self.slope = self._slope()
        self._notice_mirt()
        difficulty, upper = self._difficulty_and_upper()
        steps, lower = self._steps(difficulty), self.columns.read("c")
        self._settle_models(steps)
        right_wrong = self.models == "logistic"
        stepped = ~right_wrong & (self.models != "nominal")
        has_lower, has_several = np.nan_to_num(lower) != 0, np.isfinite(steps[:, 1:]).any(axis=1)
        has_upper = np.isfinite(upper) & ~np.isin(upper, (0, 1))
        self.problems += [
            (
                (self.models == "nominal") & (np.nan_to_num(difficulty) != 0),
                lambda _: "a difficulty beside nominal parameters makes a nested logit model, which is not supported.",
            ),
            (~right_wrong & has_lower, lambda _: "only a right/wrong item can have a lower asymptote c."),
            (
                right_wrong & has_several,
                lambda _: "a right/wrong item cannot have several thresholds. Check its model.",
            ),
        ]
        if (stepped & has_upper).any():
            self._note("d not used for items with several categories")
        if np.isnan(lower[right_wrong]).any() and np.isfinite(lower[right_wrong]).any():
            self._note("blank c read as 0")
        plain = {
            "a": np.where(self.models != "nominal", self.slope, np.nan),
            "b": np.where(right_wrong, np.where(np.isnan(steps[:, 0]), difficulty, steps[:, 0]), np.nan),
            "c": np.where(right_wrong, lower, np.nan),
            "d": np.where(right_wrong, upper, np.nan),
            **{f"b{k}": np.where(stepped, values, np.nan) for k, values in enumerate(steps.T, start=1)},
            **nominal,
        }
        used = {role: values for role, values in plain.items() if not np.isnan(values).all()}
        return pl.DataFrame({"model": self.models.tolist(), **used}, nan_to_null=True)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _ask(self, question: str, option: str, **when: str) -> UnsettledError:
        suggestions = [Suggestion({option: value}, condition) for value, condition in when.items()]
        return UnsettledError(f"{self.columns.name}: {question}", suggestions)

    def _slope(self) -> Floats:
        if self.columns.has_any("a", "a1"):
            return self.columns.read("a" if "a" in self.columns else "a1")
        self._note("no slope column, so a = 1")
        return np.ones(len(self.models))

    def _notice_mirt(self) -> None:
        only_mirts = "ak1" in self.columns or {"g", "u"} <= {heading.lower() for heading in self.header}
        self.headed_like_mirt = "a1" in self.columns and self.columns.has_any("d", "d1")
        could_be_mirts = self.headed_like_mirt and self.form != "difficulty"
        if only_mirts or could_be_mirts:
            self.D = 1.0
            self._note("mirt coefficients")

    def _from_intercepts(self, intercepts: Floats) -> Floats:
        self._note("slope-intercept form, b = -intercept / a")
        return np.asarray((-intercepts.T / np.where(self.slope == 0, 1, self.slope)).T)

    def _restates(self, intercept: str, difficulty: str) -> bool:
        """Whether one column only gives the other in slope-intercept form."""
        given, implied = self.columns.peek(intercept), -self.slope * self.columns.peek(difficulty)
        agree = np.allclose(given, implied, atol=_ROUNDING, rtol=_ROUNDING, equal_nan=True)
        return bool(np.isfinite(given).any() and agree)

    def _pass_over_restated_intercepts(self) -> None:
        """Some programs print each difficulty in both forms."""
        numbers = ["", *(role.removeprefix("b") for role in self.columns.numbered_roles("b"))]
        for number in numbers:
            for prefix in ("d", "intercept", "c") if number else ("d", "intercept"):
                if self._restates(f"{prefix}{number}", f"b{number}"):
                    self.columns.remove(f"{prefix}{number}")

    def _difficulty_and_upper(self) -> tuple[Floats, Floats]:
        columns = self.columns
        upper = 1 - columns.read("slip") if "slip" in columns else columns.read("upper")
        if columns.has_any("b", "b1"):
            self._pass_over_restated_intercepts()
            b = columns.read("b")
            if "d" in columns:
                upper = columns.read("d")
            return self._from_intercepts(b) if self.form == "intercept" else b, upper
        if "intercept" in columns:
            return self._from_intercepts(columns.read("intercept")), upper
        d = columns.read("d")
        if "d" not in columns or self.form == "difficulty":
            return d, upper
        if self.form != "intercept" and self.D is None:
            raise self._ask(
                "there is a column d but no b.",
                "form",
                intercept="if the logit is a * theta + d",
                difficulty="if it is a * (theta - d)",
            )
        return self._from_intercepts(d), upper

    def _steps(self, location: Floats) -> Floats:
        """Each item's thresholds or steps on the theta scale."""
        columns = self.columns
        categories = columns.read("categories") if "categories" in columns else None
        prefix = next((each for each in _STEP_PREFIXES if f"{each}1" in columns), None)
        if prefix is None:
            if categories is not None:
                lacks_steps = (categories > 2) & np.isin(self.models, ("", "logistic"))
                self.problems.append((lacks_steps, lambda row: f"it has {categories[row]:g} categories, but one b."))
            return np.full((len(self.models), 1), np.nan)
        values = columns.read_numbered(prefix, first=0 if prefix == "b" and "b0" in columns else 1)
        values[self.models == "nominal"] = np.nan
        if "b" in columns or ("d" in columns and prefix == "d"):
            only_padding = (np.nan_to_num(values) == 0).all(axis=1) & np.isfinite(location)
            values[only_padding] = np.nan
        values = without_padding(values, categories, self.padding, columns.name, self.problems)
        has_steps = np.asarray(np.isfinite(values).any(axis=1))
        located = has_steps & np.isfinite(location) & ("b" in columns)
        if prefix == "b":
            # A location beside the thresholds is their mean, or padding, unless they are offsets from it.
            mean = np.nansum(values, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
            is_not_mean = located & (location != 0) & (np.abs(mean - location) > _ROUNDING)
            if self.form in ("minus", "plus") or is_not_mean.any():
                return self._from_offsets(location, values, prefix)
            return self._from_intercepts(values) if self.form == "intercept" else values
        if located.any() and prefix != "intercept" and self.form != "intercept":
            return self._from_offsets(location, values, prefix)
        if prefix in ("t", "c"):
            missing = f"{prefix}1, {prefix}2, ... are offsets, but the location b is missing."
            self.problems.append((has_steps, lambda _: missing))
            return values
        if self.form == "difficulty":
            return values
        return self._from_step_intercepts(values, certain=self.form == "intercept" or prefix == "intercept")

    def _from_step_intercepts(self, values: Floats, certain: bool) -> Floats:
        # mirt gives a partial credit item a d0. A graded item has none, and its intercepts fall.
        like_mirts_graded = self.D is not None and "d0" not in self.columns
        credit = (self.models == "gpcm") | (self.models == "") & (self.implied_model == "gpcm")
        changes = np.diff(values, axis=1)
        mostly_rise = (changes > 0).sum() > (changes < 0).sum()
        unlike_mirt = like_mirts_graded and (mostly_rise or credit.any())
        if not certain and (self.D is None or unlike_mirt):
            which = " of partial credit items without a d0" if unlike_mirt and credit.any() else ""
            raise self._ask(
                f"the columns d1, d2, ...{which} could be thresholds or intercepts.",
                "form",
                difficulty="if they are thresholds or steps on the theta scale",
                intercept="if they are intercepts",
            )
        if like_mirts_graded and not mostly_rise:
            self.implied_model = self.implied_model or "graded"
        # A partial credit item's intercepts accumulate its steps.
        steps = np.diff(values, axis=1, prepend=np.nan_to_num(self.columns.read("d0"))[:, None])
        return self._from_intercepts(np.where(credit[:, None], steps, values))

    def _from_offsets(self, location: Floats, offsets: Floats, prefix: str) -> Floats:
        naep = prefix == "d" and "naepid" in (heading.lower() for heading in self.header)
        usual_form = "minus" if naep else {"t": "plus", "c": "minus"}.get(prefix)
        usual_model = "gpcm" if naep else {"c": "graded"}.get(prefix)
        form = self.form if self.form in ("minus", "plus") else usual_form
        if form is None:
            raise self._ask(
                f"the items have a location b and also {prefix}1, {prefix}2, ...",
                "form",
                minus=f"if step k is b - {prefix}k (NAEP, TIMSS, PARSCALE)",
                plus=f"if it is b + {prefix}k (Andrich's thresholds)",
            )
        self.implied_model = self.implied_model or usual_model
        self._note(f"step k = b {'-' if form == 'minus' else '+'} {prefix}k")
        return location[:, None] + (-offsets if form == "minus" else offsets)

    def _settle_models(self, steps: Floats) -> None:
        several = np.isfinite(steps[:, 1:]).any(axis=1)
        self.models[(self.models == "") & ~several] = "logistic"
        unknown = self.models == ""
        if unknown.any() and self.implied_model in (None, "nominal"):
            disordered = (np.sign(self.slope)[:, None] * np.diff(steps, axis=1) <= 0).any()
            evidence = "The values are in order, which fits both."
            if disordered:
                evidence = "Some values are out of order, which only partial credit allows."
            raise self._ask(
                f"the file does not say whether its items are graded or partial credit. {evidence}",
                "model",
                graded="if they are graded",
                gpcm="if they are partial credit",
            )
        self.models[unknown] = self.implied_model or ""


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

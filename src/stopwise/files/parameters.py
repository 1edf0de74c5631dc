"""From a file's parameter columns to the plain layout, asking wherever the file allows two readings."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.padding import without_padding
from stopwise.irt.models.base import Problem

FORMS = ("difficulty", "intercept", "minus", "plus")
MOST_CATEGORIES = 50


@dataclass
class Parameters:
    """Works out what the numeric columns mean.

    Attributes:
        columns: The numbers by role, NaN where blank.
        models: Each row's model, or "" while it is not known.
        implied_model: The model of the items with several categories, if the user or the headings name it.
        form: What the user says the b or d columns are.
        notes: How the columns were read.
        scale: D, if the headings are those of a program that fixes it.
    """

    name: str
    header: list[str]
    columns: dict[str, Floats]
    models: NDArray[np.str_]
    implied_model: str | None
    form: str | None
    padding: str | None
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    scale: float | None = None

    def plain(self) -> pl.DataFrame:
        """The columns `model`, a, b, c, d, b1, b2, ... and a1, c1, a2, c2, ..., as far as they are used."""
        nominal = self._nominal()
        single = self.columns.get("a", self.columns.get("a1"))
        self.slope = np.ones(len(self.models)) if single is None else single
        if single is None:
            self.notes.append("no slope column, so a = 1")
        difficulty, upper = self._difficulty_and_upper()
        steps = self._steps(difficulty)
        self._settle_models(steps)
        right_wrong = self.models == "logistic"
        stepped = ~right_wrong & (self.models != "nominal")
        lower = self._get("c")
        self.problems.append(
            (stepped & (np.nan_to_num(lower) != 0), lambda _: "only a right/wrong item can have a lower asymptote c.")
        )
        self.problems.append(
            (
                right_wrong & np.isfinite(steps[:, 1:]).any(axis=1),
                lambda _: "a right/wrong item cannot have several thresholds. Check its model.",
            )
        )
        if "c" in self.columns and not np.isnan(lower[right_wrong]).all():
            self.notes += ["blank c read as 0"] * bool(np.isnan(lower[right_wrong]).any())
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

    def _get(self, role: str) -> Floats:
        return self.columns.get(role, np.full(len(self.models), np.nan))

    def _numbered(self, prefix: str, first: int = 1) -> Floats:
        numbers = [int(role[len(prefix) :]) for role in self.columns if re.fullmatch(prefix + r"\d+", role)]
        if max(numbers, default=0) >= MOST_CATEGORIES:
            raise BankError(
                f"{self.name} has a column {prefix}{max(numbers)}, but the limit is {MOST_CATEGORIES} categories."
            )
        if prefix == "b" and 0 in numbers:
            first = 0
        return np.column_stack([self._get(f"{prefix}{k}") for k in range(first, max([*numbers, first]) + 1)])

    def _ask(self, question: str, option: str, *choices: str) -> UnsettledError:
        return UnsettledError(f"{self.name}: {question}", [Suggestion({option: each}) for each in choices])

    def _nominal(self) -> dict[str, Floats]:
        """Each category's slope and intercept relative to the first category's, for the nominal items."""
        has = self.columns.keys()
        if "ak1" in has:
            self.scale = 1.0
            slopes, intercepts = self._get("a1")[:, None] * self._numbered("ak", 0), self._numbered("d", 0)
        elif ({"a1", "c1"} <= has and not {"b"} & has) or {"a1", "a2", "c1", "c2"} <= has:
            slopes, intercepts = (self._numbered(prefix, int("a0" not in has)) for prefix in "ac")
            sums = np.abs([np.nansum(slopes, axis=1), np.nansum(intercepts, axis=1)])
            if (
                "a0" not in has
                and sums.max() > 0.02
                and np.nan_to_num(np.abs(slopes[:, 0]) + np.abs(intercepts[:, 0])).any()
            ):
                slopes, intercepts = (np.pad(values, ((0, 0), (1, 0))) for values in (slopes, intercepts))
            # Zeros pad a category only if both of its numbers are zero.
            padded = np.logical_and.accumulate((np.nan_to_num(slopes) == 0)[:, ::-1], axis=1)[:, ::-1]
            if slopes.shape == intercepts.shape:
                padded &= np.nan_to_num(intercepts) == 0
                padded[:, :2] = False
                slopes[padded] = intercepts[padded] = np.nan
            self.columns = {role: values for role, values in self.columns.items() if not re.fullmatch(r"[ac]\d+", role)}
        else:
            slopes = intercepts = np.full((len(self.models), 1), np.nan)
        if "a2" in self.columns:
            raise BankError(
                f"{self.name} has the slopes a1 and a2, so the bank is multidimensional. Stopwise runs tests of one "
                "dimension: calibrate each trait on its own."
            )
        rows = np.isfinite(slopes[:, 1:]).any(axis=1)
        if "ak1" in has:
            # mirt stores partial credit items as nominal ones whose slopes are evenly spaced.
            even = (np.nan_to_num(self._numbered("ak", 0) - np.arange(slopes.shape[1])) == 0).all(axis=1)
            self.models[rows & even], rows = "gpcm", rows & ~even
        self.models[rows & (self.models == "")] = "nominal"
        return {
            f"{prefix}{k}": np.where(rows, values[:, k] - values[:, 0], np.nan)
            for prefix, values in (("a", slopes), ("c", intercepts))
            for k in range(1, values.shape[1])
        }

    def _from_intercepts(self, intercepts: Floats) -> Floats:
        note = "slope-intercept form, b = -intercept / a"
        self.notes += [note] * (note not in self.notes)
        return np.asarray((-intercepts.T / np.where(self.slope == 0, 1, self.slope)).T)

    def _difficulty_and_upper(self) -> tuple[Floats, Floats]:
        has, d = self.columns.keys(), self._get("d")
        upper = 1 - self._get("slip") if "slip" in has else self._get("upper")
        from_mirt = {"g", "u"} <= {heading.lower() for heading in self.header}
        if from_mirt or ("a1" in has and {"d", "d1"} & has):
            self.scale = 1.0
            self.notes.append("mirt coefficients")
        if {"b", "b1"} & has:
            b = self._get("b")
            redundant = np.isfinite(d).any() and np.allclose(d, -self.slope * b, atol=0.02, rtol=0.02)
            if "d" in has and not redundant:
                upper = d
            return self._from_intercepts(b) if self.form == "intercept" else b, upper
        if "intercept" in has or "d" not in has:
            return self._from_intercepts(self._get("intercept")) if "intercept" in has else d, upper
        if self.form not in ("intercept", "difficulty") and self.scale is None:
            raise self._ask(
                "there is a column d but no b. Pass --form intercept if the logit is a * theta + d, or --form "
                "difficulty if it is a * (theta - d).", "form", "intercept", "difficulty",
            )  # fmt: skip
        return d if self.form == "difficulty" else self._from_intercepts(d), upper

    def _steps(self, location: Floats) -> Floats:
        """Each item's thresholds or steps on the theta scale."""
        prefix = next((each for each in ("b", "d", "intercept", "t", "c") if f"{each}1" in self.columns), None)
        if prefix is None:
            return np.full((len(self.models), 1), np.nan)
        values = self._numbered(prefix)
        values[self.models == "nominal"] = np.nan
        if "b" in self.columns or ("d" in self.columns and prefix == "d"):
            values[(np.nan_to_num(values) == 0).all(axis=1) & np.isfinite(location)] = np.nan
        values = without_padding(values, self.columns.get("categories"), self.padding, self.name, self.problems)
        several = np.asarray(np.isfinite(values).any(axis=1))
        located = several & np.isfinite(location) & ("b" in self.columns)
        if prefix == "b":
            # A location beside the thresholds is their mean, or padding, unless they are offsets from it.
            mean = np.nansum(values, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
            if self.form in ("minus", "plus") or (located & (location != 0) & (np.abs(mean - location) > 0.02)).any():
                return self._from_offsets(location, values, prefix)
            return self._from_intercepts(values) if self.form == "intercept" else values
        if located.any() and prefix != "intercept" and self.form != "intercept":
            return self._from_offsets(location, values, prefix)
        if prefix in ("t", "c"):
            self.problems.append(
                (several, lambda _: f"{prefix}1, {prefix}2, ... are offsets, but the location b is missing.")
            )
            return values
        if self.form == "difficulty":
            return values
        if self.form != "intercept" and prefix == "d" and self.scale is None:
            raise self._ask(
                "the columns d1, d2, ... could be intercepts (--form intercept) or thresholds (--form difficulty).",
                "form", "intercept", "difficulty",
            )  # fmt: skip
        if self.scale is not None and "d0" not in self.columns:
            self.implied_model = self.implied_model or "graded"
        # A partial credit item's intercepts accumulate its steps.
        credit = (self.models == "gpcm") | (self.models == "") & (self.implied_model == "gpcm")
        first = np.nan_to_num(self._get("d0"))[:, None]
        return self._from_intercepts(np.where(credit[:, None], np.diff(values, axis=1, prepend=first), values))

    def _from_offsets(self, location: Floats, offsets: Floats, prefix: str) -> Floats:
        naep = prefix == "d" and "naepid" in (heading.lower() for heading in self.header)
        known = {"t": "plus", "c": "minus"}.get(prefix, "minus" if naep else None)
        form = self.form if self.form in ("minus", "plus") else known
        if form is None:
            raise self._ask(
                f"the items have a location b and also {prefix}1, {prefix}2, .... Pass --form minus if step k is "
                f"b - {prefix}k (NAEP, PARSCALE), or --form plus if it is b + {prefix}k (Andrich's thresholds).",
                "form", "minus", "plus",
            )  # fmt: skip
        self.implied_model = self.implied_model or ("gpcm" if naep else "graded" if prefix == "c" else None)
        self.notes.append(f"step k = b {'-' if form == 'minus' else '+'} {prefix}k")
        return location[:, None] + (-offsets if form == "minus" else offsets)

    def _settle_models(self, steps: Floats) -> None:
        several = np.isfinite(steps[:, 1:]).any(axis=1)
        self.models[(self.models == "") & ~several] = "logistic"
        open_rows = self.models == ""
        if open_rows.any():
            if self.implied_model in (None, "nominal"):
                rising = not (np.sign(self.slope)[:, None] * np.diff(steps, axis=1) <= 0).any()
                evidence = "The values are in order, which fits both."
                if not rising:
                    evidence = "Some values are out of order, which only partial credit allows."
                raise self._ask(
                    "the file does not say whether its items are graded (--model graded) or partial credit (--model "
                    f"gpcm). {evidence}",
                    "model", "graded", "gpcm",
                )  # fmt: skip
            self.models[open_rows] = self.implied_model

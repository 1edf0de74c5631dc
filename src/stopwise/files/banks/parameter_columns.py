"""A file's parameter columns as numbers, with what has been worked out about them so far."""

import re

import numpy as np
import polars as pl

from stopwise._checks import choice
from stopwise._kernels import Floats, Mask
from stopwise.errors import BankError
from stopwise.files.banks import headings
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.options import BankOptions
from stopwise.irt.models import MODELS
from stopwise.irt.models.base import Problem
from stopwise.spelling import spelled

MOST_CATEGORIES = 50
_LARGEST_VALUE = 1e9
_MISSING_CODES = (99, 999, 9999)


class ParameterColumns(dict[str, Floats]):
    """The numbers by role, such as `a` or `b2`, with NaN where a cell is blank.

    Attributes:
        asked: The model that the user names.
        models: Each row's model, or "" while it is not known.
        implied_model: The model of the items with several categories, if the user or the headings name it.
        notes: How the columns were read.
        D: The scaling constant, if the columns are those of a program that fixes it.
    """

    def __init__(self, items: ItemRows, options: BankOptions) -> None:
        self.name, self.options, self.form = items.name, options, options.form
        self.headings = {heading.lower() for heading in items.header}
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.D: float | None = None
        self._read: set[str] = set()
        for role, index in items.numeric_roles.items():
            self[role] = self._numbers(items, index)
        model = options.model
        self.asked = model and (headings.model_named(str(model)) or choice("model", model, MODELS))
        implied = {headings.meaning(items.header[index])[1] for index in items.roles.values()} - {None}
        self.implied_model = self.asked or (implied.pop() if len(implied) == 1 else None)
        self.models = np.full(items.cells.height, "", dtype="U24")
        if "model" in items.roles:
            self._state_models(items.text(items.roles["model"]).fill_null(""))

    def _numbers(self, items: ItemRows, index: int) -> Floats:
        heading, text, values = items.header[index], items.text(index), items.numbers(index).to_numpy()
        not_numbers = np.isnan(values) & text.is_not_null().to_numpy()
        codes, huge = np.isin(np.abs(values), _MISSING_CODES), np.abs(values) > _LARGEST_VALUE
        self.problems += [
            (not_numbers, lambda row: f"{heading} must be a number, not {text[row]!r}."),
            (
                codes,
                lambda row: f"{heading} = {text[row]} looks like a code for a missing value. Leave the cell blank.",
            ),
            (huge, lambda row: f"{heading} = {text[row]} is too large to be a parameter."),
        ]
        return np.where(huge, np.nan, values)

    def _state_models(self, text: pl.Series) -> None:
        self.models[:] = text.replace_strict({name: headings.model_named(name) or "" for name in text.unique()})
        unknown = (self.models == "") & (text != "").to_numpy()
        self.problems.append((unknown, lambda row: f"the model {text[row]!r} is none of {', '.join(MODELS)}."))
        if self.asked and self.asked != "logistic":
            differs, given = ~np.isin(self.models, ["", "logistic", self.asked]), spelled(model=self.options.model)
            self.problems.append((differs, lambda row: f"the file says {text[row]}, but {given} was given. Drop one."))

    def has_any(self, *roles: str) -> bool:
        return any(role in self for role in roles)

    def peek(self, role: str) -> Floats:
        """The column, or blanks if there is none, without counting it as read."""
        return self.get(role, np.full(len(self.models), np.nan))

    def read(self, role: str) -> Floats:
        self._read.add(role)
        return self.peek(role)

    def read_numbered(self, prefix: str, first: int = 1) -> Floats:
        """The columns `prefix`1, `prefix`2, ... side by side."""
        last = max([first, *(int(role.removeprefix(prefix)) for role in self.numbered_roles(prefix))])
        if last >= MOST_CATEGORIES:
            raise BankError(f"{self.name} has a column {prefix}{last}, but the limit is {MOST_CATEGORIES} categories.")
        return np.column_stack([self.read(f"{prefix}{k}") for k in range(first, last + 1)])

    def numbered_roles(self, prefix: str) -> list[str]:
        """In the file's order. `prefix` is a regular expression."""
        return [role for role in self if re.fullmatch(prefix + r"\d+", role)]

    def are_in_pairs(self) -> bool:
        """Whether each slope stands beside an intercept, as a nominal item's do."""
        return self.numbered_roles("[ac]")[:4] == ["a1", "c1", "a2", "c2"]

    def unread(self) -> list[str]:
        return [role for role, values in self.items() if role not in self._read and np.isfinite(values).any()]


def trailing_zeros(values: Floats) -> Mask:
    """The cells from which on a row holds only zeros and blanks."""
    return np.logical_and.accumulate(np.nan_to_num(values[:, ::-1]) == 0, axis=1)[:, ::-1]

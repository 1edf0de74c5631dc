"""The traits' correlations or covariances: reading the matrix, checking it, and matching it to the traits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError
from stopwise.files.tables.cells import NUMBER, ROW, plain_number, without_last_blanks
from stopwise.files.tables.sheets import open_sheet
from stopwise.irt.traits import MOST_TRAITS

_ROUNDING = 1e-6
# What R, Polars and pandas call the columns of a matrix that has no names.
_NO_NAME = re.compile(r"(V|X|column_|\[,)?\d+\]?")


@dataclass(frozen=True)
class Matrix:
    """A covariance matrix that has been checked, with its traits' names if it has any."""

    source: str
    names: tuple[str, ...]
    values: Floats

    def for_traits(self, traits: Sequence[str]) -> Floats:
        """In the order of those traits: by name if it has names, and otherwise as it stands."""
        if not self.names:
            self.check_size(len(traits))
            return self.values
        own, wanted = [name.casefold() for name in self.names], [name.casefold() for name in traits]
        if sorted(own) != sorted(wanted):
            raise BankError(
                f"{self.source} has the traits {', '.join(self.names)}, but the bank has {', '.join(traits)}. "
                "Give them the same names."
            )
        order = [own.index(name) for name in wanted]
        return self.values[np.ix_(order, order)]

    def check_size(self, traits: int) -> None:
        if len(self.values) != traits:
            raise BankError(f"{self.source} is a matrix of {len(self.values)} traits, but the bank has {traits}.")


def read_matrix(source: Any) -> Matrix:
    """From a path, a frame or an array; with or without names; whole, or one triangle with the diagonal."""
    if isinstance(source, np.ndarray | list | tuple):
        rows = [[str(cell) for cell in np.atleast_1d(row)] for row in np.atleast_1d(np.array(source, dtype=object))]
        return from_cells("the correlations array", (), rows)
    sheet = open_sheet(source, "correlations")
    rows = sheet.head
    if sheet.labelled:
        rows = rows + sheet.under(0).cells().drop(ROW).head(MOST_TRAITS + 1).fill_null("").to_numpy().tolist()
    rows = [row for row in rows if any(row)]
    header = [cell for cell in rows[0] if cell]
    if (
        sheet.labelled
        or (_counts(header) and len(rows) == len(header) + 1 > 2)
        or not any(map(NUMBER.fullmatch, header))
    ):
        rows = rows[1:]
    else:
        header = []
    row_names = [row[0] for row in rows]
    has_words = rows and rows[0][0] and not NUMBER.fullmatch(rows[0][0])
    if not has_words and not (_counts(row_names) and any(row[len(rows) :] for row in rows)):
        return from_cells(sheet.name, _names(header), rows)
    # The row names may have a heading of their own.
    across, down = _names(header[1:] if len(header) == len(rows) + 1 else header), _names(row_names)
    if across and down and list(map(_as_r_heading, across)) != list(map(_as_r_heading, down)):
        raise BankError(
            f"{sheet.name}: the rows are {', '.join(down)}, but the columns are {', '.join(across)}. "
            "Give both the same traits in the same order."
        )
    return from_cells(sheet.name, down or across, [row[1:] for row in rows])


def from_cells(source: str, names: tuple[str, ...], rows: Sequence[Sequence[str]]) -> Matrix:
    size = len(rows)
    check_count(size, source)
    rows = list(map(without_last_blanks, rows))
    width = max(map(len, rows), default=0)
    if not size or width != size or len(names) not in (0, size):
        raise BankError(
            f"{source} has {size} rows and {len(names) if names and width == size else width} columns of numbers. "
            "Give a square matrix with a row and a column for each trait, or its lower triangle with the diagonal."
        )
    labels = names or [f"trait {place + 1}" for place in range(size)]
    values = np.full((size, size), np.nan)
    for label, cells, numbers in zip(labels, rows, values, strict=True):
        for place, cell in enumerate(cells):
            numbers[place] = plain_number(cell)
            if cell and not np.isfinite(numbers[place]):
                raise BankError(f"{source}: {cell!r}, in the row of {label}, must be a number.")
    above = np.triu_indices(size, 1)
    if (values.diagonal() == 1).all() and not values[above].any():
        values[above] = values.T[above]  # A lower triangle, padded with zeros.
    return Matrix(source, names, _checked(np.where(np.isnan(values), values.T, values), labels, source))


def check_count(traits: int, source: str) -> None:
    if traits > MOST_TRAITS:
        raise BankError(f"{source} has more traits than the limit of {MOST_TRAITS}.")


def _checked(values: Floats, labels: Sequence[str], source: str) -> Floats:
    def refuse(cells: Any, fault: str) -> None:
        if cells.any():
            row, column = np.argwhere(cells)[0]
            pair = f"{labels[row]} with {'itself' if row == column else labels[column]}"
            raise BankError(source + fault.format(pair=pair, value=values[row, column], mirrored=values[column, row]))

    refuse(np.isnan(values), " has no value for {pair}.")
    refuse(np.abs(values - values.T) > _ROUNDING, " is not symmetric: {pair} is both {value:g} and {mirrored:g}.")
    refuse(
        np.diag(values.diagonal() <= 0), " is not positive definite: {pair} is {value:g}, but must be 1 or a variance."
    )
    values = (values + values.T) / 2
    correlations = values / np.sqrt(np.outer(values.diagonal(), values.diagonal()))
    too_close = np.triu(np.abs(correlations) >= 1 - _ROUNDING, 1)
    refuse(too_close, " is not positive definite: {pair} is {value:g}, but a correlation must lie between -1 and 1.")
    if np.linalg.eigvalsh(correlations)[0] < _ROUNDING:
        raise BankError(
            f"{source} is not positive definite: no population has all these correlations at once. Look for a "
            "mistyped value, and take them all from one calibration."
        )
    return values


def _counts(cells: list[str]) -> bool:
    """Whether they number the traits, from 0 or from 1."""
    return any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    return () if all(map(_NO_NAME.fullmatch, cells)) else tuple(cells)


def _as_r_heading(name: str) -> str:
    """R puts dots for the spaces in a heading, but not in a row's name."""
    return re.sub(r"\W", ".", name.casefold())

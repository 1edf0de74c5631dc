"""The simplex basis of a blueprint's linear relaxation.

Each requirement is a row with a variable of its own for its total, so every variable lies between two bounds. A row has
the number of its total. Most rows, such as enemy pairs, are slack, so the basis spans only the *working* ones, which
are broken or tight.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask, inline, subroutine
from stopwise.engine.constraints.blueprint.requirements import Requirement

NEGLIGIBLE = 1e-11
SMALLEST_PIVOT = 1e-7
_MOST_WORKING_ROWS = 1_500


class Lines(NamedTuple):
    """The entries of a sparse matrix, by row or by variable. Unsigned indexes spare Numba a check for negative ones."""

    starts: NDArray[np.uint32]
    others: NDArray[np.uint32]
    weights: Floats


class Matrix(NamedTuple):
    """The requirements. The variables are the items, the passages, and then the totals. Every row sums to zero.

    Attributes:
        columns: How many items and passages there are.
        per_passage: The fewest and the most items that a test can take from a passage that it holds.
    """

    by_variable: Lines
    by_row: Lines
    least_totals: Floats
    most_totals: Floats
    items: int
    columns: int
    per_passage: tuple[int, int]


class Basis(NamedTuple):
    """Room for one relaxation at a time.

    Attributes:
        amounts: The present solution, by variable.
        gains: Reduced costs: what one more of each variable would add, at the present prices of the rows.
        sums: For each row, its weights times `amounts`. Outside the working rows, that is the requirement's total.
        places: Where each variable is in `basic`, or -1.
        row_places: Where each row is in `working`, or -1.
        inverse: A row for each working row, and a column for each basic variable.
        movable: The items and passages that may enter the basis.
        waiting: The items and passages that are allowed, but left out until they can pay their way.
        counts: How many rows are working, how many columns are movable, and how many more pivots are allowed.
        worth: One number: `values` times `amounts`.
    """

    values: Floats
    low: Floats
    high: Floats
    amounts: Floats
    gains: Floats
    sums: Floats
    places: Ints
    row_places: Ints
    working: Ints
    basic: Ints
    inverse: Floats
    movable: Ints
    waiting: Mask
    counts: Ints
    worth: Floats
    by_place: Floats


WORKING, MOVABLE, PIVOTS_LEFT = range(3)


def matrix_of(requirements: list[Requirement], items: int, columns: int, per_passage: tuple[int, int]) -> Matrix:
    """Each row is scaled to a largest weight of 1, and open bounds become the furthest that its total can go."""
    totals = columns + np.arange(len(requirements))
    scales = np.array([np.abs(row.weights).max(initial=0) or 1 for row in requirements])
    least = np.array([max(row.low, row.weights.clip(max=0).sum()) for row in requirements]) / scales
    most = np.array([min(row.high, row.weights.clip(min=0).sum()) for row in requirements]) / scales
    rows = np.append(totals.repeat([len(row.columns) for row in requirements]), totals)
    variables = np.concatenate([*(row.columns for row in requirements), totals])
    weights = np.concatenate([*(row.weights for row in requirements), -scales]) / scales[rows - columns]

    def lines(own: Ints, others: Ints) -> Lines:
        order = np.argsort(own, kind="stable")
        starts = np.searchsorted(own[order], np.arange(totals[-1] + 2))
        return Lines(starts.astype(np.uint32), others[order].astype(np.uint32), weights[order])

    return Matrix(lines(variables, rows), lines(rows, variables), least, most, items, columns, per_passage)


def room_for(matrix: Matrix) -> Basis:
    variables, most = len(matrix.by_row.starts) - 1, min(len(matrix.least_totals) + 1, _MOST_WORKING_ROWS)
    values, low, high, amounts, gains, sums = np.zeros((6, variables))
    low[matrix.columns :], high[matrix.columns :] = matrix.least_totals, matrix.most_totals
    places, row_places, movable = np.empty((3, variables), np.int64)
    working, basic = np.empty((2, most), np.int64)
    return Basis(
        values, low, high, amounts, gains, sums, places, row_places, working, basic, np.empty((most, most)),
        movable, np.zeros(variables, np.bool_), np.zeros(3, np.int64), np.zeros(1),
        np.zeros(most),
    )  # fmt: skip


@inline
def add_line(sums: Floats, factor: float, lines: Lines, line: int) -> None:
    for entry in range(lines.starts[line], lines.starts[line + 1]):
        sums[lines.others[entry]] += factor * lines.weights[entry]


@inline
def move(matrix: Matrix, basis: Basis, variable: int, amount: float) -> None:
    step = amount - basis.amounts[variable]
    if step != 0:
        basis.amounts[variable] = amount
        basis.worth[0] += step * basis.values[variable]
        add_line(basis.sums, step, matrix.by_variable, variable)


@inline
def rest_at_better_bound(matrix: Matrix, basis: Basis, variable: int) -> None:
    """While every variable outside the basis does so, `worth` is at least that of any test."""
    if basis.places[variable] < 0:
        move(matrix, basis, variable, basis.high[variable] if basis.gains[variable] > 0 else basis.low[variable])


@inline
def admit(matrix: Matrix, basis: Basis, column: int) -> None:
    rest_at_better_bound(matrix, basis, column)
    if basis.low[column] < basis.high[column]:
        basis.movable[basis.counts[MOVABLE]] = column
        basis.counts[MOVABLE] += 1


@subroutine
def balance(matrix: Matrix, basis: Basis) -> None:
    """Set the basic variables so that every working row sums to zero."""
    size, steps = basis.counts[WORKING], basis.by_place
    steps[:size] = 0
    for place in range(size):
        excess = basis.sums[basis.working[place]]
        if abs(excess) > NEGLIGIBLE:
            _add_multiple(steps, -excess, basis.inverse[place], size)
    for place in range(size):
        if abs(steps[place]) > NEGLIGIBLE:
            move(matrix, basis, basis.basic[place], basis.amounts[basis.basic[place]] + steps[place])


@subroutine
def add_working_row(matrix: Matrix, basis: Basis, row: int) -> None:
    """Take a row in, with its total as a basic variable."""
    new, inverse, lines = basis.counts[WORKING], basis.inverse, matrix.by_row
    for place in range(new):
        inverse[place, new] = inverse[new, place] = 0
    inverse[new, new] = -1
    for entry in range(lines.starts[row], lines.starts[row + 1]):
        place = basis.places[lines.others[entry]]
        if place >= 0:
            for other in range(new):
                inverse[other, new] += lines.weights[entry] * inverse[other, place]
    basis.working[new] = basis.basic[new] = row
    basis.places[row] = basis.row_places[row] = new
    basis.gains[row] = 0
    basis.counts[WORKING] += 1
    move(matrix, basis, row, basis.sums[row])


@subroutine
def drop_if_slack(matrix: Matrix, basis: Basis, row: int) -> None:
    """A row whose total is basic has no price, and the other basic variables do not depend on it."""
    place, row_place = basis.places[row], basis.row_places[row]
    if min(place, row_place) < 0:
        return
    last = basis.counts[WORKING] = basis.counts[WORKING] - 1
    for other in range(last + 1):
        basis.inverse[row_place, other] = basis.inverse[last, other]
    for other in range(last):
        basis.inverse[other, place] = basis.inverse[other, last]
    basis.basic[place], basis.working[row_place] = basis.basic[last], basis.working[last]
    basis.places[basis.basic[last]], basis.row_places[basis.working[last]] = place, row_place
    basis.places[row] = basis.row_places[row] = -1
    move(matrix, basis, row, 0.0)


@subroutine
def express(matrix: Matrix, basis: Basis, variable: int) -> None:
    """Write a variable's column in terms of the basic ones, into `by_place`."""
    size, lines = basis.counts[WORKING], matrix.by_variable
    basis.by_place[:size] = 0
    for entry in range(lines.starts[variable], lines.starts[variable + 1]):
        place = basis.row_places[lines.others[entry]]
        if place >= 0:
            _add_multiple(basis.by_place, lines.weights[entry], basis.inverse[place], size)


@subroutine
def exchange(basis: Basis, place: int, entering: int) -> None:
    """Put the variable that was last expressed at that place in the basis."""
    size, column = basis.counts[WORKING], basis.by_place
    for other in range(size):
        if abs(basis.inverse[other, place]) > NEGLIGIBLE:
            share = basis.inverse[other, place] / column[place]
            _add_multiple(basis.inverse[other], -share, column, size)
            basis.inverse[other, place] = share
    basis.places[basis.basic[place]] = -1
    basis.basic[place], basis.places[entering] = entering, place


@subroutine
def restore(matrix: Matrix, basis: Basis, remembered: Mask) -> None:
    """Begin a relaxation from the items and passages that were basic, and the rows that were tight, in an earlier one.

    Their prices suit a nearby theta, so few pivots are left to make.
    """
    columns, variables = matrix.columns, len(remembered)
    basis.counts[WORKING] = basis.counts[MOVABLE] = basis.worth[0] = 0
    for variable in range(variables):
        basis.places[variable] = basis.row_places[variable] = -1
        basis.amounts[variable] = basis.sums[variable] = 0
        basis.gains[variable] = basis.values[variable]
    for row in range(columns, variables):
        if remembered[row]:
            add_working_row(matrix, basis, row)
    for column in range(columns):
        if remembered[column]:
            express(matrix, basis, column)
            place = _place_of_a_total(matrix, basis)
            if place >= 0:
                exchange(basis, place, column)
    for row_place in range(basis.counts[WORKING] - 1, -1, -1):
        row, price = basis.working[row_place], 0.0
        for place in range(basis.counts[WORKING]):
            price += basis.values[basis.basic[place]] * basis.inverse[row_place, place]
        add_line(basis.gains, -price, matrix.by_row, row)
        rest_at_better_bound(matrix, basis, row)
        drop_if_slack(matrix, basis, row)
    for column in range(columns):
        admit(matrix, basis, column)


@inline
def _place_of_a_total(matrix: Matrix, basis: Basis) -> int:
    """One that the variable last expressed can take, or -1. A narrow row is best, as it keeps the inverse sparse."""
    best, highest = -1, 0.0
    for place in range(basis.counts[WORKING]):
        pivot, row = abs(basis.by_place[place]), basis.basic[place]
        width = matrix.by_row.starts[row + 1] - matrix.by_row.starts[row]
        if pivot > SMALLEST_PIVOT and width and pivot > highest * width:
            best, highest = place, (pivot + SMALLEST_PIVOT) / width
    return best


@inline
def _add_multiple(sums: Floats, factor: float, others: Floats, size: int) -> None:
    for place in range(np.uint64(size)):
        sums[place] += factor * others[place]

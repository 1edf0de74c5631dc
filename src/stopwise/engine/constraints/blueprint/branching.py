"""Branch and bound over the relaxation: from each examinee's last shadow test to the next."""

import math
from typing import Any, NamedTuple

from stopwise._kernels import Floats, Ints, Mask, inline, kernel, subroutine
from stopwise.engine.constraints.blueprint.basis import (
    MOVABLE,
    PIVOTS_LEFT,
    WORKING,
    Basis,
    Matrix,
    move,
    rest_at_better_bound,
    restore,
)
from stopwise.engine.constraints.blueprint.passages import members, set_aside
from stopwise.engine.constraints.blueprint.simplex import (
    GAVE_UP,
    SOLVED,
    TIE,
    Candidates,
    furthest_out_of_bounds,
    solve,
)

GAP = 0.01
"""A test may fall short of the optimum by this share of its value."""
GAP_OF_UNGIVEN = 0.02
"""Late in a test the given items make up most of the value, so the others get a tolerance of their own."""
_WHOLE = 1e-8
_FIRST_SHORTFALL = 0.02
"""The best test is seldom this far below the relaxation, so a search looks no lower until it has found none there."""
_NEAR = 0.2
"""A passage that loses no more than this share of the best item's value stays in the relaxation for the next step."""


class Problems(NamedTuple):
    """A row for each examinee, and a column for each item and then each passage."""

    values: Floats
    required: Mask
    allowed: Mask

    def of(self, rows: Any) -> "Problems":
        return Problems(self.values[rows], self.required[rows], self.allowed[rows])


class Assemblies(NamedTuple):
    """Each examinee's latest shadow test.

    Attributes:
        found: Whether the last search found one. If not, `chosen` is an earlier test, or empty.
        bases: The basis from which to look for the next.
        settled: Whether the last search ran to its end, so that the test is nearly the best, or none exists.
        hard: Whether the integer solver has reached its limit for this examinee.
    """

    chosen: Mask
    found: Mask
    bases: Mask
    settled: Mask
    hard: Mask


class Path(NamedTuple):
    """Room for the columns that have been put in or left out, each with the bound from before it was."""

    columns: Ints
    bounds: Floats


@kernel
def improve(
    matrix: Matrix, basis: Basis, candidates: Candidates, path: Path, most_pivots: int,
    problems: Problems, rows: Ints, assemblies: Assemblies,
) -> None:  # fmt: skip
    """Keep the test of each of those rows if it is still nearly the best, and otherwise search for one that is."""
    for index, row in enumerate(rows):
        chosen, remembered, worth, required_worth = assemblies.chosen[row], assemblies.bases[row], 0.0, 0.0
        values, required, allowed = problems.values[index], problems.required[index], problems.allowed[index]
        misplaced = 0
        for column in range(len(chosen)):
            basis.values[column] = values[column]
            basis.low[column], basis.high[column] = required[column], allowed[column]
            worth += values[column] * chosen[column]
            required_worth += values[column] * required[column]
            misplaced += (chosen[column] > allowed[column]) | (chosen[column] < required[column])
        if misplaced or worth == 0:
            worth = -math.inf
        set_aside(matrix, basis, chosen, remembered)
        basis.counts[PIVOTS_LEFT], shortfall = most_pivots, _FIRST_SHORTFALL
        while True:
            restore(matrix, basis, remembered)
            outcome = solve(matrix, basis, candidates, good_enough_below(worth, required_worth))
            _remember(matrix, basis, remembered)
            settled, hoped = outcome != GAVE_UP, basis.worth[0] * (1 - shortfall)
            if outcome != SOLVED:
                break
            worth, settled = _search(matrix, basis, candidates, path, chosen, worth, required_worth, hoped)
            if not settled or hoped <= max(good_enough_below(worth, required_worth), 0):
                break
            shortfall *= 2
        assemblies.found[row], assemblies.settled[row] = worth > -math.inf, settled


@inline
def _remember(matrix: Matrix, basis: Basis, remembered: Mask) -> None:
    """The basic columns and the tight rows, for `restore`. Passages that are far from use are forgotten."""
    for variable in range(len(remembered)):
        remembered[variable] = (basis.places[variable] >= 0) != (basis.row_places[variable] >= 0)
    for passage in range(matrix.items, matrix.columns):
        if basis.amounts[passage] < _WHOLE and basis.gains[passage] < -_NEAR:
            for column in matrix.by_row.others[members(matrix, passage)]:
                remembered[column] = False


@inline
def good_enough_below(worth: float, required_worth: float) -> float:
    """A test of that worth will do unless another can exceed this."""
    return worth + min(GAP * worth, GAP_OF_UNGIVEN * (worth - required_worth)) + 1e-9


@subroutine
def _search(
    matrix: Matrix, basis: Basis, candidates: Candidates, path: Path,
    chosen: Mask, worth: float, required_worth: float, hoped: float,
) -> tuple[float, bool]:  # fmt: skip
    """Depth first from a solved relaxation, wherever a test could be worth more than `hoped`.

    Returns what `chosen` is now worth, and whether the search ended.
    """
    outcome, depth, to_beat = SOLVED, 0, hoped
    while outcome != GAVE_UP:
        if outcome == SOLVED:
            worth = _round(matrix, basis, chosen, worth)
            to_beat = max(hoped, good_enough_below(worth, required_worth))
        if outcome == SOLVED and basis.worth[0] > to_beat:
            column = _most_nearly_chosen(matrix, basis)
            if column < 0:
                break  # Whole, and yet no test: the arithmetic is too coarse for this blueprint.
            if depth == 0:
                _rule_out(basis, basis.worth[0] - to_beat)
            path.columns[depth], path.bounds[depth], basis.low[column] = column, basis.worth[0], 1
            depth += 1
        else:
            # Back up to the last column that was put in, and for which leaving it out might pay.
            while depth and (basis.high[path.columns[depth - 1]] == 0 or path.bounds[depth - 1] <= to_beat):
                depth -= 1
                _confine(matrix, basis, path.columns[depth], 1.0)
            if depth == 0:
                return worth, True
            _confine(matrix, basis, path.columns[depth - 1], 0.0)
        outcome = solve(matrix, basis, candidates, to_beat)
    return worth, False


@subroutine
def _round(matrix: Matrix, basis: Basis, chosen: Mask, worth: float) -> float:
    """Put a rounding of the relaxation in `chosen` if it is a better test, and return what `chosen` is worth.

    A relaxation often lies between two tests, of which one breaks a sum. Rounding each column to its nearer end gives
    one of them, and to its further end the other.
    """
    basic, exact = basis.basic[: basis.counts[WORKING]], basis.by_place
    for place, variable in enumerate(basic):
        exact[place] = basis.amounts[variable]
    for further in (False, True):
        for place, variable in enumerate(basic):
            if variable < len(chosen):
                nearer = 1.0 if exact[place] > 0.5 - TIE else 0.0
                is_fraction = _WHOLE < exact[place] < 1 - _WHOLE
                move(matrix, basis, variable, 1 - nearer if further and is_fraction else nearer)
        if basis.worth[0] > worth and furthest_out_of_bounds(matrix, basis) < 0:
            worth = basis.worth[0]
            for column in range(len(chosen)):
                chosen[column] = basis.amounts[column] > 0.5
    for place, variable in enumerate(basic):
        move(matrix, basis, variable, exact[place])
    return worth


@inline
def _most_nearly_chosen(matrix: Matrix, basis: Basis) -> int:
    """A column that is neither in nor out, or -1. Passages first: once they are settled, the items usually are too."""
    best, highest = -1, 0.0
    for column in basis.basic[: basis.counts[WORKING]]:
        amount = basis.amounts[column]
        if column < matrix.columns and _WHOLE < amount < 1 - _WHOLE:
            priority = amount + (column >= matrix.items)
            if priority > highest:
                best, highest = column, priority + TIE
    return best


@inline
def _confine(matrix: Matrix, basis: Basis, column: int, high: float) -> None:
    basis.low[column], basis.high[column] = 0, high
    rest_at_better_bound(matrix, basis, column)


@inline
def _rule_out(basis: Basis, slack: float) -> None:
    """Leave as they are the columns that would cost more than `slack` to change."""
    count = 0
    for variable in basis.movable[: basis.counts[MOVABLE]]:
        if abs(basis.gains[variable]) <= slack:
            basis.movable[count] = variable
            count += 1
    basis.counts[MOVABLE] = count

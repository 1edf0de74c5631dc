"""The dual simplex method with long steps, for a blueprint's linear relaxation.

It lowers a bound on the best test's value with every pivot, so it can stop as soon as the bound shows that a known test
is good enough. A general solver takes longer to be called than this takes to finish.
"""

from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Ints, inline, inline_finite, subroutine
from stopwise.engine.constraints.blueprint.basis import (
    MOVABLE,
    NEGLIGIBLE,
    PIVOTS_LEFT,
    SMALLEST_PIVOT,
    WORKING,
    Basis,
    Matrix,
    add_line,
    add_working_row,
    balance,
    drop_if_slack,
    exchange,
    express,
    move,
)
from stopwise.engine.constraints.blueprint.passages import call_in

SOLVED, NO_BETTER, GAVE_UP = range(3)
_WITHIN_BOUNDS = 1e-9
TIE = 1e-7
"""A later choice must be this much better to win, so that a processor's rounding settles nothing."""


class Candidates(NamedTuple):
    """Room for choosing the variable that enters.

    Attributes:
        effects: By variable, how much one more of it lowers the variable that leaves.
        heap: The variables that would help, with the cheapest `costs` on top.
    """

    effects: Floats
    heap: Ints
    costs: Floats


@subroutine
def solve(matrix: Matrix, basis: Basis, candidates: Candidates, to_beat: float) -> int:
    """`SOLVED`; or `NO_BETTER` if no solution is worth more than `to_beat`, which may be for want of any."""
    while True:
        balance(matrix, basis)
        if basis.worth[0] > to_beat:
            leaving = furthest_out_of_bounds(matrix, basis)
            if leaving < 0:
                if call_in(matrix, basis, candidates.costs, to_beat, TIE):
                    continue
                return SOLVED
            basis.counts[PIVOTS_LEFT] -= 1
            if basis.counts[PIVOTS_LEFT] < 0 or basis.counts[WORKING] == len(basis.working):
                return GAVE_UP
            if basis.row_places[leaving] >= 0 and abs(basis.sums[leaving]) > _WITHIN_BOUNDS:
                continue  # Rounding has left this row out of balance.
            if basis.places[leaving] < 0:
                add_working_row(matrix, basis, leaving)
            if _pivot(matrix, basis, candidates, leaving):
                continue
        # Where there is no solution, a passage may be needed though it gains nothing at these prices.
        if not call_in(matrix, basis, candidates.costs, to_beat, -np.inf):
            return NO_BETTER


@inline_finite
def furthest_out_of_bounds(matrix: Matrix, basis: Basis) -> int:
    """A variable, or -1. A passage counts fourfold, since its items follow it."""
    worst, furthest = -1, 0.0
    for variable in basis.basic[: basis.counts[WORKING]]:
        excess = _excess(basis, variable) * (4 if matrix.items <= variable < matrix.columns else 1)
        if excess > furthest:
            worst, furthest = variable, excess + TIE
    # The processor can look for the most in several rows at once, but not for the row that has it.
    totals, most = range(np.uint64(matrix.columns), np.uint64(len(basis.sums))), 0.0
    for row in totals:
        most = max(most, _excess(basis, row))
    if most > furthest:
        for row in totals:
            if _excess(basis, row) > most * (1 - TIE):
                return int(np.int64(row))
    return worst


@inline_finite
def _excess(basis: Basis, variable: int) -> float:
    amount = basis.amounts[variable] + basis.sums[variable]
    return float(max(basis.low[variable] - amount, amount - basis.high[variable])) - _WITHIN_BOUNDS


@inline
def _pivot(matrix: Matrix, basis: Basis, candidates: Candidates, leaving: int) -> bool:
    """Bring a basic variable to the bound that it breaks, if anything can, and change the prices to suit.

    The cheapest helpers go all the way to their other bound for as long as some excess is left. The next one enters.
    """
    place, bound = basis.places[leaving], min(max(basis.amounts[leaving], basis.low[leaving]), basis.high[leaving])
    excess = basis.amounts[leaving] - bound
    count = _list_helpers(matrix, basis, candidates, place, excess)
    effects, heap, costs = candidates
    for index in range(count // 2 - 1, -1, -1):
        _sift_down(heap, costs, index, count)
    left, last = abs(excess), count
    while last > 0:
        left -= abs(effects[heap[0]]) * (basis.high[heap[0]] - basis.low[heap[0]])
        if left <= _WITHIN_BOUNDS:
            break
        last -= 1
        heap[0], heap[last], costs[0] = heap[last], heap[0], costs[last]
        _sift_down(heap, costs, 0, last)
    if last == 0:
        return False
    for variable in heap[last:count]:
        move(matrix, basis, variable, basis.low[variable] + basis.high[variable] - basis.amounts[variable])
    change = basis.gains[heap[0]] / effects[heap[0]]
    for variable in range(len(effects)):
        basis.gains[variable] -= change * effects[variable]
    move(matrix, basis, leaving, bound)
    express(matrix, basis, heap[0])
    exchange(basis, place, heap[0])
    drop_if_slack(matrix, basis, heap[0])
    return True


@inline
def _list_helpers(matrix: Matrix, basis: Basis, candidates: Candidates, place: int, excess: float) -> int:
    (effects, heap, costs), count = candidates, 0
    effects[:] = 0
    for row_place in range(basis.counts[WORKING]):
        if abs(basis.inverse[row_place, place]) > NEGLIGIBLE:
            add_line(effects, basis.inverse[row_place, place], matrix.by_row, basis.working[row_place])
    for variables in (basis.movable[: basis.counts[MOVABLE]], basis.working[: basis.counts[WORKING]]):
        for variable in variables:
            # Which of them help cannot be foreseen, so counting is quicker than an `if`.
            heap[count], room = variable, basis.low[variable] + basis.high[variable] - 2 * basis.amounts[variable]
            helps = effects[variable] * excess * room > 0
            count += helps & (abs(effects[variable]) > SMALLEST_PIVOT) & (basis.places[variable] < 0)
    for index in range(count):
        # Ties go to large effects, which make steady pivots, and to early variables, so that rounding settles nothing.
        costs[index] = (abs(basis.gains[heap[index]]) + 1e-12 * (heap[index] + 1)) / abs(effects[heap[index]])
    return count


@inline
def _sift_down(heap: Ints, costs: Floats, index: int, count: int) -> None:
    variable, cost = heap[index], costs[index]
    while 2 * index + 1 < count:
        child = 2 * index + 1
        if child + 1 < count and costs[child + 1] < costs[child]:
            child += 1
        if costs[child] >= cost:
            break
        heap[index], costs[index], index = heap[child], costs[child], child
    heap[index], costs[index] = variable, cost

"""Passages that wait outside the relaxation.

A passage ties each of its items to it by a row, and these rows take most of the pivots. Yet few passages come near a
shadow test, and what one could add at the present prices follows from its best items alone.
"""

from stopwise._kernels import Floats, Mask, inline, subroutine
from stopwise.engine.constraints.blueprint.basis import NEGLIGIBLE, Basis, Matrix, admit


@inline
def members(matrix: Matrix, passage: int) -> slice:
    """Where `by_row` lists its items and then itself: the last rows do so, one for each passage."""
    row = len(matrix.by_row.starts) - 1 - matrix.columns + passage
    return slice(matrix.by_row.starts[row], matrix.by_row.starts[row + 1] - 1)


@subroutine
def set_aside(matrix: Matrix, basis: Basis, chosen: Mask, remembered: Mask) -> None:
    """Let every passage wait that is neither required nor part of the last test or basis."""
    for passage in range(matrix.items, matrix.columns):
        stays = chosen[passage]
        for column in matrix.by_row.others[members(matrix, passage)]:
            basis.low[passage] = max(basis.low[passage], basis.low[column])
            stays |= remembered[column] or basis.low[column] > 0
        for column in matrix.by_row.others[members(matrix, passage)]:
            basis.waiting[column] = basis.high[column] > stays
            basis.high[column] *= stays


@subroutine
def call_in(matrix: Matrix, basis: Basis, ranked: Floats, to_beat: float, least_gain: float) -> bool:
    """Admit the waiting passage that gains most, if that is over `least_gain` and a test with it could beat `to_beat`.

    No test is worth more than the relaxation and all that the waiting passages could gain. `ranked` is scratch space.
    """
    best, highest, bound = -1, least_gain, basis.worth[0]
    fewest, most = matrix.per_passage
    for passage in range(matrix.items, matrix.columns):
        if not basis.waiting[passage]:
            continue
        count, gain = 0, basis.gains[passage]
        for item in matrix.by_row.others[members(matrix, passage)][:-1]:
            if basis.waiting[item]:
                place, count = count, count + 1
                while place and ranked[place - 1] < basis.gains[item]:
                    ranked[place] = ranked[place - 1]
                    place -= 1
                ranked[place] = basis.gains[item]
        for place in range(min(count, most)):
            gain += ranked[place] if place < fewest else max(ranked[place], 0)
        bound += max(gain, 0)
        if gain > highest + NEGLIGIBLE and count >= fewest:
            best, highest = passage, gain
    if best < 0 or bound + min(highest, 0) <= to_beat:
        return False
    for column in matrix.by_row.others[members(matrix, best)]:
        basis.high[column], basis.waiting[column] = basis.waiting[column], False
        admit(matrix, basis, column)
    return True

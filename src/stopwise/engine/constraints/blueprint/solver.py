"""Assembling the best tests under linear requirements.

Our own search nearly always settles the matter in microseconds. Where it does not, HiGHS does, in milliseconds. Every
search is limited by a count and never by time, so that a slow machine gives the same test as a fast one.
"""

import numpy as np

from stopwise._kernels import Ints, Mask
from stopwise.engine.cancellation import stop_if_cancelled
from stopwise.engine.constraints.blueprint.basis import Matrix, room_for
from stopwise.engine.constraints.blueprint.branching import Assemblies, Path, Problems, improve
from stopwise.engine.constraints.blueprint.highs import solve_in_integers
from stopwise.engine.constraints.blueprint.simplex import Candidates

_MOST_PIVOTS = 8_000
_AT_ONCE = 32  # A kernel cannot hear Ctrl-C.


class Assembler:
    """Solves one blueprint again and again. An examinee's test depends on nothing that was asked for another.

    `known` is a test that meets the rows, to fall back on when a search finds none.
    """

    def __init__(self, matrix: Matrix, known: Mask) -> None:
        self._matrix, self._known = matrix, known
        basis = room_for(matrix)
        effects, costs, bounds = np.empty((3, len(basis.values)))
        heap, columns = np.empty((2, len(basis.values)), np.int64)
        self._room = basis, Candidates(effects, heap, costs), Path(columns, bounds)

    def empty(self, size: int) -> Assemblies:
        found, settled, hard = np.zeros((3, size), np.bool_)
        chosen, bases = (np.zeros((size, width), np.bool_) for width in (len(self._known), len(self._room[0].values)))
        return Assemblies(chosen, found, bases, settled, hard)

    def improve(self, problems: Problems, rows: Ints, assemblies: Assemblies) -> None:
        """Give those rows tests of nearly the highest value or, at the limit of the search, the best that it knows."""
        for start in range(0, len(rows), _AT_ONCE):
            stop_if_cancelled()
            part = slice(start, start + _AT_ONCE)
            improve(self._matrix, *self._room, _MOST_PIVOTS, problems.of(part), rows[part], assemblies)
        # A solver that gave up once would do so before every item, so it is then asked only for want of any test.
        resigned = assemblies.hard[rows] & assemblies.found[rows]
        for index in np.flatnonzero(~assemblies.settled[rows] & ~resigned):
            stop_if_cancelled()
            self._last_resort(problems.of(index), rows[index], assemblies)

    def _last_resort(self, problem: Problems, row: int, assemblies: Assemblies) -> None:
        start = assemblies.chosen[row] if assemblies.found[row] else None
        test, settled = solve_in_integers(self._matrix, problem, start)
        known_will_do = ((problem.required <= self._known) & (self._known <= problem.allowed)).all()
        if test is None and not settled and known_will_do:
            test = self._known
        assemblies.found[row], assemblies.settled[row] = test is not None, settled
        assemblies.hard[row] |= not settled
        if test is not None:
            assemblies.chosen[row] = test

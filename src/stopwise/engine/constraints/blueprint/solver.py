"""Assembling the best test under linear requirements, with HiGHS.

The integer solver takes milliseconds just to start, while a warm linear relaxation takes a fraction of one and bounds
the optimum. So the relaxation is rounded, then searched depth first, and the integer solver is the last resort.
Every search is limited by a count and never by time, so that a slow machine gives the same test as a fast one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import highspy
import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.engine.constraints.blueprint.highs import own_scheduler, run_interruptibly
from stopwise.engine.constraints.blueprint.requirements import Requirement
from stopwise.engine.constraints.blueprint.rounding import rounded

GAP = 0.01
"""A test may fall short of the optimum by this share of its value."""
_GAP_OF_UNGIVEN = 0.02
_MOST_RELAXATIONS = 200
_MOST_PIVOTS = 100_000
_MOST_NODES = 500
_WHOLE = 1e-6
_OPTIMAL = highspy.HighsModelStatus.kOptimal
_IMPOSSIBLE = (highspy.HighsModelStatus.kInfeasible, highspy.HighsModelStatus.kUnboundedOrInfeasible)


class NotFoundError(Exception):
    """The search reached its limit with neither a test nor a proof that there is none."""


@dataclass(frozen=True)
class Assembly:
    """The columns in a test, and the simplex basis from which to look for the next.

    Attributes:
        hard: Whether the integer solver has reached its limit for this examinee.
    """

    chosen: Mask
    basis: Any
    hard: bool


class Assembler:
    """Solves one blueprint again and again. A result depends on the arguments alone, never on earlier calls.

    `known` is a test that meets the rows, to fall back on when a search finds none.
    """

    def __init__(self, rows: list[Requirement], columns: int, items: int, known: Mask | None = None) -> None:
        self._items, self._known = items, known
        self._all = np.arange(columns, dtype=np.int32)
        self._rows = rows
        self._scales = np.array([np.abs(row.weights).max(initial=0) or 1 for row in rows])
        self._bounds = np.array([[row.low for row in rows], [row.high for row in rows]], float) / self._scales
        self._relaxed = self._model()
        self._relaxed.setOptionValue("simplex_iteration_limit", _MOST_PIVOTS)

    @cached_property
    def _weights(self) -> Floats:
        weights = np.zeros((len(self._all), len(self._rows)))
        for index, row in enumerate(self._rows):
            weights[row.columns, index] = row.weights / self._scales[index]
        return weights

    def _model(self) -> Any:
        rows, columns = self._rows, len(self._all)
        model = highspy.Highs()
        for option, value in (
            ("output_flag", False),
            ("threads", 1),
            ("presolve", "off"),
            ("simplex_scale_strategy", 0),
        ):
            model.setOptionValue(option, value)
        model.addVars(columns, np.zeros(columns), np.ones(columns))
        if rows:
            sizes = np.array([len(row.columns) for row in rows])
            model.addRows(
                len(rows),
                *self._bounds,
                sizes.sum(),
                np.cumsum(sizes) - sizes,
                np.concatenate([row.columns for row in rows]),
                np.concatenate([row.weights for row in rows]) / np.repeat(self._scales, sizes),
            )
        model.changeObjectiveSense(highspy.ObjSense.kMaximize)
        return model

    def any_test(self) -> Mask | None:
        """A test that meets the rows, or None if there is none. It raises NotFoundError if it cannot tell."""
        nothing = np.zeros(len(self._all))
        test, finished = self._solve_in_integers(nothing, nothing, nothing + 1, None, 0)
        if test is None and not finished:
            raise NotFoundError
        return test

    @own_scheduler()
    def best(self, values: Floats, lower: Floats, upper: Floats, previous: Assembly | None) -> Assembly | None:
        """The test of nearly the highest value within those bounds on the columns, or None if there is none.

        At the limit of the search, it gives the best test that it knows, or raises NotFoundError.
        """
        model = self._relaxed
        model.clearSolver()
        self._pose(model, values, lower, upper)
        if previous is not None:
            model.setBasis(previous.basis)
        model.run()
        if model.getModelStatus() in _IMPOSSIBLE:
            return None
        basis, ceiling = model.getBasis(), model.getObjectiveValue()
        # Late in a test the given items make up most of the value, so the others get a tolerance of their own.
        tolerance = min(GAP * (1 - GAP) * ceiling, _GAP_OF_UNGIVEN * (ceiling - values[lower > 0].sum())) + 1e-9
        best, hard = (_if_within(previous.chosen, lower, upper), previous.hard) if previous else (None, False)
        best, finished = self._search(values, lower, upper, best, tolerance)
        # A solver that gave up once would do so before every item, so it is then asked only for want of any test.
        if not finished and (best is None or not hard):
            best, finished = self._solve_in_integers(values, lower, upper, best, tolerance)
            hard = hard or not finished
        if best is None and not finished:
            best = _if_within(self._known, lower, upper)
            if best is None:
                raise NotFoundError
        return None if best is None else Assembly(best, basis, hard)

    def _pose(self, model: Any, values: Floats, lower: Floats, upper: Floats) -> None:
        model.changeColsCost(len(self._all), self._all, values)
        model.changeColsBounds(len(self._all), self._all, lower, upper)

    def _search(
        self, values: Floats, lower: Floats, upper: Floats, best: Mask | None, tolerance: float
    ) -> tuple[Mask | None, bool]:
        """Branch and bound from the solved relaxation. Also says whether the search ran to its end."""
        model = self._relaxed
        to_beat = -np.inf if best is None else values[best].sum()
        fixed: dict[int, float] = {}
        pending: list[tuple[float, dict[int, float]]] = []
        for _ in range(_MOST_RELAXATIONS):
            status = model.getModelStatus()
            if status != _OPTIMAL and status not in _IMPOSSIBLE:
                break
            bound = model.getObjectiveValue() if status == _OPTIMAL else -np.inf
            if bound > to_beat:
                found = model.getSolution()
                solution = np.array(found.col_value)
                fraction = np.minimum(solution, 1 - solution)
                if fraction.max() < _WHOLE:
                    best, to_beat = solution > 0.5, bound
                else:
                    # Swapping single items cannot open or close a passage.
                    if len(values) == self._items and bound > to_beat + tolerance:
                        whole = rounded(
                            self._weights, self._bounds, values, solution, np.array(found.col_dual), lower < upper
                        )
                        if whole is not None and values[whole].sum() > to_beat:
                            best, to_beat = whole, values[whole].sum()
                    # Passages first: once they are settled, the items usually are too.
                    first = self._items if fraction[self._items :].max(initial=0) > _WHOLE else 0
                    column = first + int(np.where(fraction[first:] > _WHOLE, solution[first:], 0).argmax())
                    pending += [(bound, {**fixed, column: 0.0}), (bound, {**fixed, column: 1.0})]
            while pending and pending[-1][0] <= to_beat + tolerance:
                pending.pop()
            if not pending:
                return best, True
            _, wanted = pending.pop()
            for column in fixed.keys() - wanted.keys():
                model.changeColBounds(column, lower[column], upper[column])
            for column, value in wanted.items() - fixed.items():
                model.changeColBounds(column, value, value)
            fixed = wanted
            model.run()
        return best, False

    def _solve_in_integers(
        self, values: Floats, lower: Floats, upper: Floats, start: Mask | None, tolerance: float
    ) -> tuple[Mask | None, bool]:
        """The best test found, or else `start`, and whether the search ran to its end."""
        model = self._model()
        self._pose(model, values, lower, upper)
        model.changeColsIntegrality(len(self._all), self._all, np.ones(len(self._all), np.uint8))
        options = {"presolve": "on", "mip_rel_gap": 0.0, "mip_abs_gap": tolerance, "mip_max_nodes": _MOST_NODES}
        for option, value in options.items():
            model.setOptionValue(option, value)
        if start is not None:
            model.setSolution(len(self._all), self._all, start.astype(float))
        run_interruptibly(model)
        found = model.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
        test = np.array(model.getSolution().col_value) > 0.5 if found else start
        return test, model.getModelStatus() in (_OPTIMAL, *_IMPOSSIBLE)


def _if_within(test: Mask | None, lower: Floats, upper: Floats) -> Mask | None:
    return test if test is not None and ((lower <= test) & (test <= upper)).all() else None

"""Marginal maximum likelihood (Bock & Aitkin, 1981), with standard errors from the observed information.

A few EM steps come first. L-BFGS then finishes on the same E-step, in units in which its first step is EM's own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import linalg, optimize

from stopwise._kernels import Floats, Ints, Mask
from stopwise.calibration.forms import WITH_COMMON_SLOPE, Forms
from stopwise.calibration.marginal import Patterns, expected_counts, missing_information, posteriors
from stopwise.irt.bank import Bank
from stopwise.irt.grid import integration_nodes
from stopwise.irt.quantities import Quantity, tabulate

THETA_RANGE = (-6.0, 6.0)
_FIRST_NODES = np.linspace(*THETA_RANGE, 32)
_EM_STEPS, _LONGEST_EM_STEP = 3, 1.0
_ROUNDS, _ITERATIONS_A_ROUND = 8, 60
_SETTLED = 1e-3
"""In standard errors of the complete data: the largest EM step that is left."""
_STEP, _WIDE_STEP = 1e-6, 1e-3
_RIDGE = 1e-3


class _Slope(NamedTuple):
    """The objective at some values, which have a row for each free item and then for each group."""

    log_likelihood: float
    objective: float
    gradient: Floats
    table: Floats
    counts: Floats
    scores: Floats


class Problem:
    """Answers, and what is to be estimated from them.

    Args:
        categories: A row per person, with a column for each of `forms` and then for each of the `anchors`; -1 for none.
        anchors: Items whose parameters are known. They set the scale, and every group's mean and SD are estimated.
            Without them, the first group is standard normal.
        groups: Each person's population, counted from 0.
    """

    def __init__(
        self, categories: NDArray[np.int8], forms: Forms, anchors: Bank | None = None, groups: Ints | None = None
    ) -> None:
        self.forms, self.anchors, self.free = forms, anchors, len(forms.sizes)
        groups = np.zeros(len(categories), np.int64) if groups is None else groups
        self.group_count = int(groups.max()) + 1
        self.sizes = np.append(forms.sizes, anchors.categories if anchors else []).astype(np.int64)
        self.patterns = Patterns.of(categories, self.sizes, groups)
        self.longest = int(np.diff(self.patterns.starts).max()) - 1
        # The codes that have parameters: the free items', and then the groups'.
        self._codes = np.append(np.arange(forms.sizes.sum()), self.sizes.sum() + np.arange(self.group_count))
        self._row_sizes = np.append(forms.sizes, np.ones(self.group_count, np.int64))
        self._first_codes = np.cumsum(self._row_sizes) - self._row_sizes
        self._lay_out_parameters()
        self.use_nodes(_FIRST_NODES)

    def _lay_out_parameters(self) -> None:
        estimated = np.zeros((self.free + self.group_count, self.forms.used.shape[1]), np.bool_)
        estimated[: self.free], estimated[self.free + (self.anchors is None) :, :2] = self.forms.used, True
        self._common = np.flatnonzero(np.isin(self.forms.models, WITH_COMMON_SLOPE))
        estimated[self._common, 0] = False
        self._own: Mask = estimated
        self.places = np.where(estimated, np.cumsum(estimated).reshape(estimated.shape) - 1, -1)
        # New items of the Rasch family take their anchors' slope, if those have one.
        slopes = (
            self.anchors.parameters.select(pl.col("D") * pl.col("a")).to_series()
            if self.anchors and "a" in self.anchors.parameters
            else pl.Series()
        )
        self._known_slope = slopes[0] if len(slopes) > 1 and slopes.n_unique() == 1 else None
        if self._known_slope is None:
            self.places[self._common, 0] = estimated.sum()
        self.size = int(self.places.max()) + 1

    def use_nodes(self, nodes: Floats) -> None:
        self.nodes = nodes
        self._table = np.zeros((self.sizes.sum() + self.group_count, len(nodes)))
        if self.anchors:
            known = tabulate(self.anchors.items, Quantity.LOG_PROBABILITY, nodes).T
            self._table[self.forms.sizes.sum() : self.sizes.sum()] = known

    def start(self) -> Floats:
        by_code = np.bincount(self.patterns.codes, minlength=len(self._table))[: self.forms.sizes.sum()]
        counts = np.zeros((self.free, self.forms.sizes.max(initial=2)))
        counts[np.arange(counts.shape[1]) < self.forms.sizes[:, None]] = by_code
        values = np.zeros(self.places.shape)
        values[: self.free] = self.forms.start(counts)
        values[self._common, 0] = self._known_slope or 1.0
        return values

    def _rows(self, values: Floats) -> Floats:
        """For each of several sets of values, the rows of the table that depend on them."""
        mean, sd = values[:, self.free :, :1], np.exp(np.clip(values[:, self.free :, 1:2], -3, 3))
        log_weights = -0.5 * ((self.nodes - mean) / sd) ** 2
        log_weights -= np.logaddexp.reduce(log_weights, axis=2, keepdims=True)
        return np.concatenate([self.forms.tables(values[:, : self.free], self.nodes), log_weights], axis=1)

    def _by_row(self, by_code: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_code, self._first_codes, axis=0))

    def slope(self, values: Floats) -> _Slope:
        """The E-step. Derivatives by the parameters are differences of the models' own curves, a slot at a time."""
        slots = values.shape[1]
        rows = self._rows(values + _STEP * np.eye(slots + 1, slots, -1)[:, None])
        table = self._table.copy()
        table[self._codes] = rows[0]
        log_likelihood, counts = expected_counts(self.patterns, table)
        counts, scores = counts[self._codes], np.ascontiguousarray((rows[1:] - rows[0]).transpose(1, 0, 2)) / _STEP
        gradient = self._by_row(np.einsum("cq,csq->cs", counts, scores))
        penalty, pull, _ = self.forms.penalty(values[: self.free])
        gradient[: self.free] -= pull
        return _Slope(log_likelihood, log_likelihood - penalty, gradient, table, counts, scores)

    def _with_priors(self, information: Floats, values: Floats) -> Floats:
        diagonal = np.einsum("rss->rs", information)
        diagonal[: self.free] += self.forms.penalty(values[: self.free])[2]
        return information

    def whitening(self, values: Floats, at: _Slope) -> Floats:
        """For each row, a root of the inverse of its complete-data information. A common slope is scaled on its own."""
        information = self._by_row((at.scores * at.counts[:, None]) @ at.scores.transpose(0, 2, 1))
        information = self._with_priors(information, values)
        identity, own = np.eye(values.shape[1]), self._own[:, :, None] & self._own[:, None]
        roots = np.linalg.inv(np.linalg.cholesky(np.where(own, information + _RIDGE * identity, identity))) * own
        if self._known_slope is None and self._common.size:
            roots[self._common, 0, 0] = (information[self._common, 0, 0].sum() + _RIDGE) ** -0.5
        return np.asarray(roots.transpose(0, 2, 1), dtype=float)

    def spread(self, roots: Floats, vector: Floats) -> Floats:
        """A change of the values, from one of the whitened parameters."""
        return np.asarray(np.einsum("rst,rt->rs", roots, np.append(vector, 0)[self.places]))

    def gathered(self, roots: Floats, gradient: Floats) -> Floats:
        """The gradient by the whitened parameters."""
        by_slot = np.einsum("rst,rs->rt", roots, gradient)
        return np.asarray(np.bincount(self.places.ravel() + 1, by_slot.ravel(), self.size + 1)[1:], dtype=float)

    def observed_information(self, values: Floats, at: _Slope) -> Floats:
        slots = values.shape[1]
        steps, curvature = _WIDE_STEP * np.eye(slots), np.empty((len(values), slots, slots))
        for s in range(slots):
            shifts = np.array([[a * steps[s] + b * step for a in (1, -1) for b in (1, -1)] for step in steps[: s + 1]])
            rows = self._rows(values + shifts.reshape(-1, 1, slots)).reshape(s + 1, 4, *at.counts.shape)
            second = (rows[:, 0] - rows[:, 1] - rows[:, 2] + rows[:, 3]) / (2 * _WIDE_STEP) ** 2
            curvature[:, s, : s + 1] = curvature[:, : s + 1, s] = -self._by_row(
                np.einsum("tcq,cq->ct", second, at.counts)
            )
        complete = np.zeros((self.size + 1, self.size + 1))
        np.add.at(complete, (self.places[:, :, None], self.places[:, None]), self._with_priors(curvature, values))
        scores, places = np.zeros((len(at.table), *at.scores.shape[1:])), np.full((len(at.table), slots), -1)
        scores[self._codes], places[self._codes] = at.scores, np.repeat(self.places, self._row_sizes, axis=0)
        return complete[:-1, :-1] - missing_information(self.patterns, at.table, self.nodes, scores, places, self.size)

    def nodes_for(self, values: Floats) -> Floats:
        """As fine as the estimators would take for these items."""
        tables = [self.forms.parameters(values[: self.free])] if self.free else []
        tables += [self.anchors.parameters.drop("id")] if self.anchors else []
        parameters = pl.concat(tables, how="diagonal").with_columns(id=pl.int_range(pl.len()).cast(pl.String))
        return integration_nodes(Bank(parameters), *THETA_RANGE, 0.0, 1.0, self.longest)[0]


@dataclass(frozen=True)
class Estimates:
    """The outcome of `estimate`.

    Attributes:
        unsettled: For each free item, whether its parameters were still moving, or had run to their limits.
    """

    problem: Problem
    values: Floats
    at: _Slope
    unsettled: Mask

    @property
    def log_likelihood(self) -> float:
        return self.at.log_likelihood

    @property
    def populations(self) -> Floats:
        """A row per group: its mean and SD."""
        mean, log_sd = self.values[self.problem.free :, :2].T
        return np.column_stack([mean, np.exp(log_sd)])

    @cached_property
    def parameters(self) -> pl.DataFrame:
        """Of the free items, in the plain layout without ids."""
        return self.problem.forms.parameters(self.values[: self.problem.free])

    @cached_property
    def covariance(self) -> Floats | None:
        """Of the parameters in `problem.places`; None if the answers do not determine them."""
        try:
            factor = linalg.cho_factor(self.problem.observed_information(self.values, self.at), overwrite_a=True)
        except (linalg.LinAlgError, ValueError):
            return None
        return np.asarray(linalg.cho_solve(factor, np.eye(self.problem.size), overwrite_b=True))

    @cached_property
    def standard_errors(self) -> pl.DataFrame:
        """A column such as `a_se` for each parameter, by the delta method."""
        forms, places = self.problem.forms, self.problem.places[: self.problem.free]
        values, slots = self.values[: self.problem.free], self.values.shape[1]
        covariance = np.full((self.problem.size,) * 2, np.nan) if self.covariance is None else self.covariance
        blocks = np.where(
            (places[:, :, None] >= 0) & (places[:, None] >= 0), covariance[places[:, :, None], places[:, None]], 0
        )
        columns = {}
        for name, moved in forms.natural(values + _STEP * np.eye(slots + 1, slots, -1)[:, None]).items():
            derivatives = (moved[1:] - moved[0]) / _STEP
            columns[f"{name}_se"] = np.sqrt(np.einsum("sr,rst,tr->r", derivatives, blocks, derivatives))
        return pl.DataFrame(columns, nan_to_null=True)

    def posteriors(self) -> Floats:
        """A row of weights on `problem.nodes` for each person."""
        return posteriors(self.problem.patterns, self.at.table)


def estimate(problem: Problem) -> Estimates:
    values = problem.start()
    for _ in range(_EM_STEPS):
        at = problem.slope(values)
        roots = problem.whitening(values, at)
        step = problem.spread(roots, problem.gathered(roots, at.gradient))
        values = values + np.clip(step, -_LONGEST_EM_STEP, _LONGEST_EM_STEP)
    for round_ in range(_ROUNDS + 1):
        if len(nodes := problem.nodes_for(values)) > len(problem.nodes):
            problem.use_nodes(nodes)
        elif round_ and not _moving(problem, values, at).any():
            break
        if round_ < _ROUNDS:
            values, at = _climb(problem, values)
    at_limit = (np.abs(values[: problem.free]) > problem.forms.limits).any(axis=1)
    return Estimates(problem, values, at, _moving(problem, values, at)[: problem.free] | at_limit)


def _moving(problem: Problem, values: Floats, at: _Slope) -> Mask:
    left = np.abs(np.append(problem.gathered(problem.whitening(values, at), at.gradient), 0))
    return np.asarray((left[problem.places] > 10 * _SETTLED).any(axis=1))


def _climb(problem: Problem, start: Floats) -> tuple[Floats, _Slope]:
    best = start, problem.slope(start)
    roots = problem.whitening(*best)

    def descent(vector: Floats) -> tuple[float, Floats]:
        nonlocal best
        values = start + problem.spread(roots, vector)
        at = problem.slope(values) if vector.any() else first
        if at.objective > best[1].objective - 1e-6:
            best = values, at
        return -at.objective, -problem.gathered(roots, at.gradient)

    first, options = best[1], {"gtol": _SETTLED, "ftol": 1e-14, "maxiter": _ITERATIONS_A_ROUND, "maxcor": 20}
    optimize.minimize(descent, np.zeros(problem.size), jac=True, method="L-BFGS-B", options=options)
    return best

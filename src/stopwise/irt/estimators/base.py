"""Estimates of theta, kept up to date one answer at a time or made from whole patterns."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, Mask, inline, kernel
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.eap import MOST_FINE_NODES, posterior_mean
from stopwise.irt.estimators.exact import LOG_LIKELIHOOD, EstimatorOptions, Scratch
from stopwise.irt.estimators.modes import highest_mode
from stopwise.irt.grid import MARGIN, Grid, integration_grid, peak_grid
from stopwise.irt.models import ItemArrays
from stopwise.irt.quantities import Quantity, scratch

STEP = 0.5
OVERALL = "overall"
_PATTERNS_AT_ONCE = 512


@dataclass(frozen=True)
class Estimator:
    """A way to estimate theta on one bank.

    Attributes:
        prior: The normal prior's mean and precision. A precision of 0 is flat.
        fallback: What stands in for ML until the answers are mixed: `map`, `step` or nothing.
        length: The most answers that it will meet, which sets how fine its grid must be.
        points: The size of EAP's grid, where it only serves integrals and the user has chosen one.
        overall: With several traits, each one's weight in an overall score. That is estimated too, in a last column.
    """

    bank: Bank
    method: str = "eap"
    prior: tuple[float, float] = (0.0, 1.0)
    theta_range: tuple[float, float] = (-6.0, 6.0)
    standard_error: str = "expected"
    fallback: str | None = None
    start: float = 0.0
    length: int = 30
    points: int | None = None
    overall: tuple[float, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one examinee's estimate."""
        return ()

    @property
    def names(self) -> tuple[str, ...]:
        """Those of an estimate's columns."""
        return (*self.bank.traits, OVERALL) if self.overall else self.bank.traits

    @cached_property
    def weights(self) -> Floats:
        """A row for each column of an estimate: the sum of traits that it stands for."""
        return np.vstack([np.eye(len(self.bank.traits)), *filter(None, [self.overall])])

    @cached_property
    def variances(self) -> Floats:
        """Of each column's true values, in the bank's population."""
        return np.diag(self.weights @ self.bank.covariance @ self.weights.T)

    @cached_property
    def informs(self) -> Mask:
        """For each item and column, whether the item has a slope on a trait in it."""
        return (self.bank.items.directions != 0) @ (self.weights.T != 0)

    def in_columns(self, thetas: Floats) -> Floats:
        """From a row of values of the traits for each person, those of an estimate's columns."""
        return (thetas.reshape(-1, 1, len(self.bank.traits)) * self.weights).sum(axis=2)

    @cached_property
    def grid(self) -> Grid:
        if self.method == "eap":
            return integration_grid(self.bank, *self.theta_range, *self.prior, self.length, self.points)
        wanted: tuple[Quantity, ...] = () if self.standard_error == "observed" else (Quantity.INFORMATION,)
        if self.method == "wle":
            wanted = (Quantity.INFORMATION, Quantity.WARM)
        return peak_grid(self.bank, *self.theta_range, wanted)

    @cached_property
    def settings(self) -> EstimatorOptions:
        return EstimatorOptions(
            *self.prior,
            uses_prior=self.method == "map",
            warm=self.method == "wle",
            observed=self.standard_error == "observed",
            falls_back=self.method == "ml" and self.fallback is not None,
            step=STEP if self.fallback == "step" else 0.0,
            start=self.start,
        )

    @cached_property
    def empty_state(self) -> Floats:
        """An examinee's state before any answer. Only the estimator knows what it holds: here, curves on its grid."""
        curves = np.zeros((1 + self.grid.item_curves.shape[1], len(self.grid.nodes)))
        if self.method == "eap":
            curves[LOG_LIKELIHOOD] = self.grid.log_weights - self.prior[1] / 2 * (self.grid.nodes - self.prior[0]) ** 2
        return curves

    @property
    def precision(self) -> float:
        """What the prior adds to the information behind the standard error."""
        return self.prior[1] if self.method in ("eap", "map") else 0.0

    def for_trait(self, trait: int, items: Ints, length: int) -> "Estimator":
        """The same method and prior, for one trait from those items alone."""
        prior = (self.prior[0], self.prior[1] / self.bank.covariance[trait, trait])
        bank = self.bank.of_trait(trait, items)
        return Estimator(bank, self.method, prior, self.theta_range, self.standard_error, length=length)

    def rough_above(self, se: float) -> "Estimator":
        """One that may save work while all standard errors are above `se`."""
        return self

    def parts(self, states: Floats) -> Any:
        """Some states in the form that `absorb` takes, as a view of the same memory."""
        return states

    def scratch(self) -> Scratch:
        return Scratch(scratch(self.bank.items), np.empty(2 * len(self.grid.nodes)), np.empty((4, MOST_FINE_NODES)))

    def absorb(
        self, codes: Codes, first_new: int, rows: Ints, state: Any, theta: Floats, se: Floats, scratch: Scratch
    ) -> None:
        """For each of `rows`, add the answers from `codes[first_new:, row]` to its state, and estimate afresh."""
        absorb = _absorb_for_mean if self.method == "eap" else _absorb_for_mode
        bank = self.bank
        absorb(bank.items, self.grid, self.settings, bank.direction, codes, first_new, rows, state, theta, se, scratch)

    def catch_up(self, codes: Codes, rows: Ints, states: Floats, absorbed: Ints) -> None:
        """Add to those rows' states the answers beyond the `absorbed` ones, without estimating."""
        _catch_up(self.bank.items, self.grid, self.empty_state, codes, rows, states, absorbed)

    def log_posterior(self, states: Floats, prior: tuple[float, float]) -> Floats:
        """From EAP's states, the weighted log posteriors on its grid under any prior."""
        nodes = self.grid.nodes
        change = self.prior[1] / 2 * (nodes - self.prior[0]) ** 2 - prior[1] / 2 * (nodes - prior[0]) ** 2
        return states[:, LOG_LIKELIHOOD] + change

    def score(self, codes: Codes) -> tuple[Floats, Floats]:
        """Theta and SE for each column of answer codes, in which -1 is none."""
        theta, se = np.empty((2, codes.shape[1], *self.shape))
        room, curves = self.scratch(), np.empty((min(_PATTERNS_AT_ONCE, len(theta)), *self.empty_state.shape))
        for first in range(0, len(theta), _PATTERNS_AT_ONCE):
            part = slice(first, first + _PATTERNS_AT_ONCE)
            curves[:] = self.empty_state
            patterns = np.ascontiguousarray(codes[:, part], dtype=np.int32)
            self.absorb(patterns, 0, np.arange(patterns.shape[1]), self.parts(curves), theta[part], se[part], room)
        return theta, se

    def keep_extremes_outermost(self, codes: Codes, lengths: Ints, theta: Floats, se: Floats) -> tuple[Floats, Floats]:
        """Replace a fallback's theta and SE by those of the best pattern with one answer changed, if it lies beyond.

        The fallback shrinks and ML does not, so a perfect pattern could otherwise score below a nearly perfect one.
        """
        side = np.empty(len(lengths), np.int64)
        _find_unmixed(self.bank.direction, codes, lengths, side)
        unmixed = np.flatnonzero(side)
        if not unmixed.size:
            return theta, se
        patterns, which = np.unique(truncated(codes[:, unmixed], lengths[unmixed]), axis=1, return_inverse=True)
        ml = replace(self, fallback=None)
        outer_theta, outer_se = np.array([ml._outermost_neighbour(pattern) for pattern in patterns.T])[which.ravel()].T
        beyond = side[unmixed] * outer_theta > side[unmixed] * theta[unmixed]
        theta, se, moved = theta.copy(), se.copy(), unmixed[beyond]
        theta[moved], se[moved] = outer_theta[beyond], outer_se[beyond]
        return theta, se

    def _outermost_neighbour(self, pattern: Codes) -> tuple[float, float]:
        """The most extreme theta that an unmixed pattern gets with one answer changed, and its SE."""
        items, direction = self.bank.items, self.bank.direction
        sign = direction[pattern[0]]
        changes = [
            (position, code)
            for position, item in enumerate(items.item_of_code[pattern[pattern >= 0]])
            for code in items.first_code[item] + np.arange(items.categories[item])
            if direction[code] != sign
        ]
        changed = np.repeat(pattern[:, None], len(changes), axis=1)
        changed[[position for position, _ in changes], np.arange(len(changes))] = [code for _, code in changes]
        theta, se = self.score(changed)
        # Several can tie at the end of the range with different observed information. The largest SE claims least.
        outermost = np.lexsort((se, sign * theta))[-1]
        return theta[outermost], se[outermost]


def error_for_interval(theta: Floats, se: Floats, posterior_mean: Floats, posterior_sd: Floats) -> Floats:
    """The standard error or, where that is more, the posterior's root mean squared distance from the estimate.

    The standard errors of MAP, ML and WLE are those of long tests. In short ones, their 95% intervals alone missed
    up to 11% of people.
    """
    return np.fmax(se, np.hypot(posterior_sd, posterior_mean - theta))


def in_column(estimates: Floats, trait: int) -> Floats:
    """Each person's value on one trait, whether there are several or only that one."""
    return estimates.reshape(len(estimates), -1)[:, trait]


def answers_first(codes: Codes) -> Codes:
    """Each column of answers with any -1 moved to its end."""
    return np.take_along_axis(codes, np.argsort(codes < 0, axis=0, kind="stable"), axis=0)


def truncated(codes: Codes, lengths: Ints) -> Codes:
    """Each column of answers with -1 beyond its length."""
    longest = max(int(lengths.max()), 1)
    return np.where(np.arange(longest)[:, None] < lengths, codes[:longest], np.int32(-1))


@inline
def add_row(curve: Floats, addition: Floats) -> None:
    for node in range(len(curve)):
        curve[node] += addition[node]


@inline
def add_rows(curve: Floats, table: Floats, codes: Codes) -> None:
    """Add the table's row for each code but -1. Four go at a time, to read and write the curve less often."""
    a = b = c = -1
    for d in codes:
        if d >= 0 and a >= 0:
            first, second, third, fourth = table[a], table[b], table[c], table[d]
            for node in range(len(curve)):
                curve[node] += (first[node] + second[node]) + (third[node] + fourth[node])
            a = b = c = -1
        elif d >= 0:
            a, b, c = b, c, d
    while c >= 0:
        add_row(curve, table[c])
        a, b, c = -1, a, b


@inline
def _add_answers(items: ItemArrays, grid: Grid, codes: Codes, first_new: int, curves: Floats) -> None:
    add_rows(curves[LOG_LIKELIHOOD], grid.log_probability, codes[first_new:])
    for depth in range(grid.item_curves.shape[1]):
        for code in codes[first_new:]:
            if code >= 0:
                add_row(curves[1 + depth], grid.item_curves[items.item_of_code[code], depth])


@kernel
def _catch_up(
    items: ItemArrays, grid: Grid, empty: Floats, codes: Codes, rows: Ints, states: Floats, absorbed: Ints
) -> None:
    for row in rows:
        if not absorbed[row]:
            for depth in range(len(empty)):
                for node in range(empty.shape[1]):
                    states[row, depth, node] = empty[depth, node]
        # One at a time, so that the sums round alike however long a row has waited.
        for position in range(absorbed[row], len(codes)):
            _add_answers(items, grid, codes[: position + 1, row], position, states[row])
        absorbed[row] = len(codes)


@inline
def _unmixed_run(direction: Ints, codes: Codes) -> int:
    """How many answers there are, signed by the way they all point; 0 once they are mixed."""
    run = 0
    for code in codes:
        if code >= 0:
            if direction[code] == 0 or direction[code] * run < 0:
                return 0
            run += direction[code]
    return run


@kernel
def _find_unmixed(direction: Ints, codes: Codes, lengths: Ints, sides: Ints) -> None:
    for row in range(len(lengths)):
        run = _unmixed_run(direction, codes[: lengths[row], row])
        sides[row] = (run > 0) - (run < 0)


# The two kernels differ only in the estimate, but as one they would make every EAP user compile the peak search too.
@kernel
def _absorb_for_mean(
    items: ItemArrays, grid: Grid, settings: EstimatorOptions, direction: Ints, codes: Codes, first_new: int,
    rows: Ints, curves: Floats, theta: Floats, se: Floats, scratch: Scratch,
) -> None:  # fmt: skip
    for row in rows:
        _add_answers(items, grid, codes[:, row], first_new, curves[row])
        theta[row], se[row] = posterior_mean(items, grid, settings, codes[:, row], curves[row], scratch)


@kernel
def _absorb_for_mode(
    items: ItemArrays, grid: Grid, settings: EstimatorOptions, direction: Ints, codes: Codes, first_new: int,
    rows: Ints, curves: Floats, theta: Floats, se: Floats, scratch: Scratch,
) -> None:  # fmt: skip
    for row in rows:
        _add_answers(items, grid, codes[:, row], first_new, curves[row])
        run = _unmixed_run(direction, codes[:, row]) if settings.falls_back else 0
        if run and settings.step:
            theta[row] = min(max(settings.start + settings.step * run, grid.nodes[MARGIN]), grid.nodes[-1 - MARGIN])
            se[row] = math.inf
        else:
            uses_prior = settings.uses_prior or run != 0
            theta[row], se[row] = highest_mode(items, grid, settings, uses_prior, codes[:, row], curves[row], scratch)

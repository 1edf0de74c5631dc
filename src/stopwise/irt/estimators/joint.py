"""EAP and MAP estimates of several traits at once."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, Mask, kernel
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.estimators.joint_mode import Prior, climb, start_at_peaks
from stopwise.irt.estimators.propagation import SITE_FIELDS, Directions, State, add_answers, settle
from stopwise.irt.estimators.reweighting import POINTS, Cloud, cloud, reweight
from stopwise.irt.grid import Grid, integration_grid
from stopwise.irt.models import ItemArrays
from stopwise.irt.models.base import column
from stopwise.irt.quantities import scratch
from stopwise.irt.traits import Traits

JOINT_ESTIMATORS = ("eap", "map")


class _Scratch(NamedTuple):
    evaluated: Floats
    pull: Floats
    tilted: Floats
    square: Floats
    points: Floats


@dataclass(frozen=True)
class JointEstimator(Estimator):
    """The prior is the bank's covariance, moved and scaled by `prior`. Estimates have a column per trait.

    Attributes:
        separately: Whether to leave the correlations out, so that each trait is scored on its own items.
        corrected_below: The correction for guessing is made only once some standard error is below this.
    """

    separately: bool = False
    corrected_below: float = math.inf

    @property
    def _traits(self) -> Traits:
        assert self.bank.structure is not None
        return self.bank.structure

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    @cached_property
    def prior_covariance(self) -> Floats:
        covariance = self._traits.covariance / self.prior[1]
        return np.diag(np.diag(covariance)) if self.separately else covariance

    @cached_property
    def grid(self) -> Grid:
        longest = min(self.length, int(np.count_nonzero(self._traits.directions, axis=0).max()))
        widest = float(np.diag(self.prior_covariance).max())
        return integration_grid(self.bank.along_directions, *self.theta_range, self.prior[0], 1 / widest, longest, None)

    @cached_property
    def _directions(self) -> Directions:
        vectors, of_item = self._traits.distinct_directions
        return Directions(vectors, of_item[self.bank.items.item_of_code], np.bincount(of_item) > 1)

    @cached_property
    def coupled(self) -> Mask:
        """For each two different traits, whether an answer about one can move the estimate of the other."""
        loads = self._traits.directions != 0
        directly = (self.prior_covariance != 0) | (loads.T @ loads)
        return np.linalg.matrix_power(directly, len(directly)) & ~np.eye(len(directly), dtype=np.bool_)

    @cached_property
    def _has_long_tails(self) -> bool:
        """Whether items have asymptotes, and traits are coupled. Uncoupled ones are exact as they are."""
        parameters = self.bank.parameters
        asymptotes = (column(parameters, "c", 0) > 0).any() or (column(parameters, "d", 1) < 1).any()
        return bool(asymptotes and self.coupled.any())

    @cached_property
    def _layout(self) -> list[tuple[slice, tuple[int, ...]]]:
        """Where each part of `State` lies in a row, and its shape."""
        traits, shared = len(self.bank.traits), self._directions.shared
        sites, curves = min(len(shared), self.length), min(int(shared.sum()), self.length)
        shapes = [(traits,), *[(traits, traits)] * 3, (2,), (sites, SITE_FIELDS), (curves, len(self.grid.nodes))]
        ends = np.cumsum([0, *map(math.prod, shapes)]).tolist()
        return [(slice(start, stop), shape) for start, stop, shape in zip(ends, ends[1:], shapes, strict=False)]

    def rough_above(self, se: float) -> Estimator:
        return replace(self, corrected_below=se)

    def parts(self, states: Floats) -> State:
        return State(*(states[:, span].reshape(len(states), *shape) for span, shape in self._layout))

    @cached_property
    def empty_state(self) -> Floats:
        state = np.zeros((1, self._layout[-1][0].stop))
        parts = self.parts(state)
        parts.mean[:] = self.prior[0]
        parts.covariance[:] = parts.reported[:] = parts.steering[:] = self.prior_covariance
        return state[0]

    @cached_property
    def _prior(self) -> Prior:
        return Prior(self.prior[0], np.linalg.inv(self.prior_covariance).astype(float))

    def scratch(self) -> Any:
        traits = len(self.bank.traits)
        room = np.empty(traits), np.empty(len(self.grid.nodes)), np.empty((4, traits, traits))
        return _Scratch(scratch(self.bank.items), *room, np.empty((traits + 2, POINTS)))

    def means_and_covariances(self, codes: Codes) -> tuple[Floats, Floats]:
        """For each column of answers, in which -1 is none."""
        size = codes.shape[1]
        state, (theta, se) = self.parts(np.tile(self.empty_state, (size, 1))), np.empty((2, size, *self.shape))
        self.absorb(np.ascontiguousarray(codes), 0, np.arange(size), state, theta, se, self.scratch())
        return theta, state.reported

    def absorb(
        self, codes: Codes, first_new: int, rows: Ints, state: Any, theta: Floats, se: Floats, scratch: Any
    ) -> None:
        own_theta, own_se = np.empty((2, *state.mean.shape)) if self.overall else (theta, se)
        common = (self.grid, self._directions, codes, first_new, rows, state, own_theta, own_se, scratch)
        if self.method == "eap":
            corrected_below = self.corrected_below if self._has_long_tails else 0.0
            _absorb_for_means(cloud(len(self.bank.traits)), corrected_below, *common)
        else:
            _absorb_for_modes(self.bank.items, self._prior, self.standard_error == "observed", *common)
        if self.overall:
            variance = (state.reported[rows] * np.outer(self.overall, self.overall)).sum(axis=2).sum(axis=1)
            theta[rows], se[rows] = self.in_columns(own_theta[rows]), np.column_stack([own_se[rows], np.sqrt(variance)])


@kernel
def _absorb_for_means(
    fixed: Cloud, corrected_below: float, grid: Grid, directions: Directions, codes: Codes, first_new: int,
    rows: Ints, state: State, theta: Floats, se: Floats, scratch: _Scratch,
) -> None:  # fmt: skip
    for row in rows:
        add_answers(grid, directions, codes[first_new:, row], state, row)
        settle(grid, directions, state, row, scratch.pull, scratch.tilted)
        corrected = False
        for i in range(theta.shape[1]):
            corrected |= state.covariance[row, i, i] < corrected_below**2
        if corrected:
            reweight(grid, directions, fixed, state, row, scratch.points, scratch.square, theta[row])
        for i in range(theta.shape[1]):
            for j in range(theta.shape[1]):
                covariance = state.reported[row, i, j] if corrected else state.covariance[row, i, j]
                state.reported[row, i, j] = state.steering[row, i, j] = covariance
            theta[row, i] = min(max(theta[row, i] if corrected else state.mean[row, i], grid.nodes[0]), grid.nodes[-1])
            se[row, i] = math.sqrt(state.reported[row, i, i])


@kernel
def _absorb_for_modes(
    items: ItemArrays, prior: Prior, observed: bool, grid: Grid, directions: Directions, codes: Codes, first_new: int,
    rows: Ints, state: State, theta: Floats, se: Floats, scratch: _Scratch,
) -> None:  # fmt: skip
    for row in rows:
        add_answers(grid, directions, codes[first_new:, row], state, row)
        settle(grid, directions, state, row, scratch.pull, scratch.tilted)
        start_at_peaks(grid, directions, state, row, scratch.tilted, theta[row])
        climb(items, grid, prior, observed, codes[:, row], state, row, scratch.evaluated, scratch.square, theta[row])
        for i in range(theta.shape[1]):
            se[row, i] = math.sqrt(state.reported[row, i, i])

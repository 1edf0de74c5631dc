"""The search for the maximum of a `Likelihood`.

A few EM steps come first. L-BFGS then finishes on the same E-step, in units in which its first step is EM's own.
"""

import numpy as np
from scipy import optimize

from stopwise._kernels import Floats
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.likelihood import Evaluation, Likelihood

_EM_STEPS, _LONGEST_EM_STEP, _MOST_HALVINGS = 3, 1.0, 4
_ROUNDS, _ITERATIONS_A_ROUND = 8, 60
_AIM, _SETTLED = 1e-3, 1e-2
"""In standard errors of the complete data, the largest EM step that is left: what is sought, and what will do."""
_ROUNDING = 1e-6
"""Of the objective. Between values that are this close, the later is taken for the better."""
_RIDGE = 1e-3


class _Units:
    """Coordinates in which the complete-data information is the identity. A common slope is scaled on its own.

    The changes of scale follow as further coordinates, which is parameter expansion (Liu, Rubin & Wu, 1998).
    """

    def __init__(self, likelihood: Likelihood, values: Floats, at: Evaluation) -> None:
        self._places, self._size = likelihood.places, likelihood.size
        self._of_scale = likelihood.changes_of_scale(values)
        information, identity = likelihood.complete_information(values, at), np.eye(values.shape[1])
        own = likelihood.own[:, :, None] & likelihood.own[:, None]
        factors = np.linalg.cholesky(np.where(own, information + _RIDGE * identity, identity))
        self._roots = np.linalg.inv(factors) * own
        self._roots[likelihood.sharing, 0, 0] = (information[likelihood.sharing, 0, 0].sum() + _RIDGE) ** -0.5

    def by_slot(self, vector: Floats) -> Floats:
        """A vector in the shape of the values, with 0 for what is not estimated."""
        return np.append(vector, 0)[self._places]

    def change(self, vector: Floats) -> Floats:
        """Of the values, for a step in these units."""
        of_rows = np.einsum("rts,rt->rs", self._roots, self.by_slot(vector))
        # With anchors this sums over nothing, for which einsum reads stray memory and can give NaN.
        return of_rows + np.tensordot(vector[self._size :], self._of_scale, 1)

    def gradient(self, at: Evaluation) -> Floats:
        by_slot, estimated = np.einsum("rts,rs->rt", self._roots, at.gradient), self._places >= 0
        by_place = np.bincount(self._places[estimated], by_slot[estimated], self._size)
        return np.append(by_place, np.einsum("krs,rs->k", self._of_scale, at.gradient))


def estimate(likelihood: Likelihood) -> Estimates:
    """Leaves the likelihood with the nodes on which the estimates were evaluated."""
    values = likelihood.start()
    # The start is a guess, but on a long test the first nodes are so coarse that EM would go astray.
    likelihood.adapt_nodes(values, slack=2)
    at = likelihood.evaluate(values)
    for _ in range(_EM_STEPS):
        values, at = _em_step(likelihood, values, at)
    estimates = _climb(likelihood, values, likelihood.evaluate(values) if likelihood.adapt_nodes(values) else at)
    for _ in range(_ROUNDS - 1):
        values = likelihood.standardized(estimates.values)
        is_on_scale = np.allclose(values, estimates.values, rtol=0, atol=1e-9)
        if not likelihood.adapt_nodes(values) and not estimates.moving.any() and is_on_scale:
            break
        estimates = _climb(likelihood, values, likelihood.evaluate(values))
    return estimates


def _em_step(likelihood: Likelihood, values: Floats, at: Evaluation) -> tuple[Floats, Evaluation]:
    """Only uphill. On a long test a whole step can overshoot to slopes of 0, where the gradient vanishes."""
    units = _Units(likelihood, values, at)
    step = np.clip(units.change(units.gradient(at)), -_LONGEST_EM_STEP, _LONGEST_EM_STEP)
    for halvings in range(_MOST_HALVINGS):
        moved = values + step / 2**halvings
        if (there := likelihood.evaluate(moved)).objective > at.objective:
            return moved, there
    return values, at


def _climb(likelihood: Likelihood, start: Floats, at_start: Evaluation) -> Estimates:
    units, best, at_best = _Units(likelihood, start, at_start), start, at_start

    def descent(vector: Floats) -> tuple[float, Floats]:
        nonlocal best, at_best
        values = start + units.change(vector)
        at = likelihood.evaluate(values) if vector.any() else at_start
        if at.objective > at_best.objective - _ROUNDING:
            best, at_best = values, at
        return -at.objective, -units.gradient(at)

    options = {"gtol": _AIM, "ftol": 1e-14, "maxiter": _ITERATIONS_A_ROUND, "maxcor": 20}
    optimize.minimize(descent, np.zeros_like(units.gradient(at_start)), jac=True, method="L-BFGS-B", options=options)
    units = _Units(likelihood, best, at_best)
    step_left = np.abs(units.by_slot(units.gradient(at_best)))
    return Estimates(likelihood, best, at_best, step_left.max(axis=1) > _SETTLED)

"""Posteriors on a grid, for the selectors and forecasts that average over them."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, inline, kernel
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.estimators.eap import relative_weight
from stopwise.irt.estimators.exact import LOG_LIKELIHOOD
from stopwise.irt.estimators.peaks import highest
from stopwise.irt.quantities import Quantity, tabulate

FLAT = (0.0, 0.0)
_NEGLIGIBLE = 1e-14
_RUN, _LANES = 4, 16


@dataclass(frozen=True)
class Posterior:
    """A row of weights per examinee, each summing to 1."""

    bank: Bank
    nodes: Floats
    weights: Floats

    @classmethod
    def after(cls, estimator: Estimator, codes: Codes) -> "Posterior":
        """The posteriors under that estimator's prior, after each column of answers."""
        eap, size = replace(estimator, method="eap", points=None), codes.shape[1]
        states = np.empty((size, *eap.empty_state.shape))
        eap.catch_up(codes, np.arange(size), states, np.zeros(size, np.int64))
        return cls.of(eap.bank, eap.grid.nodes, states[:, LOG_LIKELIHOOD])

    @classmethod
    def of(cls, bank: Bank, nodes: Floats, log_weights: Floats) -> "Posterior":
        """From log weights, which are used up."""
        _normalise(log_weights)
        return cls(bank, nodes, log_weights)

    @cached_property
    def variance(self) -> Floats:
        mean = (self.weights * self.nodes).sum(axis=1)
        return (self.weights * self.nodes**2).sum(axis=1) - mean**2

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.weights, axis=1)

    def table(self, quantity: Quantity) -> Floats:
        return _table(self.bank, quantity, self.nodes[0], self.nodes[-1], len(self.nodes))

    def expectation(self, quantity: Quantity, chosen: Ints) -> Floats:
        """The posterior mean of the quantity for each examinee's row of items. An item of -1 has 0."""
        out = np.zeros(chosen.shape)
        _average(self.weights.copy(), self.table(quantity), np.ascontiguousarray(chosen), out)
        return out

    def variance_explained(self, chosen: Ints) -> Floats:
        """By how much the answer to each examinee's item is expected to lower the posterior variance."""
        items, out = self.bank.items, np.empty(len(chosen))
        first_codes = items.first_code[chosen]
        table = self.table(Quantity.PROBABILITY)
        _explain(self.weights, self.nodes, table, first_codes, first_codes + items.categories[chosen], out)
        return out

    def quantiles(self, rows: Ints, levels: Floats) -> Floats:
        """The nodes at which those rows' posteriors reach those levels.

        Drawing nodes, not points between them, makes an average over draws a quadrature, which adds no spread.
        """
        out = np.empty(len(rows))
        _find_quantiles(self._cumulative, self.nodes, rows, levels, out)
        return out


@lru_cache(maxsize=16)
def _table(bank: Bank, quantity: Quantity, low: float, high: float, points: int) -> Floats:
    """A quantity at equally spaced nodes, with a row per answer code or item."""
    return np.ascontiguousarray(tabulate(bank.items, quantity, np.linspace(low, high, points)).T)


@kernel
def _normalise(curves: Floats) -> None:
    for row in range(len(curves)):
        curve = curves[row]
        top, mass = highest(curve), 0.0
        for node in range(len(curve)):
            curve[node] = relative_weight(curve[node] - top)
            mass += curve[node]
        for node in range(len(curve)):
            curve[node] /= mass


@inline
def trim(weights: Floats) -> tuple[int, int]:
    """Set runs of negligible weights to 0, and return a start and stop around the rest that suit vectorised loops."""
    start, stop = len(weights), 0
    for first in range(0, len(weights), _RUN):
        run, mass = weights[first : first + _RUN], 0.0
        for node in range(_RUN):
            mass += run[node] if node < len(run) else 0.0
        if mass > _NEGLIGIBLE:
            start, stop = min(start, first), first + len(run)
        else:
            for node in range(len(run)):
                run[node] = 0.0
    size = min((stop - start + _LANES - 1) // _LANES * _LANES, len(weights))
    start = min(start, len(weights) - size)
    return start, start + size


@inline
def weighted_sum(weights: Floats, start: int, curve: Floats) -> float:
    """Of a curve from node `start` on. Unlike BLAS, it gives an examinee the same result in any block."""
    total, part = 0.0, curve[start:]
    for node in range(len(weights)):
        total += weights[node] * part[node]
    return total


@kernel
def _average(weights: Floats, table: Floats, chosen: Ints, out: Floats) -> None:
    for row in range(len(weights)):
        start, stop = trim(weights[row])
        for place in range(chosen.shape[1]):
            if chosen[row, place] >= 0:
                out[row, place] = weighted_sum(weights[row, start:stop], start, table[chosen[row, place]])


@kernel
def _find_quantiles(cumulative: Floats, nodes: Floats, rows: Ints, levels: Floats, out: Floats) -> None:
    for index in range(len(rows)):
        out[index] = nodes[np.searchsorted(cumulative[rows[index], :-1], levels[index])]


@kernel
def _explain(weights: Floats, nodes: Floats, probability: Floats, starts: Ints, stops: Ints, out: Floats) -> None:
    """The variance, over the predicted answers, of the posterior mean that each would lead to."""
    for row in range(len(weights)):
        mean = square = 0.0
        for code in range(starts[row], stops[row]):
            mass = moment = 1e-300
            for node in range(len(nodes)):
                if weights[row, node] > _NEGLIGIBLE:
                    mass += weights[row, node] * probability[code, node]
                    moment += weights[row, node] * probability[code, node] * nodes[node]
            mean += moment
            square += moment * moment / mass
        out[row] = square - mean * mean

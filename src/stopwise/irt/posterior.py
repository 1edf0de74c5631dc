"""Posteriors on a grid, for the selectors and forecasts that average over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, kernel
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import add_rows
from stopwise.irt.estimators.eap import relative_weight
from stopwise.irt.estimators.peaks import highest
from stopwise.irt.grid import Grid, table_by_node
from stopwise.irt.quantities import Quantity

FLAT = (0.0, 0.0)
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True)
class Posterior:
    """A row of weights per examinee, each summing to 1."""

    bank: Bank
    nodes: Floats
    weights: Floats

    @classmethod
    def after(cls, bank: Bank, grid: Grid, prior: tuple[float, float], codes: Codes, rows: Ints) -> "Posterior":
        """The posteriors after the answers in the given columns of `codes`."""
        weights = summed_curves(
            grid.log_probability, grid.log_weights - prior[1] / 2 * (grid.nodes - prior[0]) ** 2, codes, rows
        )
        return cls.of(bank, grid.nodes, weights)

    @classmethod
    def of(cls, bank: Bank, nodes: Floats, log_weights: Floats) -> "Posterior":
        """From log weights, which are used up."""
        _normalise(log_weights)
        return cls(bank, nodes, log_weights)

    @cached_property
    def variance(self) -> Floats:
        mean = (self.weights * self.nodes).sum(axis=1)
        return np.asarray((self.weights * self.nodes**2).sum(axis=1) - mean**2)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.weights, axis=1)

    def table(self, quantity: Quantity) -> Floats:
        return table_by_node(self.bank, quantity, self.nodes[0], self.nodes[-1], len(self.nodes))

    def expectation(self, quantity: Quantity, factor: Floats | None = None) -> Floats:
        """The posterior mean of the quantity, times a function of theta if given, for every item or answer code."""
        table = self.table(quantity)
        out = np.zeros((len(self.weights), table.shape[1]))
        _average(self.weights, self.weights if factor is None else self.weights * factor, table, out)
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


def summed_curves(log_probability: Floats, offset: Floats, codes: Codes, rows: Ints) -> Floats:
    """`offset` plus the log-likelihood at every node, for the given columns of `codes`."""
    out = np.tile(offset, (len(rows), 1))
    _add_log_likelihood(log_probability, codes, rows, out)
    return out


@kernel
def _add_log_likelihood(log_probability: Floats, codes: Codes, rows: Ints, out: Floats) -> None:
    for index in range(len(rows)):
        add_rows(out[index], log_probability, codes[:, rows[index]])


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


@kernel
def _average(support: Floats, weights: Floats, table: Floats, out: Floats) -> None:
    """`weights @ table`, skipping empty nodes. Unlike BLAS, it gives a row the same result in any block."""
    last = len(table) - 1
    for row in range(len(weights)):
        total = out[row]
        # Four nodes at a time, so that the totals are read and written a quarter as often.
        for a in range(0, len(table), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            if support[row, a] + support[row, b] + support[row, c] + support[row, d] > _NEGLIGIBLE:
                wa, wb = weights[row, a], weights[row, b] * (b > a)
                wc, wd = weights[row, c] * (c > b), weights[row, d] * (d > c)
                ta, tb, tc, td = table[a], table[b], table[c], table[d]
                for column in range(len(total)):
                    total[column] += wa * ta[column] + wb * tb[column] + wc * tc[column] + wd * td[column]


@kernel
def _find_quantiles(cumulative: Floats, nodes: Floats, rows: Ints, levels: Floats, out: Floats) -> None:
    for index in range(len(rows)):
        low, high = 0, len(nodes) - 1
        while low < high:
            middle = (low + high) // 2
            if cumulative[rows[index], middle] < levels[index]:
                low = middle + 1
            else:
                high = middle
        out[index] = nodes[low]


@kernel
def _explain(weights: Floats, nodes: Floats, probability: Floats, starts: Ints, stops: Ints, out: Floats) -> None:
    """The variance, over the predicted answers, of the posterior mean that each would lead to."""
    for row in range(len(weights)):
        mean = square = 0.0
        for code in range(starts[row], stops[row]):
            mass = moment = 1e-300
            for node in range(len(nodes)):
                if weights[row, node] > _NEGLIGIBLE:
                    mass += weights[row, node] * probability[node, code]
                    moment += weights[row, node] * probability[node, code] * nodes[node]
            mean += moment
            square += moment * moment / mass
        out[row] = square - mean * mean

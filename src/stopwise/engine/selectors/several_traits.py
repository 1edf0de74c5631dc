"""Selection for several traits. Information I along u lowers their covariance V by I Vu u'V / (1 + I u'Vu)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Ints, kernel
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View
from stopwise.irt.bank import Bank

_MOST_ENTRIES = 4_000_000


class _Table(NamedTuple):
    """Information along each item's direction, with the items of one direction side by side."""

    low: float
    nodes_per_unit: float
    information: Floats
    items: Ints
    directions: Floats
    starts: Ints


@dataclass(frozen=True)
class SeveralTraits(Selector):
    """The most by which the open traits' summed variance falls or, by `determinant`, that of their precision grows.

    An overall score that is aimed at counts as one more trait, which never closes.
    """

    several_traits = True
    determinant: bool

    def values(self, view: View) -> Floats:
        tests = view.histories
        setup = tests.setup
        out = np.empty((len(view), len(view.bank)))
        _gains(
            _table(view.bank, *setup.estimator.theta_range), view.rows, tests.theta[tests.length], tests.leader,
            tests.state_parts.steering, tests.closed, np.array(setup.traits.traits), setup.estimator.weights[-1],
            setup.traits.aims, self.determinant, np.empty(len(view.bank.traits)), out,
        )  # fmt: skip
        return out


@lru_cache(maxsize=4)
def _table(bank: Bank, low: float, high: float) -> _Table:
    """So fine that a cubic through four nodes is right to about seven digits."""
    assert bank.structure is not None
    directions, of_item = bank.structure.distinct_directions
    order = np.argsort(of_item, kind="stable")
    cells = max(64, min(math.ceil((high - low) * bank.steepness.max() / 0.04), _MOST_ENTRIES // len(bank)))
    nodes = low + (high - low) * np.arange(-1, cells + 3) / cells
    information = np.ascontiguousarray(bank.along_directions.information(nodes)[:, order])
    starts = np.searchsorted(of_item[order], np.arange(len(directions) + 1))
    return _Table(low, cells / (high - low), information, order, directions, starts)


@kernel
def _gains(
    table: _Table, rows: Ints, thetas: Floats, leader: Ints, covariances: Floats, closed: Ints, measured: Ints,
    overall: Floats, aims: int, determinant: bool, pull: Floats, out: Floats,
) -> None:  # fmt: skip
    values = table.information
    for index in range(len(rows)):
        row = rows[index]
        covariance, open_traits = covariances[leader[row]], aims & ~closed[row] or aims
        for which in range(len(table.directions)):
            direction, position, variance, reach = table.directions[which], 0.0, 0.0, 0.0
            for i in range(len(pull)):
                pull[i] = 0.0
            for j in range(len(pull)):
                if direction[j]:
                    position += direction[j] * thetas[row, j]
                    for i in range(len(pull)):
                        pull[i] += direction[j] * covariance[j, i]
            for i in range(len(pull)):
                variance += direction[i] * pull[i]
                reach += overall[i] * pull[i]
            reach = (open_traits >> len(measured)) * reach**2
            for place in range(len(measured)):
                reach += (open_traits >> place & 1) * pull[measured[place]] ** 2
            x = min(max((position - table.low) * table.nodes_per_unit, 0.0), len(values) - 4.0)
            node = int(x)
            x -= node
            a, b = -x * (x - 1) * (x - 2) / 6, (x + 1) * (x - 1) * (x - 2) / 2
            c, d = -(x + 1) * x * (x - 2) / 2, (x + 1) * x * (x - 1) / 6
            first, second, third, fourth = values[node], values[node + 1], values[node + 2], values[node + 3]
            for at in range(np.uint32(table.starts[which]), np.uint32(table.starts[which + 1])):
                gained = max(a * first[at] + b * second[at] + c * third[at] + d * fourth[at], 0.0)
                gain = gained * variance if determinant else gained * reach / (1 + gained * variance)
                out[index, np.uint32(table.items[at])] = gain

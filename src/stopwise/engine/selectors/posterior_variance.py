"""Selection by the posterior variance that is expected after the answer."""

from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, inline, kernel
from stopwise.engine.selectors.base import BoundedSelector
from stopwise.engine.selectors.ceilings import Knots, Mixture, broken_lines, mix_for_divergence, mixture_for, weigh
from stopwise.engine.selectors.search import Groups, Search, Singles, search_row
from stopwise.engine.view import View
from stopwise.irt.models import ItemArrays, evaluate
from stopwise.irt.models.base import PROBABILITY
from stopwise.irt.posterior import trim
from stopwise.irt.quantities import Quantity, scratch

_LEAST_VARIANCE = 1e-12
_ROUNDING, _BELOW_ROUNDING = 1e-9, 1 - 1e-6


class PosteriorVariance(BoundedSelector):
    """The least expected posterior variance (Owen, 1975). The value is the gain in precision, its reciprocal.

    As in catR, the answers are weighted by their probabilities at the estimate.
    """

    def run(self, view: View, search: Search) -> None:
        posterior, bank, setup = view.posterior(), view.bank, view.histories.setup
        groups, knots = broken_lines(setup, observed=True)
        tables = _Tables(bank.items, knots, posterior.nodes, posterior.table(Quantity.PROBABILITY))
        room = _Room(scratch(bank.items), np.empty(len(posterior.nodes)), mixture_for(groups))
        _search(search, groups, tables, room, view.theta, posterior.weights)


class _Tables(NamedTuple):
    items: ItemArrays
    knots: Knots
    nodes: Floats
    probability: Floats


class _Room(NamedTuple):
    evaluated: Floats
    by_node: Floats
    mixture: Mixture


class _Examinee(NamedTuple):
    tables: _Tables
    room: _Room
    theta: float
    variance: float
    weights: Floats
    start: int
    """The node of the first of those weights."""
    listed: int


@inline
def _moments(weights: Floats, nodes: Floats, factors: Floats) -> tuple[float, float]:
    """The mean and variance of the nodes under the weights times the factors."""
    mass = first = second = 0.0
    for node in range(len(weights)):
        weight = weights[node] * factors[node]
        mass += weight
        first += weight * nodes[node]
        second += weight * nodes[node] * nodes[node]
    return first / mass, second / mass - (first / mass) ** 2


@inline
def _gain(examinee: _Examinee, after: float) -> float:
    return 1 / max(after, _LEAST_VARIANCE) - 1 / examinee.variance


@inline
def _value(examinee: _Examinee, item: int) -> float:
    tables, evaluated, start, after = examinee.tables, examinee.room.evaluated, examinee.start, 0.0
    for category in range(evaluate(tables.items, item, examinee.theta, evaluated)):
        likelihood = tables.probability[tables.items.first_code[item] + category, start:]
        after += evaluated[PROBABILITY, category] * _moments(examinee.weights, tables.nodes[start:], likelihood)[1]
    return _gain(examinee, after)


@inline
def _bound(examinee: _Examinee, features: Singles, group: int, out: Singles) -> None:
    """A variance is half the mean squared gap between two draws. From that, Jensen's inequality shows that V exp(-K)
    is the least that can be expected, where K is the posterior mean of KL(estimate, theta) (1 + (theta - mean)^2 / V).
    """
    weigh(examinee.room.mixture, examinee.listed, features, out)
    for column in range(len(out)):
        least = examinee.variance * (2 - out[column]) / (2 + out[column])  # Just below exp(-K), and it vectorises.
        out[column] = max(_gain(examinee, least * _BELOW_ROUNDING - _ROUNDING), 0.0)


@kernel
def _search(search: Search, groups: Groups, tables: _Tables, room: _Room, thetas: Floats, weights: Floats) -> None:
    for index in range(len(thetas)):
        start, stop = trim(weights[index])
        theta, own, nodes, by_node = thetas[index], weights[index, start:stop], tables.nodes[start:stop], room.by_node
        for node in range(len(own)):
            by_node[node] = 1.0
        mean, variance = _moments(own, nodes, by_node)
        variance = max(variance, _LEAST_VARIANCE)
        for node in range(len(own)):
            by_node[node] = own[node] * (1 + (nodes[node] - mean) ** 2 / variance)
        listed = mix_for_divergence(room.mixture, tables.knots, theta, nodes, by_node)
        search_row(search, index, groups, _Examinee(tables, room, theta, variance, own, start, listed), _bound, _value)

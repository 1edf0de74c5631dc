"""The correlations of traits that were each calibrated alone, fitted a pair at a time on a grid of two dimensions."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from stopwise._kernels import Floats, Mask
from stopwise.calibration.estimation import Estimates

_HIGHEST, _SMALLEST_EIGENVALUE = 0.99, 0.005
_MOST_NODES = 64
_LARGEST_LOG = 200


class _Margin(NamedTuple):
    """One group's posteriors on one trait, whose nodes are in SDs from the group's mean."""

    nodes: Floats
    posteriors: Floats
    mean: float
    sd: float

    @classmethod
    def of(cls, estimates: Estimates, people: Mask) -> "_Margin":
        """On nodes few enough to be crossed with another trait's. The correlation varies slowly beside them."""
        mean, sd = estimates.populations[estimates.likelihood.groups[people.argmax()]]
        nodes = (estimates.likelihood.nodes - mean) / sd
        starts = np.arange(0, len(nodes), -(-len(nodes) // _MOST_NODES))
        coarse = np.add.reduceat(nodes, starts) / np.diff(starts, append=len(nodes))
        return cls(coarse, np.add.reduceat(estimates.expectation.posteriors[people], starts, axis=1), mean, sd)


def correlations(traits: Sequence[Estimates]) -> Floats:
    """Among all the people, who must be the same and in the same order. A pair that nobody answered gets 0."""
    matrix = np.eye(len(traits))
    for (i, first), (j, second) in itertools.combinations(enumerate(traits), 2):
        matrix[i, j] = matrix[j, i] = _of_pair(first, second)
    # Pairs that are fitted apart need not agree with each other.
    values, vectors = np.linalg.eigh(matrix)
    if values.min() < _SMALLEST_EIGENVALUE:
        matrix = (vectors * np.maximum(values, _SMALLEST_EIGENVALUE)) @ vectors.T
        matrix /= np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    return (matrix + matrix.T) / 2


def _weights(x: Floats, y: Floats, r: float) -> tuple[Floats, Floats]:
    """The bivariate normal weights, and their ratio to the product of the margins, which the posteriors hold."""
    squares = x * x + y * y
    independent = np.exp(-squares / 2)
    ratio = np.exp(np.clip((2 * r * x * y - r * r * squares) / (2 * (1 - r * r)), -_LARGEST_LOG, _LARGEST_LOG))
    return independent * ratio, ratio / np.average(ratio, weights=independent)


def _deviance(x: _Margin, y: _Margin, r: float) -> float:
    _, ratio = _weights(x.nodes[:, None], y.nodes, r)
    return -float(np.log(np.einsum("ij,ij->i", x.posteriors @ ratio, y.posteriors)).sum())


def _own_correlation(x: Floats, y: Floats, r: float) -> float:
    """Near 1 the ridge is narrower than the nodes' spacing, and the weights' own correlation is the truer one."""
    weights, _ = _weights(x[:, None], y, r)
    return float(x @ weights @ y / np.sqrt((x**2 @ weights).sum() * (weights @ y**2).sum()))


def _of_pair(first: Estimates, second: Estimates) -> float:
    """The groups share one correlation, to which the differences between their means add."""
    one, other = first.likelihood, second.likelihood
    cells = np.where(one.answered & other.answered, one.groups * other.group_count + other.groups, -1)
    places, sizes = np.unique(cells[cells >= 0], return_counts=True)
    if not len(places):
        return 0.0
    groups = [(_Margin.of(first, cells == place), _Margin.of(second, cells == place)) for place in places]
    best = optimize.minimize_scalar(
        lambda r: sum(_deviance(x, y, r) for x, y in groups), bounds=(-_HIGHEST, _HIGHEST), options={"xatol": 1e-4}
    ).x
    within = [_own_correlation(x.nodes, y.nodes, best) for x, y in groups]
    # Each has a row per group and a column per trait.
    means, sds = np.array([(x.mean, y.mean) for x, y in groups]), np.array([(x.sd, y.sd) for x, y in groups])
    means -= np.average(means, axis=0, weights=sizes)
    covariance = sizes @ (within * sds.prod(axis=1) + means.prod(axis=1))
    return float(np.clip(covariance / np.sqrt((sizes @ (sds**2 + means**2)).prod()), -_HIGHEST, _HIGHEST))

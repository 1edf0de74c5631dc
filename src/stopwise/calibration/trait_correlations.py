"""The correlations of traits that were each calibrated alone, fitted a pair at a time on a grid of two dimensions."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from stopwise._kernels import Floats
from stopwise.calibration.estimation import Estimates

_HIGHEST, _SMALLEST_EIGENVALUE = 0.99, 0.005
_MOST_NODES = 64
_LARGEST_LOG = 200


class _Trait(NamedTuple):
    """People's posteriors on nodes that are few enough to be crossed with another trait's."""

    nodes: Floats
    posteriors: Floats
    estimates: Estimates

    @classmethod
    def of(cls, estimates: Estimates) -> "_Trait":
        nodes, posteriors = estimates.likelihood.nodes, estimates.posteriors()
        if len(nodes) > _MOST_NODES:
            # Neighbouring nodes are pooled, since the correlation varies slowly beside them.
            starts = np.arange(0, len(nodes), -(-len(nodes) // _MOST_NODES))
            nodes = np.add.reduceat(nodes, starts) / np.diff(starts, append=len(nodes))
            posteriors = np.add.reduceat(posteriors, starts, axis=1)
        return cls(nodes, posteriors, estimates)


def correlations(traits: Sequence[Estimates]) -> Floats:
    """Among all the people, who must be the same and in the same order. A pair that nobody answered gets 0."""
    matrix = np.eye(len(traits))
    if len(traits) == 1:
        return matrix
    for (i, first), (j, second) in itertools.combinations(enumerate(map(_Trait.of, traits)), 2):
        matrix[i, j] = matrix[j, i] = _of_pair(first, second)
    # Pairs that are fitted apart need not agree with each other.
    values, vectors = np.linalg.eigh(matrix)
    if values.min() < _SMALLEST_EIGENVALUE:
        matrix = (vectors * np.maximum(values, _SMALLEST_EIGENVALUE)) @ vectors.T
        matrix /= np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    return np.asarray((matrix + matrix.T) / 2)


class _Group(NamedTuple):
    """The posteriors of one group's people on two traits, whose nodes are in SDs from the group's means."""

    x: Floats
    y: Floats
    of_x: Floats
    of_y: Floats

    def weights(self, r: float) -> tuple[Floats, Floats]:
        """The bivariate normal weights, and their ratio to the product of the margins, which the posteriors hold."""
        x, y = self.x[:, None], self.y
        independent = np.exp(-(x * x + y * y) / 2)
        independent /= independent.sum()
        exponent = (2 * r * x * y - r * r * (x * x + y * y)) / (2 * (1 - r * r))
        ratio = np.exp(np.clip(exponent, -_LARGEST_LOG, _LARGEST_LOG))
        ratio /= (independent * ratio).sum()
        return independent * ratio, ratio

    def deviance(self, r: float) -> float:
        return -float(np.log(np.einsum("ij,ij->i", self.of_x @ self.weights(r)[1], self.of_y)).sum())

    def own_correlation(self, r: float) -> float:
        """Near 1 the ridge is narrower than the nodes' spacing, and the weights' own correlation is the truer one."""
        x, y, weights = self.x[:, None], self.y, self.weights(r)[0]
        return float((weights * x * y).sum() / np.sqrt((weights * x * x).sum() * (weights * y * y).sum()))


def _of_pair(first: _Trait, second: _Trait) -> float:
    """The groups share one correlation, to which the differences between their means add."""
    one, other = first.estimates, second.estimates
    both = np.flatnonzero(one.likelihood.answered & other.likelihood.answered)
    if not len(both):
        return 0.0
    cells = one.likelihood.groups[both] * other.likelihood.group_count + other.likelihood.groups[both]
    _, examples, places, sizes = np.unique(cells, return_index=True, return_inverse=True, return_counts=True)
    # Each has a row per group and a column per trait.
    means, sds = np.stack([each.populations[each.likelihood.groups[both[examples]]].T for each in (one, other)], axis=2)
    groups = [
        _Group(
            (first.nodes - mean[0]) / sd[0],
            (second.nodes - mean[1]) / sd[1],
            first.posteriors[both[places == place]],
            second.posteriors[both[places == place]],
        )
        for place, (mean, sd) in enumerate(zip(means, sds, strict=True))
    ]
    best = optimize.minimize_scalar(
        lambda r: sum(group.deviance(r) for group in groups), bounds=(-_HIGHEST, _HIGHEST), options={"xatol": 1e-4}
    ).x
    within = np.array([group.own_correlation(best) for group in groups])
    means -= np.average(means, axis=0, weights=sizes)
    covariance = sizes @ (within * sds.prod(axis=1) + means.prod(axis=1))
    return float(np.clip(covariance / np.sqrt((sizes @ (sds**2 + means**2)).prod()), -_HIGHEST, _HIGHEST))

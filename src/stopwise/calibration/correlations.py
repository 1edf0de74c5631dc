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
_NEGLIGIBLE_LOG = -200


class _Trait(NamedTuple):
    """People's posteriors, on nodes in SDs from the population's mean."""

    nodes: Floats
    posteriors: Floats
    answered: Mask

    @classmethod
    def of(cls, estimates: Estimates) -> "_Trait":
        nodes, posteriors = estimates.problem.nodes, estimates.posteriors()
        if len(nodes) > _MOST_NODES:
            # Neighbouring nodes are pooled, since the correlation varies slowly beside them.
            starts = np.arange(0, len(nodes), -(-len(nodes) // _MOST_NODES))
            nodes = np.add.reduceat(nodes, starts) / np.diff(starts, append=len(nodes))
            posteriors = np.add.reduceat(posteriors, starts, axis=1)
        mean, sd = estimates.populations[0]
        return cls((nodes - mean) / sd, posteriors, np.diff(estimates.problem.patterns.starts) > 1)


def correlations(traits: Sequence[Estimates]) -> Floats:
    """The estimates must be of the same people in the same order, as one group. A pair that nobody answered gets 0."""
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


def _of_pair(first: _Trait, second: _Trait) -> float:
    both = first.answered & second.answered
    if not both.any():
        return 0.0
    x, y, of_x, of_y = first.nodes[:, None], second.nodes, first.posteriors[both], second.posteriors[both]
    independent = np.exp(-(x * x + y * y) / 2)
    independent /= independent.sum()

    def coupling(r: float) -> Floats:
        """The bivariate normal weights over the product of their margins, which the posteriors already hold."""
        exponent = (2 * r * x * y - r * r * (x * x + y * y)) / (2 * (1 - r * r))
        ratio = np.exp(np.maximum(exponent, _NEGLIGIBLE_LOG))
        return np.asarray(ratio / (independent * ratio).sum())

    def deviance(r: float) -> float:
        return -float(np.log(np.einsum("ij,ij->i", of_x @ coupling(r), of_y)).sum())

    best = optimize.minimize_scalar(deviance, bounds=(-_HIGHEST, _HIGHEST), options={"xatol": 1e-4}).x
    # Near 1 the ridge is narrower than the nodes' spacing, and the weights' own correlation is the truer one.
    weights = independent * coupling(best)
    own = (weights * x * y).sum() / np.sqrt((weights * x * x).sum() * (weights * y * y).sum())
    return float(np.clip(own, -_HIGHEST, _HIGHEST))

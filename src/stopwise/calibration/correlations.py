"""The correlations of traits that were each calibrated alone, fitted a pair at a time on a grid of two dimensions."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import optimize

from stopwise._kernels import Floats
from stopwise.calibration.estimation import Estimates

_HIGHEST, _SMALLEST_EIGENVALUE = 0.99, 0.005
_MOST_NODES = 64


def correlations(traits: Sequence[Estimates]) -> Floats:
    """The estimates must be of the same people in the same order, as one group. A pair that nobody answered gets 0."""
    weighed = [_posteriors_and_standard_nodes(each) for each in traits]
    matrix = np.eye(len(traits))
    for i, j in itertools.combinations(range(len(traits)), 2):
        both = np.logical_and(*(np.diff(traits[each].problem.patterns.starts) > 1 for each in (i, j)))
        if both.any():
            (first, x), (second, y) = weighed[i], weighed[j]
            matrix[i, j] = matrix[j, i] = _of_pair(first[both], x[:, None], second[both], y)
    # Pairs that are fitted apart need not agree with each other.
    values, vectors = np.linalg.eigh(matrix)
    if values.min() < _SMALLEST_EIGENVALUE:
        matrix = (vectors * np.maximum(values, _SMALLEST_EIGENVALUE)) @ vectors.T
        matrix /= np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    return np.asarray((matrix + matrix.T) / 2)


def _posteriors_and_standard_nodes(estimates: Estimates) -> tuple[Floats, Floats]:
    """Neighbouring nodes are pooled, since the correlation varies slowly beside them."""
    nodes, (mean, sd) = estimates.problem.nodes, estimates.populations[0]
    starts = np.arange(0, len(nodes), -(-len(nodes) // _MOST_NODES))
    centres = np.add.reduceat(nodes, starts) / np.diff(starts, append=len(nodes))
    return np.add.reduceat(estimates.posteriors(), starts, axis=1), (centres - mean) / sd


def _of_pair(first: Floats, x: Floats, second: Floats, y: Floats) -> float:
    def deviance(r: float) -> float:
        # The bivariate normal density over the product of its margins, which the posteriors already hold.
        coupling = np.exp(np.maximum((2 * r * x * y - r * r * (x * x + y * y)) / (2 * (1 - r * r)), -200)) / np.sqrt(
            1 - r * r
        )
        return -float(np.log(np.einsum("ij,ij->i", first @ coupling, second)).sum())

    return float(optimize.minimize_scalar(deviance, bounds=(-_HIGHEST, _HIGHEST), options={"xatol": 1e-4}).x)

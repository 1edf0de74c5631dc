"""Correcting the normal approximation where guessing gives the posterior a long tail.

Fixed points from a wider normal are weighted by the true posterior. The same points weighted by the approximation show
their own error, which is taken out.
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, inline_finite, subroutine
from stopwise.irt.estimators.eap import relative_weight
from stopwise.irt.estimators.peaks import highest
from stopwise.irt.estimators.propagation import CURVE, DIRECTION, PRECISION, SHIFT, SITES_USED, Directions, State
from stopwise.irt.grid import Grid
from stopwise.irt.matrices import cholesky

POINTS = 256
_WIDEST = 2.0


class Cloud(NamedTuple):
    points: Floats
    """A row per coordinate, in SDs of the approximation."""
    log_weights: Floats
    """The approximation's density over that of the points. Under these weights their moments are exactly standard."""


@lru_cache(maxsize=8)
def cloud(traits: int) -> Cloud:
    """A Kronecker sequence (Roberts, 2018) and its mirror image.

    The tail lies along what the traits have in common, the first coordinate. The others are widened less the more there
    are, or a few points would carry all the weight.
    """
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / (traits + 1))
    levels = (0.5 + np.outer(ratio ** -np.arange(1.0, traits + 1), np.arange(1, POINTS // 2 + 1))) % 1
    if traits > 4:
        # So short a sequence lines up in many dimensions, where a Latin hypercube does not.
        levels = (np.argsort(np.sin(np.arange(levels.size) ** 2.0).reshape(levels.shape), axis=1) + 0.5) / (POINTS // 2)
    levels[0] = 0.5 + (np.arange(POINTS // 2) + 0.5) / POINTS
    half = np.vectorize(NormalDist().inv_cdf)(levels)
    standard = np.hstack([half, -half])
    spread = np.array([_WIDEST, *[1 + min(_WIDEST - 1, 1.2 / (traits - 1))] * (traits - 1)])
    points = standard * spread[:, None]
    log_weights = ((standard**2).sum(axis=0) - (points**2).sum(axis=0)) / 2
    covariance = np.cov(points, aweights=np.exp(log_weights), ddof=0)
    return Cloud(np.linalg.solve(np.linalg.cholesky(covariance), points), log_weights)


@inline_finite
def _add_site(curve: Floats, nodes: Floats, precision: float, shift: float, at: Floats, log_weights: Floats) -> None:
    """Swap the stand-in for the true likelihood, which a parabola through the nearest nodes gives."""
    per_unit, last = 1 / (nodes[1] - nodes[0]), len(nodes) - 1.0
    for point in range(len(at)):
        position = min(max((at[point] - nodes[0]) * per_unit, 0.0), last)
        node = np.uint32(min(max(position + 0.5, 1.0), last - 1))
        x, before, here, after = position - node, curve[node - np.uint32(1)], curve[node], curve[node + np.uint32(1)]
        likelihood = here + 0.5 * x * (after - before + x * (after + before - 2 * here))
        log_weights[point] += likelihood - (shift - 0.5 * precision * at[point]) * at[point]


@subroutine
def _factor(covariance: Floats, factor: Floats, mirror: Floats) -> None:
    """A square root of the covariance whose first column is its leading axis."""
    traits = len(covariance)
    cholesky(covariance, factor)
    for i in range(traits):
        mirror[0, i] = 1.0 if covariance[0, i] >= 0 else -1.0
    # Power iteration on the traits' side leaves the axis in the factor's coordinates.
    for _ in range(4):
        length = 0.0
        for j in range(traits):
            mirror[1, j] = 0.0
            for i in range(traits):
                mirror[1, j] += factor[i, j] * mirror[0, i]
            length += mirror[1, j] ** 2
        for j in range(traits):
            mirror[1, j] /= math.sqrt(length)
        for i in range(traits):
            mirror[0, i] = 0.0
            for j in range(traits):
                mirror[0, i] += factor[i, j] * mirror[1, j]
    # Householder's reflection takes the first coordinate to that axis.
    normal = mirror[1]
    scale = 1 / (1 + abs(normal[0]))
    normal[0] += 1.0 if normal[0] >= 0 else -1.0
    for i in range(traits):
        projection = 0.0
        for j in range(traits):
            projection += factor[i, j] * normal[j]
        for j in range(traits):
            factor[i, j] -= scale * projection * normal[j]


@subroutine
def reweight(
    grid: Grid, directions: Directions, fixed: Cloud, state: State, row: int, room: Floats, square: Floats, mean: Floats
) -> None:
    """Write the corrected `mean`, and the corrected covariance into the state's `reported`."""
    traits, sites, covariance = len(mean), state.sites[row], state.reported[row]
    factor, offsets, at, weights = square[0], room[:traits], room[traits], room[traits + 1]
    _factor(state.covariance[row], factor, square[1])
    for i in range(traits):
        for point in range(POINTS):
            offsets[i, point] = 0.0
        for j in range(traits):
            for point in range(POINTS):
                offsets[i, point] += factor[i, j] * fixed.points[j, point]
    for point in range(POINTS):
        weights[point] = fixed.log_weights[point]
    for site in range(int(state.used[row, SITES_USED])):
        direction, curve = directions.vectors[int(sites[site, DIRECTION])], int(sites[site, CURVE])
        for point in range(POINTS):
            at[point] = 0.0
        for i in range(traits):
            if direction[i]:
                centre, share = state.mean[row, i], direction[i]
                for point in range(POINTS):
                    at[point] += share * (centre + offsets[i, point])
        if curve < 0:
            _add_site(
                grid.log_probability[-1 - curve], grid.nodes, sites[site, PRECISION], sites[site, SHIFT], at, weights
            )
        else:
            _add_site(state.curves[row, curve], grid.nodes, sites[site, PRECISION], sites[site, SHIFT], at, weights)

    top, mass, squares = highest(weights), 0.0, 0.0
    for point in range(POINTS):
        weights[point] = relative_weight(weights[point] - top)
        mass += weights[point]
        squares += weights[point] ** 2
    for i in range(traits):
        total = 0.0
        for point in range(POINTS):
            total += weights[point] * offsets[i, point]
        mean[i] = total / mass
    # The approximation counts as one more point, which keeps the covariance definite if a few carry all the weight.
    trust = 1 / (1 + squares / (mass * mass))
    for i in range(traits):
        for j in range(i + 1):
            total = 0.0
            for point in range(POINTS):
                total += weights[point] * offsets[i, point] * offsets[j, point]
            sampled = total / mass - trust * mean[i] * mean[j]
            covariance[i, j] = covariance[j, i] = trust * sampled + (1 - trust) * state.covariance[row, i, j]
    for i in range(traits):
        mean[i] = state.mean[row, i] + trust * mean[i]

"""The posterior of several traits, by expectation propagation (Minka, 2001).

Answers to items of one direction u share a *site*: their joint likelihood on a grid of u . theta, and a normal stand-in
for it. The prior times the stand-ins is the normal approximation. A site is updated by taking its stand-in out, which
leaves the *cavity*, and choosing the one that gives the moments of the cavity times the true likelihood. With
uncorrelated traits and one direction each, that is the exact EAP.
"""

import math
from typing import NamedTuple

from stopwise._kernels import Codes, Floats, Ints, Mask, inline, inline_finite, subroutine
from stopwise.irt.estimators.base import add_row
from stopwise.irt.estimators.eap import moments
from stopwise.irt.estimators.peaks import highest
from stopwise.irt.grid import Grid

# What is kept of each site. A CURVE below 0 stands for one answer's own row of the bank's table.
DIRECTION, CURVE, PRECISION, SHIFT, CAVITY_PRECISION, CAVITY_SHIFT, SITE_FIELDS = range(7)
SITES_USED, CURVES_USED = range(2)
# A site depends only slightly on its cavity, so it is left alone until that has moved by this share of its SD.
_SETTLED = 0.02
_MOST_SWEEPS, _UNDAMPED_SWEEPS = 40, 6


class Directions(NamedTuple):
    vectors: Floats
    of_code: Ints
    shared: Mask
    """Whether several items have the direction, so that its site needs a curve of its own."""


class State(NamedTuple):
    """Views of the parts of every examinee's state."""

    mean: Floats
    covariance: Floats
    reported: Floats
    """The covariance behind the standard errors."""
    steering: Floats
    """The covariance by which items are selected."""
    used: Floats
    sites: Floats
    curves: Floats


@inline
def add_answers(grid: Grid, directions: Directions, codes: Codes, state: State, row: int) -> None:
    used, sites = state.used[row], state.sites[row]
    for code in codes:
        if code < 0:
            continue
        direction, count = directions.of_code[code], int(used[SITES_USED])
        site = 0 if directions.shared[direction] else count
        while site < count and sites[site, DIRECTION] != direction:
            site += 1
        if site == count:
            used[SITES_USED] += 1
            sites[site, DIRECTION], sites[site, CURVE] = direction, -1 - code
            if directions.shared[direction]:
                sites[site, CURVE] = used[CURVES_USED]
                used[CURVES_USED] += 1
        if directions.shared[direction]:
            add_row(state.curves[row, int(sites[site, CURVE])], grid.log_probability[code])
        sites[site, CAVITY_PRECISION] = 0.0


@inline_finite
def tilt(grid: Grid, state: State, row: int, site: int, precision: float, shift: float, out: Floats) -> None:
    """The weighted log of the site's likelihood times a normal."""
    curve = int(state.sites[row, site, CURVE])
    for node in range(len(out)):
        out[node] = grid.log_weights[node] + (shift - 0.5 * precision * grid.nodes[node]) * grid.nodes[node]
    if curve < 0:
        add_row(out, grid.log_probability[-1 - curve])
    else:
        add_row(out, state.curves[row, curve])


@inline_finite
def _moments(curve: Floats, nodes: Floats) -> tuple[float, float]:
    _, mean, variance = moments(curve, nodes, highest(curve))
    spacing = nodes[1] - nodes[0]
    if variance < 0.6 * spacing * spacing:
        # Too narrow for the grid, and so as good as normal: the parabola through the peak describes it.
        node = min(max(round((mean - nodes[0]) / spacing), 1), len(nodes) - 2)
        bend = 2 * curve[node] - curve[node - 1] - curve[node + 1]
        offset = (curve[node + 1] - curve[node - 1]) / (2 * max(bend, 1e-9))
        if abs(offset) < 1:
            return nodes[node] + offset * spacing, spacing * spacing / bend
    return mean, max(variance, 0.01 * spacing * spacing)


@inline
def along(state: State, row: int, direction: Floats, pull: Floats) -> tuple[float, float]:
    """The mean and variance of u . theta. `pull` receives V u."""
    mean = variance = 0.0
    for i in range(len(direction)):
        pull[i] = 0.0
    for j in range(len(direction)):
        if direction[j]:
            mean += direction[j] * state.mean[row, j]
            for i in range(len(direction)):
                pull[i] += direction[j] * state.covariance[row, j, i]
    for i in range(len(direction)):
        variance += direction[i] * pull[i]
    return mean, variance


@subroutine
def settle(grid: Grid, directions: Directions, state: State, row: int, pull: Floats, tilted: Floats) -> None:
    """Sweep the sites until no cavity moves. Each update sets a variance that is positive, so V stays definite."""
    sites, count, traits = state.sites[row], int(state.used[row, SITES_USED]), len(pull)
    # The newest answer's site comes first, since it is what moves the others.
    site = 0
    for each in range(count):
        site = each if sites[each, CAVITY_PRECISION] == 0 else site
    at_rest = 0
    for visit in range(_MOST_SWEEPS * count):
        own = sites[site]
        mean, variance = along(state, row, directions.vectors[int(own[DIRECTION])], pull)
        # Guessing can give other sites a negative precision, and so this cavity too.
        precision = max(1 / variance - own[PRECISION], 0.01)
        shift = mean / variance - own[SHIFT]
        was = own[CAVITY_PRECISION]
        moved = abs(shift - own[CAVITY_SHIFT] - (precision - was) * mean) > _SETTLED / math.sqrt(variance)
        if moved or abs(precision - was) > _SETTLED / variance or was == 0:
            tilt(grid, state, row, site, precision, shift, tilted)
            new_mean, new_variance = _moments(tilted, grid.nodes)
            own[CAVITY_PRECISION], own[CAVITY_SHIFT] = precision, shift
            if visit >= _UNDAMPED_SWEEPS * count:
                new_mean, new_variance = (mean + new_mean) / 2, (variance + new_variance) / 2
            own[PRECISION] += 1 / new_variance - 1 / variance
            own[SHIFT] += new_mean / new_variance - mean / variance
            step, growth = (new_mean - mean) / variance, (new_variance - variance) / (variance * variance)
            for i in range(traits):
                state.mean[row, i] += step * pull[i]
                for j in range(traits):
                    state.covariance[row, i, j] += growth * (pull[i] * pull[j])
            at_rest = 0
        at_rest += 1
        if at_rest >= count:
            break
        site = site + 1 if site + 1 < count else 0

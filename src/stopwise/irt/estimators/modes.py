"""ML, MAP and WLE: each is the highest peak of the log-likelihood plus a penalty.

Every peak of the tabulated curve that could be the highest is polished with a local polynomial. Where that polynomial
is not smooth enough to trust, the curves are recomputed on a finer grid around the peak.
"""

import math

from stopwise._kernels import Codes, Floats, inline, subroutine
from stopwise.irt.estimators.exact import (
    INFORMATION,
    LOG_LIKELIHOOD,
    WARM,
    EstimatorOptions,
    Scratch,
    fill_exactly,
    log_prior,
)
from stopwise.irt.estimators.peaks import (
    bend_at,
    candidates,
    climb,
    highest,
    may_be_highest,
    polynomial_around,
    roughness,
    value_at,
)
from stopwise.irt.grid import MARGIN, Grid
from stopwise.irt.models import ItemArrays

_ZOOM = 4
_FINE_CENTRE = _ZOOM + MARGIN + 3
_FINE_NODES = 2 * _FINE_CENTRE + 1


@subroutine
def _penalise(curves: Floats, count: int, low: float, spacing: float, settings: EstimatorOptions, out: Floats) -> None:
    """Write the log-likelihood plus the log prior, or plus Warm's penalty: the integral of J / 2I."""
    if not settings.warm:
        for node in range(count):
            out[node] = curves[LOG_LIKELIHOOD, node] + log_prior(settings, low + spacing * node)
        return
    rate = out[count : 2 * count]
    for node in range(count):
        rate[node] = spacing * curves[WARM, node] / (2 * curves[INFORMATION, node] + 1e-300)
    out[0] = 0.0
    for node in range(count - 1):
        out[node + 1] = (rate[node] + rate[node + 1]) / 2
    for k in range(count - 5):
        inner, middle, outer = rate[k + 2] + rate[k + 3], rate[k + 1] + rate[k + 4], rate[k] + rate[k + 5]
        out[k + 3] = (802 * inner - 93 * middle + 11 * outer) / 1440
    penalty = 0.0
    for node in range(count):
        penalty += out[node]
        out[node] = curves[LOG_LIKELIHOOD, node] + penalty


@subroutine
def _polish(
    objective: Floats, curves: Floats, node: int, first: int, last: int, spacing: float, observed: bool
) -> tuple[float, float, float, bool]:
    """Near `node`: the peak's offset and height, the information there, and whether these can be trusted."""
    fitted = polynomial_around(objective, node)
    x = climb(fitted, -1.0 if node > first else 0.0, 1.0 if node < last else 0.0)
    rounding = 1e-14 * abs(fitted[0])
    trusted = roughness(fitted) <= 2e-4 * abs(bend_at(fitted, x)) + rounding
    if observed:
        information = -bend_at(polynomial_around(curves[LOG_LIKELIHOOD], node), x) / (spacing * spacing)
    else:
        expected = polynomial_around(curves[INFORMATION], node)
        information = value_at(expected, x)
        trusted = trusted and roughness(expected) <= 1e-3 * information
    return x, value_at(fitted, x), information, trusted


@subroutine
def _zoom(
    items: ItemArrays,
    settings: EstimatorOptions,
    penalised: bool,
    codes: Codes,
    centre: float,
    spacing: float,
    ends: tuple[bool, bool],
    scratch: Scratch,
) -> tuple[float, float, float]:
    """The peak within `spacing` of `centre`, how far it rises above `centre`, and the information there."""
    rise = x = information = 0.0
    at_low_end, at_high_end = ends
    for _ in range(6):
        spacing /= _ZOOM
        low = centre - _FINE_CENTRE * spacing
        fill_exactly(items, codes, low, spacing, _FINE_NODES, 3 if settings.warm else 2, scratch)
        objective = scratch.fine[LOG_LIKELIHOOD]
        if penalised:
            objective = scratch.fine[-1]
            _penalise(scratch.fine, _FINE_NODES, low, spacing, settings, objective)
        first = _FINE_CENTRE - (0 if at_low_end else _ZOOM)
        last = _FINE_CENTRE + (0 if at_high_end else _ZOOM)
        best = _FINE_CENTRE
        for node in range(first, last + 1):
            best = node if objective[node] > objective[best] else best
        x, height, information, trusted = _polish(
            objective, scratch.fine, best, first, last, spacing, settings.observed
        )
        centre = low + best * spacing
        rise += (height if trusted else objective[best]) - objective[_FINE_CENTRE]
        at_low_end, at_high_end = at_low_end and best == first, at_high_end and best == last
        if trusted:
            break
    return centre + x * spacing, rise, information


@inline
def highest_mode(
    items: ItemArrays,
    grid: Grid,
    settings: EstimatorOptions,
    uses_prior: bool,
    codes: Codes,
    curves: Floats,
    scratch: Scratch,
) -> tuple[float, float]:
    """The estimate, which is an end of the range if the curve is highest there, and its standard error."""
    count = len(grid.nodes)
    first, last = MARGIN, count - 1 - MARGIN
    spacing = (grid.nodes[last] - grid.nodes[first]) / (last - first)
    penalised = uses_prior or settings.warm
    objective = curves[LOG_LIKELIHOOD]
    if penalised:
        _penalise(curves, count, grid.nodes[0], spacing, settings, scratch.objective)
        objective = scratch.objective[:count]
    top = highest(objective[first : last + 1])
    start, stop = candidates(objective[first : last + 1], top)
    theta, best, information = 0.0, -math.inf, 0.0
    # The two ends come first and win ties: on a plateau that rounding has flattened, the true curve rises to an end.
    for turn in range(-2, max(stop + 1 - start, 0)):
        if turn < 0:
            node, inward = (first, first + 1) if turn == -2 else (last, last - 1)
            if objective[node] < objective[inward] or 2 * objective[node] - objective[inward] < top - 1e-13 * abs(top):
                continue
        else:
            node = first + start + turn
            if not may_be_highest(objective[node - 1], objective[node], objective[node + 1], top):
                continue
        x, height, found, trusted = _polish(objective, curves, node, first, last, spacing, settings.observed)
        peak = grid.nodes[node] + x * spacing
        if not trusted:
            ends = (node == first, node == last)
            peak, rise, found = _zoom(items, settings, penalised, codes, grid.nodes[node], spacing, ends, scratch)
            height = objective[node] + rise
        if height - 1e-13 * abs(height) > best:
            theta, best, information = peak, height, found
    information += settings.prior_precision if uses_prior else 0.0
    theta = min(max(theta, grid.nodes[first]), grid.nodes[last])
    return theta, 1 / math.sqrt(information) if information > 0 else math.inf

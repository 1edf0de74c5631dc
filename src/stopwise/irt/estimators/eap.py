"""The posterior mean and standard deviation, on a finer grid wherever the tabulated one cannot resolve them."""

import math

from stopwise._kernels import Codes, Floats, inline, inline_finite, subroutine
from stopwise.irt.estimators.exact import LOG_LIKELIHOOD, EstimatorOptions, Scratch, fill_exactly, log_prior
from stopwise.irt.estimators.peaks import bend_at, highest, polynomial_around, roughness, value_at
from stopwise.irt.grid import END_WEIGHTS, Grid
from stopwise.irt.models import ItemArrays

MOST_FINE_NODES = 4096
_NEGLIGIBLE = -25.0
_MANY_ANSWERS = 200
_POINTS_PER_NODE = 32


@inline_finite
def relative_weight(x: float) -> float:
    """exp(x) for x <= 0, to within 1e-11. Unlike the library's, it vectorises."""
    y = max(x, -50.0) * (1 / 64)
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(6):
        y *= y
    return y


@inline_finite
def moments(curve: Floats, nodes: Floats, top: float) -> tuple[float, float, float]:
    """The mass, mean and variance under a weighted log density whose highest value is `top`."""
    mass = first = second = 0.0
    for node in range(len(curve)):
        weight = relative_weight(curve[node] - top)
        mass += weight
        first += weight * nodes[node]
        second += weight * nodes[node] * nodes[node]
    mean = first / mass
    return mass, mean, max(second / mass - mean * mean, 0.0)


@subroutine
def _end_error(curve: Floats, top: float) -> float:
    """About how much mass the end corrections get wrong: the next term of Gregory's series, at both ends."""
    left = right = 0.0
    factor = 1.0
    for k in range(8):
        weight = END_WEIGHTS[k] if k < len(END_WEIGHTS) else 1.0
        left += factor * relative_weight(curve[k] - top) / weight
        right += factor * relative_weight(curve[len(curve) - 1 - k] - top) / weight
        factor *= (k - 7) / (k + 1)
    return 0.01 * (abs(left) + abs(right))


@subroutine
def _is_smooth(curve: Floats, top: float) -> bool:
    """Whether the log posterior has no sharp corner where it carries weight."""
    for node in range(len(END_WEIGHTS) + 1, len(curve) - len(END_WEIGHTS) - 1):
        if curve[node] > top - 14 and abs(curve[node - 1] - 2 * curve[node] + curve[node + 1]) > 0.25:
            return False
    return True


@inline
def _integrate(curve: Floats, nodes: Floats, coarse: bool) -> tuple[float, float, bool]:
    """The mean and SD under a weighted log posterior, and whether the grid resolves them."""
    top = highest(curve)
    mass, mean, variance = moments(curve, nodes, top)
    # The highest node weighs 1, so a small mass means that few nodes carry the posterior.
    resolved = mass > 2.35 and (not coarse or _is_smooth(curve, top))
    if resolved and max(curve[0], curve[len(curve) - 1]) > top - 10:
        resolved = _end_error(curve, top) < 2e-4 * mass
    return mean, math.sqrt(variance), resolved


@subroutine
def _refine(
    items: ItemArrays, settings: EstimatorOptions, codes: Codes, curve: Floats, nodes: Floats, scratch: Scratch
) -> tuple[float, float]:
    count = 64
    mean = sd = 0.0
    for _ in range(16):
        floor = highest(curve) + _NEGLIGIBLE
        first, last = 0, len(curve) - 1
        while curve[first + 1] < floor and curve[first] < floor:
            first += 1
        while curve[last - 1] < floor and curve[last] < floor:
            last -= 1
        while count < min(2 * (last - first), MOST_FINE_NODES):
            count *= 2
        low, spacing = nodes[first], (nodes[last] - nodes[first]) / (count - 1)
        fill_exactly(items, codes, low, spacing, count, 1, scratch)
        curve, nodes = scratch.fine[LOG_LIKELIHOOD, :count], scratch.fine[-1, :count]
        for node in range(count):
            nodes[node] = low + spacing * node
            curve[node] += log_prior(settings, nodes[node])
            from_end = min(node, count - 1 - node)
            if from_end < len(END_WEIGHTS):
                curve[node] += math.log(END_WEIGHTS[from_end])
        mean, sd, resolved = _integrate(curve, nodes, True)
        if resolved or count == MOST_FINE_NODES:
            break
    return mean, sd


@subroutine
def _between_nodes(curve: Floats, nodes: Floats) -> tuple[float, float, bool]:
    """The mean and SD under polynomials through the nodes, and whether those can be trusted.

    Many answers make the posterior too narrow for the grid, but its logarithm stays as smooth as the items' curves.
    """
    top, spacing = highest(curve), nodes[1] - nodes[0]
    reach = len(END_WEIGHTS) + 4  # No polynomial may pass through a node that carries an end weight.
    mass = first = second = 0.0
    for node in range(len(curve)):
        if max(curve[max(node - 1, 0)], curve[node], curve[min(node + 1, len(curve) - 1)]) < top + _NEGLIGIBLE:
            continue
        if not reach <= node < len(curve) - reach:
            return 0.0, 0.0, False
        fitted = polynomial_around(curve, node)
        bend = abs(bend_at(fitted, 0.0))
        if roughness(fitted) > 2e-4 * bend or bend > _POINTS_PER_NODE**2:
            return 0.0, 0.0, False
        for point in range(_POINTS_PER_NODE):
            offset = (point + 0.5) / _POINTS_PER_NODE - 0.5
            weight, theta = math.exp(value_at(fitted, offset) - top), nodes[node] + offset * spacing
            mass, first, second = mass + weight, first + weight * theta, second + weight * theta * theta
    mean = first / mass
    return mean, math.sqrt(max(second / mass - mean * mean, 0.0)), True


@inline
def posterior_mean(
    items: ItemArrays, grid: Grid, settings: EstimatorOptions, codes: Codes, curves: Floats, scratch: Scratch
) -> tuple[float, float]:
    """EAP and posterior SD. The curve already includes the log prior and the log quadrature weights."""
    mean, sd, resolved = _integrate(curves[LOG_LIKELIHOOD], grid.nodes, grid.coarse)
    # Refining evaluates every answer again, so after each answer of a long test it would take quadratic time.
    if not resolved and grid.coarse and len(codes) > _MANY_ANSWERS:
        mean, sd, resolved = _between_nodes(curves[LOG_LIKELIHOOD], grid.nodes)
    if resolved:
        return mean, sd
    return _refine(items, settings, codes, curves[LOG_LIKELIHOOD], grid.nodes, scratch)

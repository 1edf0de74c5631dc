"""The peaks of a smooth curve that is known at equally spaced nodes. Positions are counted in nodes."""

import numpy as np

from stopwise._kernels import Floats, inline, inline_finite

_POLYNOMIAL = np.linalg.inv(np.vander(np.arange(-4.0, 5.0), increasing=True)).T.copy()
"""Row k: the coefficients of the polynomial that is 1 at the k-th of nine nodes and 0 at the others."""

Polynomial = tuple[float, float, float, float, float, float, float, float, float]


@inline_finite
def highest(curve: Floats) -> float:
    # The compiler does not vectorise a running maximum, so four of them run side by side.
    a = b = c = d = curve[0]
    for quarter in range(len(curve) // 4):
        node = 4 * quarter
        a, b, c, d = max(a, curve[node]), max(b, curve[node + 1]), max(c, curve[node + 2]), max(d, curve[node + 3])
    for node in range(len(curve) // 4 * 4, len(curve)):
        a = max(a, curve[node])
    return max(a, b, c, d)


@inline_finite
def may_be_highest(before: float, here: float, after: float, top: float) -> bool:
    """Whether a node is a local peak that could rise to `top` between its neighbours."""
    return (here > before) & (here >= after) & ((2 * here - before >= top) | (2 * here - after >= top))


@inline_finite
def candidates(curve: Floats, top: float) -> tuple[int, int]:
    """The first and last inner nodes for which `may_be_highest` holds."""
    first, last = np.int32(len(curve)), np.int32(0)
    for node in range(len(curve) - 2):
        found = may_be_highest(curve[node], curve[node + 1], curve[node + 2], top)
        first = min(first, np.int32(node + 1) if found else np.int32(30_000))
        last = max(last, np.int32(node + 1) if found else np.int32(0))
    return int(first), int(last)


@inline
def polynomial_around(curve: Floats, node: int) -> Polynomial:
    """The polynomial through `node` and four nodes on each side, with `node` as its origin."""
    middle = curve[node]
    c1 = c2 = c3 = c4 = c5 = c6 = c7 = c8 = 0.0
    # The nodes are symmetric, so odd powers need only the differences of opposite nodes, and even ones the sums.
    for k in range(1, 5):
        odd, even = curve[node + k] - curve[node - k], (curve[node + k] - middle) + (curve[node - k] - middle)
        w = _POLYNOMIAL[4 + k]
        c1, c3, c5, c7 = c1 + w[1] * odd, c3 + w[3] * odd, c5 + w[5] * odd, c7 + w[7] * odd
        c2, c4, c6, c8 = c2 + w[2] * even, c4 + w[4] * even, c6 + w[6] * even, c8 + w[8] * even
    return middle, c1, c2, c3, c4, c5, c6, c7, c8


@inline
def value_at(p: Polynomial, x: float) -> float:
    return p[0] + x * (p[1] + x * (p[2] + x * (p[3] + x * (p[4] + x * (p[5] + x * (p[6] + x * (p[7] + x * p[8])))))))


@inline
def slope_at(p: Polynomial, x: float) -> float:
    high = 5 * p[5] + x * (6 * p[6] + x * (7 * p[7] + x * 8 * p[8]))
    return p[1] + x * (2 * p[2] + x * (3 * p[3] + x * 4 * p[4])) + (x * x) * (x * x) * high


@inline
def bend_at(p: Polynomial, x: float) -> float:
    high = 30 * p[6] + x * (42 * p[7] + x * 56 * p[8])
    return 2 * p[2] + x * (6 * p[3] + x * (12 * p[4] + x * 20 * p[5])) + (x * x) * (x * x) * high


@inline
def roughness(p: Polynomial) -> float:
    """About how far the polynomial and its slope may be from the true curve, judged by its highest terms."""
    return 64 * abs(p[8]) + 3 * abs(p[7])


@inline
def climb(p: Polynomial, low: float, high: float) -> float:
    """Where the polynomial peaks between `low` and `high`: Newton's method from 0, bisecting when it strays."""
    x = 0.0
    for _ in range(40):
        slope, bend = slope_at(p, x), bend_at(p, x)
        if slope > 0:
            low = x
        elif slope < 0:
            high = x
        if slope == 0 or low == high:
            break
        step = -slope / bend
        if bend < 0 and low <= x + step <= high:
            x += step
            if abs(step) < 1e-4:
                break
        else:
            x = (low + high) / 2
    return x

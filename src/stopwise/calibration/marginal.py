"""The marginal likelihood of many people's answers, and what its derivatives need from their posteriors.

A *table* holds a log probability for each code at each node. A person's population is one more code, whose row is the
log of its weights, so its mean and SD are estimated just as an item's parameters are.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Codes, Floats, Ints, inline, inline_finite, kernel
from stopwise.irt.estimators.base import add_rows
from stopwise.irt.estimators.eap import relative_weight
from stopwise.irt.estimators.peaks import highest

LANES = 16
"""The vectorised loops take this many nodes at a time."""
_NEGLIGIBLE = 1e-10
# A score function is smooth, so a few orthogonal polynomials carry all of its variance over one person's posterior.
_DEGREES = 6


class Patterns(NamedTuple):
    """Everybody's codes in one list. Those of person i run from `starts[i]` to `starts[i + 1]`, in rising order."""

    starts: Ints
    codes: Codes

    @classmethod
    def of(cls, categories: NDArray[np.int8], sizes: Ints, groups: Ints) -> "Patterns":
        """From a row of categories per person, with -1 for no answer. The groups' codes follow the items'."""
        starts = np.append(0, np.cumsum(np.count_nonzero(categories >= 0, axis=1) + 1))
        codes = np.empty(starts[-1], np.int32)
        _list_codes(np.ascontiguousarray(categories), np.append(0, np.cumsum(sizes)), groups, codes)
        return cls(starts, codes)


def expected_counts(patterns: Patterns, table: Floats) -> tuple[float, Floats]:
    """The log-likelihood and, in the table's shape, how many people are expected to have each code at each node."""
    counts = np.zeros_like(table)
    return _expect(patterns, table, np.empty(table.shape[1]), counts), counts


def posteriors(patterns: Patterns, table: Floats) -> Floats:
    """A row of weights per person."""
    out = np.empty((len(patterns.starts) - 1, table.shape[1]))
    _fill_posteriors(patterns, table, out)
    return out


def missing_information(
    patterns: Patterns, table: Floats, nodes: Floats, scores: Floats, places: Ints, size: int
) -> Floats:
    """The sum of the posterior covariances of people's score functions (Louis, 1982).

    Args:
        scores: For each code, slot and node, the derivative of the table by the parameter in that slot.
        places: For each code and slot, that parameter's place among all `size` of them, or -1.
    """
    most = int(np.diff(patterns.starts).max()) * places.shape[1]
    rows, parts = np.empty((_DEGREES + 2, len(nodes))), np.empty((_DEGREES, most))
    own_places, products, out = np.empty(most, np.int64), np.empty(most), np.zeros((size, size))
    _add_covariances(patterns, table, nodes, scores, places, rows, parts, own_places, products, out)
    return out + out.T


@kernel
def _list_codes(categories: NDArray[np.int8], first_code: Ints, groups: Ints, codes: Codes) -> None:
    count = 0
    for person in range(len(categories)):
        for item in range(categories.shape[1]):
            if categories[person, item] >= 0:
                codes[count] = first_code[item] + categories[person, item]
                count += 1
        codes[count] = first_code[-1] + groups[person]
        count += 1


@inline_finite
def _posterior(table: Floats, codes: Codes, weights: Floats) -> float:
    """Write the weights, and return the log marginal likelihood."""
    for node in range(len(weights)):
        weights[node] = 0.0
    add_rows(weights, table, codes)
    top, mass = highest(weights), 0.0
    for node in range(len(weights)):
        weights[node] = relative_weight(weights[node] - top)
        mass += weights[node]
    for node in range(len(weights)):
        weights[node] /= mass
    return top + math.log(mass)


@inline
def support(weights: Floats, negligible: float) -> tuple[int, int]:
    """The nodes that carry weight, widened to whole vectors."""
    low, high = 0, len(weights)
    while weights[low + 3] < negligible and weights[low] < negligible and low + 8 < high:
        low += 4
    while weights[high - 4] < negligible and weights[high - 1] < negligible and low + 8 < high:
        high -= 4
    width = min((high - low + LANES - 1) // LANES * LANES, len(weights))
    low = min(low, len(weights) - width)
    return low, low + width


@inline_finite
def _project(score: Floats, rows: Floats, low: int, high: int, out: Floats) -> None:
    """The score's product with each of the `_DEGREES` polynomials. One pass for all six is twice as fast."""
    a = b = c = d = e = f = 0.0
    for node in range(np.uint32(low), np.uint32(high)):
        a += score[node] * rows[1, node]
        b += score[node] * rows[2, node]
        c += score[node] * rows[3, node]
        d += score[node] * rows[4, node]
        e += score[node] * rows[5, node]
        f += score[node] * rows[6, node]
    out[0], out[1], out[2], out[3], out[4], out[5] = a, b, c, d, e, f


@kernel
def _expect(patterns: Patterns, table: Floats, weights: Floats, counts: Floats) -> float:
    total = 0.0
    for person in range(len(patterns.starts) - 1):
        codes = patterns.codes[patterns.starts[person] : patterns.starts[person + 1]]
        total += _posterior(table, codes, weights)
        low, high = support(weights, _NEGLIGIBLE)
        for code in codes:
            # Unsigned indexes spare the checks for negative ones, which cost more than these few additions.
            for node in range(np.uint32(low), np.uint32(high)):
                counts[np.uint32(code), node] += weights[node]
    return total


@kernel
def _fill_posteriors(patterns: Patterns, table: Floats, out: Floats) -> None:
    for person in range(len(out)):
        _posterior(table, patterns.codes[patterns.starts[person] : patterns.starts[person + 1]], out[person])


@inline
def _orthonormal_polynomials(weights: Floats, nodes: Floats, rows: Floats, low: int, high: int) -> None:
    """Row k becomes the polynomial of degree k times the weights, by Stieltjes' recurrence."""
    for node in range(low, high):
        rows[0, node] = 1.0
    length = 0.0
    for degree in range(_DEGREES):
        this, earlier, later = rows[degree, low:high], rows[max(degree - 1, 0), low:high], rows[degree + 1, low:high]
        centre = square = 0.0
        for node in range(len(this)):
            centre += weights[node] * nodes[node] * this[node] * this[node]
        for node in range(len(this)):
            later[node] = (nodes[node] - centre) * this[node] - length * earlier[node]
            square += weights[node] * later[node] * later[node]
        length = math.sqrt(square)
        for node in range(len(this)):
            later[node] *= 1 / length if length > 1e-6 else 0.0
    for degree in range(1, _DEGREES + 1):
        weighted = rows[degree, low:high]
        for node in range(len(weighted)):
            weighted[node] *= weights[node]


@kernel
def _add_covariances(
    patterns: Patterns, table: Floats, nodes: Floats, scores: Floats, places: Ints,
    rows: Floats, parts: Floats, own_places: Ints, products: Floats, out: Floats,
) -> None:  # fmt: skip
    """Add half of each person's covariance, such that the sum and its transpose make the whole.

    It is the sum of products of `parts`: the projections of the person's scores on the polynomials of their posterior.
    """
    weights = rows[-1]
    for person in range(len(patterns.starts) - 1):
        codes = patterns.codes[patterns.starts[person] : patterns.starts[person + 1]]
        _posterior(table, codes, weights)
        low, high = support(weights, _NEGLIGIBLE)
        _orthonormal_polynomials(weights[low:high], nodes[low:high], rows, low, high)
        count = 0
        for code in codes:
            for slot in range(places.shape[1]):
                if places[code, slot] >= 0:
                    _project(scores[code, slot], rows, low, high, parts[:, count])
                    own_places[count] = places[code, slot]
                    count += 1
        for i in range(count):
            for j in range(i + 1):
                total = 0.0
                for degree in range(_DEGREES):
                    total += parts[degree, i] * parts[degree, j]
                products[j] = total
            products[i] /= 2
            row = out[own_places[i]]
            for j in range(i + 1):
                row[np.uint32(own_places[j])] += products[j]

"""Sums over people of posterior moments, for each pair of their answers.

A smooth function of theta, such as an answer's score or residual, is given within one person's posterior by its
projections on a few orthonormal polynomials. The first is its mean, and the others' products add up to its covariance
with another such function. So the sums are products of matrices that have a row per person.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stopwise._kernels import Floats, Ints, inline, kernel
from stopwise.calibration.marginal import Patterns, posteriors, support

Singles = NDArray[np.float32]
_POLYNOMIALS, _ENTRIES_AT_A_TIME, _SPARSE = 7, 250_000, 0.2


class Projections(NamedTuple):
    """Some people's entries, of which person i has those from `starts[i]` to `starts[i + 1]`.

    Attributes:
        places: Each entry's row and column in the sums.
        values: A column per entry, with a row per polynomial and a last one for its value at the posterior mean.
    """

    starts: Ints
    places: Ints
    values: Singles

    def add_products(self, left: Singles, right: Singles, sums: Floats) -> None:
        """Add `left[:, i] @ right[:, j]` for each two entries i and j of one person."""
        shape = len(self.starts) - 1, len(sums)
        if len(self.places) < _SPARSE * math.prod(shape):
            _add_sparse_products(self, left, right, np.empty_like(left[0]), sums)
            return

        def dense(rows: Singles) -> Singles:
            return np.vstack([sparse.csr_array((row, self.places, self.starts), shape).toarray() for row in rows])

        first = dense(left)
        sums += first.T @ (first if right is left else dense(right))


def projections(patterns: Patterns, table: Floats, functions: Floats, places: Ints) -> Iterator[Projections]:
    """For a part of the people at a time.

    Args:
        functions: Their values by code, slot and node.
        places: By code and slot; -1 for a function that is not wanted.
    """
    most = np.diff(patterns.starts).max() * places.shape[1]
    step, rows = _ENTRIES_AT_A_TIME // most + 1, np.empty((_POLYNOMIALS + 1, table.shape[1]))
    for first in range(0, len(patterns.starts) - 1, step):
        some = Patterns(patterns.starts[first : first + step + 1], patterns.codes)
        out = Projections(
            np.zeros_like(some.starts), np.empty(step * most, np.int64), np.empty((len(rows), step * most), np.float32)
        )
        count = _project(some, posteriors(some, table), functions, places, rows, out)
        yield Projections(out.starts, out.places[:count], out.values[:, :count].copy())


@inline
def _weighted_polynomials(weights: Floats, rows: Floats) -> None:
    """By Stieltjes' recurrence. The last row gets the weights that interpolate at the mean."""
    nodes, length = range(len(weights)), 0.0
    for node in nodes:
        rows[0, node] = 1.0
    for degree in range(_POLYNOMIALS - 1):
        this, earlier, later = rows[degree], rows[max(degree - 1, 0)], rows[degree + 1]
        centre = square = 0.0
        for node in nodes:
            centre += weights[node] * node * this[node] ** 2
        for node in nodes:
            later[node] = (node - centre) * this[node] - length * earlier[node]
            square += weights[node] * later[node] ** 2
            if degree == 0:
                rows[-1, node] = max(1 - abs(node - centre), 0)
        length = math.sqrt(square)
        for node in nodes:
            later[node] *= 1 / length if length > 1e-6 else 0.0
    for degree in range(_POLYNOMIALS):
        for node in nodes:
            rows[degree, node] *= weights[node]


@kernel
def _project(
    patterns: Patterns, posteriors: Floats, functions: Floats, places: Ints, rows: Floats, out: Projections
) -> int:
    count = 0
    for person in range(len(posteriors)):
        low, high = support(posteriors[person])
        _weighted_polynomials(posteriors[person, low:high], rows)
        for code in patterns.codes[patterns.starts[person] : patterns.starts[person + 1]]:
            for slot in range(places.shape[1]):
                if places[code, slot] >= 0:
                    function = functions[code, slot, low:high]
                    for row in range(_POLYNOMIALS + 1):
                        total = 0.0
                        for node in range(len(function)):
                            total += function[node] * rows[row, node]
                        out.values[row, count] = total
                    out.places[count] = places[code, slot]
                    count += 1
        out.starts[person + 1] = count
    return count


@kernel
def _add_sparse_products(entries: Projections, left: Singles, right: Singles, products: Singles, sums: Floats) -> None:
    for person in range(len(entries.starts) - 1):
        first, end = entries.starts[person], entries.starts[person + 1]
        places = entries.places[first:end]
        for i in range(first, end):
            for row in range(len(left)):
                factor, others = left[row, i], right[row, first:end]
                for j in range(len(places)):
                    products[j] = factor * others[j] + (products[j] if row else np.float32(0))
            own = sums[entries.places[i]]
            for j in range(len(places)):
                own[np.uint32(places[j])] += products[j]

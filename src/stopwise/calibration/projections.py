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

from stopwise._kernels import Floats, Ints, inline, kernel
from stopwise.calibration.marginal import Patterns, support

Singles = NDArray[np.float32]
_POLYNOMIALS, _NEGLIGIBLE, _ENTRIES_AT_A_TIME, _SPARSE = 7, 1e-5, 250_000, 0.2


class Projections(NamedTuple):
    """Some people's entries, of which person i has those from `starts[i]` to `starts[i + 1]`.

    Attributes:
        places: Each entry's row and column in the sums.
        values: A column per entry, with a row per polynomial and a last one for its value at the posterior mean.
        width: If the matrix is stored whole, its width: everybody has an entry for each place, in order. Otherwise 0.
    """

    starts: Ints
    places: Ints
    values: Singles
    width: int

    def add_products(self, left: Singles, right: Singles, sums: Floats) -> None:
        """Add `left[:, i] @ right[:, j]` for each two entries i and j of one person.

        If `right` is `left`, only half is added, such that `sums` and its transpose make the whole.
        """
        if self.width:
            sums += left.reshape(-1, self.width).T @ right.reshape(-1, self.width) / (1 + (right is left))
        else:
            _add_sparse_products(self, left, right, right is left, np.empty_like(left[0]), sums)


def projections(patterns: Patterns, posteriors: Floats, functions: Floats, places: Ints) -> Iterator[Projections]:
    """For a part of the people at a time.

    Args:
        functions: Their values by code, slot and node.
        places: By code and slot; -1 for a function that is not wanted.
    """
    rows, size = np.empty((_POLYNOMIALS + 1, posteriors.shape[1])), int(places.max()) + 1
    for first, some in patterns.parts(_ENTRIES_AT_A_TIME // places.shape[1]):
        count = (places >= 0).sum(axis=1)[some.codes[some.starts[0] : some.starts[-1]]].sum()
        cells = size * (len(some.starts) - 1)
        width, count = (size, cells) if count >= _SPARSE * cells else (0, count)
        out = Projections(0 * some.starts, np.empty(count, np.int64), np.zeros((len(rows), count), np.float32), width)
        _project(some, posteriors[first:], functions, places, rows, out)
        # The narrower the posteriors, the fewer polynomials it takes.
        squares = np.vecdot(out.values[1:-1], out.values[1:-1])
        needed = 1 + np.count_nonzero(squares >= _NEGLIGIBLE * squares[0])
        out.values[needed] = out.values[-1]
        yield out._replace(values=out.values[: needed + 1])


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


@inline
def _add_four(function: Floats, rows: Floats, out: Singles) -> None:
    """Its products with four rows. One pass for them all is twice as fast."""
    a = b = c = d = 0.0
    for node in range(len(function)):
        a += function[node] * rows[0, node]
        b += function[node] * rows[1, node]
        c += function[node] * rows[2, node]
        d += function[node] * rows[3, node]
    for row, product in enumerate((a, b, c, d)):
        out[row] += product


@kernel
def _project(
    patterns: Patterns, posteriors: Floats, functions: Floats, places: Ints, rows: Floats, out: Projections
) -> None:
    count = 0
    for person in range(len(patterns.starts) - 1):
        low, high = support(posteriors[person])
        _weighted_polynomials(posteriors[person, low:high], rows)
        for code in patterns.codes[patterns.starts[person] : patterns.starts[person + 1]]:
            for slot in range(places.shape[1]):
                if places[code, slot] >= 0:
                    function = functions[code, slot, low:high]
                    entry = person * out.width + places[code, slot] if out.width else count
                    for row in (0, 4):
                        _add_four(function, rows[row:], out.values[row:, entry])
                    out.places[entry] = places[code, slot]
                    count += 1
        out.starts[person + 1] = count


@kernel
def _add_sparse_products(
    entries: Projections, left: Singles, right: Singles, is_half: bool, products: Singles, sums: Floats
) -> None:
    for person in range(len(entries.starts) - 1):
        first, end = entries.starts[person], entries.starts[person + 1]
        for i in range(first, end):
            places, own = entries.places[first : i + 1 if is_half else end], sums[entries.places[i]]
            for j in range(len(places)):
                products[j] = 0
            for row in range(len(left)):
                factor, others = left[row, i], right[row, first:]
                for j in range(len(places)):
                    products[j] += factor * others[j]
            products[i - first] /= 1 + is_half
            for j in range(len(places)):
                own[np.uint32(places[j])] += products[j]

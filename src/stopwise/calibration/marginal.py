"""The marginal likelihood of many people's answers.

A *table* holds a log probability for each code at each node. A person's population is one more code, whose row is the
log of its weights, so its mean and SD are estimated just as an item's parameters are.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Codes, Floats, Ints, inline, kernel
from stopwise.irt.estimators.base import add_rows
from stopwise.irt.estimators.eap import relative_weight
from stopwise.irt.estimators.peaks import highest

LANES = 16
"""The vectorised loops take this many nodes at a time."""
_NEGLIGIBLE = 1e-10


class Patterns(NamedTuple):
    """Everybody's codes in one list. Those of person i run from `starts[i]` to `starts[i + 1]`, in rising order."""

    starts: Ints
    codes: Codes

    @classmethod
    def of(cls, categories: NDArray[np.int8], sizes: Ints, groups: Ints) -> "Patterns":
        """From a row of categories per person, with -1 for no answer. The groups' codes follow the items'."""
        given = categories >= 0
        codes = np.broadcast_to(sizes.cumsum() - sizes, given.shape)[given] + categories[given]
        lengths = given.sum(axis=1)
        codes = np.insert(codes.astype(np.int32), lengths.cumsum(), sizes.sum() + groups)
        return cls(np.append(0, np.cumsum(lengths + 1)), codes)

    def parts(self, codes: int) -> Iterator[tuple[int, "Patterns"]]:
        """With about that many codes each, and with the place of its first person."""
        step = codes // np.diff(self.starts).max() + 1
        for first in range(0, len(self.starts) - 1, step):
            yield first, Patterns(self.starts[first : first + step + 1], self.codes)


class Expectation(NamedTuple):
    """The E-step.

    Attributes:
        counts: In the table's shape, how many people are expected to have each code at each node.
        posteriors: A row of weights per person, if they were asked for.
    """

    log_likelihood: float
    counts: Floats
    posteriors: Floats


def expect(patterns: Patterns, table: Floats, keep: bool = False) -> Expectation:
    """In parts, because a kernel cannot be interrupted."""
    counts, posteriors = np.zeros_like(table), np.empty((len(patterns.starts) - 1 if keep else 1, table.shape[1]))
    total = sum(_expect(some, table, posteriors[first * keep :], counts) for first, some in patterns.parts(10**7))
    return Expectation(total, counts, posteriors)


@inline
def support(weights: Floats) -> tuple[int, int]:
    """The nodes that carry weight, widened to whole vectors."""
    low, high = 0, len(weights)
    while weights[low] < _NEGLIGIBLE:
        low += 1
    while weights[high - 1] < _NEGLIGIBLE:
        high -= 1
    width = (high - low + LANES - 1) // LANES * LANES
    low = min(low, len(weights) - width)
    return low, low + width


@kernel
def _expect(patterns: Patterns, table: Floats, posteriors: Floats, counts: Floats) -> float:
    """`posteriors` has a row for each person, or one that all use in turn."""
    total = 0.0
    for person in range(len(patterns.starts) - 1):
        codes = patterns.codes[patterns.starts[person] : patterns.starts[person + 1]]
        weights = posteriors[person % len(posteriors)]
        for node in range(len(weights)):
            weights[node] = 0.0
        add_rows(weights, table, codes)
        top, mass = highest(weights), 0.0
        for node in range(len(weights)):
            weights[node] = relative_weight(weights[node] - top)
            mass += weights[node]
        for node in range(len(weights)):
            weights[node] /= mass
        total += top + math.log(mass)
        low, high = support(weights)
        for code in codes:
            # Unsigned indexes spare the checks for negative ones, which cost more than these few additions.
            for node in range(np.uint32(low), np.uint32(high)):
                counts[np.uint32(code), node] += weights[node]
    return total

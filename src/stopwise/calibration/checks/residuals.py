"""How the residuals of each pair of items go together, among the people who answered both.

Yen's (1984) Q3 takes residuals at an estimate of theta. That estimate has used the same answers, so Q3 is biased below
zero, by an amount that depends on the pair and on the test. The adjusted Q3 averages the product of the residuals over
each person's posterior, and has a mean of zero under the model in a test of any length or design.
"""

from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Floats, Ints, inline_finite, kernel
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence
from stopwise.calibration.marginal import Patterns, posteriors, support

# The sums that are kept for a pair. In [i, j], those of one residual are item i's; the products are in one triangle.
_PEOPLE, _PRODUCT, _PRODUCT_SQUARED, _SQUARE, _PLAIN, _PLAIN_SQUARE, _PLAIN_PRODUCT = range(7)
_PEOPLE_AT_A_TIME = 4096
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Residuals:
    """Symmetric matrices, with NaN on the diagonal and for pairs that too few people answered.

    Attributes:
        z: The adjusted Q3 over its standard error.
    """

    people: Floats
    q3: Floats
    adjusted_q3: Floats
    z: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "Residuals":
        sums = _sums(evidence)
        people, product, product_squared, plain_product = (
            sums[each] + sums[each].T for each in (_PEOPLE, _PRODUCT, _PRODUCT_SQUARED, _PLAIN_PRODUCT)
        )
        count = np.where(people >= FEWEST_ANSWERS, people, np.nan)
        squares, plain = sums[_SQUARE] * sums[_SQUARE].T, sums[_PLAIN]
        plain_spread = sums[_PLAIN_SQUARE] - plain**2 / count
        with np.errstate(divide="ignore", invalid="ignore"):
            q3 = (plain_product - plain * plain.T / count) / np.sqrt(plain_spread * plain_spread.T)
            # Products are skewed, so either estimate of their variance can be far too small in a small sample.
            z = product / np.sqrt(np.maximum(product_squared, squares / count))
            return cls(people, q3, np.where(np.isnan(z), np.nan, product / np.sqrt(squares)), z)


def _sums(evidence: Evidence) -> Floats:
    estimates = evidence.estimates
    owner, patterns = evidence.bank.items.item_of_code, estimates.likelihood.patterns
    by_code = evidence.category - evidence.by_item(evidence.category * evidence.probabilities)[owner]
    sums = np.zeros((len(evidence.bank), len(evidence.bank), 7))
    room = np.empty(len(evidence.nodes)), np.empty((2, estimates.likelihood.lengths.max()))
    for first in range(0, len(patterns.starts) - 1, _PEOPLE_AT_A_TIME):
        some = Patterns(patterns.starts[first : first + _PEOPLE_AT_A_TIME + 1], patterns.codes)
        weights = posteriors(some, estimates.at.table)
        places = weights @ np.arange(len(evidence.nodes))
        _add_pairs(some, weights, places, by_code, owner, *room, sums)
    return sums.transpose(2, 0, 1)


@inline_finite
def _sum_of_products(first: Floats, second: Floats) -> float:
    total = 0.0
    for node in range(len(first)):
        total += first[node] * second[node]
    return total


@kernel
def _add_pairs(
    patterns: Patterns, posterior: Floats, places: Floats, residuals: Floats, owner: Ints,
    weighted: Floats, own: Floats, sums: Floats,
) -> None:  # fmt: skip
    """`places` are the people's EAP estimates, counted in nodes."""
    plain, square = own[0], own[1]
    for person in range(len(posterior)):
        codes = patterns.codes[patterns.starts[person] : patterns.starts[person + 1] - 1]
        low, high = support(posterior[person], _NEGLIGIBLE)
        weights, left = posterior[person, low:high], weighted[: high - low]
        below = min(int(places[person]), posterior.shape[1] - 2)
        for i in range(len(codes)):
            row = residuals[codes[i]]
            plain[i] = row[below] + (places[person] - below) * (row[below + 1] - row[below])
            row = row[low:high]
            for node in range(len(left)):
                left[node] = weights[node] * row[node]
            square[i] = _sum_of_products(left, row)
            for j in range(i):
                product = _sum_of_products(left, residuals[codes[j], low:high])
                pair = sums[owner[codes[i]], owner[codes[j]]]
                pair[_PEOPLE] += 1
                pair[_PRODUCT] += product
                pair[_PRODUCT_SQUARED] += product * product
                pair[_PLAIN_PRODUCT] += plain[i] * plain[j]
        for i in range(len(codes)):
            for j in range(len(codes)):
                pair = sums[owner[codes[i]], owner[codes[j]]]
                pair[_SQUARE] += square[i]
                pair[_PLAIN] += plain[i]
                pair[_PLAIN_SQUARE] += plain[i] * plain[i]

"""How the residuals of each pair of items go together, among the people who answered both.

Yen's (1984) Q3 takes residuals at an estimate of theta. That estimate has used the same answers, so Q3 is biased below
zero, by an amount that depends on the pair and on the test. The adjusted Q3 averages the product of the residuals over
each person's posterior, and has a mean of zero under the model in a test of any length or design.
"""

from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence
from stopwise.calibration.projections import projections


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
        (people, product, product_squared, plain_product), (square, plain, plain_square) = (
            sums[:4] + sums[:4].mT,
            sums[4:],
        )
        np.fill_diagonal(people, 0)
        count = np.where(people >= FEWEST_ANSWERS, people, np.nan)
        squares, plain_spread = square * square.T, plain_square - plain**2 / count
        with np.errstate(divide="ignore", invalid="ignore"):
            q3 = (plain_product - plain * plain.T / count) / np.sqrt(plain_spread * plain_spread.T)
            # Products are skewed, so either estimate of their variance can be far too small in a small sample.
            z = product / np.sqrt(np.maximum(product_squared, squares / count))
            return cls(people, q3, np.where(np.isnan(z), np.nan, product / np.sqrt(squares)), z)


def _sums(evidence: Evidence) -> Floats:
    """For each pair, over those who answered both. In [i, j], the sums of one residual are item i's."""
    likelihood, (items, categories) = evidence.estimates.likelihood, evidence.used.nonzero()
    residuals = categories[:, None] - (evidence.categories @ evidence.probabilities)[items]
    places = np.append(items, [-1] * likelihood.group_count)[:, None]
    sums = np.zeros((7, len(evidence.used), len(evidence.used)))
    for some in projections(likelihood.patterns, evidence.estimates.expectation.posteriors, residuals[:, None], places):
        parts, plain = some.values[:-1], some.values[-1:]
        # The square of a product has a term for each two polynomials, and those of the first two are nearly all of it.
        terms, square = (parts[:2, None] * parts[:2]).reshape(4, -1), (parts**2).sum(axis=0, keepdims=True)
        ones = np.sign(square)
        factors = (
            (ones, ones),
            (parts, parts),
            (terms, terms),
            (plain, plain),
            (square, ones),
            (plain, ones),
            (plain**2, ones),
        )
        for (left, right), each in zip(factors, sums, strict=True):
            some.add_products(left, right, each)
    return sums

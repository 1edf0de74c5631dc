"""What the checks share: the E-step's counts, the level of significance, and flags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Mask
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.marginal import Patterns, expect

ALPHA = 0.05
FEWEST_ANSWERS = 30
"""With fewer, an item, a pair or a group is not tested."""

USELESS_ERROR = 0.25
"""An item whose curve is off by this share of its range counts as wholly in doubt."""


class Flag(NamedTuple):
    """One thing that a check found. Flags that say the same `what` make one finding.

    Attributes:
        action: What was done about it, or should be.
        items: An item or a cluster; none if it concerns the whole test.
        doubt: The share of their information that is lost, counted twice or not to be trusted.
    """

    check: str
    what: str
    action: str
    items: Sequence[str] = ()
    detail: str = ""
    doubt: float = 1.0


def table_of_flags(flags: list[Flag]) -> pl.DataFrame:
    kinds = str, str, str, pl.List(str), str, float
    return pl.DataFrame(flags, list(zip(Flag._fields, kinds, strict=True)), orient="row")


def significant(p: Floats) -> Mask:
    """By Bonferroni's rule, over the tests that were made. The others are NaN."""
    return p * np.count_nonzero(~np.isnan(p)) < ALPHA


class Evidence:
    """Each person's answers, spread over the nodes by their posterior.

    Whatever chose the items, `counts` and `expected` agree on average if the model holds. That is what makes the checks
    valid for adaptive tests, in which residuals at an estimate of theta are biased.

    Attributes:
        used: A row per item, with the categories that it has.
        probabilities: By item, category and node.
        counts: In that shape, how many people gave the answer.
        population: The weights of the nodes.
    """

    def __init__(self, estimates: Estimates, patterns: Patterns | None = None) -> None:
        """For everybody, or for those whose patterns are given."""
        likelihood, table = estimates.likelihood, estimates.at.table
        self.estimates, self.nodes, self.sizes = estimates, likelihood.nodes, likelihood.sizes
        self.categories = np.arange(self.sizes.max())
        self.used = self.categories < self.sizes[:, None]
        codes, counts = self.sizes.sum(), (expect(patterns, table) if patterns else estimates.expectation).counts
        self.probabilities, self.counts = self.by_item(np.exp(table[:codes])), self.by_item(counts[:codes])
        self.population = np.average(np.exp(table[codes:]), axis=0, weights=counts[codes:].sum(axis=1))
        self.answers = self.counts.sum(axis=(1, 2)).round()
        self.expected = self.counts.sum(axis=1, keepdims=True) * self.probabilities

    def by_item(self, by_code: Floats) -> Floats:
        """With zeros for the categories that an item lacks."""
        padded = np.zeros((*self.used.shape, len(self.nodes)))
        padded[self.used] = by_code
        return padded

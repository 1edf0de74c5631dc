"""What the checks share: the E-step's counts beside the items' curves, and the level of significance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.marginal import Patterns, expected_counts
from stopwise.irt.bank import Bank

ALPHA = 0.05
FEWEST_ANSWERS = 30
"""With fewer, an item, a pair or a group is not tested."""

Findings = list[tuple[str | None, str]]
"""Each is an item's id, or None for the whole test, and a sentence."""


def significant(p: Floats) -> Mask:
    """By Bonferroni's rule, over the tests that were made. The others are NaN."""
    return np.asarray(p * np.count_nonzero(~np.isnan(p)) < ALPHA)


@dataclass(frozen=True)
class Evidence:
    """Each person's answers, spread over the nodes by their posterior.

    Whatever chose the items, `counts` and `expected` agree on average if the model holds. That is what makes the checks
    valid for adaptive tests, in which residuals at an estimate of theta are biased.

    Attributes:
        probabilities: A row per code and a column per node.
        counts: In that shape, how many people gave the answer.
        population: The weights of the nodes.
    """

    estimates: Estimates
    bank: Bank
    nodes: Floats
    probabilities: Floats
    counts: Floats
    population: Floats

    @classmethod
    def of(cls, estimates: Estimates, patterns: Patterns | None = None) -> "Evidence":
        """For everybody, or for those whose patterns are given."""
        likelihood, bank, table = estimates.likelihood, estimates.bank, estimates.at.table
        codes, counts = bank.categories.sum(), expected_counts(patterns or likelihood.patterns, table)[1]
        population = np.average(np.exp(table[codes:]), axis=0, weights=counts[codes:].sum(axis=1))
        return cls(estimates, bank, likelihood.nodes, np.exp(table[:codes]), counts[:codes], population)

    def by_item(self, by_code: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_code, self.bank.items.first_code, axis=0))

    @cached_property
    def category(self) -> Floats:
        """Of each code, as a column."""
        items = self.bank.items
        return np.asarray(np.arange(len(self.counts)) - items.first_code[items.item_of_code], dtype=float)[:, None]

    @cached_property
    def people(self) -> Floats:
        """How many answered each item at each node."""
        return self.by_item(self.counts)

    @cached_property
    def answers(self) -> Floats:
        return np.asarray(self.people.sum(axis=1).round())

    @cached_property
    def expected(self) -> Floats:
        return np.asarray(self.people[self.bank.items.item_of_code] * self.probabilities)

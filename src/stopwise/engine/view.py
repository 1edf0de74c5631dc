"""What a selector may see of the tests in progress. It never shows the true theta."""

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.histories import Histories
from stopwise.engine.randomness import Purpose, uniform
from stopwise.irt.bank import Bank
from stopwise.irt.posterior import Posterior


class View:
    """Some examinees who have all answered `length` items. Every array has a row for each; a live test has one.

    Attributes:
        length: How many items each has answered.
        max_items: The most that they may be given.
    """

    __slots__ = ("histories", "length", "max_items", "rows")

    def __init__(self, histories: Histories, rows: Ints) -> None:
        self.histories, self.rows = histories, rows
        self.length, self.max_items = histories.length, histories.setup.max_items

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def bank(self) -> Bank:
        """The items, with their `parameters` and `information`."""
        return self.histories.setup.bank

    @property
    def theta(self) -> Floats:
        """The running estimate."""
        return self.histories.estimates(self.rows)

    @property
    def se(self) -> Floats:
        """Its standard error; infinite while there is none."""
        return self.histories.se[self.length][self.rows]

    @property
    def theta_history(self) -> Floats:
        """The estimate after each answer, a column per answer."""
        return self.recent(self.length)[0]

    @property
    def se_history(self) -> Floats:
        """The standard error after each answer, a column per answer."""
        return self.recent(self.length)[1]

    def recent(self, count: int) -> tuple[Floats, Floats]:
        """The last `count` columns of both histories."""
        steps = slice(max(self.length + 1 - count, 1), self.length + 1)
        return self.histories.theta[steps].take(self.rows, axis=1).T, self.histories.se[steps].take(self.rows, axis=1).T

    @property
    def items(self) -> Ints:
        """The items given, as places in `bank.ids`, a column per answer."""
        return self.histories.given(self.rows)

    @property
    def responses(self) -> Ints:
        """The categories chosen, counted from 0, a column per answer."""
        return self.histories.answer_codes(self.rows) - self.bank.items.first_code[self.items]

    @property
    def highest_responses(self) -> Ints:
        """The highest category of each item given."""
        return self.bank.categories[self.items] - 1

    @property
    def extremes(self) -> Ints:
        """For each answer, 1 if none to its item speaks more for a high theta, -1 if none more for a low one, or 0."""
        return self.bank.direction[self.histories.answer_codes(self.rows)]

    @property
    def eligible(self) -> Mask:
        """A column per item: false for those given, excluded or ruled out by an enemy."""
        return ~itemsets.unpacked(self.histories.blocked[self.rows], len(self.bank))

    def posterior(self, prior: tuple[float, float] | None = None) -> Posterior:
        """`weights` on `nodes`, under the design's prior or one of that mean and precision."""
        return self.histories.posterior(self.rows, prior)

    def luck(self, purpose: Purpose = Purpose.SELECTION) -> Floats:
        """A uniform random number for each item, which follows from the seed, the examinee and the position."""
        size = len(self.bank)
        return uniform(self.histories.keys[self.rows], purpose, self.length * size + np.arange(size))

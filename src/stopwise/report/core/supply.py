"""What a bank's items allow at each theta. Every sentence, table and curve about that comes from here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.engine.plan import Plan
from stopwise.irt.bank import Bank

_WIDEST_IN_TENTHS = 40


@dataclass(frozen=True)
class Supply:
    """The items of one trait that can be scored, of which a test takes at most `length`.

    Attributes:
        prior: The information that the estimator's prior adds.
    """

    bank: Bank
    length: int
    prior: float
    theta_range: tuple[float, float]

    @cached_property
    def thetas(self) -> Floats:
        """Multiples of a tenth, so that a range that is printed is exactly the one that was found."""
        low, high = self.theta_range
        tenths = 1 if high - low <= _WIDEST_IN_TENTHS else 5 * math.ceil((high - low) / 200)
        first, last = math.ceil(round(10 * low / tenths, 9)), math.floor(round(10 * high / tenths, 9))
        return np.arange(first, last + 1) * tenths / 10

    def best(self, thetas: Floats) -> Floats:
        return self.bank.best_information(thetas, self.length)

    def se(self, information: Floats) -> Floats:
        return np.maximum(information + self.prior, 1e-12) ** -0.5

    @cached_property
    def least_se(self) -> Floats:
        return self.se(self.best(self.thetas))

    def ranges(self, marked: Mask) -> list[tuple[float, float]]:
        """The first and last theta of each run of those marked."""
        edges = np.flatnonzero(np.diff(np.pad(marked, 1))).reshape(-1, 2)
        return [(float(self.thetas[start]), float(self.thetas[stop - 1])) for start, stop in edges]

    def within_reach(self, target: float) -> list[tuple[float, float]]:
        return self.ranges(self.least_se <= target)

    def nearest(self, people: Floats) -> Floats:
        """Each person's theta as one of `thetas`."""
        return self.thetas[np.searchsorted((self.thetas[1:] + self.thetas[:-1]) / 2, people)]

    def share_in(self, ranges: list[tuple[float, float]], people: Floats) -> float:
        places = self.nearest(people)
        return sum(int(((low <= places) & (places <= high)).sum()) for low, high in ranges) / len(people)


def supplies_of(plan: Plan) -> dict[str, Supply]:
    """For each measured trait that has items of its own, without the pretest items."""
    supplies, pretest = {}, plan.pretest.items if plan.pretest else ()
    for place, most in enumerate(plan.traits.most):
        if most:
            own = plan.for_trait(place)
            bank = own.bank.of_items(np.flatnonzero(~np.isin(own.bank.ids, pretest))) if pretest else own.bank
            length = min(most, plan.max_items, len(bank))
            supplies[plan.trait_names[place]] = Supply(bank, length, own.estimator.precision, own.estimator.theta_range)
    return supplies

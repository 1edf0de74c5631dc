"""Validity: how real people's scores correlate with answers that were withheld from their tests.

It does not trust the model. Every rule meets the same people and withheld items, so differences are paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.answers import simulated_answers
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import Purpose, derived_keys, examinee_keys, uniform
from stopwise.irt.categories import answer_codes
from stopwise.irt.sum_scores import points_of_categories
from stopwise.simulation.cohorts import Group, Recorded, evenly
from stopwise.simulation.exposure.fitting import forced_items
from stopwise.simulation.run import Arm, administer
from stopwise.simulation.workers import Sums, Workers

AS_VALID = 0.01
"""By how much a test's validity may fall short of another's, for it to count as equally valid."""
CLEARLY = 1.645
"""By how many of its errors that must hold, for a one-sided test at 5%."""
FEWEST_PEOPLE = 20
_MOST_TURNS, _MOST_FITTED, _STEPS_OF_EM = 20, 1_000, 5


class Validity(NamedTuple):
    """
    Attributes:
        estimates: By sample, arm and each of the plan's `scores`. Last comes the traits' mean, or else the overall
            score again. The first sample is everybody, and each other one leaves out one person. Take differences
            between these, and then `value_and_error`.
        lengths: Each arm's mean length without the withheld items.
    """

    estimates: Floats
    lengths: Floats


def value_and_error(estimates: Floats) -> tuple[Floats, Floats]:
    """By the jackknife over people."""
    return estimates[0], np.sqrt(estimates[1:].var(axis=0) * (len(estimates) - 2))


@dataclass(frozen=True)
class Withholding:
    """Each person takes up to 20 turns at the test, each time without other items that they answered.

    Attributes:
        plan: It says which items count toward each trait. Those that it never gives, or always gives, are not withheld.
        count: How many items of each trait are withheld. Who has answered no more than that does not count for it.
        most_tests: Of one arm. More people take fewer turns, and beyond one turn each only some take part.
    """

    cohort: Recorded
    plan: Plan
    count: int
    most_tests: int = 100_000

    def validity(self, arms: Sequence[Arm], workers: Workers, expected: bool = False) -> Validity:
        """The `expected` one comes from the same people and items, with answers that follow the model."""
        job = partial(self._take_turns, arms, self._as_a_population() if expected else None)
        sums = workers.run(job, self.plan, len(self.people) * self.turns, "Withholding items")
        each = np.stack([np.concatenate(sums[index], axis=1) for index in range(len(arms))], axis=2)
        total = each.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            samples = np.concatenate([total, total - each], axis=1)
            length, x, y, xx, yy, xy = samples[1:] / samples[0]
            variances = (xx - x * x) * (yy - y * y)
            known = (variances > 1e-9) & (np.count_nonzero(each[0], axis=0) >= FEWEST_PEOPLE)
            by_trait = np.where(known, (xy - x * y) / np.sqrt(variances), np.nan)
        return Validity(np.dstack([by_trait, by_trait[:, :, self.plan.judged].mean(axis=2)]), length[0].mean(axis=1))

    @cached_property
    def of_traits(self) -> Mask:
        """For each measured trait, the items that may be withheld."""
        owner = self.plan.traits.owner
        barred = itemsets.unpacked(self.plan.withheld, len(owner)) | forced_items(self.plan)
        return (owner == np.arange(len(self.plan.traits.traits))[:, None]) & ~barred

    @cached_property
    def answered(self) -> Ints:
        """For each trait, how many of those each person answered."""
        return np.array([(self.cohort.categories[:, own] >= 0).sum(axis=1) for own in self.of_traits])

    @cached_property
    def people(self) -> Ints:
        """Those who take part, spread evenly through the file."""
        return evenly(np.flatnonzero(self.answered.max(axis=0) > self.count), self.most_tests)

    @property
    def turns(self) -> int:
        return min(self.most_tests // len(self.people), _MOST_TURNS)

    @cached_property
    def points(self) -> Floats:
        """What each answer code adds to a sum: more for a higher trait, and 0 at its item's mean."""
        bank, traits = self.plan.bank, self.plan.traits
        items, points = bank.items.item_of_code, np.concatenate(points_of_categories(bank))
        codes = answer_codes(bank, self.cohort.categories[self.people])
        counts = np.bincount(codes[codes >= 0], minlength=len(items))
        means = np.bincount(items, counts * points) / np.bincount(items, counts).clip(1)
        direction = bank.items.directions[items, np.take(traits.traits, traits.owner_of_code)]
        return (points - means[items]) * np.sign(direction)

    def group(self, people: Ints, model: Recorded | None = None) -> Group:
        """Each person's turns in a row. The `reference` is each trait's sum of withheld answers, or NaN."""
        bank = self.plan.bank
        recorded, own_keys = self.cohort.categories[people], examinee_keys(self.cohort.seed, people)
        person, turn = np.divmod(np.arange(len(people) * self.turns), self.turns)
        keys = derived_keys(own_keys[person], Purpose.RETEST, turn)

        thetas = model.plausible_values(people, keys) if model else None

        def answer(rows: Ints, items: Ints) -> Ints:
            if thetas is None:
                return recorded[person[rows], items].astype(np.int64)
            return simulated_answers(bank.items, thetas, keys, rows, items)

        luck, excluded = uniform(own_keys, Purpose.RETEST, _MOST_TURNS + np.arange(len(bank))), recorded[person] < 0
        sizes = self.answered[:, people[person]]
        sums = np.where(sizes > self.count, 0, np.nan)
        for own, size, total in zip(self.of_traits, sizes, sums, strict=True):
            # The turns go round one random order of the person's items, which withholds them all about equally often.
            order, rows = np.argsort(np.where(own & (recorded >= 0), luck, 1)), np.flatnonzero(size > self.count)
            for place in range(self.count):
                items = order[person[rows], (turn[rows] * self.count + place) % size[rows]]
                excluded[rows, items] = True
                total[rows] += self.points[bank.items.first_code[items] + answer(rows, items)]
        return Group(people[person], keys, sums.T, answer, itemsets.packed(excluded))

    def _as_a_population(self) -> Recorded:
        """Under a prior with their own mean and SD, or unusual people would seem not to follow the model."""
        eap = replace(self.cohort.estimator, method="eap")
        codes = answer_codes(eap.bank, self.cohort.categories[evenly(self.people, _MOST_FITTED)])
        for _ in range(_STEPS_OF_EM):
            theta, se = eap.score(codes)
            variance = ((theta - theta.mean()) ** 2 + se**2) / eap.variances
            eap = replace(eap, prior=(theta.mean(), 1 / variance.mean()))
        return replace(self.cohort, estimator=eap)

    def _take_turns(self, arms: Sequence[Arm], model: Recorded | None, first: int, count: int) -> Sums:
        """By arm, each person's sums for a correlation. Answers are simulated if there is a `model`."""
        turns, sums = self.turns, Sums()
        group = self.group(self.people[first // turns : (first + count) // turns], model)
        # An overall score is held against the same weighted sum of the traits' withheld answers.
        traits, lacking = self.plan.traits.traits, np.isnan(group.reference)
        weights = self.plan.estimator.weights[np.ix_([*self.plan.scores.values()], traits)].T
        y, counted = np.nan_to_num(group.reference) @ weights, lacking @ weights**2 == 0
        for plan in dict.fromkeys(arm.plan for arm in arms):
            stoppings = {index: arm.stopping for index, arm in enumerate(arms) if arm.plan == plan}
            for index, monitor in zip(stoppings, administer(plan, list(stoppings.values()), group), strict=True):
                length = monitor.length[:, None]
                x = monitor.scores()[0].reshape(len(y), -1)[:, traits] @ weights
                # A test has no items where those that are left cannot meet the blueprint.
                terms = np.where(counted & (length > 0), np.broadcast_arrays(1, length, x, y, x * x, y * y, x * y), 0)
                sums[index] = [terms.reshape(len(terms), -1, turns, y.shape[1]).sum(axis=2)]
        return sums

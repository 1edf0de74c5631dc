"""Who takes the tests in a study: simulated examinees, or real people through their recorded answers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Bits, Floats, Ints
from stopwise.engine import itemsets
from stopwise.engine.answers import simulated_answers
from stopwise.engine.histories import Scores
from stopwise.engine.randomness import Purpose, correlated, derived_keys, examinee_keys, uniform
from stopwise.irt.bank import Bank
from stopwise.irt.categories import Categories, answer_codes
from stopwise.irt.estimators.base import Estimator, answers_first
from stopwise.irt.estimators.joint import JointEstimator
from stopwise.irt.posterior import Posterior
from stopwise.simulation.misfit import Misfit
from stopwise.simulation.population import Population, bands_between


@dataclass(frozen=True)
class Group:
    """One block's share of a cohort.

    Attributes:
        reference: The true thetas or, for real people, their scores on all the answers they gave.
        answer: The categories that some rows choose on the items given.
        retest: The same people sitting the test again, if that can be simulated.
        previous: At a follow-up, their scores at the first visit.
        true_change: By how much the `reference` differs from theirs at that visit.
        subgroups: For each way of dividing people, each one's subgroup.
        criteria: By the trait that is held against it: 1 for a case, 0 for somebody who is none, and -1 if unknown.
    """

    examinees: Ints
    keys: Bits
    reference: Floats
    answer: Callable[[Ints, Ints], Ints]
    excluded: Bits | None = None
    retest: Callable[[], "Group"] | None = None
    previous: Scores | None = None
    true_change: Floats | None = None
    subgroups: tuple["Subgroups", ...] = ()
    criteria: Mapping[int, Ints] = field(default_factory=dict)


class Subgroups(NamedTuple):
    """One way of dividing people. `of_person` counts from 0 and stays below `size`."""

    size: int
    of_person: Ints


@dataclass(frozen=True)
class Simulated:
    """Examinees drawn from a population, who answer as `truth` says."""

    truth: Bank
    population: Population
    size: int
    seed: int
    misfits: tuple[Misfit, ...] = ()
    leading_trait: int = 0
    """The one of several whose values a population gives, if it gives only one each."""

    @property
    def bands(self) -> Floats:
        return self.population.bands

    def group(self, first: int, count: int) -> Group:
        examinees = np.arange(first, first + count)
        keys = examinee_keys(self.seed, examinees)
        return self.sitting(examinees, keys, self.thetas(keys, examinees))

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        if self.truth.structure is None:
            return self.population.thetas(keys, examinees)
        return self.population.profiles(keys, examinees, self.truth.structure.covariance, self.leading_trait)

    def sitting(self, examinees: Ints, keys: Bits, thetas: Floats) -> Group:
        def answer(rows: Ints, items: Ints) -> Ints:
            categories = simulated_answers(self.truth.items, thetas, keys, rows, items)
            for misfit in self.misfits:
                categories = misfit.altered(categories, self.truth.categories[items], keys[rows], items)
            return categories

        return Group(
            examinees,
            keys,
            thetas,
            answer,
            retest=lambda: self.sitting(examinees, derived_keys(keys, Purpose.RETEST), thetas),
        )


@dataclass(frozen=True)
class Recorded:
    """Real people. An item that one did not answer is not eligible or, in a hybrid study, gets a simulated answer."""

    estimator: Estimator
    categories: Categories
    seed: int
    hybrid: bool = False
    subgroups: tuple[Subgroups, ...] = ()
    criteria: Mapping[int, Ints] = field(default_factory=dict)

    @cached_property
    def people(self) -> Ints:
        """Those who answered anything."""
        return np.flatnonzero(self.categories.max(axis=1) >= 0)

    @property
    def size(self) -> int:
        return len(self.people)

    @cached_property
    def bands(self) -> Floats:
        mean, precision = self.estimator.prior
        low, high = self.estimator.theta_range
        spread = 3 * precision**-0.5 if precision else np.inf
        centre = min(max(mean, low), high)
        return bands_between(max(low, centre - spread), min(high, centre + spread))

    def group(self, first: int, count: int) -> Group:
        examinees = self.people[first : first + count]
        bank, recorded, keys = self.estimator.bank, self.categories[examinees], examinee_keys(self.seed, examinees)
        codes = answer_codes(bank, recorded)
        reference, se = self.estimator.score(codes)
        if self.estimator.method == "ml":
            lengths = (codes >= 0).sum(axis=0)
            reference, _ = self.estimator.keep_extremes_outermost(answers_first(codes), lengths, reference, se)
        thetas = self.plausible_values(examinees, keys) if self.hybrid else reference

        def answer(rows: Ints, items: Ints) -> Ints:
            given = recorded[rows, items].astype(np.int64)
            if (blank := given < 0).any():
                given[blank] = simulated_answers(bank.items, thetas, keys, rows[blank], items[blank])
            return given

        return Group(
            examinees,
            keys,
            reference,
            answer,
            None if self.hybrid else itemsets.packed(recorded < 0),
            subgroups=tuple(Subgroups(each.size, each.of_person[examinees]) for each in self.subgroups),
            criteria={trait: cases[examinees] for trait, cases in self.criteria.items()},
        )

    def plausible_population(self, most: int) -> Floats:
        """True values for up to `most` of these people, spread evenly through the file."""
        people = evenly(self.people, most)
        return self.plausible_values(people, examinee_keys(self.seed, people))

    def plausible_values(self, people: Ints, keys: Bits) -> Floats:
        """A draw from each person's posterior. With more keys than people, each has as many draws in a row."""
        estimator, codes = self.estimator, answer_codes(self.estimator.bank, self.categories[people])
        rows = np.arange(len(keys)) * len(people) // len(keys)
        if isinstance(estimator, JointEstimator):
            means, covariances = estimator.means_and_covariances(codes)
            return means[rows] + correlated(keys, covariances[rows])
        return Posterior.after(estimator, codes).quantiles(rows, uniform(keys, Purpose.TRUE_THETA))


def evenly(people: Ints, most: int) -> Ints:
    return people[np.linspace(0, len(people) - 1, min(len(people), most)).astype(int)]


@dataclass(frozen=True)
class Sample:
    """What is known of real people beyond their answers. It never goes to a cluster.

    Attributes:
        identities: A row per person, with the `id` and whatever else tells rows apart, if the source has any.
        subgroups: The subgroups' names, under the name of each way of dividing people. None stands for a blank.
        criteria: The name of what each trait's decisions are held against, where that is not the full bank.
        reversed: The items whose answers were turned around as they were read.
        in_calibration: Whether `all`, `some` or `none` of them were in the bank's calibration, if that is known.
    """

    identities: pl.DataFrame = field(default_factory=pl.DataFrame)
    subgroups: Mapping[str, list[str | None]] = field(default_factory=dict)
    criteria: Mapping[str, str] = field(default_factory=dict)
    reversed: Collection[str] = ()
    in_calibration: str | None = None


Cohort = Simulated | Recorded

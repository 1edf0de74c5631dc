"""Simulated people at a follow-up: they take a first test, change, and come back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stopwise import _calls
from stopwise._checks import number, suggestion
from stopwise._kernels import Bits
from stopwise.engine.histories import Scores
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import Purpose, derived_keys
from stopwise.errors import DesignError
from stopwise.scale import Scale
from stopwise.simulation.cohorts import Group, Simulated
from stopwise.simulation.population import DISTRIBUTIONS, Mixture, Normal, Population, Uniform
from stopwise.simulation.run import Arm, administer
from stopwise.spelling import spelled

TrueChange = float | Population
ChangeLike = float | str | Mapping[str, float | str]

_TOO_LARGE = 3.0  # A change of 3 is usual in T-score points, and unheard of in theta.


@dataclass(frozen=True, kw_only=True)
class FollowUp(Simulated):
    """The population describes the first visit. The second has the random numbers that a live test would.

    Attributes:
        changes: One for each of the bank's traits. A distribution is drawn from for each trait on its own.
    """

    first_visit: Arm
    changes: tuple[TrueChange, ...]

    def group(self, first: int, count: int) -> Group:
        people = super().group(first, count)
        examinees, keys, thetas = people.examinees, people.keys, people.reference
        by_trait = [
            change.thetas(derived_keys(keys, Purpose.CHANGE, trait), examinees)
            if isinstance(change, Population)
            else np.full(count, change)
            for trait, change in enumerate(self.changes)
        ]
        change = np.column_stack(by_trait).reshape(thetas.shape)
        previous = self._scores(self.sitting(examinees, derived_keys(keys, Purpose.FIRST_VISIT), thetas))

        def second_visit(keys: Bits) -> Group:
            return replace(self.sitting(examinees, keys, thetas + change), previous=previous, true_change=change)

        return replace(second_visit(keys), retest=lambda: second_visit(derived_keys(keys, Purpose.RETEST)))

    def _scores(self, group: Group) -> Scores:
        """As in a live follow-up, only a complete test counts, and only the traits that it measured."""
        plan = self.first_visit.plan
        (monitor,) = administer(plan, [self.first_visit.stopping], group)
        counts = monitor.complete[:, None] & np.isin(plan.estimator.names, list(plan.scores))
        theta, se = monitor.scores()
        return Scores(*(np.where(counts.reshape(theta.shape), each, np.nan) for each in (theta, se)))

    @property
    def description(self) -> str:
        written = [repr(each) if isinstance(each, Population) else f"{each:g}" for each in self.changes]
        change = ", ".join(f"{each} in {name}" for each, name in zip(written, self.truth.traits, strict=True))
        return f"a first visit under {self.first_visit.stopping.rule}, then a true change of {change}"


def true_changes(change: ChangeLike, plan: Plan, scale: Scale) -> tuple[TrueChange, ...]:
    """One for each of the bank's traits. One that is not named, or by default not measured, stays as it was."""
    traits = plan.bank.traits
    named = change if isinstance(change, Mapping) else dict.fromkeys(plan.trait_names, change)
    for name in named.keys() - set(traits):
        raise DesignError(f"change names {name!r}, but the traits are {', '.join(traits)}.{suggestion(name, traits)}")
    low, high = plan.estimator.theta_range
    return tuple(_true_change(named.get(name, 0), max((high - low) / 4, _TOO_LARGE), scale) for name in traits)


def _true_change(given: Any, too_large: float, scale: Scale) -> TrueChange:
    change: TrueChange
    on_theta = scale.read_change(given) if isinstance(given, str) else given
    try:
        change = number("change", float(on_theta) if isinstance(given, str) else given)
    except ValueError:
        if "(" not in given:
            raise DesignError(
                f"{spelled('change')} takes a number such as 0.5 or a distribution such as normal(0.5, 0.3), "
                f"not {given!r}."
            ) from None
        change = _calls.parse(on_theta, "change", {**DISTRIBUTIONS, "mixture": Mixture}, "normal(0.5, 0.3)")
    if _typical_size(change) >= too_large:
        raise DesignError(
            f"A change of {given} is too large. Give it on the theta scale, where 0.5 is half an SD, or in points "
            "of the reporting scale, as in 5pt for a rise or -5pt for a fall."
        )
    return change


def _typical_size(change: TrueChange) -> float:
    if isinstance(change, Normal):
        return abs(change.mean) + change.sd
    if isinstance(change, Uniform):
        return abs(change.low + change.high) / 2 + (change.high - change.low) / 12**0.5
    if isinstance(change, Mixture):
        return max(map(abs, change.means)) + max(change.sds)
    assert not isinstance(change, Population)
    return abs(change)

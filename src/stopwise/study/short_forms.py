"""Fixed short forms, as rows of a comparison: a given list of items, or the best few for the population."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import whole
from stopwise._kernels import Floats, Ints, Mask
from stopwise.design.design import Design
from stopwise.design.planner import Planner
from stopwise.engine import itemsets
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.sum_scores import by_sum_score, points_of_categories
from stopwise.rules.length import Items
from stopwise.scale import Scale
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.population import Population
from stopwise.simulation.run import Arm
from stopwise.spelling import spelled

FormLike = int | Sequence[Any]
MOST_FORMS, MOST_ITEMS = 100, 200
_DRAWN, _KEPT, _SEED = 8_192, 128, 2**61
_FLATTEST_PRIOR = 0.01


@dataclass(frozen=True)
class ShortForm(Items):
    """It only labels the row: the plan holds the items. `listed` is empty for a form that was chosen."""

    listed: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"short_form({', '.join(self.listed) or self.n})"


def short_form_arms(
    design: Design, forms: int | Iterable[FormLike], population: Population, cuts: tuple[float, ...]
) -> list[Arm]:
    """A form is scored as the design scores, and decides by whether that score reaches the `cuts`."""
    listed = list(forms) if isinstance(forms, Iterable) and not isinstance(forms, str) else [forms]
    if len(listed) > MOST_FORMS:
        raise DesignError(f"Give up to {MOST_FORMS} short forms, not {len(listed):,}.")
    arms = [_arm(design, *_rule_and_items(design, form, population), cuts) for form in listed]
    return list({arm.stopping.rule: arm for arm in arms}.values())


def _rule_and_items(design: Design, form: Any, population: Population) -> tuple[ShortForm, Ints]:
    plan = design.planner.arm(None).plan
    if isinstance(form, Real):
        size = whole("A short form's length", form, most=MOST_ITEMS)
        return ShortForm(size), best_items(plan, size, population)
    if isinstance(form, str) or not isinstance(form, Iterable):
        raise DesignError(f'{spelled("short_forms")} takes lengths and lists of items, as in [6, ["Q1", "Q4"]].')
    ids = tuple(map(str, form))
    whole("A short form's length", len(ids), most=MOST_ITEMS)
    if repeated := [id for id in ids if ids.count(id) > 1]:
        raise DesignError(f"A short form names {repeated[0]} twice.")
    if all(id.isdecimal() for id in ids) and set(ids).isdisjoint(design.bank.ids):
        raise DesignError(
            f"No items are called {', '.join(ids)}. If these are lengths, give each as a form of its own."
        )
    items = design.bank.indexes(ids, "A short form")
    if (withheld := itemsets.unpacked(plan.withheld, len(design.bank))[0][items]).any():
        raise DesignError(f"A short form names {ids[withheld.argmax()]}, which this design does not score.")
    return ShortForm(len(ids), ids), items


def _arm(design: Design, rule: ShortForm, items: Ints, cuts: tuple[float, ...]) -> Arm:
    unconstrained = replace(
        design.settings,
        first_items=[design.bank.ids[item] for item in items],
        min_items=1,
        max_items=rule.n,
        items_per_trait=(0, rule.n) if design.bank.structure else None,
        cuts=cuts or None,
        selector="info",
        exposure=None,
        blueprint=None,
        content=None,
        enemies=(),
        pretest_count=None,
        pretest=(),
        traits_together=False,
    )
    arm = Planner(design.bank, unconstrained).arm(rule)
    return replace(arm, plan=replace(arm.plan, fixed_form=True), baseline_plan=None)


def best_items(plan: Plan, size: int, population: Population) -> Ints:
    """The items that leave the population the least error variance, summed over the measured traits.

    The best are added one at a time, and then each is swapped for as long as that helps. No answers are used.
    """
    search, chosen = _Search(plan, population), list[int]()
    while len(chosen) < size:
        gains = search.gains(chosen)
        if gains.max() < 0:
            raise DesignError(f"A short form of {size} items is too long: only {len(chosen)} can be given together.")
        chosen.append(int(gains.argmax()))
    settled = False
    while not settled:
        settled = True
        for place, item in enumerate(chosen):
            gains = search.gains(chosen[:place] + chosen[place + 1 :])
            if gains.max() > gains[item] * (1 + 1e-9):
                chosen[place], settled = int(gains.argmax()), False
    return np.sort(chosen)


class _Search:
    def __init__(self, plan: Plan, population: Population) -> None:
        bank = plan.bank
        drawn = Simulated(bank, population, _DRAWN, _SEED, leading_trait=plan.leading_trait).group(0, _DRAWN).reference
        # Evenly spaced by rank, a few people stand for many.
        ranked = drawn[np.argsort(drawn.reshape(_DRAWN, -1)[:, plan.leading_trait])]
        self._information = bank.information(ranked[_DRAWN // _KEPT // 2 :: _DRAWN // _KEPT])
        self._directions, self._direction_of = np.unique(bank.items.directions, axis=0, return_inverse=True)
        self._prior = np.linalg.inv(bank.covariance) * max(plan.estimator.prior[1], _FLATTEST_PRIOR)
        self._plan, self._measured = plan, plan.traits.traits
        self._withheld = itemsets.unpacked(plan.withheld, len(bank))[0]

    def gains(self, chosen: list[int]) -> Floats:
        """By how much each item would lower the mean variance that those leave; -1 if it may not join them."""
        own = self._plan.bank.items.directions[chosen]
        precision = self._prior + np.einsum("pi,ij,ik->pjk", self._information[:, chosen], own, own)
        pull = np.linalg.inv(precision) @ self._directions.T
        variance = (pull * self._directions.T).sum(axis=1)[:, self._direction_of]
        reach = (pull[:, self._measured] ** 2).sum(axis=1)[:, self._direction_of]
        gains = (self._information * reach / (1 + self._information * variance)).mean(axis=0)
        return np.where(self._barred(chosen), -1, gains)

    def _barred(self, chosen: list[int]) -> Mask:
        barred: Mask = self._withheld.copy()
        barred[chosen] = True
        for group in self._plan.enemies.groups if self._plan.enemies else ():
            if not set(group).isdisjoint(chosen):
                barred[list(group)] = True
        return barred


def items_of(arms: Sequence[Arm], bank: Bank, reversed_in_answers: Collection[str]) -> pl.DataFrame:
    """With the key for scoring on paper: the `points` of each option, in the order in which they are shown."""
    rows = []
    for arm in arms:
        places = np.array(arm.plan.first_items)
        for place, points in zip(places, points_of_categories(bank.of_items(places)), strict=True):
            item = bank.item(bank.ids[place])
            item = replace(item, reverse=item.reverse or item.id in reversed_in_answers)
            key = " ".join(str(points[item.category(option)]) for option in range(item.choices))
            rows.append((str(arm.stopping.rule), item.id, key))
    return pl.DataFrame(rows, dict.fromkeys(("rule", "item", "points"), pl.String), orient="row")


def sum_score_tables(arms: Sequence[Arm], scale: Scale) -> pl.DataFrame:
    """A trait of a battery is scored from its own items alone. Items that measure several traits have no such table."""
    frames = []
    for arm in arms:
        plan, items = arm.plan, np.array(arm.plan.first_items)
        for place, trait in enumerate(plan.traits.traits if plan.bank.is_battery else ()):
            if (own := items[plan.traits.owner[items] == place]).size:
                labels = {"rule": str(arm.stopping.rule), "trait": plan.bank.traits[trait]}
                eap = replace(plan.estimator.for_trait(trait, own, len(own)), method="eap")
                frames.append(
                    plan.bank.as_shown(pl.DataFrame(labels | _sum_score_columns(eap, scale), nan_to_null=True))
                )
    return pl.concat(frames) if frames else pl.DataFrame(schema={"rule": pl.String})


def _sum_score_columns(eap: Estimator, scale: Scale) -> dict[str, Any]:
    theta, se, share = by_sum_score(eap)
    sums = np.arange(len(theta))
    columns = {"sum_score": sums, "sum_score_from_1": sums + len(eap.bank), "theta": theta, "se": se}
    return columns | scale.scores(theta, se) | {"share": share}

"""Fixed short forms, as rows of a comparison: a given list of items, or the best few for the population."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Floats, Ints
from stopwise.design.design import Design
from stopwise.design.planner import Planner
from stopwise.engine import itemsets
from stopwise.engine.plan import Plan
from stopwise.engine.spread import weigh_values
from stopwise.errors import DesignError
from stopwise.irt.estimators.base import in_column
from stopwise.rules.length import Items
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.population import Population
from stopwise.simulation.run import Arm
from stopwise.spelling import spelled

FormLike = int | Sequence[Any]
MOST_FORMS, MOST_ITEMS = 100, 200
_DRAWN, _KEPT, _SEED = 8_192, 128, 2**61
_FLATTEST_PRIOR, _MOST_PASSES = 0.01, 20


@dataclass(frozen=True)
class ShortForm(Items):
    """It only labels the row: the plan holds the items. `listed` is empty for a form that was chosen."""

    listed: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"short_form({', '.join(self.listed) or self.n})"


def short_form_arms(
    design: Design, forms: list[FormLike], population: Population, cuts: tuple[float, ...]
) -> list[Arm]:
    """A form is scored as the design scores, and decides by whether that score reaches the `cuts`."""
    if len(forms) > MOST_FORMS:
        raise DesignError(f"Give up to {MOST_FORMS} short forms, not {len(forms):,}.")
    arms = [_arm(design, *_rule_and_items(design, form, population), cuts) for form in forms]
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
    return ShortForm(len({*items, *plan.first_items[: plan.scored_always]}), ids), items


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
    """The items that leave the population the least error variance, summed over the scores that are judged.

    The best are added one at a time, and then each is swapped for as long as that helps. No answers are used.
    """
    bank, enemies = plan.bank, plan.enemies.groups if plan.enemies else ()
    drawn = Simulated(bank, population, _DRAWN, _SEED, leading_trait=plan.leading_trait).group(0, _DRAWN).reference
    # Evenly spaced by rank, a few people stand for many.
    ranked = drawn[np.argsort(in_column(drawn, plan.leading_trait))]
    information = bank.information(ranked[_DRAWN // _KEPT // 2 :: _DRAWN // _KEPT])
    directions, direction_of = np.unique(bank.items.directions, axis=0, return_inverse=True)
    prior = np.linalg.inv(bank.covariance) * max(plan.estimator.prior[1], _FLATTEST_PRIOR)
    withheld = itemsets.unpacked(plan.withheld, len(bank))[0]
    aims = plan.estimator.weights[list(plan.scores.values())[plan.judged]]

    def gains_beside(others: list[int]) -> Floats:
        """By how much each item would lower the mean variance that those leave; -1 if it may not join them."""
        own = bank.items.directions[others]
        pull = np.linalg.inv(prior + np.einsum("pi,ij,ik->pjk", information[:, others], own, own)) @ directions.T
        variance = (pull * directions.T).sum(axis=1)[:, direction_of]
        reach = ((aims @ pull) ** 2).sum(axis=1)[:, direction_of]
        gains: Floats = (information * reach / (1 + information * variance)).mean(axis=0)
        if plan.spread:
            codes = bank.items.first_code[others, None].astype(np.int32)
            weigh_values(plan.spread.weights(codes), np.arange(1), plan.withheld, gains[None])
        barred = [item for group in enemies if not set(group).isdisjoint(others) for item in group]
        gains[withheld] = gains[others + barred] = -1
        return gains

    chosen = list(plan.first_items[: plan.scored_always])
    while len(chosen) < size:
        gains = gains_beside(chosen)
        if gains.max() < 0:
            raise DesignError(f"A short form of {size} items is too long: only {len(chosen)} can be given together.")
        chosen.append(int(gains.argmax()))
    # Under spreading, one swap can make another worth undoing.
    for _ in range(_MOST_PASSES):
        before = chosen.copy()
        for place, item in list(enumerate(chosen))[plan.scored_always :]:
            gains = gains_beside(chosen[:place] + chosen[place + 1 :])
            if gains.max() > gains[item] * (1 + 1e-9):
                chosen[place] = int(gains.argmax())
        if chosen == before:
            break
    return np.sort(chosen)

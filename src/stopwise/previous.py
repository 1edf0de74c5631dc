"""The earlier result that a follow-up is compared with.

Its answers are scored again under the follow-up's own design, so no edit of the design can look like a change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stopwise._checks import number, pair
from stopwise._kernels import Ints
from stopwise.engine import itemsets
from stopwise.engine.block import Block, Examinees
from stopwise.engine.histories import Scores
from stopwise.engine.plan import Plan
from stopwise.engine.trace import Trace
from stopwise.errors import DesignError
from stopwise.irt.item import Item
from stopwise.result import Answer, Result, TraitResult
from stopwise.rules.follow_up import Change, change_between
from stopwise.rules.monitor import Stopping

Previous = TraitResult | Sequence[float] | Mapping[str, TraitResult | Sequence[float]]
Estimates = dict[str, tuple[float, float]]
"""Theta and its standard error, by the name of the trait."""

_SMALLEST_SE, _MOST_PRIOR_SDS = 1e-3, 1.5


def estimates_in(previous: Previous, plan: Plan, skips: str) -> Estimates:
    """Those of the plan's scores. A trait that the earlier test did not ask about is left out."""
    names = list(plan.scores)
    if isinstance(previous, Result):
        if not previous.complete or previous.forfeited:
            raise DesignError(
                "previous is an incomplete test, so no change can be measured from it. Use a complete one."
            )
        answers = [Answer(*each) for each in previous.answers or zip(previous.items, previous.responses, strict=True)]
        try:
            return scored_again(answers, plan, skips)
        except DesignError as error:
            raise DesignError(f"{error} If both are on one scale, give its theta and SE as previous.") from None
    if not isinstance(previous, Mapping):
        if len(names[plan.judged]) > 1:
            raise DesignError(f"previous needs a theta and SE for each trait, as in {{{names[0]!r}: (0.8, 0.3)}}.")
        return {names[-1]: _estimate(previous, names[-1], plan)}
    if unknown := [name for name in previous if name not in names]:
        raise DesignError(f"previous names {unknown[0]!r}, but the test measures {', '.join(names)}.")
    return {name: _estimate(each, name, plan) for name, each in previous.items()}


def scored_again(answers: Sequence[Answer], plan: Plan, skips: str) -> Estimates:
    """What the plan makes of an earlier test's answers. A `DesignError` says why too few can be carried over."""
    bank = plan.bank
    withheld, unscored = (itemsets.unpacked(each, len(bank))[0] for each in (plan.withheld, plan.unscored))
    scored, of_other_traits = (set(np.compress(which, bank.ids)) for which in (~withheld, withheld & ~unscored))
    categories = {each.item: _category(each, bank.item(each.item), skips) for each in answers if each.item in scored}
    carried = {id: category for id, category in categories.items() if category is not None}
    given = [each.item for each in answers if not each.skipped and each.item not in of_other_traits]
    lost = [id for id in given if id not in carried]
    if 2 * len(lost) > len(given):
        raise DesignError(
            f"The earlier test cannot be compared: {len(lost)} of its {len(given)} answers, such as that to {lost[0]}, "
            "are to items or options that this design does not score."
        )
    items = bank.indexes(carried)
    theta, se = (each.ravel() for each in _scores(plan, items, np.array(list(carried.values()), np.int64)))
    known = plan.estimator.informs[items].any(axis=0) & np.isfinite(se)
    estimates = {name: (float(theta[at]), float(se[at])) for name, at in plan.scores.items() if known[at]}
    if not estimates:
        raise DesignError("The earlier test has no score on what this one measures.")
    return estimates


def _category(answer: Answer, item: Item, skips: str) -> int | None:
    """What the answer counts as on the item as it is now."""
    if answer.skipped:
        return {"wrong": 0, "missing": None}.get(skips, answer.category)
    if answer.chosen is None:
        return answer.category if answer.category in range(item.categories) else None
    before, now = ([" ".join(label.casefold().split()) for label in labels] for labels in (answer.options, item.labels))
    label = before[answer.chosen]
    if before.count(label) == now.count(label) == 1:
        return item.category(now.index(label))
    # It was reworded, unless options were added or dropped, or another has moved to its place.
    kept_its_place = len(now) == len(before) and now[answer.chosen] not in set(before) - {label}
    return item.category(answer.chosen) if kept_its_place else None


def _scores(plan: Plan, items: Ints, categories: Ints) -> Scores:
    """One answer at a time, as a test takes them, and with room for more than the plan's own tests have."""
    estimator, final = plan.estimator, plan.final_estimator
    if len(items) > estimator.length:
        estimator, final = replace(estimator, length=len(items)), final and replace(final, length=len(items))
    free = Plan(estimator=estimator, final_estimator=final, selector=plan.selector, max_items=estimator.length)
    block = Block.start(free, Examinees(np.zeros(1, np.uint64)))
    for item, category in zip(items[:, None], categories[:, None], strict=True):
        block.take(item, category)
    return Trace(block, block.active, 0).reported if len(items) else Scores(block.theta[0], block.se[0])


def _estimate(given: Any, trait: str, plan: Plan) -> tuple[float, float]:
    low, high = plan.estimator.theta_range
    if isinstance(given, TraitResult):
        if given.theta is None:
            raise DesignError("previous has no score.")
        given = given.theta, given.se
    theta, se = pair("previous", given)
    if not low <= theta <= high:
        raise DesignError(
            f"The previous theta {theta:g} is outside {low:g} to {high:g}. Give theta and its SE, not a reported score."
        )
    _, precision = plan.shrinkage(plan.scores[trait])
    if se * precision**0.5 > _MOST_PRIOR_SDS:
        raise DesignError(
            f"The previous SE {se:g} is far more than the prior's SD, so no test gave it. Give the SE of theta, not "
            "that of a reported score."
        )
    return theta, number("The previous SE", se, least=_SMALLEST_SE)


def changes_since(earlier: Scores, present: Scores, plan: Plan, stopping: Stopping) -> list[Change]:
    """For each of the plan's scores, from a result other than the one that the tests ran with, such as the baseline.

    A test that watched for a change from another result may have stopped because its own error was large. So however
    early it ended, it gets the critical value of one that was watched to the end.
    """
    longest = plan.max_items
    return [
        change_between(plan, trait, earlier, present, own.rule, np.array(longest), longest)
        for trait, own in zip(plan.scores.values(), stopping.of_each_trait, strict=True)
    ]


def as_scores(estimates: Estimates, plan: Plan) -> Scores:
    """One examinee's, as the engine takes them."""
    by_trait = np.array([estimates.get(name, (np.nan, np.nan)) for name in plan.estimator.names])
    return Scores(*by_trait.T.reshape(2, 1, *plan.estimator.shape))

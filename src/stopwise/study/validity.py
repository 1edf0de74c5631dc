"""Validity in a comparison: how many items are withheld, what the rules are held against, and the columns."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.irt.categories import answer_codes
from stopwise.simulation.cohorts import Recorded, evenly
from stopwise.simulation.run import Arm, leading_place
from stopwise.simulation.validity import AS_VALID, CLEARLY, FEWEST_PEOPLE, Validity, Withholding, value_and_error
from stopwise.simulation.workers import Workers
from stopwise.spelling import spelled
from stopwise.study.lineup import of_fixed_length

_USUAL_COUNT, _ANSWERS_FOR_EACH = 3, 4
_USUAL_ANSWERS, _FEWEST_TESTS = 130_000, 300
_COST_OF_FORECASTS = 8
_STEERED, _CHANCE_ERRORS, _PEOPLE_LOOKED_AT = 0.3, 4, 500


def withholding(design: Design, cohort: Recorded, withhold: int | None) -> Withholding | None:
    """By default up to a quarter of the answers, in few enough tests to be quick. None if that leaves nothing."""
    arm = design.planner.arm(design.stop)
    held = Withholding(cohort, arm.plan, whole("withhold", withhold or 0, least=0))
    if withhold is None:
        usual = held.answered.sum(axis=1) // (held.answered > 0).sum(axis=1).clip(1)
        tests = _USUAL_ANSWERS // (arm.plan.max_items * len(usual) * _COST_OF_FORECASTS**arm.costly)
        count = min(usual.min() // _ANSWERS_FOR_EACH, _USUAL_COUNT)
        held = Withholding(cohort, arm.plan, count, max(0 if arm.plan.blueprint else tests, _FEWEST_TESTS))
    if held.count and (held.answered > held.count).sum(axis=1).min() >= FEWEST_PEOPLE:
        return held
    if withhold:
        raise DesignError(
            f"{spelled(withhold=withhold)} needs {FEWEST_PEOPLE} people who answered more items than that of each "
            "trait, apart from those that every test holds. Withhold fewer, or add people."
        )
    return None


def is_steered(cohort: Recorded) -> bool:
    """Whether people's levels went with which items they got, as in an adaptive test. That understates validity."""
    categories = cohort.categories[evenly(np.arange(len(cohort.categories)), _PEOPLE_LOOKED_AT)]
    eap = replace(cohort.estimator, method="eap")
    theta = eap.score(answer_codes(eap.bank, categories))[0].reshape(len(categories), -1)
    answered, levels = ((each - each.mean(axis=0)) / each.std(axis=0).clip(1e-9) for each in (categories >= 0, theta))
    correlations = levels.T @ answered / len(levels)
    return bool(np.abs(correlations).max() > max(_STEERED, _CHANCE_ERRORS / len(levels) ** 0.5))


def shortest_as_valid(design: Design, plain: Arm, longest: int, held: Withholding, pool: Workers) -> Arm | None:
    """The shortest test of fixed length that is clearly as valid as the `plain` one, or else the `longest`."""
    to_match = held.validity([plain], pool).estimates

    def is_as_valid(length: int) -> bool:
        if not (arm := of_fixed_length(design, length, pool)):
            return False
        difference, error = value_and_error((held.validity([arm], pool).estimates - to_match)[:, 0, -1])
        return bool(difference - CLEARLY * error >= -AS_VALID)

    length = bisect_left(range(longest), True, 1, key=is_as_valid)
    return of_fixed_length(design, length, pool)


def columns_of(held: Withholding, arms: Sequence[Arm], pool: Workers, quick: bool) -> dict[str, Floats]:
    """Each has a row for each arm, and a column for each trait and then for their mean."""
    (found, lengths), (expected, _) = (_estimated(held, arms, pool, each, quick) for each in (False, True))
    first = max(range(len(arms)), key=lambda index: arms[index].unspread)
    estimates = {
        "validity": found,
        "expected_validity": expected,
        "validity_shortfall": expected - found,
        "validity_difference": found - found[:, [first]],
    }
    columns = {}
    for name, each in estimates.items():
        columns[name], columns[f"{name}_error"] = value_and_error(each)
    return columns | {"validity_length": lengths[:, None].repeat(found.shape[2], axis=1)}


def _estimated(held: Withholding, arms: Sequence[Arm], pool: Workers, expected: bool, quick: bool) -> Validity:
    """To be `quick`, a costly rule takes only enough of the tests to show how it differs from the leading one."""
    leading = arms[leading_place(arms)]
    rough = [index for index, arm in enumerate(arms) if quick and arm.costly > leading.costly]
    found = held.validity([leading if index in rough else arm for index, arm in enumerate(arms)], pool, expected)
    few = replace(held, most_tests=held.most_tests // _COST_OF_FORECASTS)
    for index in rough:
        estimates, lengths = few.validity([leading, arms[index]], pool, expected)
        # To leave out somebody who took none of those tests changes nothing.
        samples = np.zeros(len(found.estimates), np.int64)
        samples[1 + held.people.searchsorted(few.people)] = np.arange(1, len(estimates))
        found.estimates[:, index] += estimates[samples, 1] - estimates[samples, 0]
        found.lengths[index] += lengths[1] - lengths[0]
    return found

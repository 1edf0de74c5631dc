"""What all the candidates of a search share: the design without its rule, and the people."""

from typing import Any

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.files.tables.sheets import Source
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.population import FEWEST_SUMMARISED, Normal, Population, Values, as_population, summarised
from stopwise.spelling import spelled
from stopwise.study.recorded import recorded_cohort

_LOW_MINIMUM = 4


def without_rule(design: Design, max_items: int | None) -> Design:
    """What every candidate keeps: the settings, the cuts and the limits. A minimum that nobody stated may be lower."""
    every = design._unfitted.stopping.of_each_trait
    own = every[design._unfitted.plan.judged]
    if len({each.cuts for each in every if each.cuts or each in own}) > 1:
        raise DesignError(f"tune gives all traits the same rule and cuts, but {design.stop} gives them other cuts.")
    longest = design.max_items if max_items is None else max_items
    base = design.refit().replace(stop=None, max_items=longest, cuts=design.cuts_in_force or None)
    blueprint = base.planner.requirements
    if base.settings.min_items or base.items_per_trait or (blueprint and blueprint.length[0] > 0):
        return base
    return base.replace(min_items=min(base.min_items, _LOW_MINIMUM * len(own)))


def true_variances(design: Design, cohort: Simulated, precise: bool) -> Floats:
    """Of the true values of each score that is judged."""
    plan = design._unfitted.plan
    if isinstance(cohort.population, Normal):
        variances = cohort.population.sd**2 * plan.estimator.variances
    else:
        variances = plan.estimator.in_columns(cohort.group(0, 1_000_000 if precise else 20_000).reference).var(axis=0)
    return variances[list(plan.scores.values())[plan.judged]]


def for_these_people(
    design: Design, population: Any, responses: Source | None, seed: int, response_options: dict[str, Any]
) -> tuple[Design, Population]:
    """The design and whom to try it on. A design file is shared and served, so it gets nobody's own value."""
    if responses is not None:
        if population is not None:
            raise DesignError("Give either responses or a population.")
        recorded, _, _ = recorded_cohort(design, responses, seed, False, response_options)
        population = summarised(recorded.plausible_population(5_000))
        if population is None:
            raise DesignError(
                f"tune needs the answers of at least {FEWEST_SUMMARISED} people to describe a population, not "
                f"{recorded.size}. State one instead, such as {spelled(population='normal(0, 1)')}."
            )
    elif response_options:
        raise DesignError(f"tune has no argument {next(iter(response_options))}, unless responses are given.")
    people = design.population if population is None else as_population(population)
    if isinstance(people, Values) and not people.text:
        summary = summarised(people.values)
        return design.replace(population=None if summary is None else str(summary)), people
    return (design if population is None else design.replace(population=str(people))), people

"""The simulated examinees of a study: how many, from which population, and how they answer."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from stopwise._checks import whole
from stopwise.design.design import Design
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.files.reading import checked_bank
from stopwise.irt.bank import Bank
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.misfit import parse_misfits
from stopwise.simulation.population import Values, as_population

MOST_EXAMINEES = 10**10


def simulated_cohort(
    design: Design,
    examinees: int | None,
    population: str | ArrayLike | None,
    seed: int,
    truth: Bank | None = None,
    misfit: str | Sequence[str] = (),
) -> Simulated:
    design._scale_check.check_distribution("population", population)
    people = design.population if population is None else as_population(population)
    if examinees is None:
        examinees = 10_000 if design.planner.constraints is None else 500
        if isinstance(people, Values) and not people.text and population is not None:
            examinees = len(people.values)
    bank, misfits = design.bank, parse_misfits(misfit)
    if truth is not None:
        if checked_bank(truth).traits != bank.traits:
            raise DesignError(f"truth must have the same traits as the design's bank: {', '.join(bank.traits)}.")
        bank = truth.of_items(truth.indexes(bank.ids, "The design's bank"))
        if (bank.categories != design.bank.categories).any():
            raise DesignError("truth must give each item the same number of categories as the design's bank does.")
    for each in misfits:
        bank = each.true_bank(bank, seed)
    return Simulated(
        bank,
        people,
        whole("examinees", examinees, most=MOST_EXAMINEES),
        whole("seed", seed, least=0, most=LARGEST_SEED),
        misfits,
        design._unfitted.plan.leading_trait,
    )


def describe(cohort: Simulated) -> str:
    return "; ".join([f"{cohort.size:,} simulated examinees from {cohort.population}", *map(str, cohort.misfits)])

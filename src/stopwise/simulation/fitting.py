"""Fitting exposure parameters by simulation, before any test is given."""

from dataclasses import replace

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.rules.monitor import Stopping
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.population import Population, Values
from stopwise.simulation.run import Pass
from stopwise.simulation.workers import Workers

Admission = tuple[tuple[int, float], ...]

# Examinees per round. Holding one item back pushes up the next, so many small rounds come before the precise ones.
_SETTLING, _MEASURING = (600,) * 30, (2_000, 2_000, 4_000, 4_000, 8_000)
_FEWER_WITH_A_BLUEPRINT = 10
_FIRST_SEED = 2**62  # Far from the seeds that people type, so that a study never reuses these examinees.


def forced_items(plan: Plan) -> Mask:
    """Items that every test holds, and that no cap can apply to."""
    forced = np.isin(np.arange(len(plan.bank)), plan.first_items)
    for row in plan.blueprint.rows if plan.blueprint else ():
        if row.columns.size and row.columns.max() < len(forced) and (row.weights > 0).all():
            forced[row.columns[row.weights.sum() - row.weights < row.low]] = True
    return forced


def with_admission(plan: Plan, admission: Admission) -> Plan:
    assert isinstance(plan.exposure, ExposureCap)
    return replace(plan, exposure=replace(plan.exposure, admission=admission))


def fit_admission(plan: Plan, stopping: Stopping, population: Population, workers: Workers) -> Admission:
    """Each item's chance of being open to an examinee: the cap divided by how often it is given when it is open."""
    assert isinstance(plan.exposure, ExposureCap)
    cap, forced = plan.exposure.cap, forced_items(plan)
    room = cap * np.count_nonzero(~forced) + forced.sum()
    if room < stopping.min_items:
        raise _cannot_meet(plan, f"{len(plan.bank):,} items then fill tests of only {room:.1f} items")
    if isinstance(population, Values):
        # A round sees only the first values, which may be sorted.
        population = Values(np.random.default_rng(_FIRST_SEED).permutation(population.values))
    scale = _FEWER_WITH_A_BLUEPRINT if plan.blueprint else 1
    chances = np.ones(len(forced))
    given, offered = np.zeros((2, len(forced)))
    measured = sum(_MEASURING) // scale
    aim = cap - np.sqrt(cap * (1 - cap) / measured)
    for round_, size in enumerate(size // scale for size in _SETTLING + _MEASURING):
        values = (
            population
            if not isinstance(population, Values)
            else Values(np.roll(population.values, 7919 * round_, axis=0))
        )
        cohort = Simulated(plan.bank, values, size, _FIRST_SEED + round_, leading_trait=plan.leading_trait)
        job = Pass(with_admission(plan, _listed(chances)), (stopping,), cohort, None)
        counts = workers.run(job, "Fitting the exposure cap")[0, "exposure"]
        # Earlier rounds fade quickly while the chances are settling, and count in full once they have.
        memory = 0.3 if round_ <= len(_SETTLING) else 1.0
        given, offered = memory * given + counts, memory * offered + size * chances
        chances = np.where(forced, 1, np.clip(aim * offered / np.maximum(given, 1e-9), aim / 2, 1))
    highest = counts[~forced].max(initial=0) / size
    if highest > cap + 0.005 + 5 * np.sqrt(cap * (1 - cap) / size):
        raise _cannot_meet(plan, f"under {stopping.rule}, an item is still given to {highest:.0%} of examinees")
    return _listed(chances)


def _listed(chances: Floats) -> Admission:
    return tuple((int(item), round(float(chances[item]), 6)) for item in np.flatnonzero(chances < 1))


def _cannot_meet(plan: Plan, why: str) -> DesignError:
    return DesignError(f"This bank cannot meet {plan.exposure}: {why}. Raise the cap, shorten the test or add items.")

"""Meeting a demand on exposure: which cap to set, and on whom to count the items' use."""

from dataclasses import replace

import numpy as np

from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Eligibility, ExposureCap
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import examinee_keys
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.demands import Estimates
from stopwise.simulation.exposure.counts import BandCounts
from stopwise.simulation.exposure.fitting import forced_items
from stopwise.simulation.exposure.trials import Simulees
from stopwise.simulation.population import Values
from stopwise.study.tuning.families import rounded

_LEAST_ROOM, _ROOM_IN_ERRORS = 0.02, 6
"""A cap holds dozens of items at its own level, so only one a little below a demand can be shown to meet it."""
_MOST_ITEMS, _POOL, _IN_EACH_BAND = 200, 1_000_000, 10_000


def cap_of(design: Design) -> ExposureCap | None:
    """Not yet fitted."""
    exposure = design._unfitted.plan.exposure
    return exposure if isinstance(exposure, ExposureCap) else None


def capped_below(design: Design, bound: float, examinees: int) -> Design:
    """The design with a cap that so many examinees can show to be under the bound. Its own keeps method and bands."""
    own = cap_of(design)
    in_a_band = examinees / (1 + len(own.bands if own else ()))
    room = _ROOM_IN_ERRORS * ((1 - bound) / bound / in_a_band) ** 0.5
    cap = rounded(bound * (1 - min(max(room, _LEAST_ROOM), 0.5)))
    if own is not None and own.cap <= cap:
        return design
    return design.replace(exposure=str(Eligibility(cap) if own is None else replace(own, cap=cap)))


def even_over_bands(plan: Plan, cohort: Simulated) -> Values | None:
    """People who come from the cap's bands in turn, if it has any. The population has too few in the outer ones."""
    if not (isinstance(plan.exposure, ExposureCap) and plan.exposure.bands):
        return None
    simulees = Simulees(plan, cohort.population, plan.exposure.bands, _POOL, cohort.seed)
    keys = examinee_keys(cohort.seed, np.arange(len(simulees.pools) * _IN_EACH_BAND))
    rising = simulees.thetas(keys).reshape(-1, _IN_EACH_BAND)
    return Values(rising[:, np.argsort(keys[:_IN_EACH_BAND])].T.ravel())


def highest_exposures(plan: Plan, counted: BandCounts) -> Estimates:
    """Of the items that are not forced, in whichever band."""
    shares = counted.counts[:, ~forced_items(plan)[counted.items]] / np.maximum(counted.examinees, 1)[:, None]
    highest, people = np.sort(np.append(shares, 0))[None, -_MOST_ITEMS:], max(counted.examinees.min(), 1)
    return Estimates(highest, np.sqrt(highest * (1 - highest) / people), np.full(highest.shape, people))

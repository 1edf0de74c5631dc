"""Fitting exposure parameters by simulation, before any test is given."""

import math
from dataclasses import replace

import numpy as np

from stopwise._checks import number
from stopwise._kernels import Floats, Mask
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.rules.monitor import Stopping
from stopwise.simulation.exposure.supply import Supply
from stopwise.simulation.exposure.trials import Simulees, Trial, run_trial, stratum_size
from stopwise.simulation.population import Population
from stopwise.simulation.workers import Workers

Admission = tuple[tuple[int, float], ...]

# Examinees in each band: in a round while the chances are settling, and in all once they have. They go by whether there
# is a blueprint, which makes a test hundreds of times as costly, and whether there are bands.
_EFFORTS = {
    (False, False): (500, 12_000),
    (False, True): (200, 4_000),
    (True, False): (128, 1_500),
    (True, True): (64, 1_000),
}
_MOST_ROUNDS, _MOST_FAILURES = 60, 4
_OVERRULED_SHARE_OF_CAP = 0.02
_MARGIN_IN_ERRORS = 2
_COHORT, _WIDEST_SWING = 10_000, 0.07
_MEMORY_WHILE_SETTLING, _MEMORY_ONCE_SETTLED = 0.3, 0.7
_STEPS_AHEAD, _LARGEST_STEP = 4, 0.3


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
    """Each item's chance of being open to an examinee: the cap divided by how often it is given when it is open.

    With bands, that is in the band where it is given most.
    """
    assert isinstance(plan.exposure, ExposureCap)
    cuts, (low, high) = plan.exposure.bands, plan.estimator.theta_range
    if cuts and plan.measured:
        raise DesignError(
            f"{plan.exposure} needs a bank of one trait, since with several an examinee is in no one band. "
            "Drop bands, and see exposure_by_theta for what the overall cap gives along each trait."
        )
    for cut in cuts:
        number("A cut point of the exposure bands, which is on the theta scale,", cut, above=low, below=high)
    if plan.exposure.cap == 1:
        return ()
    forced = forced_items(plan)
    supply = Supply(plan, stopping, forced)
    supply.check_by_counting()
    simulees, has_bands = Simulees(plan, population, cuts), bool(cuts)
    settling, measured = _EFFORTS[plan.blueprint is not None, has_bands]
    # A bank that has only just enough items has none to spare for a margin.
    for with_margin in (True, False):
        fit = _Fit(plan, simulees, measured, with_margin, forced)
        if plan.blueprint:
            # The same items are wanted most without the blueprint, where the rounds cost next to nothing.
            rough = _Fit(replace(plan, blueprint=None), simulees, measured, with_margin, forced)
            rough.run(stopping, _EFFORTS[False, has_bands][0], workers)
            fit.chances = rough.chances
        holds_cap, last = fit.run(stopping, settling, workers)
        if holds_cap:
            return _listed(fit.chances)
        if supply.is_hopeless(last):
            break
    raise supply.explained(last)


class _Fit:
    """A fixed-point iteration. Holding one item back pushes up the next, so small rounds come before the large ones.

    Attributes:
        measured: How many examinees in each band the result is to rest on.
        examinees: How many it rests on so far.
        with_margin: Whether it aims below the cap, to allow for its own error and for the luck of a cohort.
    """

    def __init__(self, plan: Plan, simulees: Simulees, measured: int, with_margin: bool, forced: Mask) -> None:
        assert isinstance(plan.exposure, ExposureCap)
        self.plan, self.cap, self.measured, self.forced = plan, plan.exposure.cap, measured, forced
        self.simulees, self.with_margin = simulees, with_margin
        # A cohort has few people in a rare band, so exposure swings most there; and a margin there costs least.
        in_cohort = np.maximum(_COHORT * simulees.shares, 1)
        self._swing = np.minimum(np.sqrt((1 - self.cap) / (self.cap * in_cohort)), _WIDEST_SWING)
        # An item that is over the cap at this chance is being given although it is held back.
        self.lowest = self.cap / 2
        self.chances = np.ones(len(forced))
        self.examinees, self._offered = 0.0, np.zeros(len(forced))
        # How often each item is given when it is open, in each band.
        self._demand = np.zeros((len(plan.exposure.bands) + 1, len(forced)))

    def run(self, stopping: Stopping, smallest: int, workers: Workers) -> tuple[bool, Trial]:
        """Improve the chances until they are precise enough. Returns whether they hold the cap, and the last round."""
        smallest, size, failures = max(smallest, stratum_size(self.cap)), 0, 0
        for round_ in range(_MOST_ROUNDS):
            size, checking = max(size, smallest), self.examinees >= self.measured
            plan = with_admission(self.plan, _listed(self.chances))
            trial = run_trial(plan, stopping, self.simulees, self.chances, size, round_, workers)
            if checking and not self._too_high(trial.exposure, 2 * self._error(size)).any():
                return True, trial
            error = math.hypot(self._error(size), self._error(self.examinees or math.inf))
            too_high = self._too_high(trial.exposure, 3.5 * error)
            failures += checking or bool((too_high & (self.chances == self.lowest)).any())
            if failures == _MOST_FAILURES:
                break
            settled = not too_high.any() and self._balanced(trial.exposure, size)
            # Where tests run out of open items, a small change can have a large effect, so the result is checked.
            tight = trial.overruled > _OVERRULED_SHARE_OF_CAP * self.cap
            self._learn(trial.exposure, size, settled, 0 if tight else _STEPS_AHEAD)
            if self.examinees < self.measured:
                size = math.ceil(min(self.examinees, self.measured - self.examinees)) if settled else 0
            elif settled and not tight:
                return True, trial
            else:
                size = self.measured
        return False, trial

    @property
    def _expected(self) -> Floats:
        """Each item's exposure in each band, at the present chances."""
        return self._demand * self.chances

    def _error(self, size: float) -> float:
        return math.sqrt(self.cap * (1 - self.cap) / size)

    def _too_high(self, exposure: Floats, allowance: float) -> Mask:
        return (exposure.max(axis=0) > self.cap + allowance) & ~self.forced

    def _balanced(self, exposure: Floats, size: int) -> bool:
        """Whether the restricted items together were given as often as expected. That shows drift in a small round."""
        items = np.flatnonzero((self.chances < 1) & (self.chances > self.lowest))
        if not self.examinees or not items.size:
            return bool(self.examinees)
        band = self._demand[:, items].argmax(axis=0)
        found, expected = size * exposure[band, items].sum(), size * self._expected[band, items].sum()
        return bool(abs(found - expected) <= 0.01 * expected + 2 * math.sqrt(expected))

    def _learn(self, exposure: Floats, size: int, settled: bool, steps_ahead: int) -> None:
        memory = _MEMORY_ONCE_SETTLED if settled else _MEMORY_WHILE_SETTLING
        self.examinees = size + (self.examinees if settled else memory * self.examinees)
        earlier, self._offered = memory * self._offered, memory * self._offered + size * self.chances
        self._demand = (earlier * self._demand + size * exposure) / self._offered
        # Tests stay as long, so what one item gives up goes to others. Handing it on now, by raising all the odds of a
        # band alike, saves rounds and brings the earlier ones up to date.
        lengths = self._expected.sum(axis=1)
        for _ in range(steps_ahead):
            self.chances = self._chances_for_demand()
            slope = (self._demand * (1 - self._demand)).clip(0)
            shift = (lengths - self._expected.sum(axis=1)) / (slope * self.chances).sum(axis=1).clip(1e-9)
            self._demand += slope * shift.clip(-_LARGEST_STEP, _LARGEST_STEP)[:, None]
        self.chances = self._chances_for_demand()

    def _chances_for_demand(self) -> Floats:
        # The demand for an item that nearly everyone wants is known best, so the best items lose least to the margin.
        relative_error = np.sqrt((1 - self._demand).clip(0.1) / (self.cap * self.measured))
        margin = np.maximum(_MARGIN_IN_ERRORS * relative_error, self._swing[:, None]) if self.with_margin else 0
        demand = (self._demand * (1 + margin)).max(axis=0).clip(1e-9)
        return np.where(self.forced, 1, (self.cap / demand).clip(self.lowest, 1))


def _listed(chances: Floats) -> Admission:
    return tuple((int(item), round(float(chances[item]), 6)) for item in np.flatnonzero(chances < 1))

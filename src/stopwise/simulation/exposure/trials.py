"""The simulated tests from which an exposure cap is fitted, and what they show of each item's exposure."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stopwise._kernels import Bits, Floats, Ints, kernel
from stopwise.engine.constraints.exposure import is_held_back
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import Purpose, examinee_keys, uniform
from stopwise.irt.estimators.base import in_column
from stopwise.rules.monitor import Stopping
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.exposure.counts import band_between
from stopwise.simulation.population import Population
from stopwise.simulation.run import administer
from stopwise.simulation.workers import Sums, Workers

_FIRST_SEED = 2**62  # Far from the seeds that people type, so that a study never reuses these examinees.
_POOL = 50_000
_WIDTH_OF_EMPTY_TAIL = 0.5


class Simulees:
    """Draws as many people from each band, however few of the population lie there, spread evenly through it."""

    def __init__(
        self, plan: Plan, population: Population, cuts: tuple[float, ...], size: int = _POOL, seed: int = _FIRST_SEED
    ) -> None:
        self.people = Simulated(plan.bank, population, size, seed, leading_trait=plan.leading_trait)
        keys = examinee_keys(seed, np.arange(size))
        # Random numbers in place of 0, 1, 2 and so on, because given values may be sorted.
        thetas = self.people.thetas(keys, (keys >> np.uint64(1)).astype(np.int64))
        leading = in_column(thetas, plan.leading_trait)
        order = np.argsort(leading)
        band = band_between(cuts, leading[order])
        self.pools = [thetas[order[band == each]] for each in range(len(cuts) + 1)]
        self.shares = np.array([len(pool) / size for pool in self.pools])
        for each, pool in enumerate(self.pools):
            if not len(pool):
                # The cap is to hold for whoever turns up there all the same.
                ends = (cuts[0] - _WIDTH_OF_EMPTY_TAIL, *cuts, cuts[-1] + _WIDTH_OF_EMPTY_TAIL)
                self.pools[each] = np.linspace(ends[each], ends[each + 1], 1_000, endpoint=False)

    def thetas(self, keys: Bits) -> Floats:
        """In rising order."""
        luck = uniform(keys, Purpose.TRUE_THETA).reshape(len(self.pools), -1)
        quantiles = (np.arange(luck.shape[1]) + luck) / luck.shape[1]
        places = zip(self.pools, quantiles, strict=True)
        return np.concatenate([pool[(own * len(pool)).astype(np.int64)] for pool, own in places])


@dataclass(frozen=True)
class Trial:
    """One round of tests.

    Attributes:
        tests: For each band, a row of items for each examinee, padded with -1.
        exposure: For each band, an estimate of each item's.
        overruled: How many held-back items a test had to be given, on average, in the band where that is most.
    """

    tests: Ints
    exposure: Floats
    overruled: float


def run_trial(
    plan: Plan,
    stopping: Stopping,
    simulees: Simulees,
    chances: Floats,
    size: int,
    number: int,
    workers: Workers,
) -> Trial:
    """Test `size` fresh people in each band, under a plan that admits items by those `chances`."""
    bands = len(simulees.pools)
    keys = examinee_keys(_FIRST_SEED + 1 + number, np.arange(bands * size))
    people, thetas = simulees.people, simulees.thetas(keys)

    def items_given(first: int, count: int) -> Sums:
        rows = np.arange(first, first + count)
        (monitor,) = administer(plan, [stopping], people.sitting(rows, keys[rows], thetas[rows]))
        codes, tests = monitor.answer_codes().T, np.full((count, plan.max_items), -1)
        tests[:, : codes.shape[1]] = np.where(codes >= 0, plan.bank.items.item_of_code[codes], -1)
        return {"tests": [tests]}

    tests = np.concatenate(workers.run(items_given, plan, len(keys), "Fitting the exposure cap")["tests"])
    strata = max(size // stratum_size(chances.min()), 1)
    uses, scratch = np.zeros((bands, len(chances))), np.zeros(len(chances))
    overruled = np.zeros(bands)
    for band, own in enumerate(uses):
        for first, last in pairwise(band * size + size * np.arange(strata + 1) // strata):
            overruled[band] += _add_stratum(tests[first:last], keys[first:last], chances, scratch, own)
    return Trial(tests.reshape(bands, size, -1), uses / size, overruled.max() / size)


def stratum_size(chance: float) -> int:
    """So many that an item is open to one of them at least, 997 times in 1,000."""
    return math.ceil(6 / chance)


@kernel
def _add_stratum(tests: Ints, keys: Bits, chances: Floats, opened: Floats, uses: Floats) -> int:
    """Weight each use of an item by the chance of its lot, over how often that lot fell among these people.

    That takes the luck of the draw out of the estimate, which is most of the error for a popular item. `opened` is
    scratch space, of zeros before and after. Returns how many of the uses were of held-back items.
    """
    size, overruled = len(tests), 0
    for row in range(size):
        for item in tests[row]:
            if item < 0:
                break
            chance = chances[item]
            if opened[item] == 0:
                for key in keys:
                    opened[item] += 0 if is_held_back(key, item, chance) else 1
            held = is_held_back(keys[row], item, chance)
            overruled += held
            uses[item] += size * ((1 - chance) / (size - opened[item]) if held else chance / opened[item])
    for row in range(size):
        for item in tests[row]:
            opened[item] = 0
    return overruled

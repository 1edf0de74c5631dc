"""Fitting each trait until every item that is left has an estimate that can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from stopwise._kernels import Floats
from stopwise.calibration.checks.drift import drifted
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.free_items import FEWEST_ITEMS, WITH_COMMON_SLOPE, FreeItems
from stopwise.calibration.item_pool import PoolItem
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.linking import copies, linked
from stopwise.calibration.maximization import estimate
from stopwise.calibration.populations import crossed
from stopwise.calibration.reading.answers import Answers
from stopwise.errors import DesignError, ResponseError, listed
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank
from stopwise.irt.categories import Categories

FEWEST_PEOPLE = {"1pl": 50, "pcm": 50, "2pl": 100, "graded": 100, "gpcm": 100, "3pl": 200}
FEWEST_OTHER_ANSWERS, MOST_PARAMETERS = 5, 5_000
WIDEST_SLOPE_ERROR, WIDEST_LOCATION_ERROR, WIDEST_MEAN_ERROR = 1.5, 2.0, 1.0
_MOST_FITS = 20
_WITH_OWN_SLOPE = {"1pl": "2pl", "pcm": "gpcm"}

BACKWARDS, FLAT, DRIFT = "backwards", "flat", "drift"
Reason = tuple[str, str]
"""The name of a check, and what it found of one item."""


@dataclass
class Fits:
    """Every trait's estimates, and what they were made from.

    Attributes:
        divisions: Of the people. Each combination of their groups has its own mean and SD.
        traits: By name, for those that have any item left.
        left_out: By id, why an item has no estimate.
        freed: The ids of the anchors that drifted.
    """

    answers: Answers
    anchors: Bank | None
    pool: dict[str, PoolItem]
    divisions: Mapping[str, Groups]
    frees_anchors: bool = True
    traits: dict[str, Estimates] = field(default_factory=dict)
    left_out: dict[str, Reason] = field(default_factory=dict)
    freed: list[str] = field(default_factory=list)


def fit_traits(fits: Fits) -> Fits:
    """Fill in the `traits`, and what was left out and freed."""
    answers, pool = fits.answers, fits.pool
    people = (answers.responses.categories >= 0).any(axis=1).sum()
    new = [item.model for id, item in pool.items() if id in answers.models]
    if people < (needed := min(FEWEST_PEOPLE[model] for model in new or FEWEST_PEOPLE)):
        raise ResponseError(
            f"{answers.raw.name}: the fit would have answers from {people:,} people, and at least {needed} are needed. "
            "Collect more: 500 or more give useful estimates."
        )
    for trait in dict.fromkeys(item.trait for item in pool.values()):
        fit = _TraitFit(fits, trait)
        if estimates := fit.run():
            fits.traits[trait] = estimates
        fits.freed += fit.freed
    if not fits.traits:
        reasons = listed([f"{id}: {why} ({check})." for id, (check, why) in fits.left_out.items()])
        raise ResponseError(f"{answers.raw.name}: no item could be calibrated.\n{reasons}")
    return fits


class _TraitFit:
    """`free` are the ids of the items that are being estimated, and `held` those of the anchors that hold the scale."""

    def __init__(self, fits: Fits, trait: str) -> None:
        self.fits, self.trait, self.pool = fits, trait, fits.pool
        ids = [id for id, item in self.pool.items() if item.trait == trait]
        self.free = [id for id in ids if id in fits.answers.models]
        self.held = [id for id in ids if id not in fits.answers.models and self.pool[id].counts.any()]
        self.freed: list[str] = []

    def run(self) -> Estimates | None:
        """None if no item is left."""
        self._leave_out(self._copies())
        for _ in range(_MOST_FITS):
            self._leave_out({id: why for id in self.free if (why := self._too_few_answers(id))})
            self._leave_out(self._unlinked())
            if len(self.free) < FEWEST_ITEMS and not self.held:
                self._leave_out(dict.fromkeys(self.free, ("too few items", f"a scale takes {FEWEST_ITEMS} items")))
                return None
            if doubts := self._backwards_under_a_common_slope():
                self._leave_out(doubts)
                continue
            estimates = self._estimate([self.pool[id].model for id in self.free])
            _check_groups(estimates)
            if self.free and (doubts := _unsettled(estimates) or _undetermined(estimates) or _imprecise(estimates)):
                self._leave_out(doubts)
            elif self.held and self.fits.frees_anchors and (moved := drifted(estimates)):
                self._free(moved)
            else:
                return estimates
        raise ResponseError(
            f"The estimates do not settle, even without {len(self.fits.left_out):,} of the items. Check that the items "
            "measure one trait, and try a model with fewer parameters or more people."
        )

    def _categories(self, ids: list[str]) -> Categories:
        return self.fits.answers.responses.categories.take([self.pool[id].column for id in ids], axis=1)

    def _leave_out(self, reasons: dict[str, Reason]) -> None:
        self.fits.left_out |= reasons
        self.free = [id for id in self.free if id not in reasons]

    def _free(self, moved: list[str]) -> None:
        self.held = [id for id in self.held if id not in moved]
        self.freed += moved
        if len(self.freed) > len(self.held):
            raise ResponseError(
                f"{len(self.freed):,} of the {len(self.freed) + len(self.held):,} anchors that were answered do not "
                "fit their parameters, so the rest cannot be trusted to hold the scale. Check the anchors' D, keys "
                "and reversed items, or calibrate without anchors."
            )
        self.free = sorted(self.free + moved, key=lambda id: self.pool[id].column)
        self._leave_out({id: (DRIFT, "its model cannot be estimated here") for id in moved if not self.pool[id].model})

    def _too_few_answers(self, id: str) -> Reason | None:
        counts, model = self.pool[id].counts, self.pool[id].model
        total, others = counts.sum(), counts.sum() - counts.max()
        if total < FEWEST_PEOPLE[model]:
            return "too few answers", f"{total:,} answers, where a {model} item needs {FEWEST_PEOPLE[model]}"
        if others >= FEWEST_OTHER_ANSWERS:
            return None
        who = f"all but {others} of {total:,} people" if others else f"all {total:,} people"
        did = "gave the same answer" if len(counts) > 2 else f"scored {counts.argmax()}"
        return "no variation", f"{who} {did}"

    def _copies(self) -> dict[str, Reason]:
        """Two such columns would pass for one very sharp item, and pull the trait towards it."""
        ids = self.held + [id for id in self.free if not self._too_few_answers(id)]
        originals = copies(self._categories(ids)).items()
        return {ids[copy]: ("copy", f"repeats {ids[first]}") for copy, first in originals if copy >= len(self.held)}

    def _unlinked(self) -> dict[str, Reason]:
        answered, anchors = self._categories(self.free + self.held) >= 0, self.fits.anchors
        is_held = np.arange(answered.shape[1]) >= len(self.free)
        on_scale = is_held if anchors and not self.held else linked(answered, is_held)
        both = np.count_nonzero(answered[:, on_scale].any(axis=1) & answered[:, ~on_scale].any(axis=1))
        why = f"{both} people answered both its set of items and {'the anchors' if anchors else 'the others'}"
        return dict.fromkeys(compress(self.free, ~on_scale), ("not linked", why))

    def _estimate(self, models: list[str]) -> Estimates:
        categories, anchors = self._categories(self.free + self.held), self.fits.anchors
        sizes = np.array([len(self.pool[id].counts) for id in self.free], np.int64)
        items = FreeItems(
            self.free, np.array(models, str), sizes, np.array([self.pool[id].guessing for id in self.free])
        )
        groups = crossed(self.fits.divisions, np.asarray((categories >= 0).any(axis=1)))
        if (count := items.used.sum() + 2 * (len(groups.names) - 1)) > MOST_PARAMETERS:
            raise DesignError(
                f"There are {count:,} parameters to estimate on one trait; the limit is "
                f"{MOST_PARAMETERS:,}. Calibrate some items, and then the rest with those as anchors."
            )
        held = anchors and anchors.of_trait(
            anchors.traits.index(self.trait) if self.trait else 0, anchors.indexes(self.held)
        )
        return estimate(Likelihood(categories, items, held, groups, self.trait))

    def _backwards_under_a_common_slope(self) -> dict[str, Reason]:
        """A common slope would hide them, so each item is first given its own."""
        models = [self.pool[id].model for id in self.free]
        if set(models).isdisjoint(WITH_COMMON_SLOPE):
            return {}
        return _backwards(self._estimate([_WITH_OWN_SLOPE.get(model, model) for model in models]))


def _unsettled(estimates: Estimates) -> dict[str, Reason]:
    # One runaway item keeps others moving, so the steepest go first.
    steepness = np.abs(estimates.values[: estimates.likelihood.free, 0]) * estimates.unsettled
    worst = estimates.unsettled & (steepness >= steepness.max() / 2)
    return dict.fromkeys(compress(estimates.bank.ids, worst), ("no convergence", "the estimates do not settle"))


def _undetermined(estimates: Estimates) -> dict[str, Reason]:
    """The items that weigh most in the direction in which the likelihood is flat."""
    if estimates.covariance is not None:
        return {}
    weights = _flattest(estimates)[: estimates.likelihood.free]
    worst = compress(estimates.bank.ids, weights >= weights.max() / 2)
    return dict.fromkeys(worst, ("undetermined", "no standard errors"))


def _imprecise(estimates: Estimates) -> dict[str, Reason]:
    errors, reasons = estimates.standard_errors, {}
    # One rare category may be placed loosely without harm, so the item's best threshold is judged.
    of_locations = np.nanmin([each.to_numpy() for each in errors if each.name.startswith("b")], axis=0)
    for id, a, se, location_se in zip(*estimates.parameters["id", "a"], errors["a_se"], of_locations, strict=True):
        if a < 2 * se and a < 1:
            reasons[id] = FLAT, f"slope {a:z.2f}, SE {se:.2f}"
        elif se > WIDEST_SLOPE_ERROR or location_se > WIDEST_LOCATION_ERROR:
            reasons[id] = "imprecise", f"SE {se:.2f} for the slope and {location_se:.2f} for the location"
    return reasons | _backwards(estimates)


def _check_groups(estimates: Estimates) -> None:
    """A group that has no place on the scale would take the origin, the unit and its own items with it."""
    likelihood = estimates.likelihood
    if likelihood.group_count == 1:
        return
    if estimates.covariance is None:
        looseness, limit = _flattest(estimates)[likelihood.free :], 0.25
    else:
        looseness = np.sqrt(estimates.covariances_by_row()[likelihood.free :, 0, 0])
        limit = WIDEST_MEAN_ERROR * estimates.populations[likelihood.largest, 1]
    if looseness.max() > limit:
        raise ResponseError(
            f"The answers do not show where the group {likelihood.group_names[looseness.argmax()]} "
            f"lies{estimates.on_trait}. Its people may nearly all give the lowest or the highest answers, or share too "
            "few items with the others. Merge it with another group, or leave its people out."
        )


def _flattest(estimates: Estimates) -> Floats:
    """Each row's share of the direction in which the likelihood is flattest."""
    information = np.nan_to_num(estimates.information())
    shares = np.append(np.linalg.eigh(information)[1][:, 0] ** 2, 0)
    return shares[estimates.likelihood.places].sum(axis=1)


def _backwards(estimates: Estimates) -> dict[str, Reason]:
    return {
        id: (BACKWARDS, f"slope {slope:.2f}")
        for item, (id, slope) in enumerate(estimates.parameters["id", "a"].rows())
        if slope < 0 and slope < -2 * (estimates.standard_errors["a_se"][item] or 0)
    }

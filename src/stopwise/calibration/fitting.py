"""Fitting one trait until every item that is left has an estimate that can be trusted."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints
from stopwise.calibration.checks import drifted
from stopwise.calibration.estimation import Estimates, Likelihood, estimate
from stopwise.calibration.fitted import FittedTrait
from stopwise.calibration.free_items import WITH_COMMON_SLOPE, FreeItems
from stopwise.calibration.linking import FEWEST_LINKING, copies, linked
from stopwise.calibration.populations import crossed
from stopwise.errors import DesignError, ResponseError
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank

FEWEST_PEOPLE = {"1pl": 50, "pcm": 50, "2pl": 100, "graded": 100, "gpcm": 100, "3pl": 200}
FEWEST_ITEMS, FEWEST_OTHER_ANSWERS, MOST_PARAMETERS = 3, 5, 5_000
WIDEST_SLOPE_ERROR, WIDEST_LOCATION_ERROR, WIDEST_MEAN_ERROR = 1.5, 2.0, 1.0
_MOST_FITS = 20
_WITH_OWN_SLOPE = {"1pl": "2pl", "pcm": "gpcm"}

BACKWARDS, FLAT, DRIFT = "backwards", "flat", "drift"
Reason = tuple[str, str]
"""The name of a check, and a sentence."""


@dataclass(frozen=True)
class Pool:
    """Every item, anchors first, and the answers to them.

    Attributes:
        categories: The people's rows, and after them a row for each category that nobody used.
        models: For an anchor, the model that it gets if it is freed; empty if there is none.
    """

    ids: list[str]
    categories: NDArray[np.int8]
    people: int
    models: NDArray[np.str_]
    sizes: Ints
    guessing: Floats
    counts: list[Ints]

    @classmethod
    def of(cls, ids: list[str], answers: NDArray[np.int8], models: list[str], sizes: Ints, guessing: Floats) -> "Pool":
        """An unused category has no finite estimate, so it gets one answer, from somebody who gave no other.

        That keeps each option's own category, and moves the other parameters by next to nothing.
        """
        counts = [
            np.bincount(column + 1, minlength=size + 1)[1:] for column, size in zip(answers.T, sizes, strict=True)
        ]
        unused = [
            (item, category)
            for item, each in enumerate(counts)
            if np.count_nonzero(each) > 1
            for category in np.flatnonzero(each == 0)
        ]
        added = np.full((len(unused), len(ids)), -1, np.int8)
        for row, (item, category) in enumerate(unused):
            added[row, item] = category
        categories = np.vstack([answers, added]) if unused else answers
        return cls(ids, categories, len(answers), np.array(models, "U6"), sizes, guessing, counts)

    def for_every_row(self, groups: Groups) -> Groups:
        """An added row joins the group that gave most answers to its item."""
        answers, added = np.split(self.categories, [self.people])
        places = [np.bincount(groups.places[answers[:, item] >= 0]).argmax() for item in added.argmax(axis=1)]
        return Groups(groups.names, np.append(groups.places, places).astype(np.int64))


@dataclass
class TraitFit:
    """Items are known by their places in the pool.

    Attributes:
        anchors: The bank of this trait's anchors, whose places are at first `held`.
        divisions: Of the pool's rows. Each combination of their groups has its own mean and SD.
        left_out: Why each item has no estimate.
        freed: The anchors that drifted.
    """

    name: str
    pool: Pool
    free: list[int]
    held: list[int]
    anchors: Bank | None
    divisions: list[Groups]
    left_out: dict[int, Reason] = field(default_factory=dict)
    freed: list[int] = field(default_factory=list)

    def run(self) -> FittedTrait | None:
        """None if no item is left."""
        self.held = [item for item in self.held if self.pool.counts[item].any()]
        self._leave_out(self._copies())
        for _ in range(_MOST_FITS):
            self._leave_out({item: why for item in self.free if (why := self._too_few_answers(item))})
            self._leave_out(self._unlinked())
            if len(self.free) < FEWEST_ITEMS and not self.held:
                few = f"Fewer than {FEWEST_ITEMS} items of its trait are left, which is too few to define a scale."
                self._leave_out(dict.fromkeys(self.free, ("too few items", few)))
                return None
            if doubts := self._backwards_under_a_common_slope():
                self._leave_out(doubts)
                continue
            estimates = self._estimate(self.pool.models[self.free])
            self._check_groups(estimates)
            if doubts := self._unsettled(estimates) or self._undetermined(estimates) or self._imprecise(estimates):
                self._leave_out(doubts)
                continue
            fitted = self._fitted(estimates)
            if not self.held or not self._free(drifted(fitted)):
                return fitted
        raise ResponseError(
            f"The estimates do not settle, even without {len(self.left_out):,} of the items. Check that the items "
            "measure one trait, and try a model with fewer parameters or more people."
        )

    def _leave_out(self, reasons: dict[int, Reason]) -> None:
        self.left_out |= reasons
        self.free = [item for item in self.free if item not in reasons]

    def _free(self, ids: list[str]) -> bool:
        moved = [item for item in self.held if self.pool.ids[item] in ids]
        self.held = [item for item in self.held if item not in moved]
        self.freed += moved
        if len(self.freed) > len(self.held):
            raise ResponseError(
                f"{len(self.freed):,} of the {len(self.freed) + len(self.held):,} anchors that were answered do not "
                "fit their parameters, so the rest cannot be trusted to hold the scale. Check the anchors' D, keys "
                "and reversed items, or calibrate without anchors."
            )
        self.free = sorted(self.free + moved)
        why = "It has drifted, and its model cannot be estimated here."
        self._leave_out({item: (DRIFT, why) for item in moved if not self.pool.models[item]})
        return bool(moved)

    def _too_few_answers(self, item: int) -> Reason | None:
        counts, model = self.pool.counts[item], self.pool.models[item]
        total, others = int(counts.sum()), int(counts.sum() - counts.max())
        if not total:
            return "too few answers", "Nobody answered it."
        if total < FEWEST_PEOPLE[model]:
            return "too few answers", f"It has {total:,} answers, and a {model} item needs {FEWEST_PEOPLE[model]}."
        if others >= FEWEST_OTHER_ANSWERS:
            return None
        who = f"All but {others} of {total:,} people" if others else f"All {total:,} people"
        did = "gave the same answer" if len(counts) > 2 else f"scored {counts.argmax()} on it"
        return "no variation", f"{who} {did}, so it cannot be placed on the scale."

    def _copies(self) -> dict[int, Reason]:
        """Two such columns would pass for one very sharp item, and pull the trait towards it."""
        items = self.held + [item for item in self.free if not self._too_few_answers(item)]
        why = "Its answers repeat those to {}. Check that its column holds the right item."
        return {
            items[copy]: ("copy", why.format(self.pool.ids[items[original]]))
            for copy, original in copies(self.pool.categories[:, items]).items()
            if copy >= len(self.held)
        }

    def _unlinked(self) -> dict[int, Reason]:
        answered = self.pool.categories[:, self.free + self.held] >= 0
        is_held = np.arange(answered.shape[1]) >= len(self.free)
        on_scale = is_held if self.anchors and not self.held else linked(answered, is_held)
        both = np.count_nonzero(answered[:, on_scale].any(axis=1) & answered[:, ~on_scale].any(axis=1))
        why = (
            f"{both} {'person' if both == 1 else 'people'} answered both its set of items and "
            f"{'those on the scale of the anchors' if self.anchors else 'the other items'}, and it takes "
            f"{FEWEST_LINKING} to link them."
        )
        return {
            item: ("not linked", why) for item, is_linked in zip(self.free, on_scale, strict=False) if not is_linked
        }

    def _groups(self) -> Groups:
        return crossed(self.divisions, np.asarray((self.pool.categories[:, self.free + self.held] >= 0).any(axis=1)))

    def _held_bank(self) -> Bank | None:
        return self.anchors and self.anchors.of_items(self.anchors.indexes(self.pool.ids[item] for item in self.held))

    def _estimate(self, models: NDArray[np.str_]) -> Estimates:
        pool = self.pool
        forms = FreeItems(models, pool.sizes[self.free], pool.guessing[self.free])
        groups = self._groups()
        if (count := forms.used.sum() + 2 * (len(groups.names) - 1)) > MOST_PARAMETERS:
            raise DesignError(
                f"There are {count:,} parameters to estimate on one trait; the limit is "
                f"{MOST_PARAMETERS:,}. Calibrate some items, and then the rest with those as anchors."
            )
        categories = pool.categories.take(self.free + self.held, axis=1)
        return estimate(Likelihood(categories, forms, self._held_bank(), groups.places))

    def _check_groups(self, estimates: Estimates) -> None:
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
            names, of = self._groups().names, f" on {self.name}" if self.name else ""
            raise ResponseError(
                f"The answers do not show where the group {names[looseness.argmax()]} lies{of}. "
                "Its people may nearly all give the lowest or the highest answers, or share too few items with the "
                "others. Merge it with another group, or leave its people out."
            )

    def _backwards_under_a_common_slope(self) -> dict[int, Reason]:
        """A common slope would hide them, so each item is first given its own."""
        models = self.pool.models[self.free]
        if not np.isin(models, WITH_COMMON_SLOPE).any():
            return {}
        estimates = self._estimate(np.array([_WITH_OWN_SLOPE.get(model, model) for model in models]))
        slopes, errors = estimates.parameters["a"], estimates.standard_errors["a_se"].fill_null(0)
        return {item: _backwards(a) for item, a, se in zip(self.free, slopes, errors, strict=True) if a < -2 * se}

    def _unsettled(self, estimates: Estimates) -> dict[int, Reason]:
        why = "Its estimates do not converge. That happens when an item is worked out from others, as a sum is."
        items = np.flatnonzero(estimates.unsettled)
        # One runaway item keeps others moving, so the steepest go first.
        steepness = np.abs(estimates.values[items, 0])
        return {self.free[item]: ("no convergence", why) for item in items[steepness >= steepness.max(initial=0) / 2]}

    def _undetermined(self, estimates: Estimates) -> dict[int, Reason]:
        """The items that weigh most in the direction in which the likelihood is flat."""
        if not self.free or estimates.covariance is not None:
            return {}
        weights = _flattest(estimates)[: len(self.free)]
        why = "The answers do not determine its parameters, so they have no standard errors."
        return {self.free[item]: ("undetermined", why) for item in np.flatnonzero(weights >= weights.max() / 2)}

    def _imprecise(self, estimates: Estimates) -> dict[int, Reason]:
        if not self.free:
            return {}
        errors = estimates.standard_errors
        # One rare category may be placed loosely without harm, so the item's best threshold is judged.
        locations = errors.select(pl.min_horizontal(pl.col(r"^b\d*_se$"))).to_series()
        reasons = {}
        for item, a, se, location_se in zip(
            self.free, estimates.parameters["a"], errors["a_se"], locations, strict=True
        ):
            if a < -2 * se:
                reasons[item] = _backwards(a)
            elif a < 2 * se and a < 1:
                reasons[item] = FLAT, f"Its answers hardly follow the trait (slope {a:z.2f}, SE {se:.2f})."
            elif se > WIDEST_SLOPE_ERROR or location_se > WIDEST_LOCATION_ERROR:
                why = (
                    f"Its estimates are too uncertain (SE {se:.2f} for the slope, {location_se:.2f} for the location)."
                )
                reasons[item] = "imprecise", why
        return reasons

    def _fitted(self, estimates: Estimates) -> FittedTrait:
        ids = pl.Series("id", [self.pool.ids[item] for item in self.free], pl.String)
        tables = [estimates.parameters.select(ids, pl.all())] if self.free else []
        tables += [held.parameters] if (held := self._held_bank()) else []
        bank = Bank(pl.concat(tables, how="diagonal"))
        categories = self.pool.categories.take(self.free + self.held, axis=1)
        return FittedTrait(self.name, bank, categories, estimates, self._groups().names)


def _flattest(estimates: Estimates) -> Floats:
    """Each row's share of the direction in which the likelihood is flattest."""
    information = np.nan_to_num(estimates.likelihood.observed_information(estimates.values, estimates.at))
    shares = np.append(np.linalg.eigh(information)[1][:, 0] ** 2, 0)
    return np.asarray(shares[estimates.likelihood.places].sum(axis=1))


def _backwards(slope: float) -> Reason:
    return BACKWARDS, f"It runs backwards: people who are higher on the trait score lower on it (slope {slope:.2f})."

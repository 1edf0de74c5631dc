"""Where a bank needs items, and about how many."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.design.suspects import peaks
from stopwise.irt.bank import Bank
from stopwise.report.core.supply import Supply
from stopwise.scale import THETA, Scale

_TAIL, _GOOD = 0.01, 0.75
_MOST_NEW_ITEMS = 500
_COLUMNS = pl.Schema(
    dict.fromkeys(("from_theta", "to_theta", "share", "worst_se"), float)
    | {"new_items": int, "like": str, "test_length": int}
)


@dataclass(frozen=True)
class GoodItem:
    """The item whose peak information is at the upper quartile of those that are not suspect."""

    alone: Bank
    peak_theta: float
    peak: float

    @classmethod
    def of(cls, supply: Supply, suspects: Collection[str]) -> "GoodItem | None":
        sound = np.flatnonzero(~np.isin(supply.bank.ids, list(suspects)))
        if not sound.size:
            return None
        found = peaks(supply.bank.of_items(sound), *supply.theta_range).with_columns(row=sound)
        ranked = found.sort("peak_information", maintain_order=True)
        good = ranked.row(math.ceil(_GOOD * (ranked.height - 1)), named=True)
        return cls(supply.bank.of_items(np.array([good["row"]])), good["peak_theta"], good["peak_information"])

    def copies(self, places: Floats, thetas: Floats) -> Floats:
        """The information of a copy that peaks at each place, shaped (places, thetas)."""
        return self.alone.information(thetas - places[:, None] + self.peak_theta)[..., 0]


def needs(
    supply: Supply, length: int, target: float, people: Floats, suspects: Collection[str], scale: Scale
) -> pl.DataFrame:
    """A row for each range of theta, among the middle 98% of people, in which the items do not allow the target.

    `length` may be above the supply's, since a small bank's tests can grow with it.
    """
    first, last = supply.nearest(np.quantile(people, [_TAIL, 1 - _TAIL]))
    short = (supply.least_se > target) & (first <= supply.thetas) & (supply.thetas <= last)
    good = GoodItem.of(supply, suspects) if short.any() else None
    rows = []
    for low, high in supply.ranges(short):
        inside = (low <= supply.thetas) & (supply.thetas <= high)
        row = [low, high, supply.share_in([(low, high)], people), supply.least_se[inside].max()]
        if good is None:
            rows.append([*row, None, None, None])
            continue
        thetas, wanted = supply.thetas[inside], target**-2 - supply.prior
        existing = supply.bank.information(thetas)
        shortest = max(length, _shortest_test(existing, good.peak, wanted))
        places = new_places(existing, good, thetas, length, wanted) if shortest == length else None
        rows.append([*row, places and len(places), good.alone.ids[0], shortest])
    table = pl.DataFrame(rows, _COLUMNS, orient="row")
    if scale == THETA:
        return table
    scores = [(scale.mean + scale.sd * pl.col(f"{end}_theta")).round(9).alias(f"{end}_score") for end in ("from", "to")]
    return table.select("from_theta", "to_theta", *scores, pl.exclude("from_theta", "to_theta"))


def _shortest_test(existing: Floats, peak: float, wanted: float) -> int:
    """With any number of good items at every theta, beside those that are better still."""
    better = np.where(existing > peak, existing, 0)
    sums = np.cumsum(-np.sort(-better, axis=1), axis=1)
    with_copies = (better > 0).sum(axis=1) + np.ceil((wanted - sums[:, -1]) / peak)
    return int(np.where(sums[:, -1] >= wanted, (sums < wanted).sum(axis=1) + 1, with_copies).max())


def new_places(existing: Floats, good: GoodItem, thetas: Floats, length: int, wanted: float) -> list[float] | None:
    """Where copies should peak, each put where it fills most of what is still lacking; None if it takes too many.

    A new item helps only by as much as it beats the weakest of the `length` that a test would otherwise take.
    """
    length = min(length, existing.shape[1] + _MOST_NEW_ITEMS)
    in_test = np.sort(np.pad(existing, ((0, 0), (length, 0))), axis=1)[:, -length:]
    copies, each = good.copies(thetas, thetas), np.arange(len(thetas))
    places: list[float] = []
    while (lacking := (wanted - in_test.sum(axis=1)).clip(min=0)).any():
        if len(places) == _MOST_NEW_ITEMS:
            return None
        weakest = in_test.argmin(axis=1)
        gains = (copies - in_test[each, weakest]).clip(min=0)
        # Squared, so that the ends of the range, which are furthest short, are not left to the last.
        chosen = ((lacking - gains).clip(min=0) ** 2).sum(axis=1).argmin()
        in_test[each, weakest] += gains[chosen]
        places.append(float(thetas[chosen]))
    return places

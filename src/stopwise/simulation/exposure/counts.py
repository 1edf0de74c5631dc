"""How often items are given, in each band of theta."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Codes, Floats, Ints, Mask, kernel
from stopwise.engine.constraints.exposure import USUAL_BANDS, ExposureCap
from stopwise.engine.plan import Plan
from stopwise.irt.bank import Bank
from stopwise.rules.monitor import Monitor
from stopwise.scale import THETA, Scale


def cut_points(plan: Plan) -> tuple[float, ...]:
    """Those between the bands in which a study counts exposure."""
    return plan.exposure.bands if isinstance(plan.exposure, ExposureCap) and plan.exposure.bands else USUAL_BANDS


def band_between(cuts: tuple[float, ...], thetas: Floats) -> Ints:
    """A theta at a cut point belongs to the band above it."""
    return np.searchsorted(cuts, thetas, side="right")


def band_name(low: float | None, high: float | None, scale: Scale = THETA) -> str:
    """Such as "below -1.5", "-0.5 to 0.5" or "1.5 and above"."""
    start, end = (cut is not None and f"{scale.mean + scale.sd * cut:zg}" for cut in (low, high))
    if start and end:
        return f"{start} to {end}"
    return f"{start} and above" if start else f"below {end}"


@dataclass(frozen=True)
class BandCounts:
    """A sum that holds only the items that were given, since most of a large bank never is.

    Attributes:
        examinees: In each band.
        items: Their places in the bank, in order.
        counts: A row per band and a column for each of `items`.
    """

    examinees: Ints
    items: Ints
    counts: Ints

    @classmethod
    def of(cls, monitor: Monitor, thetas: Floats) -> "BandCounts":
        plan = monitor.block.plan
        cuts = cut_points(plan)
        band, counts = band_between(cuts, thetas), np.zeros((len(cuts) + 1, len(plan.bank)), np.int32)
        _count_items(monitor.block.codes, monitor.length, plan.bank.items.item_of_code, band, counts)
        items = np.flatnonzero(counts.any(axis=0))
        return cls(np.bincount(band, minlength=len(counts)), items, counts[:, items].astype(np.int64))

    def __add__(self, other: "BandCounts") -> "BandCounts":
        items = np.union1d(self.items, other.items)
        counts = np.zeros((len(self.counts), len(items)), np.int64)
        for part in (self, other):
            counts[:, np.searchsorted(items, part.items)] += part.counts
        return BandCounts(self.examinees + other.examinees, items, counts)

    def pooled(self) -> "BandCounts":
        """With everyone in one band."""
        return BandCounts(self.examinees.sum(keepdims=True), self.items, self.counts.sum(axis=0, keepdims=True))

    def described(self, bank: Bank, forced: Mask) -> dict[str, Any]:
        """Columns with a value for each band. Overlap is the mean share of a test that another examinee also gets."""
        size, counts = self.examinees, self.counts.astype(float)
        # The first column stands for no item, and is the highest only where every item given is forced.
        capped = np.column_stack([np.zeros(len(size)), counts * ~forced[self.items]])
        ids = pl.concat([pl.Series([None], dtype=pl.String), bank.parameters["id"].gather(self.items)])
        with np.errstate(invalid="ignore", divide="ignore"):
            highest = capped.max(axis=1) / size
            return {
                "examinees": size,
                "max_exposure": highest,
                "max_exposure_error": np.sqrt(highest * (1 - highest) / size),
                "item": ids.gather(capped.argmax(axis=1)),
                "items_used": np.count_nonzero(counts, axis=1),
                "overlap": (counts * (counts - 1)).sum(axis=1) / ((size - 1) * counts.sum(axis=1)),
            }


@kernel
def _count_items(codes: Codes, lengths: Ints, item_of_code: Ints, band: Ints, counts: Codes) -> None:
    for row in range(len(lengths)):
        for position in range(lengths[row]):
            counts[band[row], item_of_code[codes[position, row]]] += 1

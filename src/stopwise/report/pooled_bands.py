"""Results by theta for figures: a band with few people is joined to its neighbours, so that nobody is left out."""

from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.simulation.metrics.columns import INGREDIENTS, METRICS, metrics_of, of_each_trait
from stopwise.simulation.results import Results

FEWEST_IN_BAND = 20
_BY_BAND = {"lengths", "confusion", *METRICS, *(each.name for each in INGREDIENTS)}


def fewest_in_band(results: Results) -> int:
    return max(min(FEWEST_IN_BAND, results.cohort.size // 20), 1)


def first_bands(counts: Ints, fewest: int) -> list[int]:
    """Where each pool starts. Pools are filled from both ends inward, which keeps the extremes apart."""
    middle = int(counts.argmax())
    below = _ends_of_pools(counts[:middle], fewest)
    above = _ends_of_pools(counts[:middle:-1], fewest)
    starts = [0, *below, *(len(counts) - end for end in reversed(above))]
    if len(starts) > 1 and np.add.reduceat(counts, starts)[len(below)] < fewest:
        del starts[max(len(below), 1)]
    return starts


def _ends_of_pools(counts: Ints, fewest: int) -> list[int]:
    ends, people = [], 0
    for band, count in enumerate(counts):
        people += count
        if people >= fewest:
            ends.append(band + 1)
            people = 0
    return ends


def pooled_by_theta(results: Results) -> pl.DataFrame:
    """Like `by_theta`. A pool holds the bands from `lowest` to `highest`, and stands at its people's mean band."""
    bands, frames = results.cohort.bands, []
    for rule, arm, sums in zip(results.rules, results.arms, results.sums, strict=True):
        for trait, own in zip(arm.plan.trait_names, of_each_trait(sums), strict=True):
            counts = own["lengths"].sum(axis=1)
            starts = first_bands(counts, fewest_in_band(results))
            pooled = {name: np.add.reduceat(own[name], starts) for name in _BY_BAND & own.keys()}
            members = [part[part >= 0] for part in np.split(np.where(counts, np.arange(len(bands)), -1), starts[1:])]
            columns: dict[str, Any] = {
                "rule": rule,
                "trait": trait,
                "theta": [np.average(bands[each], weights=counts[each]) for each in members],
                "lowest": [bands[each[0]] for each in members],
                "highest": [bands[each[-1]] for each in members],
            }
            columns |= {name: values[:-1] for name, values in metrics_of(pooled).items()}
            frames.append(pl.DataFrame(columns, nan_to_null=True))
    return pl.concat(frames, how="diagonal").unique(["rule", "trait", "theta"], maintain_order=True)

"""How good the forecasts are: full-length tests, with every forecast along the way held against the outcome."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Mask
from stopwise.engine.block import Block, Examinees
from stopwise.engine.plan import Plan
from stopwise.engine.projection import PROJECTIONS
from stopwise.engine.trace import Trace
from stopwise.errors import DesignError
from stopwise.rules import curtail_clt
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.metrics.moments import cross_counts, mean_and_error, moments
from stopwise.simulation.population import band_of
from stopwise.simulation.workers import Sums

METHODS = (*PROJECTIONS, "curtail")
SE_STEP, _SE_BINS = 0.005, 201
_CHANCE_EDGES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


@dataclass(frozen=True)
class Evaluation:
    """A job whose sums are keyed by method, position and measure."""

    plan: Plan
    cohort: Simulated
    target: float
    methods: tuple[str, ...]
    alpha: float
    start: int
    min_items: int

    def run(self, first: int, count: int) -> Sums:
        group, longest = self.cohort.group(first, count), self.plan.max_items
        block = Block.start(self.plan, Examinees(group.keys))
        forecasts: dict[tuple[str, int], tuple[Floats, Mask]] = {}
        for position in range(1, longest + 1):
            items = block.next_items()
            if items.min() < 0:
                raise DesignError(
                    f"Forecasts are judged on full-length tests, but one ran out of items at {block.length}."
                )
            block.take(items, group.answer(block.active, items))
            if self.start <= position < longest:
                trace = Trace(block, block.active, self.min_items)
                forecasts |= {(method, position): self.forecast(trace, method) for method in self.methods}

        bands, band_count = band_of(group.reference, self.cohort.bands), len(self.cohort.bands)
        bins = np.minimum(block.se[1:] / SE_STEP, _SE_BINS - 1).astype(np.int64)
        sums: Sums = {"se": cross_counts((longest, band_count, _SE_BINS), np.arange(longest)[:, None], bands, bins)}
        final, everyone = block.se[longest], np.ones(count, np.bool_)
        for (method, position), (forecast, flagged) in forecasts.items():
            if method == "curtail":
                reaches = block.se[self.min_items :] <= self.target
                misses = reaches[max(position - self.min_items, 0) :].sum(axis=0) == 0
                still_open = reaches[: max(position + 1 - self.min_items, 0)].sum(axis=0) == 0
                chance_bins = np.searchsorted(_CHANCE_EDGES, forecast, side="right")
                for name, values in (("forecast", forecast), ("observed", ~misses)):
                    sums[name] = sums.get(name, 0) + moments(values, still_open, chance_bins, len(_CHANCE_EDGES) + 1)
                error, judged = np.zeros(count), ~everyone
            else:
                misses, judged = final > self.target, np.isfinite(forecast) & np.isfinite(final)
                error = np.where(judged, forecast, 0) - np.where(judged, final, 0)
            measures = {
                "mae": (np.abs(error), judged),
                "bias": (error, judged),
                "ppv": (misses, flagged),
                "tpr": (flagged, misses),
                "fpr": (flagged, ~misses),
                "npv": (~misses, ~flagged),
                "base_rate": (misses, everyone),
            }
            sums[method, position] = {name: moments(*each, bands, band_count) for name, each in measures.items()}
        return sums

    def forecast(self, trace: Trace, method: str) -> tuple[Floats, Mask]:
        """The forecast, and whether it says that the target will be missed."""
        if method == "curtail":
            chance = trace.chance_of_reaching(self.target)
            return chance, chance < self.alpha
        return trace.forecast_se(method), curtail_clt(self.target, self.alpha, method, self.start).stops(trace)

    def by_position(self, sums: Sums, pooled: bool = False) -> pl.DataFrame:
        rows = []
        for method, position in (key for key in sums if isinstance(key, tuple)):
            columns = {}
            for name, by_band in sums[method, position].items():
                own = by_band.astype(float).sum(axis=0, keepdims=True) if pooled else by_band.astype(float)
                columns[name], columns[f"{name}_error"] = mean_and_error(own)
            # The last measure is of everyone.
            labels = {"method": method, "theta": 0.0 if pooled else self.cohort.bands, "position": np.int64(position)}
            rows.append(pl.DataFrame(labels | {"examinees": own[:, 0].astype(np.int64)} | columns, nan_to_null=True))
        return pl.concat(rows).filter(pl.col("examinees") > 0).sort("method", "theta", "position")

    def se_distribution(self, sums: Sums) -> pl.DataFrame:
        length, band, bin_ = np.nonzero(sums["se"])
        counts = sums["se"][length, band, bin_]
        columns = {
            "length": length + 1,
            "theta": self.cohort.bands[band],
            "se": ((bin_ + 0.5) * SE_STEP).round(6),
            "examinees": counts,
        }
        return pl.DataFrame(columns).with_columns(
            share=pl.col("examinees") / pl.col("examinees").sum().over("length", "theta")
        )

    def calibration(self, sums: Sums) -> pl.DataFrame:
        if "forecast" not in sums:
            return pl.DataFrame()
        forecast, observed = (sums[name].astype(float) for name in ("forecast", "observed"))
        columns = {
            "forecast": mean_and_error(forecast)[0],
            "observed": mean_and_error(observed)[0],
            "forecasts": forecast[:, 0].astype(np.int64),
        }
        return pl.DataFrame(columns).filter(pl.col("forecasts") > 0)

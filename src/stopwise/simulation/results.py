"""A comparison's tables."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.errors import DesignError
from stopwise.simulation.cohorts import Cohort
from stopwise.simulation.fitting import forced_items
from stopwise.simulation.metrics import metrics_of
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Sums


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What happened under each rule. Every table is a Polars frame with the rule's text in `rule`.

    Attributes:
        twins: For a rule of the default line-up, the fixed-length rule of the same mean length.
    """

    arms: list[Arm]
    sums: list[Sums]
    cohort: Cohort
    target: float | None
    twins: dict[str, str] = field(default_factory=dict)

    @cached_property
    def rules(self) -> list[str]:
        return [str(arm.stopping.rule) for arm in self.arms]

    def _stacked(self, columns_of: Callable[[Arm, Sums], Mapping[str, Any] | None]) -> pl.DataFrame:
        parts = zip(self.rules, map(columns_of, self.arms, self.sums), strict=True)
        frames = [
            pl.DataFrame(dict(columns), nan_to_null=True).select(pl.lit(rule).alias("rule"), pl.all())
            for rule, columns in parts
            if columns
        ]
        return pl.concat(frames, how="diagonal") if frames else pl.DataFrame(schema={"rule": pl.String})

    @cached_property
    def _figures(self) -> pl.DataFrame:
        found = [metrics_of(sums) for sums in self.sums]
        bands = np.append(self.cohort.bands, np.nan)
        blank = np.full(len(bands), np.nan)
        names: Iterable[str] = dict.fromkeys(name for each in found for name in each)
        columns: dict[str, Any] = {
            "rule": [rule for rule in self.rules for _ in bands],
            "theta": np.tile(bands, len(found)),
            **{name: np.concatenate([each.get(name, blank) for each in found]) for name in names},
        }
        columns["examinees"] = columns["examinees"].astype(np.int64)
        return pl.DataFrame(columns, nan_to_null=True)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row per rule. Each figure has its Monte Carlo error in a column ending `_error`."""
        step = len(self.cohort.bands) + 1
        overall = self._figures[step - 1 :: step].drop("theta")
        examinees = overall.drop_in_place("examinees")
        return overall.hstack([
            examinees,
            pl.Series("min_items", [arm.stopping.min_items for arm in self.arms]),
            pl.Series("max_items", [arm.max_items for arm in self.arms]),
        ])  # fmt: skip

    @cached_property
    def by_theta(self) -> pl.DataFrame:
        """The same figures by band of true theta or, for recorded answers, of the full-bank score."""
        return self._figures.filter(pl.col("theta").is_not_null() & (pl.col("examinees") > 0))

    def _shares(self, counts: Floats) -> dict[str, Floats]:
        share = counts / self.cohort.size
        return {"examinees": counts, "share": share, "share_error": np.sqrt(share * (1 - share) / self.cohort.size)}

    @cached_property
    def reasons(self) -> pl.DataFrame:
        """Why the tests ended."""
        table = self._stacked(lambda arm, sums: {"reason": arm.stopping.reasons, **self._shares(sums["reasons"])})
        return table.filter(pl.col("examinees") > 0)

    @cached_property
    def lengths(self) -> pl.DataFrame:
        """The distribution of test length."""
        table = self._stacked(
            lambda arm, sums: {"length": np.arange(arm.plan.max_items + 1), **self._shares(sums["lengths"].sum(axis=0))}
        )
        return table.filter(pl.col("examinees") > 0)

    @cached_property
    def exposure(self) -> pl.DataFrame:
        """The share of examinees who were given each item. `forced` items are exempt from a cap."""

        def columns(arm: Arm, sums: Sums) -> dict[str, Any]:
            shares = self._shares(sums["exposure"])
            rates = {"exposure": shares["share"], "exposure_error": shares["share_error"]}
            return {"item": arm.plan.bank.parameters["id"], **rates, "forced": forced_items(arm.plan)}

        return self._stacked(columns)

    @cached_property
    def overlap(self) -> pl.DataFrame:
        """The highest exposure, the items used, and the share of a test that two examinees have in common."""

        def columns(arm: Arm, sums: Sums) -> dict[str, Any]:
            counts, size = sums["exposure"].astype(float), self.cohort.size
            shared = (
                (counts * (counts - 1)).sum() / ((size - 1) * counts.sum()) if size > 1 and counts.any() else np.nan
            )
            highest = counts[~forced_items(arm.plan)].max(initial=0) / size
            return {"max_exposure": [highest], "items_used": [np.count_nonzero(counts)], "overlap": np.array([shared])}

        return self._stacked(columns)

    @cached_property
    def compliance(self) -> pl.DataFrame:
        """The share of tests that met each row of the blueprint."""
        return self._stacked(
            lambda arm, sums: (
                {"constraint": arm.plan.blueprint.labels, "met": sums["compliance"] / self.cohort.size}
                if arm.plan.blueprint
                else None
            )
        )

    @cached_property
    def content(self) -> pl.DataFrame:
        """Each content area's target, and the share of items that it got."""

        def columns(arm: Arm, sums: Sums) -> dict[str, Any] | None:
            if not (content := arm.plan.content):
                return None
            counts = np.bincount(content.area_of_item, sums["exposure"], len(content.areas))
            return {"area": content.areas, "target": content.shares, "share": counts / counts.sum()}

        return self._stacked(columns)

    @cached_property
    def pretest(self) -> pl.DataFrame:
        """How many examinees each pretest item reaches."""
        return self._stacked(
            lambda arm, sums: (
                {"item": arm.plan.pretest.items, **self._shares(sums["pretest"])} if arm.plan.pretest else None
            )
        )

    @cached_property
    def tests(self) -> pl.DataFrame:
        """A row per examinee and rule."""
        if "tests" not in self.sums[0]:
            raise DesignError("Single tests are kept only on request: pass keep_tests=True.")
        return pl.concat([part for sums in self.sums for part in sums["tests"]], how="diagonal")

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table that has rows, by name."""
        names = ["summary", "by_theta", "reasons", "lengths", "exposure", "overlap", "compliance", "content", "pretest"]
        if "tests" in self.sums[0]:
            names.append("tests")
        tables = {name: getattr(self, name) for name in names}
        return {name: table for name, table in tables.items() if table.height}

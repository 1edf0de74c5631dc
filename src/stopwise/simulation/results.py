"""A comparison's tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.errors import DesignError
from stopwise.simulation import subgroups
from stopwise.simulation.cohorts import Cohort, Recorded
from stopwise.simulation.exposure.counts import cut_points
from stopwise.simulation.exposure.fitting import forced_items
from stopwise.simulation.metrics.columns import metrics_of, of_each_trait
from stopwise.simulation.metrics.moments import mean_and_error
from stopwise.simulation.metrics.tally import GAPS
from stopwise.simulation.run import Arm
from stopwise.simulation.sample import Sample
from stopwise.simulation.workers import Sums


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What happened under each rule. Every table is a Polars frame with the rule's text in `rule`.

    Attributes:
        twins: For a rule of the default line-up, the fixed-length rule of the same mean length.
        sides: The names of the sides of the cuts, if the design gives any.
    """

    arms: list[Arm]
    sums: list[Sums]
    cohort: Cohort
    target: float | None
    twins: dict[str, str] = field(default_factory=dict)
    sample: Sample = field(default_factory=Sample)
    sides: Sequence[str] = ()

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

    def _metrics(self, parts: list[tuple[dict[str, str], Sums]]) -> pl.DataFrame:
        """For each of the labelled sums, a row per band of theta and then an overall one, whose theta is null."""
        bands, frames = np.append(self.cohort.bands, np.nan), []
        for labels, sums in parts:
            columns: dict[str, Any] = {**labels, "theta": bands, **metrics_of(sums)}
            frames.append(pl.DataFrame(columns, nan_to_null=True))
        return pl.concat(frames, how="diagonal").cast({"examinees": pl.Int64})

    @cached_property
    def _of_each_trait(self) -> list[tuple[dict[str, str], Sums]]:
        return [
            ({"rule": rule, "trait": name}, own)
            for rule, arm, sums in zip(self.rules, self.arms, self.sums, strict=True)
            for name, own in zip(arm.plan.trait_names, of_each_trait(sums), strict=True)
        ]

    @property
    def several_traits(self) -> bool:
        """Whether the bank has several."""
        return self.arms[0].plan.measured is not None

    @cached_property
    def _by_rule(self) -> pl.DataFrame:
        return self._metrics([({"rule": rule}, sums) for rule, sums in zip(self.rules, self.sums, strict=True)])

    @cached_property
    def _by_rule_and_trait(self) -> pl.DataFrame:
        return self._metrics(self._of_each_trait)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row per rule. Each metric has its Monte Carlo error in a column ending `_error`.

        With several traits, the length is that of the whole test and the others are averaged over the measured traits.
        """
        return _overall(self._by_rule).with_columns(
            min_items=pl.Series([arm.stopping.min_items for arm in self.arms]),
            max_items=pl.Series([arm.max_items for arm in self.arms]),
        )

    @cached_property
    def by_trait(self) -> pl.DataFrame:
        """A row per rule and measured trait. The length counts that trait's items."""
        return _overall(self._by_rule_and_trait)

    @cached_property
    def by_theta(self) -> pl.DataFrame:
        """The same by band of true theta or, for recorded answers, of the full-bank score; and by trait, if several."""
        table = self._by_rule_and_trait if self.several_traits else self._by_rule
        if isinstance(self.cohort, Recorded):
            # Both rest on how far people's scores spread, which within a band is hardly at all.
            table = table.with_columns(pl.col("^(reliability|correlation_full_bank)(_error)?$") * None)
        return table.filter(pl.col("theta").is_not_null() & (pl.col("examinees") > 0))

    @cached_property
    def by_group(self) -> pl.DataFrame:
        """The summary for each subgroup of `by`: a row per rule, way of dividing (`by`), `group` and any trait."""
        if not self.sample.subgroups:
            raise DesignError("There are no subgroups: pass by, with responses.")
        return subgroups.metrics_by_group(self.arms, self.sums, self.sample)

    @cached_property
    def screening(self) -> pl.DataFrame:
        """For each rule and cut, the four counts and the rates with 95% intervals; overall, and then by subgroup."""
        usual = "full bank" if isinstance(self.cohort, Recorded) else "true theta"
        return subgroups.screening_table(self.arms, self.sums, self.sample, usual)

    @cached_property
    def by_gap(self) -> pl.DataFrame:
        """Each trait's bias by how far it lies above the mean of the person's other traits."""
        frames = []
        for labels, sums in self._of_each_trait:
            if "error_by_gap" in sums:
                moments = sums["error_by_gap"].astype(float)
                bias, error = mean_and_error(moments)
                columns: dict[str, Any] = {"gap": GAPS, "examinees": moments[:, 0].astype(np.int64)}
                frames.append(pl.DataFrame(labels | columns | {"bias": bias, "bias_error": error}))
        return pl.concat(frames).filter(pl.col("examinees") > 0) if frames else pl.DataFrame(schema={"rule": pl.String})

    @cached_property
    def reasons_by_trait(self) -> pl.DataFrame:
        """What closed each of several traits or, if nothing did, ended the test."""
        reasons = [own.reasons_within(arm.stopping) for arm in self.arms for own in arm.stopping.traits]
        frames = [
            pl.DataFrame({**labels, "reason": names, **self._shares(sums["reasons"])})
            for (labels, sums), names in zip(self._of_each_trait, reasons, strict=False)
        ]
        return pl.concat(frames).filter(pl.col("examinees") > 0) if frames else pl.DataFrame(schema={"rule": pl.String})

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
            found = sums["exposure_by_band"][0].pooled().described(arm.plan.bank, forced_items(arm.plan))
            return {name: found[name] for name in ("max_exposure", "items_used", "overlap", "max_exposure_error")}

        return self._stacked(columns)

    @cached_property
    def exposure_by_theta(self) -> pl.DataFrame:
        """The same in each band of true theta or, for recorded answers, of the full-bank score; by trait, if several.

        A band runs from `low` up to `high`, and an open end is null. The bands are the cap's, or else five that are
        cut at -1.5, -0.5, 0.5 and 1.5. `item` has the highest exposure; forced items do not count for that.
        """
        frames = []
        for rule, arm, sums in zip(self.rules, self.arms, self.sums, strict=True):
            cuts, forced = cut_points(arm.plan), forced_items(arm.plan)
            ends = {"low": np.array([np.nan, *cuts]), "high": np.array([*cuts, np.nan])}
            for name, counts in zip(arm.plan.trait_names, sums["exposure_by_band"].values(), strict=True):
                labels = {"rule": rule, "trait": name} if self.several_traits else {"rule": rule}
                frames.append(pl.DataFrame(labels | ends | counts.described(arm.plan.bank, forced), nan_to_null=True))
        return pl.concat(frames).filter(pl.col("examinees") > 0)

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
        """A row per examinee and rule, and per measured trait if the bank has several."""
        if "tests" not in self.sums[0]:
            raise DesignError("Single tests are kept only on request: pass keep_tests=True.")
        tests = pl.concat([part for sums in self.sums for part in sums["tests"]], how="diagonal")
        if self.sides and "decision" in tests.columns:
            tests = tests.with_columns(side=pl.Series(self.sides).gather(tests["decision"]))
        about = self.sample.identities.select(pl.exclude(tests.columns))
        if not about.width:
            return tests
        return pl.concat([tests.select("examinee"), about[tests["examinee"]], tests.drop("examinee")], how="horizontal")

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table that has rows, by name."""
        names = ["summary", "by_theta", "reasons", "lengths", "exposure", "overlap", "exposure_by_theta"]
        names += ["compliance", "content", "pretest"]
        if self.several_traits:
            names += ["by_trait", "by_gap", "reasons_by_trait"]
        names.append("screening")
        if self.sample.subgroups:
            names.append("by_group")
        if "tests" in self.sums[0]:
            names.append("tests")
        tables = {name: getattr(self, name) for name in names}
        return {name: table for name, table in tables.items() if table.height}


def _overall(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("theta").is_null()).select(pl.exclude("theta", "examinees"), "examinees")

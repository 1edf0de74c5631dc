"""A comparison as plain data: long tables by rule, trait, group and band, and the released frames as views of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.rules.monitor import Stopping
from stopwise.simulation.cohorts import Cohort, Recorded, Sample
from stopwise.simulation.exposure.counts import cut_points
from stopwise.simulation.exposure.fitting import forced_items
from stopwise.simulation.metrics.columns import metrics_of, of_each_trait
from stopwise.simulation.metrics.moments import mean_and_error
from stopwise.simulation.metrics.screening import CELLS, rates
from stopwise.simulation.metrics.tally import GAPS
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Sums

_EVERYONE = pl.col("by").is_null()


class Part(NamedTuple):
    """One rule's results on one trait. Its `sums` are by band, and those `by_group` by subgroup, for each `by`."""

    rule: str
    trait: str
    arm: Arm
    stopping: Stopping
    sums: Sums
    by_group: dict[str, Sums]

    @property
    def labels(self) -> dict[str, Any]:
        return {"rule": self.rule, "trait": self.trait}


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What happened under each rule. Every table is a Polars frame with the rule's text in `rule`.

    Attributes:
        twins: For a rule of the default line-up, the fixed-length rule of the same mean length.
        sides: The names of the sides of the cuts, if the design gives any.
        validity: If items were withheld, its columns, each with a row for each rule: by trait, and then their mean.
    """

    arms: list[Arm]
    sums: list[Sums]
    cohort: Cohort
    target: float | None
    twins: dict[str, str] = field(default_factory=dict)
    sample: Sample = field(default_factory=Sample)
    sides: Sequence[str] = ()
    validity: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def rules(self) -> list[str]:
        return [arm.name for arm in self.arms]

    @property
    def plan(self) -> Plan:
        """The first rule's, for what all the rules share."""
        return self.arms[0].plan

    @property
    def traits(self) -> tuple[str, ...]:
        """Those that were measured."""
        return self.plan.trait_names

    @property
    def scores(self) -> list[str]:
        """The traits, and then any overall score."""
        return list(self.plan.scores)

    @property
    def several_traits(self) -> bool:
        """Whether the bank has several."""
        return self.plan.measured is not None

    @property
    def recorded(self) -> bool:
        """Whether the examinees are real people."""
        return isinstance(self.cohort, Recorded)

    def rules_with(self, kind: type | tuple[type, ...]) -> list[str]:
        return [arm.name for arm in self.arms if any(isinstance(part, kind) for part in arm.stopping.rule.walk())]

    @cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The summary's, by rule."""
        return {row["rule"]: row for row in self.summary.to_dicts()}

    @cached_property
    def parts(self) -> list[Part]:
        parts = []
        for rule, arm, sums in self._runs:
            ways = {by: of_each_trait(sums["by_subgroup"][way]) for way, by in enumerate(self.sample.subgroups)}
            for place, own in enumerate(of_each_trait(sums)):
                by_group = {by: each[place] for by, each in ways.items()}
                parts.append(Part(rule, self.scores[place], arm, arm.stopping.of_each_trait[place], own, by_group))
        return parts

    def _as_shown(self, table: pl.DataFrame) -> pl.DataFrame:
        return self.plan.bank.as_shown(table)

    @cached_property
    def _runs(self) -> list[tuple[str, Arm, Sums]]:
        return list(zip(self.rules, self.arms, self.sums, strict=True))

    def _groups(self, by: str | None) -> dict[str, Any]:
        names = self.sample.subgroups[by] if by else [None]
        return {"by": pl.Series([by] * len(names), dtype=pl.String), "group": pl.Series(names, dtype=pl.String)}

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """Every metric by `rule`, `trait`, subgroup (`by` and `group`) and band of `theta`. A null stands for all."""

        def rows(part: Part) -> Iterator[dict[str, Any]]:
            yield part.labels | {"theta": np.append(self.cohort.bands, np.nan)} | metrics_of(part.sums, [part.sums])
            for by, sums in part.by_group.items():
                columns = metrics_of(sums, [sums])
                yield part.labels | self._groups(by) | {name: each[:-1] for name, each in columns.items()}

        keys = pl.DataFrame(schema=dict.fromkeys(["rule", "trait", "by", "group"], pl.String))
        table = _with_examinees(each for part in self.parts for each in rows(part))
        return pl.concat([keys, table], how="diagonal").cast({"examinees": pl.Int64})

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row per rule. Each metric has its Monte Carlo error in a column ending `_error`.

        With several traits, the length is that of the whole test and the others are averaged over the measured traits,
        or else are those of their overall score.
        """
        table = stacked(
            {"rule": rule}
            | {name: each[-1:] for name, each in metrics_of(sums, of_each_trait(sums)[arm.plan.judged]).items()}
            for rule, arm, sums in self._runs
        )
        return table.select(
            pl.exclude("examinees"),
            *self._validity(slice(-1, None)),
            pl.col("examinees").cast(pl.Int64),
            min_items=pl.Series([arm.stopping.min_items for arm in self.arms]),
            max_items=pl.Series([arm.max_items for arm in self.arms]),
        )

    @cached_property
    def by_trait(self) -> pl.DataFrame:
        """A row per rule and measured trait. The length counts that trait's items."""
        table = self.metrics.filter(_EVERYONE, pl.col("theta").is_null())
        return table.select(pl.exclude("by", "group", "theta", "examinees"), *self._validity(slice(-1)), "examinees")

    def _validity(self, traits: slice) -> list[pl.Series]:
        return [pl.Series(name, each[:, traits].ravel(), nan_to_null=True) for name, each in self.validity.items()]

    @cached_property
    def by_theta(self) -> pl.DataFrame:
        """The same by band of true theta or, for recorded answers, of the full-bank score; and by trait, if several."""
        table = self._as_shown(self.metrics.drop_nulls("theta").drop("by", "group"))
        if self.recorded:
            # Both rest on how far people's scores spread, which within a band is hardly at all.
            table = table.with_columns(pl.col("^(reliability|correlation_full_bank)(_error)?$") * None)
        return table

    @cached_property
    def by_group(self) -> pl.DataFrame:
        """The summary for each subgroup of `by`: a row per rule, way of dividing (`by`), `group` and any trait."""
        if not self.sample.subgroups:
            raise DesignError("There are no subgroups: pass by, with responses.")
        table = self.metrics.filter(~_EVERYONE).drop("theta")
        return self._as_shown(pl.concat(table.partition_by("rule", "by")))

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """Decisions against cases, and their rates, by `rule`, `trait`, `cut` and subgroup (`by` and `group`)."""

        def rows(part: Part) -> Iterator[dict[str, Any]]:
            cases, usual = "below" if part.arm.cases_below else "above", "full bank" if self.recorded else "true theta"
            about = {"cases": cases, "against": self.sample.criteria.get(part.trait, usual)}
            for index, cut in enumerate(part.stopping.cuts):
                counts = {None: part.sums["confusion"].sum(axis=0, keepdims=True)}
                for by, own in (counts | {by: sums["confusion"] for by, sums in part.by_group.items()}).items():
                    cells = {"examinees": own[:, index].sum(axis=1), **dict(zip(CELLS, own[:, index].T, strict=True))}
                    yield part.labels | {"cut": float(cut)} | about | self._groups(by) | cells | rates(own[:, index])

        table = stacked(each for part in self.parts for each in rows(part))
        return table.filter(_EVERYONE | (pl.col("examinees") > 0)) if table.height else table

    @cached_property
    def screening(self) -> pl.DataFrame:
        """For each rule and cut, the four counts and the rates with 95% intervals; overall, and then by subgroup."""
        return self._as_shown(self.confusion).drop(() if self.sample.subgroups else ("by", "group"), strict=False)

    @cached_property
    def by_gap(self) -> pl.DataFrame:
        """Each trait's bias by how far it lies above the mean of the person's other traits."""

        rows = []
        for part in self.parts:
            if (moments := part.sums.get("error_by_gap")) is not None:
                bias, error = mean_and_error(moments.astype(float))
                examinees = moments[:, 0].astype(np.int64)
                rows.append(part.labels | {"gap": GAPS, "examinees": examinees, "bias": bias, "bias_error": error})
        return _with_examinees(rows)

    @cached_property
    def reasons_by_trait(self) -> pl.DataFrame:
        """What closed each of several traits or, if nothing did, ended the test."""
        return _with_examinees(
            {"rule": rule, "trait": trait, "reason": own.reasons_within(arm.stopping)}
            | self._shares(sums["traits"][trait]["reasons"])
            for rule, arm, sums in self._runs
            for trait, own in zip(self.traits, arm.stopping.traits, strict=False)
        )

    def _shares(self, counts: Floats, name: str = "share") -> dict[str, Floats]:
        share = counts / self.cohort.size
        return {"examinees": counts, name: share, f"{name}_error": np.sqrt(share * (1 - share) / self.cohort.size)}

    @cached_property
    def reasons(self) -> pl.DataFrame:
        """Why the tests ended."""
        return _with_examinees(
            {"rule": rule, "reason": arm.stopping.reasons} | self._shares(sums["reasons"])
            for rule, arm, sums in self._runs
        )

    @cached_property
    def lengths(self) -> pl.DataFrame:
        """The distribution of test length."""
        return _with_examinees(
            {"rule": rule, "length": np.arange(sums["lengths"].shape[1])} | self._shares(sums["lengths"].sum(axis=0))
            for rule, _, sums in self._runs
        )

    @cached_property
    def exposure(self) -> pl.DataFrame:
        """The share of examinees who were given each item. `forced` items are exempt from a cap."""
        rows = (
            {"rule": rule, "item": arm.plan.bank.parameters["id"]}
            | self._shares(sums["exposure"], "exposure")
            | {"forced": forced_items(arm.plan)}
            for rule, arm, sums in self._runs
        )
        return stacked(rows).drop("examinees")

    @cached_property
    def overlap(self) -> pl.DataFrame:
        """The highest exposure, the items used, and the share of a test that two examinees have in common."""
        return stacked(
            {"rule": rule} | sums["exposure_by_band"][0].pooled().described(arm.plan.bank, forced_items(arm.plan))
            for rule, arm, sums in self._runs
        ).select("rule", "max_exposure", "items_used", "overlap", "max_exposure_error")

    @cached_property
    def exposure_in_bands(self) -> pl.DataFrame:
        """`overlap` by `rule`, `trait` and band."""
        rows = []
        for rule, arm, sums in self._runs:
            cuts, forced = cut_points(arm.plan), forced_items(arm.plan)
            ends = {"low": np.array([np.nan, *cuts]), "high": np.array([*cuts, np.nan])}
            for trait, counts in zip(self.scores, sums["exposure_by_band"].values(), strict=True):
                rows.append({"rule": rule, "trait": trait} | ends | counts.described(arm.plan.bank, forced))
        return _with_examinees(rows)

    @cached_property
    def exposure_by_theta(self) -> pl.DataFrame:
        """The same in each band of true theta or, for recorded answers, of the full-bank score; by trait, if several.

        A band runs from `low` up to `high`, and an open end is null. The bands are the cap's, or else five that are
        cut at -1.5, -0.5, 0.5 and 1.5. `item` has the highest exposure; forced items do not count for that.
        """
        return self._as_shown(self.exposure_in_bands)

    @cached_property
    def compliance(self) -> pl.DataFrame:
        """The share of tests that met each row of the blueprint."""
        return stacked(
            {"rule": rule, "constraint": arm.plan.blueprint.labels, "met": sums["compliance"] / self.cohort.size}
            for rule, arm, sums in self._runs
            if arm.plan.blueprint
        )

    @cached_property
    def content(self) -> pl.DataFrame:
        """Each content area's target, and the share of items that it got."""
        rows = []
        for rule, arm, sums in self._runs:
            if content := arm.plan.content:
                given = np.bincount(content.area_of_item, sums["exposure"], len(content.areas))
                rows.append(
                    {"rule": rule, "area": content.areas, "target": content.shares, "share": given / given.sum()}
                )
        return stacked(rows)

    @cached_property
    def pretest(self) -> pl.DataFrame:
        """How many examinees each pretest item reaches."""
        return stacked(
            {"rule": rule, "item": arm.plan.pretest.items} | self._shares(sums["pretest"])
            for rule, arm, sums in self._runs
            if arm.plan.pretest
        )

    @cached_property
    def tests(self) -> pl.DataFrame:
        """A row per examinee and rule, and per measured trait if the bank has several."""
        if "tests" not in self.sums[0]:
            raise DesignError("Single tests are kept only on request: pass keep_tests=True.")
        tests = pl.concat(
            [part.with_columns(rule=pl.lit(rule)) for rule, _, sums in self._runs for part in sums["tests"]],
            how="diagonal",
        )
        if self.sides and "decision" in tests.columns:
            tests = tests.with_columns(side=pl.Series(self.sides).gather(tests["decision"]))
        about = self.sample.identities.select(pl.exclude(tests.columns))
        if not about.width:
            return tests
        return pl.concat([tests.select("examinee"), about[tests["examinee"]], tests.drop("examinee")], how="horizontal")


def stacked(parts: Iterable[dict[str, Any]]) -> pl.DataFrame:
    frames = [pl.DataFrame(columns, nan_to_null=True) for columns in parts]
    return pl.concat(frames, how="diagonal") if frames else pl.DataFrame(schema={"rule": pl.String})


def _with_examinees(parts: Iterable[dict[str, Any]]) -> pl.DataFrame:
    table = stacked(parts)
    return table.filter(pl.col("examinees") > 0) if table.height else table

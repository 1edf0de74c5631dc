"""Looking at a bank before designing a test for it.

Table `information` of `inspect`: A row per point of theta.
    theta: The point.
    information, best_information: The information of the whole bank, and of its best `max_items` items there.
    reachable_se: The SE that those best items allow, together with any prior that the estimator uses.

Table `needs` of `inspect`: A row per range of theta in which the target is out of reach.
    from_theta, to_theta, from_score, to_score: The range, also on any reporting scale.
    share: Of the examinees, those who lie in it.
    worst_se: The largest SE that the best items leave there.
    like: A good item: the one at the upper quartile of peak information, among those that are not suspect.
    new_items: About how many copies of it, with difficulties in the range, would allow the target. It is blank if no
        number would, or more than 500.
    test_length: The longest test for which they were counted or, if the design's is too short for any number, the
        least that would do.

Table `items` of `inspect`: A row per item, with its parameters as in a bank.
    id, categories: The item, and how many score categories it has.
    peak_theta, peak_information: Where it has the most information, and how much.

Table `suspects` of `inspect`: The items that deserve a second look.
    id, problem: The item, and what is odd about it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from stopwise import rules
from stopwise.design.design import Design, as_design
from stopwise.design.left_out import suspects_in
from stopwise.design.planner import DEFAULT_MAX_ITEMS
from stopwise.design.suspects import peaks_on, steepest_traits
from stopwise.files.banks.plain import plain_table
from stopwise.files.options import files_in
from stopwise.files.output.guard import TableFile
from stopwise.files.output.writing import PathLike, holds_table
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.report import Document
from stopwise.report.core.supply import Supply
from stopwise.report.pages.inspection import inspection_document
from stopwise.report.pages.inspection_findings import of_inspection
from stopwise.rules.length import ceiling_of
from stopwise.study.compare import Study, compare
from stopwise.study.lineup import target_of
from stopwise.study.needs import needs
from stopwise.study.reportable import Reportable
from stopwise.study.suspects import remark


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Reportable):
    """The outcome of `inspect`.

    Attributes:
        information: By theta: the bank's information, that of its best `max_items` items, and the SE they allow
            together with any prior that the estimator uses. With several traits, by `trait` too, from that
            trait's own items and within its own limit.
        items: Each item's parameters, and how much information it has where it has the most.
        suspects: Items that deserve a second look, and why.
        study: Simulated tests that run until they reach the target.
    """

    bank: Bank
    information: pl.DataFrame
    items: pl.DataFrame
    suspects: pl.DataFrame
    study: Study
    _longest: int | None = None
    _TABLES = ("information", "needs", "items", "suspects")

    @property
    def unreachable(self) -> float:
        """The share of the population (with several traits, of scores) that cannot reach the target in time."""
        return float(self.study.summary["unreachable"][0])

    @property
    def finding(self) -> str:
        found = of_inspection(self.study, self.needs, self.suspects, self._longest or self.study.plan.max_items)
        return f"{found} {remark(self.study)}".rstrip()

    @cached_property
    def needs(self) -> pl.DataFrame:
        """A row for each range of theta, among the middle 98% of examinees, in which items are lacking.

        It has their `share`, and how many `new_items` as good as the item `like` would allow the target in tests of
        `test_length`. If the design's tests are too short for any number to do so, that is the length which it takes.
        With several traits there are rows for each `trait`, from its own items.
        """
        study, people, parts = self.study, self.study.thetas(), []
        plan, scale = study.plan, study.design.reporting_scale
        for name, supply in study.supplies.items():
            length = self._longest or min(plan.max_items, plan.traits.most[plan.trait_names.index(name)])
            found = needs(supply, length, study.target or 0, people[name], self.suspects["id"].to_list(), scale)
            parts.append(found.select(pl.lit(name).alias("trait"), pl.all()))
        return self.bank.as_shown(pl.concat(parts))

    @property
    def first_item(self) -> str:
        """Its parameters, to be checked against the user's records."""
        values = _stated_parameters(self.bank).drop("id", "model", "D").row(0, named=True)
        slopes = {f"a_{name}" for name in self.bank.traits}
        return ", ".join(
            f"{name} {value if isinstance(value, str) else format(value, 'g')}"
            for name, value in values.items()
            if value is not None and (value or name not in slopes)
        )

    def save_bank(self, path: PathLike, *, force: bool = False) -> None:
        """Write the bank in the plain layout, which needs no options to be read."""
        bank_file(path, self.bank, self._inputs(), force).write(plain_table(self.bank))

    def document(self) -> Document:
        return inspection_document(self.finding, self.study, self.tables())


def bank_file(path: PathLike, bank: Bank, inputs: Iterable[object], force: bool) -> TableFile:
    """Where a bank is to be written in the plain layout.

    What is there may be a bank's only copy, so unasked it gives way only to one that was read from the same file.
    """

    source = " and ".join(str(file.resolve()) for file in files_in(bank.origin["file"])) if bank.origin else bank.name
    return TableFile(path, f"inspect for {source}", inputs, force or holds_table(path, plain_table(bank)))


@working("inspecting")
def inspect(design: Design | Bank | None = None, target: float | str | None = None, **study_options: Any) -> Inspection:
    """Show where a bank is informative, which precision it can reach, and which items look wrong.

    Args:
        design: A bank, or a design whose estimator and limits apply.
        target: The standard error to be reached.
        **study_options: As for `compare`, such as `population` or `responses`.
    """
    design = as_design(design)
    target = target_of(design, target)
    limits = design.replace(stop=None, overall=None, min_items=design.min_items, max_items=design.max_items)
    rule = rules.items(design.planner.fixed_length) if design.planner.fixed_length else rules.se(target)
    study = compare(limits, rule, target=target, **study_options)
    bank, plan = design.bank, study.plan
    information = pl.concat(_information(*each, plan.estimator.start) for each in study.supplies.items())
    # An item's peak is on the trait toward which it counts or, if that is none, on which its slope is steepest.
    owner = plan.traits.owner
    traits = np.where(owner >= 0, np.take(plan.traits.traits, owner), steepest_traits(bank))
    items = _stated_parameters(bank).with_columns(peaks_on(traits, bank, *plan.estimator.theta_range))
    items = items.select("id", "trait", pl.exclude("id", "trait"))
    suspects = suspects_in(bank, design.settings).join(items, "id", maintain_order="left")["id", "trait", "problem"]
    # A default limit that yielded to a small bank would rise again with new items.
    grows = design.settings.max_items is None and not plan.blueprint and design.max_items == design.planner.usable
    rises = grows and not plan.measured and not ceiling_of(design.stop)
    longest = max(design.max_items, DEFAULT_MAX_ITEMS) if rises else None
    return Inspection(bank, bank.as_shown(information), bank.as_shown(items), bank.as_shown(suspects), study, longest)


def _information(trait: str, supply: Supply, start: float) -> pl.DataFrame:
    low, high = supply.theta_range
    thetas = np.arange(np.ceil(max(low, start - 4) * 2), np.floor(min(high, start + 4) * 2) + 1) / 2 + 0.0
    best = supply.best(thetas)
    return pl.DataFrame({
        "trait": trait,
        "theta": thetas,
        "information": supply.bank.information(thetas).sum(axis=1),
        "best_information": best,
        "reachable_se": supply.se(best),
    })  # fmt: skip


def _stated_parameters(bank: Bank) -> pl.DataFrame:
    """With several traits, each item's trait or, if some have more than one, a slope on each and then intercepts."""
    directions, a = bank.items.directions, pl.col("a")
    if bank.is_battery:
        traits = pl.Series("trait", bank.traits).gather(directions.argmax(axis=1))
        return bank.as_shown(bank.parameters.select("id", traits, pl.exclude("id")))
    slopes = [(a * pl.Series(directions[:, place])).alias(f"a_{name}") for place, name in enumerate(bank.traits)]
    thresholds = bank.parameters.select(r"^b\d*$").columns
    intercepts = [(-a * pl.col(name)).alias(f"intercept{name[1:]}") for name in thresholds]
    labels = ["id", "model", "D"]
    return bank.parameters.select(*labels, *slopes, *intercepts, pl.exclude(*labels, "a", *thresholds))

"""Looking at a bank before designing a test for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from stopwise.design.design import Design, as_design
from stopwise.files.guard import Guard
from stopwise.files.writing import PathLike, check_table_name, holds_table, plain_table, write_table
from stopwise.irt.bank import Bank
from stopwise.irt.quantities import Quantity, sum_over_items
from stopwise.report import display
from stopwise.rules import se
from stopwise.study.compare import Study, compare
from stopwise.study.lineup import DEFAULT_TARGET
from stopwise.study.reportable import Reportable

if TYPE_CHECKING:
    from stopwise.report.document import Document


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Reportable):
    """The outcome of `inspect`.

    Attributes:
        information: By theta: the bank's information, that of its best `max_items` items, and the SE they allow.
        items: Each item's parameters, and how much information it has where it has the most.
        suspects: Items that deserve a second look, and why.
        study: Simulated tests that run until they reach the target.
    """

    bank: Bank
    information: pl.DataFrame
    items: pl.DataFrame
    suspects: pl.DataFrame
    study: Study

    @property
    def unreachable(self) -> float:
        """The share of the population who cannot reach the target within `max_items`."""
        return float(self.study.summary["unreachable"][0])

    @property
    def finding(self) -> str:
        target, plan = self.study.target or 0, self.study.arms[0].plan
        thetas = np.linspace(*plan.estimator.theta_range, 241)
        enough = np.pad(self.bank.best_information(thetas, plan.max_items) + plan.estimator.precision >= target**-2, 1)
        edges = np.flatnonzero(np.diff(enough)).reshape(-1, 2)
        where = (
            " and ".join(f"from theta {thetas[start]:z.1f} to {thetas[stop - 1]:z.1f}" for start, stop in edges)
            or "nowhere"
        )
        count = self.suspects["id"].n_unique()
        suspects = {0: "No item looks", 1: "1 item looks"}.get(count, f"{count:,} items look")
        return (
            f"Within {plan.max_items} items, the bank allows SE {target:g} {where}. "
            f"{self.unreachable:.0%} of the population cannot reach it. {suspects} suspect."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"information": self.information, "items": self.items, "suspects": self.suspects}

    def suspects_digest(self) -> display.DisplayTable:
        kinds = self.suspects.group_by("problem", maintain_order=True).agg(
            items=pl.len(), examples=pl.col("id").head(4).str.join(", ")
        )
        return display.of(kinds)

    def save_bank(self, path: PathLike, *, force: bool = False) -> None:
        """Write the bank in the plain layout, which needs no options to be read."""
        BankTarget(path, self.bank, self._inputs(), force).write()

    def document(self) -> "Document":
        from stopwise.report.inspection import inspection_document

        return inspection_document(self.finding, self.study, self.study.methods, self.tables(), self.suspects_digest())


class BankTarget:
    """Where a bank is to be written in the plain layout.

    What is there may be a bank's only copy, so unasked it gives way only to one that was read from the same file.
    """

    def __init__(self, path: PathLike, bank: Bank, inputs: Iterable[object], force: bool) -> None:
        self.path, self.table = path, plain_table(bank)
        source = bank.origin["file"].resolve() if bank.origin else bank.name
        check_table_name(path)
        self.guard = Guard(f"inspect for {source}", inputs, force or holds_table(path, self.table))

    def check(self) -> None:
        self.guard.check(self.path)

    def write(self) -> None:
        with self.guard.writing(self.path):
            write_table(self.path, self.table)


def inspect(design: Design | Bank | None = None, target: float | None = None, **study_options: Any) -> Inspection:
    """Show where a bank is informative, which precision it can reach, and which items look wrong.

    Args:
        design: A bank, or a design whose estimator and limits apply.
        target: The standard error to be reached.
        **study_options: As for `compare`, such as `population` or `responses`.
    """
    design = as_design(design)
    target = design.planner.arm(design.stop).stopping.target or DEFAULT_TARGET if target is None else target
    limits = design.replace(stop=None, min_items=design.min_items, max_items=design.max_items)
    study = compare(limits, None if design.planner.fixed_length else [se(target)], target=target, **study_options)
    bank, estimator = design.bank, design.planner.estimator
    low, high = estimator.theta_range
    thetas = (
        np.arange(np.ceil(max(low, estimator.start - 4) * 2), np.floor(min(high, estimator.start + 4) * 2) + 1) / 2
        + 0.0
    )
    best = bank.best_information(thetas, design.max_items)
    information = pl.DataFrame({
        "theta": thetas,
        "information": bank.information(thetas).sum(axis=1),
        "best_information": best,
        "reachable_se": np.maximum(best + estimator.precision, 1e-12) ** -0.5,
    })  # fmt: skip
    items = _with_peaks(bank, low, high)
    return Inspection(bank, information, items, _suspects(bank, items, low, high), study)


def _with_peaks(bank: Bank, low: float, high: float) -> pl.DataFrame:
    """A steep item's peak can lie between grid points, so its own location is tried too, and the best refined."""
    grid, each = np.linspace(low, high, 121), np.arange(len(bank))[:, None]
    theta, step = grid[bank.information(grid).argmax(axis=0)], (high - low) / 120
    for _ in range(10):
        tried = np.clip([theta, theta - step, theta + step, bank.location], low, high)
        values = np.array([sum_over_items(bank.items, Quantity.INFORMATION, each, at) for at in tried])
        theta, step = tried[values.argmax(axis=0), each[:, 0]], step / 2
    return bank.parameters.with_columns(
        categories=bank.categories, peak_theta=theta, peak_information=values.max(axis=0)
    )


def _suspects(bank: Bank, items: pl.DataFrame, low: float, high: float) -> pl.DataFrame:
    def parameter(name: str) -> pl.Expr:
        return pl.col(name) if name in items.columns else pl.lit(None, pl.Float64)

    checks = {
        "negative slope: is it keyed the wrong way?": parameter("a") < 0,
        "slope above 6 on the logistic scale: is it overfitted?": (parameter("a") * pl.col("D")).abs() > 6,
        "almost no information anywhere": pl.col("peak_information") < 0.02,
        "located outside the theta range": ~pl.lit(pl.Series(bank.location)).is_between(low, high),
        "lower asymptote above .5": parameter("c") > 0.5,
        "upper asymptote below .8": parameter("d") < 0.8,
        "same parameters as an earlier item": ~pl.struct(bank.parameters.columns[1:]).is_first_distinct()
        & (parameter("a").n_unique() > len(bank) / 2),
    }
    return pl.concat(items.filter(found).select("id", problem=pl.lit(problem)) for problem, found in checks.items())

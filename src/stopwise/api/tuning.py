"""Finding the shortest design that meets stated demands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from stopwise._checks import number
from stopwise.api.comparing import Study, recorded_cohort, simulated_cohort
from stopwise.api.design import Design, as_design
from stopwise.api.judging import ALLOWED_ERRORS, Judge
from stopwise.api.planning import pair
from stopwise.api.reportable import Reportable
from stopwise.errors import DesignError
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.report import digest
from stopwise.report.digest import Digest
from stopwise.study.demands import Demand, Figures, stated_demands
from stopwise.study.population import as_population
from stopwise.study.search import Candidate, Search, frontier
from stopwise.study.workers import Progress, workers

if TYPE_CHECKING:
    from stopwise.report.document import Document

_POINTS_ACROSS = 5
_SHOWN = ("mean_length", "rmse", "reliability", "reached_target", "wrongly_stopped", "accuracy")


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Reportable):
    """The outcome of `tune`.

    Attributes:
        design: The shortest design that meets the demands, or None if none does.
        confirmation: That design on fresh examinees or, if there is none, the longest test allowed.
        checks: Each demand beside what those fresh examinees gave.
        frontier: The designs that no shorter one beats.
        candidates: The designs of the broad survey.
    """

    design: Design | None
    confirmation: Study
    checks: pl.DataFrame
    frontier: pl.DataFrame
    candidates: pl.DataFrame
    measure: Demand

    @property
    def finding(self) -> str:
        row = self.confirmation.summary.row(0, named=True)
        if self.design is None:
            checks = self.checks.drop_nulls("found")["demand", "found"].rows()
            reached = "; ".join(f"{demand.partition(' at ')[0]} {found:.3f}" for demand, found in checks)
            return (
                f"No design meets the demands. With all {row['max_items']} items allowed, this bank reaches: "
                f"{reached}. Loosen a demand, allow more items, or add items to the bank."
            )
        limits = f" with {row['min_items']} to {row['max_items']} items" if row["min_items"] < row["max_items"] else ""
        return (
            f"The shortest design that meets the demands is {row['rule']}{limits}. On {row['examinees']:,} fresh "
            f"examinees it takes {row['mean_length']:.1f} items on average, with RMSE {row['rmse']:.3f}."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        own = {"checks": self.checks, "frontier": self.frontier, "candidates": self.candidates}
        return own | self.confirmation.tables()

    def digest(self) -> Digest:
        return digest.of(self.checks, errors=True)

    def frontier_digest(self) -> Digest:
        some = self.frontier[np.unique(np.linspace(0, self.frontier.height - 1, 10).round().astype(int))]
        measures = dict.fromkeys([self.measure.figure, "rmse"])
        return digest.of(some, ["rule", "min_items", "max_items", "mean_length", *measures])

    def document(self) -> "Document":
        from stopwise.report.comparison import comparison_sections
        from stopwise.report.document import Document, Section
        from stopwise.report.tuning_figures import searched_frontier

        chosen = (self.confirmation.summary["mean_length"][0], self.checks["found"][0]) if self.design else None
        overall, *details = comparison_sections(self.confirmation)
        sections = [
            Section(
                "The demands",
                "Checked on examinees that the search never saw, allowing one Monte Carlo error (±).",
                tables=[self.digest()],
            ),
            Section(
                "The search",
                f"{self.candidates.height:,} designs were surveyed, and the best refined.",
                "search",
                lambda: searched_frontier(self.candidates, self.frontier, self.measure, chosen),
                [self.frontier_digest()],
            ),
            Section("The design", "Its figures on the fresh examinees.", tables=overall.tables),
            *details,
        ]
        methods = self.confirmation.methods
        return Document(f"The shortest design for {methods.bank.name}", self.finding, sections, methods.entries())


def tune(
    design: Design | Bank | None = None,
    *,
    rmse: float | None = None,
    reliability: float | None = None,
    across: Sequence[float] | None = None,
    reached_target: float | None = None,
    wrongly_stopped: float | None = None,
    accuracy: float | None = None,
    target: float | None = None,
    max_items: int | None = None,
    examinees: int | None = None,
    population: Any = None,
    responses: Source | None = None,
    seed: int = 1,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **response_options: Any,
) -> Tuning:
    """Find the design of least mean length that meets every demand given, and confirm it on fresh examinees.

    Args:
        design: Its settings are kept. Its `max_items` is the longest test allowed, and an explicit `min_items` holds.
        rmse: The most RMSE, always against true values.
        reliability: The least reliability, 1 - RMSE^2 / the population's variance.
        across: A range of theta at every point of which `rmse` and `reliability` must hold, instead of overall.
        reached_target: The least share who reach `target`.
        wrongly_stopped: The most wrong stops, judged against `target`.
        accuracy: The least share classified correctly by the design's `cuts`.
        target: The SE for those two shares.
        max_items: The longest test allowed, in place of the design's.
        examinees: How many the last round and the confirmation use: 100,000, or 1,000 under a blueprint.
            A design with `curtail` is confirmed on a tenth as many.
        population: As for `compare`, and so are `seed`, `threads`, `scheduler` and `progress`.
        responses: Real people, whose posteriors then supply the true values. Their answers are simulated afresh.
        **response_options: How to read `responses`; see `read_responses`.
    """
    base = as_design(design)
    longest = base.max_items if max_items is None else max_items
    base = base.replace(stop=None, max_items=longest, cuts=base.cuts_in_force or None)
    demands = stated_demands(rmse, reliability, across is not None, accuracy, reached_target, wrongly_stopped)
    target = None if target is None else number("target", target, above=0)
    if base.planner.fixed_length:
        raise DesignError("The blueprint fixes the length, so there is nothing to tune.")
    if accuracy is not None and not base.cuts_in_force:
        raise DesignError("A demand for accuracy needs a cut score: pass --cut (cuts=...).")
    if target is None and (reached_target is not None or wrongly_stopped is not None):
        raise DesignError("Say which standard error is to be reached: pass --target.")
    base = _for_these_people(base, population, responses, seed, response_options)

    slow = base.planner.constraints is not None
    cohort = simulated_cohort(base, (1_000 if slow else 100_000) if examinees is None else examinees, None, seed)
    variance = float(cohort.group(0, 20_000).reference.var())
    if reliability is not None and variance < 1e-3:
        raise DesignError("Reliability means nothing in a population that does not vary. Demand an RMSE instead.")
    points = (
        None if across is None else as_population("grid({}, {}, {})".format(*pair("across", across), _POINTS_ACROSS))
    )
    with workers(threads, scheduler, progress) as pool:
        judge = Judge(base, cohort, pool, target, points, variance)
        search = Search(
            demands,
            minimums=(base.min_items,) if base.settings.min_items else tuple({min(base.min_items, 4), base.min_items}),
            longest=base.max_items,
            anchor=rmse or (((1 - reliability) * variance) ** 0.5 if reliability else target or 0.35),
            target=target,
            cuts=() if accuracy is None else base.cuts_in_force,
            evaluate=judge.evaluate,
            frugal=slow,
        )
        ranked, survey = search.run(cohort.size, demands[0])
        chosen, study, found = judge.first_confirmed(ranked, demands)
    best, surveyed = (_table(survey, some, demands) for some in (frontier(survey, demands[0]), list(survey)))
    return Tuning(chosen, study, _checks(demands, found), best, surveyed, demands[0])


def _for_these_people(
    design: Design, population: Any, responses: Source | None, seed: int, response_options: dict[str, Any]
) -> Design:
    if responses is not None:
        if population is not None:
            raise DesignError("Give either responses or a population.")
        population = recorded_cohort(design, responses, seed, False, response_options)[0].plausible_population(5_000)
    elif response_options:
        raise DesignError(f"tune has no argument {next(iter(response_options))}, unless responses are given.")
    return design if population is None else design.replace(population=population)


def _checks(demands: tuple[Demand, ...], found: Figures) -> pl.DataFrame:
    rows = [
        (str(each), found[each.figure], found[f"{each.figure}_error"], each.met(found, ALLOWED_ERRORS))
        for each in demands
    ]
    return pl.DataFrame(rows, ["demand", "found", "found_error", "met"], orient="row").fill_nan(None)


def _table(survey: dict[Candidate, Figures], candidates: list[Candidate], demands: tuple[Demand, ...]) -> pl.DataFrame:
    shown = [
        name for name in dict.fromkeys([*_SHOWN, *(each.figure for each in demands)]) if name in survey[candidates[0]]
    ]
    names = [name + ending for name in shown for ending in ("", "_error")]
    columns = {
        "rule": [str(each.rule) for each in candidates],
        "min_items": [each.min_items for each in candidates],
        "max_items": [each.max_items for each in candidates],
        "examinees": [int(survey[each]["examinees"]) for each in candidates],
        **{name: np.array([survey[each][name] for each in candidates]) for name in names},
    }
    return pl.DataFrame(columns, nan_to_null=True)

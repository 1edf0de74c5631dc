"""Finding the shortest design that meets stated demands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from stopwise._checks import number
from stopwise.api.comparing import Study, describe, methods_of, recorded_cohort, simulated_cohort
from stopwise.api.design import Design, as_design
from stopwise.api.planning import pair
from stopwise.api.reportable import Reportable
from stopwise.engine.exposure import Lottery
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.report import digest
from stopwise.study.cohorts import Simulated, answer_codes
from stopwise.study.comparison import Arm, run_arms
from stopwise.study.figures import figures
from stopwise.study.population import as_population
from stopwise.study.search import Candidate, Demand, Figures, Search, frontier
from stopwise.study.workers import Progress, Workers, workers

if TYPE_CHECKING:
    from stopwise.report.document import Document

_POINTS_ACROSS = 5
_CONFIRMATIONS, _ALLOWED_ERRORS = 6, 2
_SHOWN = (
    "mean_length",
    "rmse",
    "reliability",
    "rmse_across",
    "reliability_across",
    "reached_target",
    "wrongly_stopped",
    "accuracy",
)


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
            reached = "; ".join(
                f"{each['demand'].split(' at ')[0]} {each['found']:.3f}"
                for each in self.checks.to_dicts()
                if each["found"] is not None
            )
            return f"No design meets the demands. With all {row['max_items']} items allowed, this bank reaches: {reached}. Loosen a demand, allow more items, or add items to the bank."
        limits = f" with {row['min_items']} to {row['max_items']} items" * (row["min_items"] < row["max_items"])
        return (
            f"The shortest design that meets the demands is {row['rule']}{limits}. On {row['examinees']:,} fresh examinees "
            f"it takes {row['mean_length']:.1f} items on average, with RMSE {row['rmse']:.3f}."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        return {
            "checks": self.checks,
            "frontier": self.frontier,
            "candidates": self.candidates,
            **self.confirmation.tables(),
        }

    def digest(self) -> digest.Digest:
        return digest.of(self.checks, errors=True)

    def frontier_digest(self) -> "digest.Digest":
        some = self.frontier[np.unique(np.linspace(0, self.frontier.height - 1, 10).round().astype(int))]
        return digest.of(
            some, ["rule", "min_items", "max_items", "mean_length", *dict.fromkeys([self.measure.figure, "rmse"])]
        )

    def document(self) -> "Document":
        from stopwise.report.comparison import comparison_sections
        from stopwise.report.document import Document, Section
        from stopwise.report.tuning_figures import searched_frontier

        chosen = (
            None
            if self.design is None
            else self.confirmation.summary.select(
                "mean_length", pl.lit(self.checks["found"][0]).alias(self.measure.figure)
            )
        )
        draw = partial(
            searched_frontier, self.candidates, self.frontier, self.measure.figure, self.measure.bound, chosen
        )
        sections = [
            Section(
                "The demands",
                "Checked on examinees that the search never saw; ± is the Monte Carlo error.",
                tables=[self.digest()],
            ),
            Section(
                "The search",
                f"{self.candidates.height:,} designs were surveyed, and the best refined.",
                "search",
                draw,
                [self.frontier_digest()],
            ),
            *(
                section
                if section.name != "frontier"
                else replace(section, heading="The design", text="Its figures on fresh examinees.", draw=None)
                for section in comparison_sections(self.confirmation)
            ),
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
    cuts = base.cuts_in_force if accuracy is not None else ()
    base = base.replace(stop=None, max_items=max_items or base.max_items, cuts=base.cuts_in_force or None)
    demands = _demands(rmse, reliability, across is not None, reached_target, wrongly_stopped, accuracy)
    if base.planner.fixed_length:
        raise DesignError("The blueprint fixes the length, so there is nothing to tune.")
    if accuracy is not None and not cuts:
        raise DesignError("A demand for accuracy needs a cut score: pass --cut (cuts=...).")
    if target is None and (reached_target is not None or wrongly_stopped is not None):
        raise DesignError("Say which standard error is to be reached: pass --target.")
    target = None if target is None else number("target", target, above=0)
    if responses is not None:
        if population is not None:
            raise DesignError("Give either responses or a population.")
        people, _ = recorded_cohort(base, responses, seed, False, response_options)
        group = people.group(0, min(people.size, 5_000))
        population = people.plausible_values(answer_codes(base.bank, people.categories[group.examinees]), group.keys)
    elif response_options:
        raise DesignError(f"tune has no argument {next(iter(response_options))}, unless responses are given.")
    if population is not None:
        base = base.replace(population=population)
    slow = base.planner.constraints is not None
    cohort = simulated_cohort(base, examinees or (1_000 if slow else 100_000), None, seed)
    spread = float(cohort.group(0, 20_000).reference.var())
    if reliability is not None and spread < 1e-3:
        raise DesignError("Reliability means nothing in a population that does not vary. Demand an RMSE instead.")
    grid = None if across is None else as_population("grid({}, {}, {})".format(*pair("across", across), _POINTS_ACROSS))

    with workers(threads, scheduler, progress) as pool:
        judge = _Judge(base, pool, target, grid and replace(cohort, population=grid), spread)
        least = base.settings.min_items
        search = Search(
            demands,
            minimums=(least,) if least else tuple(sorted({base.min_items, min(base.min_items, 4)})),
            longest=base.max_items,
            anchor=rmse or (float(np.sqrt((1 - reliability) * spread)) if reliability else target or 0.35),
            target=target,
            cuts=cuts,
            evaluate=lambda candidates, size: judge.roughly(candidates, replace(cohort, size=size)),
            frugal=slow,
        )
        ranked, survey = search.run(cohort.size, demands[0])
        fresh = replace(cohort, seed=(cohort.seed + 1) % LARGEST_SEED)
        chosen, study, found = _first_confirmed(ranked, base, judge, fresh, demands)
    checks = pl.DataFrame({
        "demand": list(map(str, demands)),
        "found": np.array([found[demand.figure] for demand in demands]),
        "found_error": np.array([found[f"{demand.figure}_error"] for demand in demands]),
        "met": [bool(demand.met(found, _ALLOWED_ERRORS)) for demand in demands],
    }, nan_to_null=True)  # fmt: skip
    return Tuning(
        chosen, study, checks, _table(survey, frontier(survey, demands[0])), _table(survey, list(survey)), demands[0]
    )


def _demands(
    rmse: float | None,
    reliability: float | None,
    across: bool,
    reached: float | None,
    wrong: float | None,
    accuracy: float | None,
) -> tuple[Demand, ...]:
    suffix = "_across" * across
    stated = [
        (f"rmse{suffix}", rmse, True),
        (f"reliability{suffix}", reliability, False),
        ("accuracy", accuracy, False),
        ("reached_target", reached, False),
        ("wrongly_stopped", wrong, True),
    ]
    demands = tuple(
        Demand(
            figure,
            number(figure.removesuffix("_across"), bound, above=0, below=None if figure.startswith("rmse") else 1)
            if figure != "wrongly_stopped"
            else number(figure, bound, least=0, below=1),
            at_most,
        )
        for figure, bound, at_most in stated
        if bound is not None
    )
    if not demands:
        raise DesignError("State a demand: --rmse, --reliability, --reached-target, --wrongly-stopped or --accuracy.")
    if across and rmse is None and reliability is None:
        raise DesignError("--across needs --rmse or --reliability.")
    return demands


@dataclass(frozen=True)
class _Judge:
    """Gives candidates their figures."""

    base: Design
    pool: Workers
    target: float | None
    across: Simulated | None
    variance: float

    def roughly(self, candidates: list[Candidate], cohort: Simulated) -> dict[Candidate, Figures]:
        arms = {}
        for candidate in dict.fromkeys(candidates):
            try:
                arms[candidate] = self._arm(candidate)
            except DesignError:
                continue
        return dict(zip(arms, self.figures(list(arms.values()), cohort, thorough=False)[1], strict=True))

    def _arm(self, candidate: Candidate) -> Arm:
        arm = self.base.planner.arm(candidate.rule, (candidate.min_items, candidate.max_items))
        if not isinstance(arm.plan.exposure, Lottery):
            return arm
        # Fitting a cap to every candidate would take hours. They borrow the longest test's, and the winner gets its own.
        return Arm(replace(arm.plan, exposure=self.base.own_arm.plan.exposure), arm.stopping)

    def figures(self, arms: list[Arm], cohort: Simulated, thorough: bool) -> tuple[list[Any], list[Figures]]:
        sums = run_arms(arms, cohort, self.target, self.pool, thorough=thorough)
        found = [{name: float(values[-1]) for name, values in figures(each).items()} for each in sums]
        if self.across is not None:
            points = replace(self.across, size=max(cohort.size, _POINTS_ACROSS), seed=cohort.seed)
            for each, by_point in zip(
                found, map(figures, run_arms(arms, points, None, self.pool, thorough=False)), strict=True
            ):
                worst = by_point["rmse"][:-1].argmax()
                rmse, error = float(by_point["rmse"][worst]), float(by_point["rmse_error"][worst])
                each |= {"rmse_across": rmse, "rmse_across_error": error}
                each |= {
                    "reliability_across": 1 - rmse**2 / max(self.variance, 1e-9),
                    "reliability_across_error": 2 * rmse * error / max(self.variance, 1e-9),
                }
        return sums, found


def _first_confirmed(
    ranked: list[Candidate], base: Design, judge: _Judge, fresh: Simulated, demands: tuple[Demand, ...]
) -> tuple[Design | None, Study, Figures]:
    def trial(design: Design, fresh: Simulated) -> tuple[Study, Figures]:
        arm = design.arm(design.stop, judge.pool)
        sums, (found,) = judge.figures([arm], fresh, thorough=True)
        return Study(
            [arm], sums, fresh, judge.target, design=design, methods=methods_of(design, describe(fresh), fresh.seed)
        ), found

    # A candidate that fails has near-copies that would too, so the next is taken from ever further down.
    for candidate in (
        ranked[place] for place in sorted({min(3**k // 2, len(ranked) - 1) for k in range(_CONFIRMATIONS)}) if ranked
    ):
        design = base.replace(stop=candidate.rule, min_items=candidate.min_items, max_items=candidate.max_items)
        costly = any(part.costly for part in candidate.rule.walk())
        study, found = trial(
            design, replace(fresh, size=max(fresh.size // 10, min(fresh.size, 1_000))) if costly else fresh
        )
        if all(demand.met(found, _ALLOWED_ERRORS) for demand in demands):
            return design, study, found
    return None, *trial(base, fresh)


def _table(survey: dict[Candidate, Figures], candidates: list[Candidate]) -> pl.DataFrame:
    names = [name for name in _SHOWN if name in survey[candidates[0]]]
    columns = {
        "rule": [str(each.rule) for each in candidates],
        "min_items": [each.min_items for each in candidates],
        "max_items": [each.max_items for each in candidates],
        "examinees": [int(survey[each]["examinees"]) for each in candidates],
        **{
            name + end: np.array([survey[each][name + end] for each in candidates])
            for name in names
            for end in ("", "_error")
        },
    }
    return pl.DataFrame(columns, nan_to_null=True)

"""Finding the shortest design that meets stated demands.

Table `checks` of `tune`: A row per demand and trait, for the chosen design on fresh examinees. The tables of `compare`
        are written for that design too.
    demand, found: The demand, and the value that was found.
    theta: With `across`, the worst point of the range.
    margin, met: By how many Monte Carlo errors the demand holds. It is met from 3 on, or 1.645 for validity.

Table `shortlist` of `tune`: The designs that were tried on fresh examinees, and some others, with their metrics. With
        several traits, a metric is that of the worst trait.
    min_items, max_items: The design's limits.
    fresh: Whether the metrics come from fresh examinees, and not from the search.
    outcome: `confirmed` if it clearly met the demands, and `chosen` for the shortest such design. `failed afresh` if
        it met them in the search and clearly missed one on fresh examinees, and `unclear` if those showed neither.
        Otherwise `met in search` or `missed`.

Table `candidates` of `tune`: The same for every design of the search, with its values there.

Table `frontier` of `tune`: The same for the designs that no shorter one beat on the first demand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import number, pair
from stopwise.design.design import Design, as_design
from stopwise.errors import DesignError
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.report import Document
from stopwise.report.pages.tuning import tuning_document
from stopwise.report.pages.tuning_findings import about_settings, of_tuning
from stopwise.report.sections.validity import overconfidence
from stopwise.rules.text import RuleLike
from stopwise.simulation.demands import CLEAR, VALIDITY, Demand, stated_demands
from stopwise.simulation.population import Uniform
from stopwise.simulation.validity import AS_VALID, CLEARLY
from stopwise.simulation.workers import Progress, workers
from stopwise.spelling import spelled
from stopwise.study import suspects
from stopwise.study.compare import Study, compare, simulated_cohort
from stopwise.study.recorded import recorded_cohort
from stopwise.study.reportable import Reportable
from stopwise.study.tuning.candidates import Candidates
from stopwise.study.tuning.confirming import Trial, searched, winner
from stopwise.study.tuning.families import MAX_DELTA, MAX_ERROR_RATE, Families, rounded
from stopwise.study.tuning.judging import MOST_FRESH_PER_EXAMINEE, Judge, Tried, shares_paths
from stopwise.study.tuning.measuring import Batch, Measurer
from stopwise.study.tuning.preparing import for_these_people, true_variances, without_rule
from stopwise.study.tuning.tables import checks_of, tables_of
from stopwise.study.tuning.validity import as_valid, named_design

_FEWEST_POINTS, _MOST_POINTS, _WIDEST_GAP = 5, 25, 0.5
_USUAL_ERROR = 0.35


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Reportable):
    """The outcome of `tune`.

    Attributes:
        design: The shortest design found that clearly meets the demands, or None.
        confirmation: That design on fresh examinees or, if there is none, the one that came nearest.
        checks: What those examinees gave, in a row for each demand and trait. `theta` is the worst point of a range,
            and `margin` is by how many Monte Carlo errors the demand holds. It is `met` from 3 on.
        frontier: The designs that no shorter one beat in the search, on the first demand.
        candidates: The designs of the broad survey, and those refined from them, with their values in the search.
        shortlist: Every design tried on `fresh` examinees, with its metrics from them, and some others of the search.
            In all three, a metric is that of the worst trait, and `outcome` is `chosen`, `confirmed`, `unclear`,
            `failed afresh`, `met in search` or `missed`.
        measure: The demand that the frontier is drawn against.
        notes: Sentences on settings that the search changed or was held back by, and on validity.
    """

    design: Design | None
    confirmation: Study
    checks: pl.DataFrame
    frontier: pl.DataFrame
    candidates: pl.DataFrame
    shortlist: pl.DataFrame
    demands: tuple[Demand, ...]
    measure: Demand
    notes: list[str]
    sources: tuple[object, ...] = ()
    _TABLES = ("checks", "shortlist", "frontier", "candidates")

    @property
    def finding(self) -> str:
        study = self.confirmation
        found = of_tuning(study, self.checks, self.demands, self.shortlist)
        return " ".join([found, *self.notes, suspects.remark(study)]).rstrip()

    def tables(self) -> dict[str, pl.DataFrame]:
        return super().tables() | self.confirmation.tables()

    def document(self) -> Document:
        chosen = self.design is not None
        return tuning_document(self.finding, self.confirmation, super().tables(), self.demands, self.measure, chosen)

    @classmethod
    def _always_written(cls) -> tuple[Sequence[str], Sequence[str]]:
        tables, figures = Study._always_written()
        return [*cls._TABLES, *tables], ["search", *(name for name in figures if name != "frontier")]


@working("tuning")
def tune(
    design: Design | Bank | None = None,
    *,
    rmse: float | str | None = None,
    reliability: float | None = None,
    across: Sequence[float | str] | None = None,
    reached_target: float | None = None,
    wrongly_stopped: float | None = None,
    accuracy: float | None = None,
    false_pass: float | None = None,
    false_fail: float | None = None,
    consistency: float | None = None,
    max_exposure: float | None = None,
    as_valid_as: Design | Path | RuleLike | None = None,
    allowance: float = AS_VALID,
    target: float | str | None = None,
    max_error_rate: float = MAX_ERROR_RATE,
    max_delta: float | str = MAX_DELTA,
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

    A demand is met only if it holds there by three Monte Carlo errors. With several traits it must hold for each, the
    length is that of the whole test, and a stated `items_per_trait` holds.

    Args:
        design: Its settings are kept. Its `max_items` is the longest test allowed, and an explicit `min_items` holds.
        rmse: The most RMSE, always against true values. It can be written in points, as in `"3pt"`, and so can
            `across`, `target` and `max_delta`.
        reliability: The least reliability, 1 - RMSE^2 / the population's variance.
        across: A range of theta over which `rmse` and `reliability` must hold, instead of overall. They are checked
            at five or more evenly spaced points, half a unit apart or less in a range of up to 12.
        reached_target: The least share who reach `target`.
        wrongly_stopped: The most wrong stops, judged against `target`.
        accuracy: The least share classified correctly by the design's `cuts`.
        false_pass: The highest share of all examinees who are placed above their true level.
        false_fail: Likewise, below it.
        consistency: The least share who get the same decision at a second sitting.
        max_exposure: The highest share of examinees who see any one item; in each band, if the design's cap has
            bands. A cap is added to the design, or its own is lowered, where that is needed.
        as_valid_as: In place of all those, a design, its file or a rule whose validity on the `responses` is to be
            matched. A rule is run in `design`, but without spreading. Several traits are judged by their mean.
        allowance: By how much validity may be lower than that.
        target: The SE for `reached_target` and `wrongly_stopped`.
        max_error_rate: The most that a pass/fail rule may have as `alpha` and `beta`, or in each tail of `interval`.
        max_delta: The most that it may have as `delta`.
        max_items: The longest test allowed, in place of the design's.
        examinees: How many a confirmation starts with, and the search is sized by: 100,000; 20,000 with several
            traits; 3,000 under a blueprint. A confirmation may grow to eight times as many, or to that default.
        population: As for `compare`, and so are `seed`, `threads`, `scheduler` and `progress`. True values are
            used as given, but the design keeps only a summary of them, and none of fewer than 20.
        responses: At least 20 real people. A summary of their posteriors, which holds nobody's own value, becomes
            the design's population, and all examinees are simulated from it. Only `as_valid_as` replays them.
        **response_options: How to read `responses`; see `read_responses`.
    """
    design = as_design(design)
    base = without_rule(design, max_items)
    if base.planner.fixed_length:
        raise DesignError("The blueprint fixes the length, so there is nothing to tune.")
    check = base._scale_check
    rmse, target = check.distance("rmse", rmse), check.distance("target", target)
    bounds = {"rmse": rmse, "reliability": reliability, "accuracy": accuracy, "reached_target": reached_target}
    bounds |= {"wrongly_stopped": wrongly_stopped, "false_pass": false_pass, "false_fail": false_fail}
    bounds |= {"consistency": consistency, "max_exposure": max_exposure}
    if as_valid_as is not None:
        if responses is None or any(each is not None for each in (*bounds.values(), across, examinees, population)):
            raise DesignError(
                f"{spelled('as_valid_as')} is judged on real people alone. It needs {spelled('responses')}, and takes "
                "no other demand, population or number of examinees."
            )
        # One design is judged at a time, so a one-sided test at 5% keeps the promise.
        demand = Demand(VALIDITY, 0 - number("allowance", allowance, least=0, most=0.2), at_most=False, clear=CLEARLY)
        named, real = named_design(design, as_valid_as), recorded_cohort(base, responses, seed, False, response_options)
        with workers(threads, scheduler, progress) as pool:
            tried, trials, notes = as_valid(Candidates(base, (demand,), pool), named._arm(named.stop, pool), *real)
        result = _result(tried, trials, base, (demand,), demand)
        return replace(result, notes=notes, sources=(responses, *named.files()))
    if allowance != AS_VALID:
        raise DesignError(f"{spelled('allowance')} needs {spelled('as_valid_as')}.")
    points = (
        ()
        if across is None
        else _points(Uniform(*check.places("across", pair("across", base.reporting_scale.read(across, "place")))))
    )
    demands = stated_demands(bounds, points)
    if points and base.overall:
        raise DesignError(f"{spelled('across')} sets one trait at a time, so it cannot be used with an overall score.")
    deciding = next((demand for demand in demands if demand.on_decisions), None)
    if deciding and not base.cuts_in_force:
        raise DesignError(f"A demand on {deciding.name} needs a cut score: pass {spelled('cuts')}.")
    if target is None and (reached_target is not None or wrongly_stopped is not None):
        raise DesignError(f"Say which standard error is to be reached: pass {spelled('target')}.")
    base, people = for_these_people(base, population, responses, seed, response_options)

    usual = 3_000 if base.planner.constraints is not None else 100_000 if shares_paths(base) else 20_000
    cohort = simulated_cohort(base, usual if examinees is None else examinees, None, seed)
    cohort = Batch(**vars(replace(cohort, population=people)))
    # Reliability across a range is judged against these variances, so their own error must not matter.
    variances = true_variances(base, cohort, precise=bool(points and reliability))
    if reliability is not None and variances.min() < 1e-3:
        raise DesignError("Reliability means nothing in a population that does not vary. Demand an RMSE instead.")
    error = target or rounded(rmse or (((1 - reliability) * variances.mean()) ** 0.5 if reliability else _USUAL_ERROR))
    delta = base.reporting_scale.read(max_delta, "distance")
    families = Families(demands, error, base.cuts_in_force, max_error_rate, delta)
    # Exposure is no measure of a rule's merit, and under a cap it is the same for all.
    measure = Demand("rmse", np.inf, at_most=True) if demands[0].metric == "max_exposure" else demands[0]
    with workers(threads, scheduler, progress) as pool:
        measurer = Measurer(demands, base._unfitted.plan.traits.traits, variances)
        judge = Judge(base, demands, pool, measurer, cohort, max(MOST_FRESH_PER_EXAMINEE * cohort.size, usual), target)
        tried, trials = searched(judge, families)
    result = _result(tried, trials, base, demands, measure)
    if responses is not None and result.design:
        # All of this trusts the model, which the real answers may belie.
        replay = compare(result.design, responses=responses, seed=seed, threads=threads, **response_options)
        result.notes.extend(overconfidence(replay, replay.rules[0]))
    return replace(result, sources=(responses,))


def _points(span: Uniform) -> tuple[float, ...]:
    count = np.clip(np.ceil((span.high - span.low) / _WIDEST_GAP) + 1, _FEWEST_POINTS, _MOST_POINTS)
    return tuple(np.linspace(span.low, span.high, int(count)).round(12).tolist())


def _result(tried: Tried, trials: list[Trial], base: Design, demands: tuple[Demand, ...], measure: Demand) -> Tuning:
    chosen = winner(trials)
    reported = chosen or max(trials, key=lambda each: each.found.nearness(demands))
    checked = tuple(each for each in demands if not (each.implied and reported.found.margin([each]) >= CLEAR))
    family, thresholds = reported.candidate.family, reported.candidate.thresholds
    limit = family.loosest if chosen and family and family.loosest in thresholds else None
    before, after = (design._unfitted.plan.exposure for design in (base, reported.study.design))
    frontier, candidates, shortlist = tables_of(tried, trials, demands, measure)
    return Tuning(
        design=reported.study.design if chosen else None,
        confirmation=reported.study,
        checks=checks_of(checked, reported),
        frontier=frontier,
        candidates=candidates,
        shortlist=shortlist,
        demands=checked,
        measure=measure,
        notes=about_settings(before, after, error_rate=limit),
    )

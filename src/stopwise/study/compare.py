"""Comparing stopping rules.

Table `summary` of `compare`: A row per rule, with the metrics. With several traits, the length is that of the whole
        test, and the other metrics are averaged over the measured traits, or else are the `overall` score's.
    min_items, max_items: The limits that were in force for the rule.
    validity: With `withhold`, the score's correlation with the sum of the withheld answers. The table `by_trait` has
        it for each trait, like the next four.
    expected_validity, validity_shortfall: What the model predicts for that, and by how much validity is lower.
    validity_difference: The paired difference from the test without spreading, or else from the first rule.
    validity_length: The mean length without the withheld items. All other columns are of tests with every item.

Table `by_theta` of `compare`: The metrics for each rule and band of theta.
    theta: The middle of the band of true theta or, for real people, of the full-bank score.

Table `by_trait` of `compare`: The metrics for each rule and measured trait, and for any `overall` score. The
        length counts that trait's items.

Table `by_group` of `compare`: With `by`, the metrics for each rule and subgroup.
    by, group: The column that divides the people, and their value in it.

Table `by_gap` of `compare`: Each trait's bias, by how far the trait lies from the person's others.
    gap: How far its true value lies above the mean of the others.
    bias: The mean error there.

Table `reasons` of `compare`: Why the tests ended. The table `reasons_by_trait` says the same of each trait.
    reason: The part of the rule that held, or the limit that was reached.
    share: Of the rule's examinees.

Table `lengths` of `compare`: A row per rule and test length.
    length: The number of scored items.
    share: Of the rule's examinees.

Table `exposure` of `compare`: A row per rule and item.
    item: Its id.
    exposure: The share of examinees who were given it.
    forced: Whether every test must hold it, so that no cap applies.

Table `overlap` of `compare`: A row per rule.
    max_exposure: The highest exposure of any item.
    items_used: How many items were given to anybody.
    overlap: The share of a test that two examinees have in common.

Table `exposure_by_theta` of `compare`: A row per rule and band of theta with anybody in it.
    low, high: The band's ends. An open end is blank.
    item: The item with the highest exposure there.
    max_exposure, items_used, overlap: As in `overlap`.

Table `compliance` of `compare`: Under a blueprint, a row per rule and constraint.
    constraint: The blueprint's row.
    met: The share of tests that met it.

Table `content` of `compare`: With `content`, a row per rule and area.
    area: The attribute's value.
    target, share: The share of items that it was meant to get, and that it got.

Table `pretest` of `compare`: With `pretest`, a row per rule and unscored item.
    item: Its id.
    share: Of the examinees, those who were given it.

Table `screening` of `compare`: A row per rule and cut, first for everybody and then for each subgroup.
    cut: In theta.
    cases: Whether the cases lie `above` or `below` it.
    against: What says who is a case: the `criterion`, or else the full bank or the true theta.
    by, group: The subgroup, if any.
    true_positives, false_positives, true_negatives, false_negatives: The four counts.
    sensitivity, specificity, ppv, npv: As among the metrics, with `_lower` and `_upper`.

Table `short_forms` of `compare`: A row per short form and item.
    item: Its id.
    points: What each option counts toward the sum, in the order in which the options are shown.

Table `sum_scores` of `compare`: For scoring a short form on paper, a row per form and sum. It needs every answer.
    sum_score, sum_score_from_1: The sum, if the options count from 0, and if they count from 1.
    theta, se: The EAP estimate for that sum, and its standard error.
    score, score_se, score_lower, score_upper: The same on the reporting scale, with its 95% interval.
    share: Of the population, those expected to have that sum.

Table `tests` of `compare`: With `keep_tests`, a row per rule, examinee and measured trait.
    examinee, id: The person's number from 0, and any id that the answers give them.
    true_theta, full_bank_theta: A simulated person's true value, and a real person's score on all their answers.
    theta, se, length, reason, items, responses, complete, decision, side, score_disagrees: As in a result.
    pretest_items: The unscored items that were given.
    positions: With several traits, the places of this trait's items among the scored ones.
    total_length: The whole test's length, with several traits or unscored `always` items.
    previous_theta, previous_se: At a follow-up, the first visit's estimate.
    true_change, change, change_se, changed: The true change, and the measured one as in a result.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from stopwise._checks import one_or_many, whole
from stopwise._settings import made
from stopwise.design.design import Design, as_design
from stopwise.design.saving import files_of_bank
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.files.answers.groups import AboutPeople
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.rules import Rule, items
from stopwise.rules.follow_up import watches_change
from stopwise.rules.text import RuleLike
from stopwise.simulation.cohorts import Cohort, Sample
from stopwise.simulation.run import leading_place, named_target, run_arms
from stopwise.simulation.visits import ChangeLike, FollowUp, true_changes
from stopwise.simulation.workers import Progress, workers
from stopwise.spelling import spelled
from stopwise.study import validity
from stopwise.study.comparison import Study
from stopwise.study.lineup import DEFAULT_TARGET, for_follow_ups, line_up, twins_of, typical_length
from stopwise.study.recorded import recorded_cohort
from stopwise.study.settings_in_force import methods_of, of_evidence, source_of_exposure_parameters
from stopwise.study.short_forms import FormLike, short_form_arms
from stopwise.study.simulated import describe, simulated_cohort

__all__ = ["Study", "compare", "describe", "methods_of", "simulated_cohort"]

MOST_RULES, _MOST_KEPT_TESTS = 1_000, 50_000_000
_FOR_A_LINE_UP_OF_TRAITS = 2_000


@working("comparing rules")
def compare(
    design: Design | Bank | None = None,
    rules: RuleLike | Iterable[RuleLike] | None = None,
    *,
    examinees: int | None = None,
    population: str | ArrayLike | None = None,
    target: float | str | None = None,
    seed: int = 1,
    responses: Source | None = None,
    hybrid: bool = False,
    withhold: int | None = None,
    by: AboutPeople = None,
    criterion: AboutPeople = None,
    short_forms: int | Iterable[FormLike] = (),
    change: ChangeLike | None = None,
    truth: Bank | None = None,
    misfit: str | Sequence[str] = (),
    refit: bool = False,
    keep_tests: bool = False,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **response_options: Any,
) -> Study:
    """Run stopping rules side by side on the same examinees and answers.

    Args:
        design: A design, or a bank to be used with default settings.
        rules: By default the design's own rule or, if it has none, a line-up around `target` with fixed-length twins.
        examinees: 10,000 by default; 2,000 for a line-up on several traits; 500 under a blueprint; as many as an
            array `population` has.
        population: `normal(0,1)`, `uniform(lo,hi)`, `grid(lo,hi,points)` or true values; the design's by default.
        target: The SE that the rules are judged against; by default the first that a rule names. Like
            a rule or a change, it can be written in points of the reporting scale, as in `"3pt"`.
        seed: The same seed gives the same results, on any number of threads or machines.
        responses: Recorded answers to replay instead. An item that a person did not answer is not eligible.
        hybrid: Draw such missing answers from the person's posterior instead.
        withhold: For `validity`, keep this many answered items of each trait from further tests of each person. Without
            `rules`, that is done by default, with up to 3 items and fewer tests; 0 turns it off.
        by: A column of `responses` that holds subgroups, several such headings, or a value for each person.
        criterion: Likewise, who is a case, to judge the screening against. With several traits, one by each's name.
        short_forms: Fixed forms to add as rows: lists of items, or lengths for which the best items are chosen.
        change: Simulate a follow-up after this true change in theta: a number, a distribution such as
            `normal(0.5, 0.3)`, or one for each trait by name. The first visit uses the design's own rule.
        truth: A bank with the same items, whose parameters the simulated answers follow.
        misfit: Departures from the model: `calibration_error(a, b)`, `careless(share, rate)`, `guessing(share, rate)`.
            `calibration_error(se="bank")` uses the bank's own standard errors.
        refit: Fit the exposure parameters afresh, to `population`. By default a study uses those that live tests do.
        keep_tests: Keep a row per examinee and rule in `tests`.
        threads: By default, one for each core.
        scheduler: The address of a Dask scheduler, or a Dask client.
        progress: Called with the number of examinees newly done and newly taken on. Without it, a long run shows its
            progress on standard error.
        **response_options: How to read `responses`; see `read_responses`.
    """
    design, seed = as_design(design), whole("seed", seed, least=0, most=LARGEST_SEED)
    target = design._scale_check.distance("target", target)
    if refit:
        design = design.refit(population)
    chosen = _rules(design, rules, target, follow_up=change is not None)
    is_line_up = rules is None and len(chosen) > 1
    made(ResponseOptions, "compare", response_options, "argument")  # Refuses a misspelt argument.
    if responses is None:
        of_real_people = {"hybrid": hybrid or None, "withhold": withhold or None, "by": by, "criterion": criterion}
        for name, given in (of_real_people | response_options).items():
            if given is not None:
                raise DesignError(f"{spelled(name)} needs {spelled('responses')}.")
    elif examinees is not None or population is not None or truth is not None or misfit or change is not None:
        raise DesignError(
            "With responses, the people in them are the examinees: drop examinees, population, truth, misfit "
            "and change."
        )
    cuts = _check_purposes(design, chosen, change, criterion)

    cohort: Cohort
    held = None
    if responses is None:
        if examinees is None and is_line_up and design.planner.traits and population is None:
            examinees = _FOR_A_LINE_UP_OF_TRAITS
        cohort, sample = simulated_cohort(design, examinees, population, seed, truth, misfit), Sample()
        who = describe(cohort)
        if truth is not None:
            who += f"; answers follow another bank's parameters ({truth.name}, fingerprint {truth.fingerprint})"
    else:
        cohort, sample, who = recorded_cohort(design, responses, seed, hybrid, response_options, by, criterion)
        if withhold is not None or (rules is None and not validity.is_steered(cohort)):
            held = validity.withholding(design, cohort, withhold)
    forms = short_form_arms(design, one_or_many(short_forms), getattr(cohort, "population", design.population), cuts)
    if keep_tests and cohort.size * (len(chosen) + len(forms)) > _MOST_KEPT_TESTS:
        raise DesignError(f"keep_tests can hold at most {_MOST_KEPT_TESTS:,} tests. Use fewer examinees or rules.")

    with workers(threads, scheduler, progress) as pool:
        if change is not None:
            changes = true_changes(change, design._unfitted.plan, design.reporting_scale)
            cohort = FollowUp(**vars(cohort), first_visit=design._arm(design.stop, pool), changes=changes)
            who += f"; {cohort.description}"
        elif any(map(watches_change, chosen)):
            who += "; first visits, at which reliable_change never holds"
        arms = [design._arm(rule, pool) for rule in chosen]
        target = target or named_target(arms)
        sums = run_arms(arms, cohort, target, pool, keep_tests)
        twins, added = twins_of(design, arms, sums, pool) if is_line_up else ({}, [])
        leading = leading_place(arms)
        if held and rules is None and arms[leading].plan.spread:
            plain = replace(design.replace(spread="no")._arm(chosen[leading], pool), unspread=True)
            shortest = twins and validity.shortest_as_valid(
                design, plain, typical_length(design, sums[leading]), held, pool
            )
            added = [plain, *{arm.name: arm for arm in [shortest, *added] if arm}.values()]
        sums += run_arms([*added, *forms], cohort, target, pool, keep_tests)
        adaptive, arms = [*arms, *added], [*arms, *added, *forms]
        valid = validity.columns_of(held, arms, pool, quick=withhold is None) if held else {}
    methods = methods_of(design, who + source_of_exposure_parameters(design, adaptive), seed, adaptive, target)
    methods = replace(methods, details=methods.details | of_evidence(design, forms, cohort, sample, held))
    sources = (responses, *(() if truth is None else files_of_bank(truth)))
    return Study(
        arms,
        sums,
        cohort,
        target,
        twins,
        sample,
        design._common_sides,
        valid,
        design=design,
        methods=methods,
        sources=sources,
    )


def _check_purposes(design: Design, rules: list[Rule], change: object, criterion: object) -> tuple[float, ...]:
    """Before any slow fitting, refuse a faulty rule, or a study that lacks what its question needs.

    Returns the cuts by which short forms decide.
    """
    named = [stopping for rule in rules if (stopping := design.planner.arm(rule).stopping).has_cuts]
    if change is None and any(map(watches_change, rules)) and not watches_change(design.stop):
        raise DesignError(
            f"reliable_change needs two visits. Pass {spelled(change=0.5)} for its power, or {spelled(change=0)} for "
            "its false findings."
        )
    if criterion is not None and not named:
        raise DesignError(f"{spelled('criterion')} needs a cut score to screen with. Pass {spelled('cuts')}.")
    of_each_trait = {own.cuts for stopping in named for own in stopping.of_each_trait[design._unfitted.plan.judged]}
    return of_each_trait.pop() if len(of_each_trait) == 1 else design.planner.cuts


def _rules(
    design: Design, rules: RuleLike | Iterable[RuleLike] | None, target: float | None, follow_up: bool
) -> list[Rule]:
    if rules is None:
        if design.stop is not None:
            return [design.stop]
        if design.planner.fixed_length:
            return [items(design.planner.fixed_length)]
        if follow_up:
            return for_follow_ups(target or DEFAULT_TARGET)
        return line_up(target or DEFAULT_TARGET, design.planner.cuts, design.bank.structure, bool(design.overall))
    chosen = [design._scale_check.rule(rule) for rule in one_or_many(rules)]
    if not 1 <= len(chosen) <= MOST_RULES:
        raise DesignError(f"Give from 1 to {MOST_RULES:,} rules, not {len(chosen):,}.")
    return chosen

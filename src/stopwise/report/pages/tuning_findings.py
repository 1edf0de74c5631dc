"""What a search found, in a few sentences that are true of its checks and its table of designs."""

import polars as pl

from stopwise.engine.constraints.exposure import Exposure, ExposureCap
from stopwise.irt.estimators.base import OVERALL
from stopwise.report import Comparison
from stopwise.report.core.terms import Terms
from stopwise.report.core.words import Row, length, listed, side_effects
from stopwise.report.pages.tuning_tables import name_of, rows_of, value_of, worded
from stopwise.report.sections.validity import in_calibration, overconfidence
from stopwise.simulation.demands import CLEAR, VALIDITY, Demand
from stopwise.simulation.run import Arm
from stopwise.spelling import spelled


def of_tuning(study: Comparison, checks: pl.DataFrame, demands: tuple[Demand, ...], shortlist: pl.DataFrame) -> str:
    """From the study and the checks of the design that was chosen, or else came nearest."""
    summary, terms = study.summary.row(0, named=True), study.terms
    people = "people whom the search did not use" if study.recorded else "fresh simulated examinees"
    worst = {demand: min(rows_of(checks, demand), key=lambda check: check["margin"]) for demand in demands}
    if checks["met"].all():
        shorter = shortlist.filter(pl.col("mean_length") < summary["mean_length"], fresh=True).height
        sentences = [
            f"The shortest design found that meets the demands is {_design(summary)}.",
            f"On {summary['examinees']:,} {people} it takes {length(summary)}.",
            *_about_winner(worst, shorter, terms),
            *_about_the_rest(summary, demands, terms),
        ]
    else:
        sentences = [
            "No design was found that clearly meets all the demands.",
            f"The nearest is {_design(summary)}, which was tried on {summary['examinees']:,} {people}.",
            *_about_nearest(study, worst),
        ]
    return " ".join(sentences + side_effects([summary], []))


def about_settings(before: Exposure, after: Exposure, error_rate: float | None) -> list[str]:
    """How the exposure control was changed, and whether the rule has the highest `error_rate` allowed."""
    sentences = []
    if isinstance(before, ExposureCap) and after != before:
        sentences.append(f"For the demand on exposure, the cap was tightened from {before} to {after}.")
    elif after != before:
        instead = "" if before == Exposure() else f" in place of {before}"
        sentences.append(f"The demand on exposure needs a cap, so {after} was added{instead}.")
    if error_rate is not None:
        sentences.append(
            f"The rule's error rate is at the limit of {error_rate:g}; a higher {spelled('max_error_rate')} may allow "
            "a shorter test."
        )
    return sentences


def about_validity(study: Comparison, named: Arm, named_length: float, unclear: Arm | None, bound: float) -> list[str]:
    """Beside the named design. `unclear` is a design that seemed good enough on fresh people, but not clearly so."""
    row = study.summary.row(0, named=True)
    sentences = [
        f"The design found has validity {row['validity']:.3f}, where {named.name}"
        f"{' without spreading' * (not named.plan.spread)} has {row['validity'] - row[VALIDITY]:.3f} and takes "
        f"{named_length:.1f} items."
    ]
    if study.several_traits and row[VALIDITY] >= bound:
        for trait, difference in study.by_trait.filter(pl.col(VALIDITY) < bound)["trait", VALIDITY].rows():
            sentences.append(f"That is over all traits: on {trait} it is {-difference:.3f} less valid.")
    if unclear:
        sentences.append(f"{unclear.name} seems to be as valid, but these people are too few to tell.")
    if 1 < row["mean_length"] <= study.design.min_items:
        sentences.append(f"A lower {spelled('min_items')} may allow a shorter test.")
    return sentences + overconfidence(study, row["rule"]) + in_calibration(study)


def _design(summary: Row) -> str:
    if summary["rule"] == f"items({summary['max_items']})":
        return f"{summary['rule']}, an adaptive test of fixed length"
    return f"{summary['rule']} with {summary['min_items']} to {summary['max_items']} items"


def _figure(demand: Demand, check: Row, terms: Terms, with_error: bool = False) -> str:
    """The value, and for which trait and where in the range it was found."""
    where = {"for": check["trait"], "at": check["theta"] is not None and terms.place(round(check["theta"], 2))}
    return value_of(demand, check, terms, with_error) + "".join(f" {word} {it}" for word, it in where.items() if it)


def _about_winner(worst: dict[Demand, Row], shorter: int, terms: Terms) -> list[str]:
    sentences = []
    for demand, check in worst.items():
        each = "" if check["trait"] in (None, OVERALL) else " for each trait"
        at_worst = "at worst " if each or demand.points else ""
        sentences.append(f"It clearly has {worded(demand, terms)}{each}: {at_worst}{_figure(demand, check, terms)}.")
    if shorter:
        designs = "design was" if shorter == 1 else "designs were"
        sentences.append(f"{shorter} shorter {designs} tried on fresh examinees, and not clearly good enough.")
    return sentences


def _about_nearest(study: Comparison, worst: dict[Demand, Row]) -> list[str]:
    """A clear miss ends a trial early and leaves other demands unclear, so then only the misses are told."""
    terms, design, sentences = study.terms, study.design, []
    missed = {demand: check for demand, check in worst.items() if check["margin"] <= -CLEAR}
    unmet = missed or {demand: check for demand, check in worst.items() if not check["met"]}
    for demand, check in unmet.items():
        verdict = "It misses" if missed else "They do not show that it has"
        if check["found"] is None:
            who = "could have reached the target" if demand.metric == "wrongly_stopped" else "lies on one side of a cut"
            sentences.append(f"{verdict} {worded(demand, terms)}, since none of them {who}.")
        else:
            sentences.append(f"{verdict} {worded(demand, terms)}: {_figure(demand, check, terms, with_error=True)}.")
    remedies = [
        "Loosen a demand",
        "add items to the bank" if design.max_items >= len(design.bank) else "allow more items",
    ]
    if not missed and all(check["margin"] > 0 for check in unmet.values()):
        remedies.insert(1, "add people" if study.recorded else f"raise {spelled('examinees')}")
    return [*sentences, f"{listed(remedies, ' or ')}."]


def _about_the_rest(summary: Row, demands: tuple[Demand, ...], terms: Terms) -> list[str]:
    """What the shortest design costs where no demand protects it."""
    demanded = {demand.metric for demand in demands}
    if demanded == {"max_exposure"}:
        return [f"Nothing was demanded of its scores, which have RMSE {terms.distance(summary['rmse'])}."]
    if "accuracy" in demanded or not any(demand.on_decisions for demand in demands):
        return []
    free = [Demand(name, 1, at_most=True) for name in ("false_pass", "false_fail") if name not in demanded]
    return [f"No demand bounds the {name_of(each, terms)}: {summary[each.metric]:.3f}." for each in free]

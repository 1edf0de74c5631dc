"""How real people's scores predict answers that their tests never saw, beside what the model promises."""

import polars as pl

from stopwise.report import Comparison, Section, register
from stopwise.report.core import words
from stopwise.report.sections import frontier
from stopwise.simulation.metrics.moments import Z_95
from stopwise.simulation.validity import AS_VALID, CLEARLY
from stopwise.spelling import spelled

ABOUT_SIMULATED_PEOPLE = (
    "Simulated answers follow the model, in which no items overlap, so here spreading can only seem to cost items or "
    "precision. That is no reason to turn it off: judge it on real answers."
)
_NOTABLE_SHORTFALL = 0.02
_TERMS = {
    "Validity": "The correlation of the score with the sum of the withheld answers, each less its item's mean.",
    "Expected validity": "The same for the same people, tests and withheld items, if the answers followed the model. "
    "Where validity is lower, items probably overlap, and standard errors are too small. Answers that an adaptive test "
    "collected lower it too, by a few hundredths.",
    "Validity difference": "From the test without spreading, or else the first rule. It is paired, so it is known far "
    "better than validity itself.",
    "Validity length": "The mean length of the tests that lacked the withheld items. A short form cannot replace "
    "those, so its validity is understated. It is blank, like validity, if too few of the tests could meet the "
    "blueprint. No other figure in this report rests on these tests.",
}
_IN_CALIBRATION = {
    "all": "These people were also in the calibration, so new people may show a lower validity.",
    "some": "Most of these people were also in the calibration. For a fair test, pass only the held-out answers.",
}


@register("validity", lambda study: study.validity)
def validity(study: Comparison) -> Section:
    return Section(
        "Validity",
        finding=f"Validity is the score's correlation with answers that the test did not see: "
        f"{study.methods.details['Validity']}. {''.join(in_calibration(study))}".rstrip(),
        figures=study.in_figures(frontier.figure, frontier.OF_VALIDITY),
        tables=[study.display(study.by_trait, [*frontier.OF_VALIDITY, "validity_length"], errors=True)],
        digests=[study.cut_short(study.display(study.by_trait, frontier.OF_VALIDITY, True, "Validity"))],
        terms=_TERMS,
    )


def in_calibration(study: Comparison) -> list[str]:
    return [warning for who, warning in _IN_CALIBRATION.items() if who == study.sample.in_calibration]


def overconfidence(study: Comparison, rule: str) -> list[str]:
    """A sentence if that rule's validity is clearly below the expected one, about the trait where it is furthest."""
    if not study.validity:
        return []
    bar = (Z_95 * pl.col("validity_shortfall_error")).clip(_NOTABLE_SHORTFALL)
    rows = study.by_trait.filter(pl.col("validity_shortfall") > bar, rule=rule).top_k(1, by="validity_shortfall")
    return [
        f"The model overstates the precision of these people's scores: under {rule}, their validity"
        f"{study.wording.on(row['trait'])} is {row['validity']:.2f}, where it predicts {row['expected_validity']:.2f}."
        for row in rows.to_dicts()
    ]


def of_spreading(study: Comparison) -> list[str]:
    """The design that turns spreading into a shorter test."""
    if study.plan.spread and not study.recorded:
        return [ABOUT_SIMULATED_PEOPLE]
    if not study.unspread or not study.twins:
        return []
    plain = study.rows[study.unspread]
    shorter = study.summary.filter(
        pl.col("rule").str.starts_with("items("),
        pl.col("validity_difference") - CLEARLY * pl.col("validity_difference_error") >= -AS_VALID,
        pl.col("mean_length") < plain["mean_length"],
    )
    return [
        f"For a shorter test that is as valid, use {row['rule']}: its validity is {row['validity']:.2f}, where "
        f"{study.unspread} has {plain['validity']:.2f} and takes {words.length(plain)}. To confirm and save "
        f"such a design, run tune with {spelled('as_valid_as')}."
        for row in shorter.bottom_k(1, by="mean_length").to_dicts()
    ] or [f"These people do not show that any shorter test of fixed length is as valid as {study.unspread}."]

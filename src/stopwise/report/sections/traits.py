"""Each of several traits on its own."""

from stopwise.report import Comparison, Section, display, frames, register
from stopwise.report.core.words import with_intervals
from stopwise.simulation.metrics.columns import about

OF_INFORMATION = (
    "That of a trait's own items. Answers about correlated traits add more, so a joint test can reach a target that "
    "these items alone cannot. Where items measure several traits it is only a rough guide, since each is projected on "
    "the trait toward which it counts. The tests themselves use the full model."
)
_TERMS = {
    "Length": "An item counts toward the measured trait on which its slope is steepest, so the traits' lengths add up "
    "to the whole test's. Elsewhere in this report, the length is the whole test's and errors are means over the "
    "traits, unless the design has an overall score.",
    "Shares": "Elsewhere they count scores, one for each person and trait. So fewer people than they show have every "
    "decision right, or reach the target on every trait.",
    "Information": OF_INFORMATION,
}


@register("traits", lambda study: study.several_traits, frames("by_trait"))
def traits(study: Comparison) -> Section:
    table = study.without_twins(study.by_trait)
    topics = [[*about("overall"), "reached_target"], about("decisions"), about("change")]
    main = ["rmse", "rmsd_full_bank", "mean_se", "reached_target"]
    if "false_findings" in table.columns:
        main = ["power", "false_findings", "change_rmse"]
    elif "passed" in table.columns:
        main = ["passed", "accuracy", "agreement_full_bank", "mean_se"]
    text = "The bars are 95% intervals. Rules that are left out here are in the table by_trait."
    if study.recorded:
        text += " The full-bank scores use the correlations, so they lie closer to joint tests than to separate ones."
    drawn = display.filled(study.by_trait, "mean_length", "rmse", "rmsd_full_bank", "reached_target", "mean_se")
    return Section(
        "Each trait",
        text,
        figures=study.dots(with_intervals(study.by_trait, drawn).rename({"trait": "row"}), drawn, most=16),
        tables=[
            study.cut_short(study.display(table, columns, True), 40)
            for columns in topics
            if display.filled(table, *columns)
        ],
        digests=[study.cut_short(study.display(table, ["mean_length", *main]), 12)],
        terms=_TERMS,
    )

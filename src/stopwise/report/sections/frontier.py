"""The main table, and length against error."""

from dataclasses import replace

import polars as pl

from stopwise.report import Comparison, Looks, Panels, Section, display, frames, register
from stopwise.report.core.figures import GREY, MOST_DRAWN, MOST_IN_PANEL, of_metric, same_scale
from stopwise.report.core.terms import Terms
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.metrics.moments import Z_95

OF_VALIDITY = ["validity", "expected_validity", "validity_difference"]
_MEASURES = ["rmse", "rmsd_full_bank", "accuracy", "agreement_full_bank", "reached_target"]


@register("frontier", tables=frames("summary"))
def frontier(study: Comparison) -> Section:
    count, chance = study.without_twins(study.summary).height, "sampling" if study.recorded else "Monte Carlo"
    text = (
        f"Every rule met the same examinees and answers. In tables, ± is the {chance} error; the bars are 95% "
        f"intervals. Here and below, markers differ in size only so that one shows behind another. {study.terms.note}"
    )
    if study.recorded:
        text += (
            " Real people have no true theta. Their full-bank score contains the test's own answers, so the distance "
            "from it understates the error. "
            f"{'Validity' if study.validity else 'The mean standard error'} is the better guide."
        )
    if any(rule.startswith("items(") for rule in study.rules):
        text += " items(n) is an adaptive test of fixed length, not a short form: its items depend on the answers."
    if study.twins:
        text += " The fixed-length twins are the grey line here. They are in the tables, but in no other figure."
    if count > MOST_IN_PANEL:
        text += f" A panel names at most {MOST_IN_PANEL} rules, and has the others as grey dots."
    if count > MOST_DRAWN:
        text += f" The figures name only the first {MOST_DRAWN} of the {count:,} rules; the tables have them all."
    return Section(
        "Length against error",
        text,
        figures=study.in_figures(figure, _MEASURES),
        tables=[study.display(study.summary, ["min_items", "max_items", *about("overall")], errors=True)],
        digests=[replace(digest(study.summary, study.terms), preface=study.terms.note)],
    )


def digest(summary: pl.DataFrame, terms: Terms) -> display.DisplayTable:
    """The few metrics that decide between rules."""
    if "false_findings" in summary.columns:
        names = ["power", "false_findings", "changed_up", "changed_down", "change_rmse"]
    elif "passed" in summary.columns:
        names = [name for name in about("decisions") if name not in ("score_disagrees", "se_at_cut")]
    elif summary["reached_target"].count():
        errors = ["rmse"] if summary["rmse"].count() else ["rmsd_full_bank", "mean_se"]
        names = [*errors, "reached_target", "wrongly_stopped", "saved_on_unreachable"]
    else:
        names = ["sd_length", "bias", "rmse", "coverage", "rmsd_full_bank", "mean_se"]
    names += [name for name in ("score_disagrees", "incomplete") if name in summary.columns and summary[name].sum()]
    return display.of_rules(summary, ["mean_length", "validity", *names], terms=terms)


def figure(study: Comparison, looks: Looks, wanted: list[str]) -> Panels:
    """The mean length against the first two of those measures that the study has."""
    summary = study.summary
    measures = display.filled(summary, *wanted)[:2]
    panels = Panels([*map(study.terms.title, measures)], looks, xlabel="mean length, items")
    label, joined = ("adaptive, fixed length", "-") if study.twins else ("other rules", "")
    for group, axes in panels:
        others = summary.filter(~pl.col("rule").is_in(group)).sort("mean_length")
        for panel, measure in zip(axes, measures, strict=True):
            for place, (rule, own) in enumerate(group.items()):
                x, y, error = summary.filter(rule=rule)["mean_length", measure, f"{measure}_error"].to_numpy()[0]
                panel.errorbar(x, y, Z_95 * error, markersize=6 + 0.6 * (len(group) - place), alpha=0.9, **own)
            if others.height:
                panel.plot(
                    others["mean_length"], others[measure], f".{joined}", color=GREY, ms=6, label=label, zorder=1
                )
            of_metric(panel.yaxis, study.terms, measure)
        if measures == OF_VALIDITY[:2]:  # On one scale, the gap between the two shows.
            same_scale(axes)
    return panels

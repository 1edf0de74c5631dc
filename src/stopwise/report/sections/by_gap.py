"""How far joint scoring shrinks an unusual profile."""

import polars as pl

from stopwise.report import Comparison, Looks, Panels, Section, display, frames, register
from stopwise.report.core.figures import GREY, lines, on_scale, same_scale
from stopwise.report.sections.by_theta import fewest_in_band


@register("by_gap", lambda study: study.by_gap.height, frames("by_gap"))
def by_gap(study: Comparison) -> Section:
    text = (
        "A joint score leans on the answers about correlated traits. That helps most people, but shrinks an unusual "
        "profile: a trait far above the person's others is scored too low, and one far below them too high. The prior "
        "also pulls every score toward the mean, so separate tests show some of this too. The gap is the trait minus "
        "the mean of the others; the outer bands include all larger gaps."
    )
    if study.recorded:
        text += (
            " Real people have no true theta, so gap and bias are measured from their joint full-bank scores. Those "
            "are shrunk too, which understates the shrinkage and makes separate tests seem to err the other way."
        )
    table = pooled_by_gap(study).sort("gap", maintain_order=True)
    table = table.with_columns(pl.col("gap", "bias") * study.terms.scale.sd)
    wide = table.with_columns(gap=pl.format("gap {}", "gap")).pivot("gap", index="rule", values="bias")
    shown = display.of(wide, most_rows=wide.height, title=study.terms.marked("Bias by gap, over all traits"))
    return Section("People whose traits differ", text, figures=study.in_figures(_figure, most=8), tables=[shown])


def pooled_by_gap(study: Comparison) -> pl.DataFrame:
    """The well-filled bands of `by_gap` over all traits, whose `examinees` counts each person once for each trait."""
    scores, bias = pl.col("examinees").sum(), (pl.col("bias") * pl.col("examinees")).sum()
    table = study.by_gap.unique(maintain_order=True).group_by("rule", "gap", maintain_order=True)
    return table.agg(examinees=scores, bias=bias / scores).filter(pl.col("examinees") >= fewest_in_band(study))


def _figure(study: Comparison, looks: Looks) -> Panels:
    terms, filled = study.terms, study.by_gap.filter(pl.col("examinees") >= fewest_in_band(study))
    tables = [pooled_by_gap(study), *(filled.filter(trait=trait) for trait in study.traits)]
    figure = Panels(["All traits", *study.traits], looks, xlabel=terms.marked("gap"), ylabel=terms.marked("bias"))
    for panel, table in zip(figure.axes, tables, strict=True):
        lines(panel, table, "gap", "bias", looks)
        panel.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        on_scale(panel.xaxis, terms, "distance")
        on_scale(panel.yaxis, terms, "distance")
    same_scale(figure.axes)
    return figure

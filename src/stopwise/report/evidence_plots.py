"""Figures of subgroups and of screening: estimates with their 95% intervals, a row for each."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopwise.report import evidence, evidence_findings, scale_axes, trait_tables
from stopwise.report.pooled_bands import FEWEST_IN_BAND
from stopwise.report.rule_figures import MOST_IN_PANEL, Looks, RulePanels
from stopwise.report.style import LINE_HEIGHT, most_lines, name_rows
from stopwise.report.terms import terms_of
from stopwise.simulation.metrics.agreement import Z_95
from stopwise.simulation.metrics.screening import RATES
from stopwise.simulation.results import Results

MOST_ROWS, _NAME_WIDTH = 24, 24


def by_group(results: Results, looks: Looks) -> Figure:
    table = pl.concat([evidence.by_subgroup(results, results.by_group, by) for by in results.sample.subgroups])
    name = pl.format("{} {} ({})", "by", "group", "examinees")
    if len(trait_tables.names(results)) > 1:
        name = pl.format("{}: {}", name, "trait")
    measures = ["rmsd_full_bank", "mean_se", "mean_length"]
    for measure in measures:
        # A handful of people cannot tell their own spread, so they get a marker without a bar.
        margin = pl.when(pl.col("examinees") >= FEWEST_IN_BAND).then(Z_95 * pl.col(f"{measure}_error")).otherwise(0)
        ends = {f"{measure}_lower": pl.col(measure) - margin, f"{measure}_upper": pl.col(measure) + margin}
        table = table.with_columns(**ends)
    return _forest(results, looks, table.with_columns(row=name), measures)


def screening(results: Results, looks: Looks) -> Figure:
    table, labels = evidence.with_cuts(results, evidence_findings.named_groups(_with_groups(results.screening)))
    who = pl.when(pl.col("by").is_null()).then(pl.lit("everyone")).otherwise(pl.format("{} {}", "by", "group"))
    table = table.with_columns(row=pl.concat_str([who, *labels], separator=", ")).sort(
        pl.col("by").is_not_null(), maintain_order=True
    )
    return _forest(results, looks, table, list(RATES))


def _with_groups(table: pl.DataFrame) -> pl.DataFrame:
    nobody = pl.lit(None, pl.String)
    return table if "by" in table.columns else table.with_columns(by=nobody, group=nobody)


def _forest(results: Results, looks: Looks, table: pl.DataFrame, measures: list[str]) -> Figure:
    terms, names = terms_of(results), table["row"].unique(maintain_order=True).head(MOST_ROWS).to_list()
    table = table.filter(pl.col("row").is_in(names))
    height = max(0.08 * min(len(looks), MOST_IN_PANEL) + 0.14, 0.05 + LINE_HEIGHT * most_lines(names, _NAME_WIDTH))
    layout = RulePanels(looks, 1, len(measures), 0.9 + len(names) * height, sharey=True)
    for group, axes in layout:
        for panel, measure in zip(axes, measures, strict=True):
            for place, (rule, own) in enumerate(group.items()):
                rows = table.filter(rule=rule).drop_nulls(measure)
                heights = np.array([names.index(name) for name in rows["row"]], float)
                heights += 0.7 * ((place + 0.5) / len(group) - 0.5)
                panel.hlines(heights, rows[f"{measure}_lower"], rows[f"{measure}_upper"], color=own["color"])
                panel.plot(rows[measure].to_numpy(), heights, linestyle="", markersize=5, label=rule, **own)
            panel.set_title(terms.title(measure))
            panel.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 4, 5, 10]))
            scale_axes.of_metric(panel.xaxis, terms, measure)
            if measure in RATES:
                panel.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")
        name_rows(axes[0], names, _NAME_WIDTH)
    return layout.finished(linestyle="")

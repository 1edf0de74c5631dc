"""The report of a factorial study."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl
from matplotlib.figure import Figure

from stopwise.report import display, scale_axes
from stopwise.report.document import Document, Section
from stopwise.report.factorial_findings import condition, level
from stopwise.report.style import legend_below, lines, look, most_lines, name_rows, panels, wrapped
from stopwise.report.terms import PLAIN, Terms
from stopwise.simulation.metrics.agreement import Z_95

_ROWS_IN_A_FIGURE, _MOST_FIGURES, _MOST_BANKS, _MOST_ROWS = 4, 6, 12, 200
_FEWEST_IN_A_BAND = 20
_BY_THETA = ("mean_length", "bias", "rmse")
_TABLES = {
    "Pooled results": ("mean_length", "rmse", "bias", "coverage"),
    "Against the target": ("reached_target", "wrongly_stopped", "unreachable"),
    "Decisions": ("accuracy", "consistency", "false_pass", "false_fail"),
}


def factorial_document(
    finding: str,
    pooled: pl.DataFrame,
    by_theta: pl.DataFrame,
    varied: Sequence[str],
    methods: Mapping[str, str],
    terms: Terms = PLAIN,
) -> Document:
    rules = pooled["rule"].unique(maintain_order=True).to_list()
    sections = [
        Section(
            "What each factor does",
            "Each mark is a rule at one level of a factor, averaged over the levels of the others. An average can "
            "hide factors that act together, which the tables show.",
            "factors",
            partial(_factors, pooled, varied, rules, terms),
        ),
        Section(
            "Length against error",
            "Each mark is a rule in one condition, with 95% Monte Carlo intervals. Lower and further left is better.",
            "frontier",
            partial(_frontier, pooled, rules, terms),
        ),
        *_tables(pooled.with_columns(condition(varied)), terms),
        *_by_theta(by_theta, varied, rules, terms),
    ]
    return Document("A factorial study", finding, sections, methods)


def _tables(pooled: pl.DataFrame, terms: Terms) -> list[Section]:
    text = (
        "All replications together. After ± is the Monte Carlo standard error. Rows share their examinees, so a "
        f"difference between two is usually known better than their errors suggest. {terms.note}"
    ).rstrip()
    if pooled.height > _MOST_ROWS:
        text += f" These are the first {_MOST_ROWS} rows of the table pooled."
    named = pooled.with_columns(pl.format("{}: {}", "condition", "rule").alias("condition and rule"))
    return [
        Section(heading, text, tables=[display.of(named, ["condition and rule", *names], True, _MOST_ROWS, terms)])
        for heading, names in _TABLES.items()
        if names[0] in pooled.columns and pooled[names[0]].count()
    ]


def _by_theta(by_theta: pl.DataFrame, varied: Sequence[str], rules: list[str], terms: Terms) -> list[Section]:
    traits = [level("trait")] if "trait" in by_theta.columns else []
    table = by_theta.with_columns(
        condition=pl.concat_str(condition(varied), *traits, separator=", ", ignore_nulls=True)
    )
    parts = table.partition_by("condition")
    starts = range(0, len(parts), _ROWS_IN_A_FIGURE)[:_MOST_FIGURES]
    bands = f"the bands of true {terms.score} that hold at least {_FEWEST_IN_A_BAND} examinees"
    text = f"All replications together, in {bands}."
    if (shown := len(starts) * _ROWS_IN_A_FIGURE) < len(parts):
        text += f" The figures show the first {shown} of {len(parts):,}; the table pooled_by_theta has them all."
    return [
        Section(
            f"By {terms.score}" + (f", {number} of {len(starts)}" if len(starts) > 1 else ""),
            text,
            "by_theta" if number == 1 else f"by_theta_{number}",
            partial(_conditional, parts[start : start + _ROWS_IN_A_FIGURE], rules, terms),
        )
        for number, start in enumerate(starts, start=1)
    ]


def _factors(pooled: pl.DataFrame, varied: Sequence[str], rules: list[str], terms: Terms) -> Figure:
    means = pl.concat(
        pooled.group_by("rule", level(factor).alias("level"), maintain_order=True).agg(
            pl.col("mean_length", "rmse").mean()
        )
        for factor in varied
    )
    names = means["level"].unique(maintain_order=True).to_list()
    figure, axes = panels(1, 2, 1.2 + len(names) * (0.2 + 0.15 * most_lines(names, 30)), sharey=True)
    for panel, metric in zip(axes, ("mean_length", "rmse"), strict=True):
        for index, rule in enumerate(rules):
            own = means.filter(rule=rule)
            # Rules that agree would hide each other.
            places = [names.index(name) + 0.5 * ((index + 0.5) / len(rules) - 0.5) for name in own["level"]]
            panel.plot(own[metric], places, linestyle="", markersize=5, label=rule, **look(index))
        panel.set(title=terms.title(metric))
        scale_axes.of_metric(panel.xaxis, terms, metric)
    name_rows(axes[0], names, 30)
    return legend_below(figure, axes[0])


def _frontier(pooled: pl.DataFrame, rules: list[str], terms: Terms) -> Figure:
    banks = pooled.partition_by("bank")
    if len(banks) > _MOST_BANKS:
        banks = [pooled.with_columns(bank=pl.lit("All banks"))]
    columns = min(len(banks), 3)
    rows = -(-len(banks) // columns)
    figure, axes = panels(rows, columns, 0.8 + 2.4 * rows)
    for panel, table in zip(axes, banks, strict=False):
        for index, rule in enumerate(rules):
            own = table.filter(rule=rule)
            x, y, across, up = own["mean_length", "rmse", "mean_length_error", "rmse_error"].to_numpy().T
            panel.errorbar(x, y, Z_95 * up, Z_95 * across, "none", ecolor=look(index)["color"], elinewidth=0.7)
            panel.plot(x, y, linestyle="", markersize=5, label=rule, **look(index))
        panel.set(title=wrapped(table["bank"][0], 90 // columns), xlabel="mean length", ylabel=terms.label("rmse"))
        scale_axes.of_metric(panel.yaxis, terms, "rmse")
    for panel in axes[len(banks) :]:
        panel.set_visible(False)
    return legend_below(figure, axes[0])


def _conditional(conditions: list[pl.DataFrame], rules: list[str], terms: Terms) -> Figure:
    figure, axes = panels(len(conditions), 3, 0.9 + 1.8 * len(conditions), sharex=True, sharey="col")
    for row, table in enumerate(conditions):
        filled = table.filter(pl.col("examinees") >= _FEWEST_IN_A_BAND)
        for panel, metric in zip(axes[3 * row :], _BY_THETA, strict=False):
            lines(panel, filled, "theta", metric, "rule", rules)
            panel.set(title="" if row else terms.title(metric))
            panel.set(xlabel=f"true {terms.score}" if row == len(conditions) - 1 else "")
            scale_axes.on_scale(panel.xaxis, terms, "place")
            scale_axes.of_metric(panel.yaxis, terms, metric)
        axes[3 * row].set(ylabel=wrapped(table["condition"][0], 24))
    return legend_below(figure, axes[0])

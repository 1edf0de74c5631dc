"""Figures of a comparison of rules."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopwise.report.style import COLOURS, GREY, legend_below, lines, look, panels, percentages, short
from stopwise.simulation.metrics import METRICS
from stopwise.simulation.results import Results
from stopwise.simulation.run import administer

_FEWEST_IN_BAND = 20
TITLES = {name: metric.label[0].upper() + metric.label[1:] for name, metric in METRICS.items()}
PLAIN_NUMBERS = [name for name, metric in METRICS.items() if not metric.share]


def shown_rules(results: Results) -> list[str]:
    """As many as lines can be told apart; fixed-length twins appear only in the frontier and the tables."""
    return [rule for rule in dict.fromkeys(results.rules) if rule not in results.twins.values()][: len(COLOURS)]


def filled(table: pl.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in table.columns and table[name].null_count() < table.height]


def frontier(results: Results) -> Figure:
    summary, rules = results.summary, shown_rules(results)
    measures = filled(summary, "rmse", "rmsd_full_bank", "accuracy", "agreement_full_bank", "reached_target")[:2]
    figure, axes = panels(1, len(measures), 3.9)
    others = summary.filter(~pl.col("rule").is_in(rules)).sort("mean_length")
    for panel, measure in zip(axes, measures, strict=True):
        for index, rule in enumerate(rules):
            row = summary.filter(rule=rule).row(0, named=True)
            if row[measure] is not None:
                panel.errorbar(
                    row["mean_length"],
                    row[measure],
                    1.96 * row[f"{measure}_error"],
                    markersize=7,
                    linestyle="",
                    label=short(rule),
                    alpha=0.9,
                    **look(index),
                )
        if others.height:
            label, joined = ("adaptive, fixed length", "-") if results.twins else ("other rules", "")
            panel.plot(
                others["mean_length"],
                others[measure],
                color=GREY,
                marker=".",
                markersize=7,
                linestyle=joined,
                label=label,
                zorder=1,
            )
        panel.set(title=TITLES[measure], xlabel="mean length, items")
        if measure not in PLAIN_NUMBERS:
            percentages(panel.yaxis)
    return legend_below(figure, axes[0])


def well_filled(results: Results, bands: pl.DataFrame) -> pl.DataFrame:
    return bands.filter(pl.col("examinees") >= min(_FEWEST_IN_BAND, results.cohort.size // 20))


def by_theta(results: Results, *wanted: str) -> Figure:
    table = well_filled(results, results.by_theta)
    measures = filled(results.by_theta, *wanted)[:4]
    figure, axes = panels(*((2, 2, 6.0) if len(measures) == 4 else (1, len(measures), 3.4)))
    for panel, measure in zip(axes, measures, strict=True):
        measure_by_theta(panel, table, measure, shown_rules(results))
        panel.set(title=TITLES[measure], xlabel="true theta" if filled(table, "rmse") else "full-bank theta")
    return legend_below(figure, axes[0])


def measure_by_theta(panel: Axes, table: pl.DataFrame, measure: str, rules: list[str]) -> None:
    lines(panel, table, "theta", measure, "rule", rules)
    if measure not in PLAIN_NUMBERS:
        percentages(panel.yaxis)
    if measure in ("bias", "coverage"):
        panel.axhline(0 if measure == "bias" else 0.95, color=GREY, linewidth=0.8, zorder=1)


def stacked_shares(panel: Axes, table: pl.DataFrame, by: str, bars: list[str], reasons: list[str]) -> None:
    """A bar for each of those values of `by`, divided among the reasons."""
    start = np.zeros(len(bars))
    for index, reason in enumerate(reasons):
        shares = np.array([table.filter(pl.col(by) == bar, reason=reason)["share"].sum() for bar in bars], float)
        hatch = ("", "///", "...")[index // len(COLOURS) % 3]
        panel.barh(
            range(len(bars)),
            shares,
            left=start,
            color=COLOURS[index % len(COLOURS)],
            hatch=hatch,
            edgecolor="white",
            label=short(reason, 34),
        )
        start += shares
    panel.set_xlim(0, 1)
    percentages(panel.xaxis)


def reasons(results: Results) -> Figure:
    rules = shown_rules(results)
    table = results.reasons.filter(pl.col("rule").is_in(rules)).unique(["rule", "reason"], maintain_order=True)
    figure, (left, right) = panels(1, 2, 1.6 + 0.33 * len(rules), sharey=True, width_ratios=(3, 2))
    stacked_shares(left, table, "rule", rules, table["reason"].unique(maintain_order=True).to_list())
    left.set(title="Why tests ended", ylim=(len(rules) - 0.5, -0.5))
    left.set_yticks(range(len(rules)), [short(rule, 38) for rule in rules])
    for place, rule in enumerate(rules):
        rows = results.lengths.filter(rule=rule)
        heights = 0.85 * rows["share"].to_numpy() / rows["share"].to_numpy().max()
        right.bar(rows["length"], -heights, bottom=place + 0.42, width=0.9, color=GREY)
    title = "Distribution of total length" if results.several_traits else "Distribution of length"
    right.set(title=title, xlabel="items", xlim=(0, results.lengths["length"].to_numpy().max() + 1))
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    return legend_below(figure, left, 4)


def savings_and_cost(results: Results) -> Figure:
    rules = shown_rules(results)
    rows = results.summary.filter(pl.col("rule").is_in(rules)).unique("rule", maintain_order=True)
    measures = filled(rows, "saved_on_unreachable", "wrongly_stopped", "rmse", "rmsd_full_bank")
    figure, axes = panels(1, len(measures), 0.9 + 0.33 * len(rules), sharey=True)
    for panel, measure in zip(axes, measures, strict=True):
        values = rows[measure].fill_null(0).to_numpy()
        bars = panel.barh(range(len(rules)), values, color=COLOURS[: len(rules)])
        panel.bar_label(bars, fmt="{:.3f}" if measure in PLAIN_NUMBERS else "{:.1%}", padding=3)
        panel.set(
            title=TITLES[measure],
            xticks=[],
            xlim=(0, 1.35 * max(values.max(), 0.01)),
            ylim=(len(rules) - 0.5, -0.5),
        )
        panel.grid(False)
    axes[0].set_yticks(range(len(rules)), [short(rule, 38) for rule in rules])
    return figure


def exposure(results: Results) -> Figure:
    figure, (axes,) = panels(height=3.3)
    for index, rule in enumerate(shown_rules(results)):
        rates = np.sort(results.exposure.filter(rule=rule).unique("item")["exposure"].to_numpy())[::-1]
        rates = rates[: np.count_nonzero(rates) + 1]
        axes.plot(np.arange(1, len(rates) + 1), rates, label=short(rule), markevery=(index / 80, 0.1), **look(index))
    if cap := getattr(results.arms[0].plan.exposure, "cap", None):
        axes.axhline(cap, color=GREY, linestyle=":", label=f"cap, {cap:.0%}")
    axes.set(
        title="Share of examinees who get each item",
        xlabel="items, from the most used to the first unused",
        ylim=(0, None),
    )
    percentages(axes.yaxis)
    return legend_below(figure, axes)


def paths(results: Results) -> Figure:
    plan, rules = results.arms[0].plan, shown_rules(results)
    arms = [(index, results.arms[results.rules.index(rule)]) for index, rule in enumerate(rules)]
    arms = [(index, arm) for index, arm in arms if arm.plan == plan]
    group = results.cohort.group(0, min(results.cohort.size, 8 if plan.blueprint else 60))
    monitors = administer(plan, [arm.stopping for _, arm in arms], group)
    ranked = np.argsort(group.reference, kind="stable")
    chosen = ranked[np.unique((np.array([0.04, 0.35, 0.7, 0.97]) * len(ranked)).astype(int))]
    figure, axes = panels(1, len(chosen), 3.5, sharey=True)
    for panel, row in zip(axes, chosen, strict=True):
        block, longest = monitors[0].block, max(monitor.length[row] for monitor in monitors)
        theta, se, steps = (
            block.theta[1 : longest + 1, row],
            np.minimum(block.se[1 : longest + 1, row], 1.5),
            np.arange(1, longest + 1),
        )
        panel.fill_between(steps, theta - se, theta + se, color=GREY, alpha=0.25, linewidth=0)
        panel.plot(steps, theta, color="#46515e")
        panel.axhline(group.reference[row], color="#46515e", linestyle=":")
        for (index, arm), monitor in zip(arms, monitors, strict=True):
            height = 0.97 - 0.04 * index
            panel.plot(
                monitor.length[row],
                height,
                transform=panel.get_xaxis_transform(),
                linestyle="",
                markersize=5,
                label=short(arm.stopping.rule),
                **look(index),
            )
        panel.set(title=f"Examinee {group.examinees[row]}", xlabel="items", xlim=(0, longest + 1))
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    low, high = axes[0].get_ylim()
    axes[0].set(ylabel="theta", ylim=(low, high + 0.05 * len(arms) * (high - low)))
    return legend_below(figure, axes[0])

"""Figures of a comparison of rules."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopwise._kernels import Floats
from stopwise.engine.plan import Plan
from stopwise.report import intervals, reason_bars, scale_axes
from stopwise.report.bank_plots import information_against_population
from stopwise.report.pooled_bands import fewest_in_band, pooled_by_theta
from stopwise.report.rule_figures import MOST_IN_PANEL, Looks, RulePanels, looks_of
from stopwise.report.style import GREY, INK, LINE_HEIGHT, legend_below, most_lines, name_rows, panels, percentages
from stopwise.report.terms import Terms, terms_of
from stopwise.rules.monitor import Monitor
from stopwise.simulation.cohorts import Group, Recorded
from stopwise.simulation.metrics.columns import METRICS
from stopwise.simulation.results import Results
from stopwise.simulation.run import administer

_NAME_WIDTH = 40


def is_simulated(results: Results) -> bool:
    return not isinstance(results.cohort, Recorded)


def reference_name(results: Results) -> str:
    """Real people have no true theta, and are placed by their scores on all their answers."""
    return "true theta" if is_simulated(results) else "full-bank theta"


def reference_axis(results: Results) -> str:
    name = reference_name(results).replace("theta", terms_of(results).score)
    return f"{name}, first visit" if "false_findings" in results.summary.columns else name


def filled(table: pl.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in table.columns and table[name].null_count() < table.height]


def _marker_sizes(looks: Looks, smallest: float) -> Floats:
    """Each rule's is smaller than the last one's, so that rules which agree do not hide each other."""
    return smallest + 0.6 * np.arange(len(looks), dtype=float)[::-1]


def frontier(results: Results, looks: Looks) -> Figure:
    summary, terms = results.summary, terms_of(results)
    measures = filled(summary, "rmse", "rmsd_full_bank", "accuracy", "agreement_full_bank", "reached_target")[:2]
    grid = RulePanels(looks, 1, len(measures), 3.3 if len(looks) <= MOST_IN_PANEL else 2.3)
    for group, axes in grid:
        others = summary.filter(~pl.col("rule").is_in(list(group))).sort("mean_length")
        label, joined = ("adaptive, fixed length", "-") if results.twins else ("other rules", "")
        for panel, measure in zip(axes, measures, strict=True):
            for (rule, own), size in zip(group.items(), _marker_sizes(group, 6), strict=True):
                row = summary.filter(rule=rule).row(0, named=True)
                if row[measure] is not None:
                    margin = 1.96 * (row[f"{measure}_error"] or 0)
                    panel.errorbar(row["mean_length"], row[measure], margin, markersize=size, ls="", alpha=0.9, **own)
            if others.height:
                points = others["mean_length"], others[measure]
                panel.plot(*points, color=GREY, marker=".", markersize=6, linestyle=joined, label=label, zorder=1)
            panel.set(title=terms.title(measure), xlabel="mean length, items")
            scale_axes.of_metric(panel.yaxis, terms, measure)
    return grid.finished(linestyle="")


def information(results: Results, plan: Plan, length: int, people: Floats) -> Figure:
    figure, terms = information_against_population(plan, length, results.target, people), terms_of(results)
    if terms.scaled:
        left, right = figure.axes
        for panel in (left, right):
            scale_axes.on_scale(panel.xaxis, terms, "place")
            panel.set_xlabel(terms.score)
        scale_axes.on_scale(right.yaxis, terms, "distance")
        left.set_ylabel("information about theta")
        right.set_ylabel(terms.marked("SE"))
        name_units_in_legend(figure)
    return figure


def name_units_in_legend(figure: Figure) -> None:
    for text in figure.legends[0].get_texts():
        if text.get_text().startswith("target"):
            text.set_text(f"{text.get_text()} in theta")
        text.set_text(text.get_text().replace("at that theta", "at that score"))


def well_filled(results: Results, bands: pl.DataFrame) -> pl.DataFrame:
    return bands.filter(pl.col("examinees") >= fewest_in_band(results))


def by_theta(results: Results, looks: Looks, *wanted: str) -> Figure:
    table, terms = pooled_by_theta(results), terms_of(results)
    measures = filled(results.by_theta, *wanted)[:4]
    if len(looks) > MOST_IN_PANEL:
        grid = RulePanels(looks, 1, len(measures), 2.3)
    else:
        grid = RulePanels(looks, 2, 2, 5.4) if len(measures) == 4 else RulePanels(looks, 1, len(measures), 2.9)
    for group, axes in grid:
        for panel, measure in zip(axes, measures, strict=True):
            measure_by_theta(panel, table, measure, group, terms)
            panel.set(title=terms.title(measure), xlabel=reference_axis(results))
    return grid.finished()


def rule_lines(panel: Axes, table: pl.DataFrame, x: str, y: str, looks: Looks) -> None:
    for (rule, own), size in zip(looks.items(), _marker_sizes(looks, 3), strict=True):
        rows = table.filter(rule=rule).sort(x)
        panel.plot(rows[x].to_numpy(), rows[y].cast(pl.Float64).to_numpy(), label=rule, markersize=size, **own)


def measure_by_theta(panel: Axes, table: pl.DataFrame, measure: str, looks: Looks, terms: Terms) -> None:
    rule_lines(panel, table, "theta", measure, looks)
    if measure in ("power", "false_findings"):
        # A few people in a thin band could otherwise be read as a rule that fails there.
        for rule, own in looks.items():
            rows = table.filter(rule=rule).drop_nulls(measure)
            ends = intervals.wilson(rows[measure].to_numpy(), rows["examinees"].to_numpy())
            panel.vlines(rows["theta"].to_numpy(), *ends, color=own["color"], alpha=0.35, linewidth=1)
    scale_axes.on_scale(panel.xaxis, terms, "place")
    scale_axes.of_metric(panel.yaxis, terms, measure)
    if measure in ("bias", "coverage"):
        panel.axhline(0 if measure == "bias" else 0.95, color=GREY, linewidth=0.8, zorder=1)


def _height_of_rows(rules: list[str]) -> float:
    return len(rules) * max(0.33, 0.05 + LINE_HEIGHT * most_lines(rules, _NAME_WIDTH))


def reasons(results: Results, looks: Looks) -> Figure:
    rules = list(looks)
    every = results.reasons.filter(pl.col("rule").is_in(list(looks_of(results))))
    every = reason_bars.with_kinds(every.unique(["rule", "reason"], maintain_order=True))
    table = every.filter(pl.col("rule").is_in(rules))
    keys = reason_bars.keys_of(every, table)
    figure, (left, right) = panels(1, 2, 1.2 + _height_of_rows(rules), sharey=True, width_ratios=(3, 2))
    reason_bars.stacked_shares(left, table, "rule", rules, keys)
    left.set(title="Why tests ended")
    for place, (rule, own) in enumerate(looks.items()):
        rows = results.lengths.filter(rule=rule)
        heights = 0.85 * rows["share"].to_numpy() / rows["share"].to_numpy().max()
        right.bar(rows["length"], -heights, bottom=place + 0.42, width=0.9, color=own["color"])
    title = "Distribution of total length" if results.several_traits else "Distribution of length"
    right.set(title=title, xlabel="items", xlim=(0, results.lengths["length"].to_numpy().max() + 1))
    right.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    name_rows(left, rules, _NAME_WIDTH)
    return legend_below(figure, left, 4, keys)


def savings_and_cost(results: Results, looks: Looks) -> Figure:
    rules, summary, terms = list(looks), results.summary, terms_of(results)
    rows = summary.filter(pl.col("rule").is_in(rules)).unique("rule", maintain_order=True)
    measures = filled(summary, "saved_on_unreachable", "wrongly_stopped", "rmse", "rmsd_full_bank")
    figure, axes = panels(1, len(measures), 0.9 + _height_of_rows(rules), sharey=True)
    for panel, measure in zip(axes, measures, strict=True):
        colours = [own["color"] for own in looks.values()]
        written = "{:.1%}".format if METRICS[measure].share else terms.number
        bars = panel.barh(range(len(rules)), rows[measure].fill_null(0).to_numpy(), color=colours)
        panel.bar_label(bars, ["-" if value is None else written(value) for value in rows[measure]], padding=3)
        highest = summary.filter(pl.col("rule").is_in(list(looks_of(results))))[measure].fill_null(0).to_numpy().max()
        panel.set(title=terms.title(measure), xticks=[], xlim=(0, 1.4 * max(highest, 0.01)))
        panel.grid(False)
    name_rows(axes[0], rules, _NAME_WIDTH)
    return figure


def exposure(results: Results, looks: Looks) -> Figure:
    grid = RulePanels(looks, 1, 1, 2.8 if len(looks) <= MOST_IN_PANEL else 2.2)
    for group, (panel,) in grid:
        for place, (rule, own) in enumerate(group.items()):
            rates = np.sort(results.exposure.filter(rule=rule).unique("item")["exposure"].to_numpy())[::-1]
            rates = rates[: np.count_nonzero(rates) + 1]
            panel.plot(np.arange(1, len(rates) + 1), rates, label=rule, markevery=(place / 80, 0.1), **own)
        if cap := getattr(results.arms[0].plan.exposure, "cap", None):
            panel.axhline(cap, color=GREY, linestyle=":", label=f"cap, {cap:.0%}")
        panel.set(
            title="Share of examinees who get each item",
            xlabel="items, from the most used to the first unused",
            ylim=(0, None),
        )
        percentages(panel.yaxis)
    return grid.finished()


def paths(results: Results, looks: Looks) -> Figure:
    people = results.cohort.group(0, min(results.cohort.size, 8 if results.arms[0].plan.blueprint else 60))
    ranked = np.argsort(people.reference, kind="stable")
    chosen = ranked[np.unique((np.array([0.04, 0.35, 0.7, 0.97]) * len(ranked)).astype(int))]
    grid = RulePanels(looks, 1, len(chosen), 3.0 if len(looks) <= MOST_IN_PANEL else 2.4, sharey=True)
    step = 0.04 if len(looks) <= MOST_IN_PANEL else 0.055
    for group, axes in grid:
        monitors = _monitors(results, list(group), people)
        for panel, row in zip(axes, chosen, strict=True):
            _running_estimates(panel, list(monitors.values()), row)
            panel.axhline(people.reference[row], color=INK, linestyle=":")
            for place, (rule, own) in enumerate(group.items()):
                stop, above = (monitors[rule].length[row], 0.97 - step * place), panel.get_xaxis_transform()
                panel.plot(*stop, transform=above, linestyle="", markersize=5, label=rule, **own)
            longest = max(monitor.length[row] for monitor in monitors.values())
            panel.set(title=f"Examinee {people.examinees[row]}", xlabel="items", xlim=(0, 1.05 * longest + 1))
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        low, high = axes[0].get_ylim()
        scale_axes.on_scale(axes[0].yaxis, terms_of(results), "place")
        axes[0].set(ylabel=terms_of(results).score, ylim=(low, low + (high - low) / (1 - step * len(group))))
    return grid.finished(linestyle="")


def _monitors(results: Results, rules: list[str], people: Group) -> dict[str, Monitor]:
    """Rules share a test if they share a plan. Another limit on length, cut or exposure fit makes another."""
    arms = {rule: results.arms[results.rules.index(rule)] for rule in rules}
    by_plan: dict[Plan, list[str]] = {}
    for rule, arm in arms.items():
        by_plan.setdefault(arm.plan, []).append(rule)
    monitors: dict[str, Monitor] = {}
    for plan, own in by_plan.items():
        monitors.update(zip(own, administer(plan, [arms[rule].stopping for rule in own], people), strict=True))
    return monitors


def _running_estimates(panel: Axes, monitors: list[Monitor], row: int) -> None:
    """A line for each different path, and the standard error around the longest."""
    longest_first = sorted(monitors, key=lambda monitor: -monitor.length[row])
    drawn: list[Floats] = []
    for monitor in longest_first:
        steps = np.arange(1, monitor.length[row] + 1)
        theta, se = monitor.block.theta[steps, row], np.minimum(monitor.block.se[steps, row], 1.5)
        if not drawn:
            panel.fill_between(steps, theta - se, theta + se, color=GREY, alpha=0.25, linewidth=0)
        if not any(np.allclose(path[: len(theta)], theta) for path in drawn):
            panel.plot(steps, theta, color=INK, linewidth=0.7 if drawn else 1.4)
            drawn.append(theta)

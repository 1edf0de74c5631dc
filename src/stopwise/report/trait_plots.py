"""Figures that show each of several traits."""

import math
import textwrap

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopwise._kernels import Floats
from stopwise.report import comparison_plots, trait_tables
from stopwise.report.bank_plots import information_against_population, information_panel
from stopwise.report.comparison_plots import PLAIN_NUMBERS, TITLES, filled, shown_rules, stacked_shares, well_filled
from stopwise.report.style import COLOURS, GREY, legend_below, lines, look, panels, percentages, short
from stopwise.simulation.results import Results
from stopwise.simulation.run import administer

MOST_ROWS_OF_PANELS = 5
_MOST_PEOPLE = 20_000


def grid(titles: list[str], height: float = 2.4, **sharing: bool) -> tuple[Figure, list[Axes]]:
    """A titled panel for each, smaller where there are many."""
    count = len(titles)
    columns = min(count, 2 if count == 4 else 3 if count <= 9 else 5)
    rows = math.ceil(count / columns)
    figure, axes = panels(rows, columns, 0.8 + rows * height * (1 if columns < 5 else 0.6), **sharing)
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(short(title, 90 // columns))
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def _label_edges(axes: list[Axes], x: str, y: str) -> None:
    spec = axes[0].get_subplotspec()
    assert spec is not None
    columns = spec.get_geometry()[1]
    for panel in axes[-columns:]:
        panel.set_xlabel(x)
    for panel in axes[::columns]:
        panel.set_ylabel(y)


def information(results: Results) -> Figure:
    measured = results.arms[0].plan.measured
    assert measured is not None
    people = results.cohort.group(0, min(results.cohort.size, _MOST_PEOPLE)).reference[:, measured.traits]
    if len(measured.traits) == 1:
        length = min(measured.most[0], results.arms[0].plan.max_items)
        return information_against_population(measured.own_bank(0), length, results.target, people[:, 0])
    figure, axes = grid(list(measured.names), sharex=True, sharey=True)
    thetas = np.linspace(min(np.quantile(people, 0.001), -3) - 0.5, max(np.quantile(people, 0.999), 3) + 0.5, 141)
    top, drawn = (results.target or 1) ** -2, axes[0]
    for place, panel in enumerate(axes):
        if not measured.own_items(place).size:
            panel.text(0.5, 0.5, "no items of its own", ha="center", transform=panel.transAxes)
            continue
        bank, drawn = measured.own_bank(place), panel
        whole, best = bank.information(thetas).sum(axis=1), bank.best_information(thetas, measured.most[place])
        curves = {"all of the trait's items": whole, "the best within its limit": best}
        information_panel(panel, thetas, curves, results.target, people[:, place])
        top = max(top, min(whole.max(), 4 * best.max()))
    axes[0].set_ylim(0, 1.08 * top)
    _label_edges(axes, "theta", "information")
    drawn.fill_between([], [], color=GREY, alpha=0.3, label="examinees")
    return legend_below(figure, drawn, 4)


def item_peaks(items: pl.DataFrame, names: list[str]) -> Figure:
    figure, axes = grid(names, sharex=True, sharey=True)
    for panel, name in zip(axes, names, strict=True):
        own = items.filter(trait=name)
        panel.scatter(own["peak_theta"], own["peak_information"], s=12, color=COLOURS[0], alpha=0.55, linewidths=0)
    low, high = axes[0].get_xlim()
    axes[0].set(xlim=(min(low, -3), max(high, 3)), ylim=(0, None))
    _label_edges(axes, "theta", "information")
    return figure


def overview(results: Results) -> Figure:
    names, rules, table = trait_tables.names(results), shown_rules(results), results.by_trait
    measures = filled(table, "mean_length", "rmse", "rmsd_full_bank", "reached_target", "mean_se")[:3]
    figure, axes = panels(1, len(measures), 1.5 + len(names) * (0.45 if len(names) <= 6 else 0.26), sharey=True)
    for panel, measure in zip(axes, measures, strict=True):
        for index, rule in enumerate(rules):
            own = table.filter(rule=rule).head(len(names))
            values, margins = own[measure].to_numpy(), 1.96 * own[f"{measure}_error"].to_numpy()
            heights = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(rules) - 0.5)
            panel.errorbar(values, heights, xerr=margins, linestyle="", markersize=5, label=short(rule), **look(index))
        panel.set_title("Mean number of items" if measure == "mean_length" else TITLES[measure])
        panel.xaxis.set_major_locator(MaxNLocator(4))
        if measure not in PLAIN_NUMBERS:
            percentages(panel.xaxis)
    axes[0].set_xlim(left=0)
    _name_rows(axes[0], names)
    return legend_below(figure, axes[0])


def _name_rows(panel: Axes, names: list[str]) -> None:
    panel.set_yticks(range(len(names)), [short(name, 24) for name in names])
    panel.set_ylim(len(names) - 0.5, -0.5)


def by_theta(results: Results, *wanted: str) -> Figure:
    """A row of panels for each of a few traits; for many, a row of colours."""
    names, table = trait_tables.names(results), well_filled(results, results.by_theta)
    if len(names) == 1:
        return comparison_plots.by_theta(results, *wanted)
    measures = filled(results.by_theta, *wanted)[:4]
    axis = "true theta" if filled(results.by_theta, "rmse") else "full-bank theta"
    if len(names) > MOST_ROWS_OF_PANELS:
        return _colours_by_theta(table.filter(rule=trait_tables.leading_rule(results)), names, measures, axis)
    names = [name for name in names if filled(results.by_theta.filter(trait=name), *measures)]
    figure, axes = panels(len(names), len(measures), 0.9 + 1.7 * len(names), sharex=True, sharey="col")
    for place, panel in enumerate(axes):
        row, column = divmod(place, len(measures))
        comparison_plots.measure_by_theta(panel, table.filter(trait=names[row]), measures[column], shown_rules(results))
        panel.set(
            title=TITLES[measures[column]] if row == 0 else "",
            xlabel=axis if row == len(names) - 1 else "",
            ylabel=short(names[row], 24) if column == 0 else "",
        )
    return legend_below(figure, axes[0])


def _colours_by_theta(table: pl.DataFrame, names: list[str], measures: list[str], axis: str) -> Figure:
    figure, axes = panels(1, len(measures), 1.7 + 0.22 * len(names), sharey=True)
    thetas = table["theta"].unique().sort().to_numpy()
    cells = ([names.index(name) for name in table["trait"]], np.searchsorted(thetas, table["theta"].to_numpy()))
    for panel, measure in zip(axes, measures, strict=True):
        values = np.full((len(names), len(thetas)), np.nan)
        values[cells] = table[measure].to_numpy()
        panel.set(title=TITLES[measure], xlabel=axis)
        if not values.size:
            continue
        mesh = panel.pcolormesh(thetas, np.arange(len(names)), values, cmap="cividis")
        if measure == "bias":
            largest = np.nanmax(np.abs(values))
            mesh.set(cmap="RdBu_r", clim=(-largest, largest))
        scale = figure.colorbar(mesh, ax=panel, location="bottom", ticks=MaxNLocator(3), aspect=14, pad=0.01)
        if measure not in PLAIN_NUMBERS:
            percentages(scale.ax.xaxis)
        panel.grid(False)
    _name_rows(axes[0], names)
    return figure


def reasons(results: Results) -> Figure:
    names, rules = trait_tables.names(results), shown_rules(results)
    table = results.reasons_by_trait.filter(pl.col("rule").is_in(rules))
    table = table.unique(["rule", "trait", "reason"], maintain_order=True)
    kinds, columns = table["reason"].unique(maintain_order=True).to_list(), min(len(rules), 4)
    rows = math.ceil(len(rules) / columns)
    figure, axes = panels(rows, columns, 0.7 + rows * (0.8 + 0.24 * len(names)), sharey=True)
    for panel, rule in zip(axes, rules, strict=False):
        stacked_shares(panel, table.filter(rule=rule), "trait", names, kinds)
        panel.set_title(textwrap.fill(short(rule, 60), 88 // columns), fontsize=8.5)
        panel.set_xticks([0, 0.5, 1])
    for panel in axes[len(rules) :]:
        panel.remove()
    _name_rows(axes[0], names)
    return legend_below(figure, axes[0], 4)


def bias_by_gap(results: Results) -> Figure:
    names, rule = trait_tables.names(results), trait_tables.leading_rule(results)
    pooled = well_filled(results, trait_tables.pooled_by_gap(results))
    own = well_filled(results, results.by_gap.filter(rule=rule))
    figure, (left, right) = panels(1, 2, 3.7, sharex=True, sharey=True)
    lines(left, pooled, "gap", "bias", "rule", shown_rules(results))
    for index, name in enumerate(names):
        rows = own.filter(trait=name).sort("gap")
        few = len(names) <= MOST_ROWS_OF_PANELS
        pattern = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))[index] if few else "-"
        style = {"label": short(name, 24)} if few else {"alpha": 0.35, "linewidth": 0.8}
        right.plot(rows["gap"], rows["bias"], color="#46515e", linestyle=pattern, **style)
    if len(names) <= MOST_ROWS_OF_PANELS:
        right.legend()
    for panel, title in ((left, "All traits together"), (right, f"Each trait, with {short(rule, 30)}")):
        panel.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        panel.set(title=title, xlabel="gap: the trait minus the mean of the others")
    left.set_ylabel("bias" if filled(results.summary, "bias") else "score minus full-bank score")
    return legend_below(figure, left)


def paths(results: Results) -> Figure:
    arm = results.arms[results.rules.index(trait_tables.leading_rule(results))]
    plan, measured = arm.plan, arm.plan.measured
    assert measured is not None
    group = results.cohort.group(0, min(results.cohort.size, 8 if plan.blueprint else 60))
    (monitor,) = administer(plan, [arm.stopping], group)
    figure, axes = grid(list(measured.names), sharex=True, sharey=True)
    for index, row in enumerate(_examples(group.reference[:, measured.traits])):
        length, colour = monitor.length[row], COLOURS[index]
        steps, owners = np.arange(1, length + 1), measured.owner_of_code[monitor.block.codes[:length, row]]
        for place, (panel, trait) in enumerate(zip(axes, measured.traits, strict=True)):
            theta, se = monitor.block.theta[steps, row, trait], np.minimum(monitor.block.se[steps, row, trait], 1.5)
            panel.fill_between(steps, theta - se, theta + se, color=colour, alpha=0.15, linewidth=0)
            label, own = f"Examinee {group.examinees[row]}", (owners == place).tolist()
            panel.plot(steps, theta, markevery=own, label=label, linewidth=1, **look(index))
            panel.axhline(group.reference[row, trait], color=colour, linestyle=":", linewidth=1)
    axes[0].set_xlim(left=0)
    axes[0].xaxis.set_major_locator(MaxNLocator(4, integer=True))
    _label_edges(axes, "items in all", "theta")
    return legend_below(figure, axes[0])


def _examples(profiles: Floats) -> list[int]:
    """Somebody low, somebody high, and somebody whose traits differ widely or, with one trait, in the middle."""
    ranked = np.argsort(profiles.mean(axis=1), kind="stable")
    low, middle, high = ranked[(np.array([0.1, 0.5, 0.95]) * len(ranked)).astype(int)]
    spread = profiles.std(axis=1)
    spread[[low, high]] = -1
    return list(dict.fromkeys([low, high, spread.argmax() if profiles.shape[1] > 1 else middle]))

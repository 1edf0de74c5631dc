"""The papers' figures, drawn from a replication."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from stopwise.irt.bank import Bank
from stopwise.replications.outcome import STAND_IN
from stopwise.report import Panels, Section
from stopwise.report.core.figures import COLOURS, GREY, dots_by_row, lines, look, looks_of, same_scale
from stopwise.report.core.terms import PLAIN

_LOOKS = looks_of(["SE1", "SE2", "DT1", "SE2F", "DT1F", "MI1", "MI2", "MI_SE1"])


def opening_sections(cells: pl.DataFrame, banks: Mapping[str, Bank], lowest_theta: float) -> list[Section]:
    """Those that both papers have."""
    return [
        Section(
            "Published against replicated",
            "Each published cell against the mean of the draws. A bar is their range.",
            "agreement",
            [partial(agreement, cells)],
        ),
        Section(
            "Figure 1: bank information", "The first draw.", "figure_1", [partial(information, banks, lowest_theta)]
        ),
    ]


def agreement(cells: pl.DataFrame) -> Panels:
    """Every cell, with the misses on the stand-in bank set apart."""
    statistics = cells["statistic"].unique(maintain_order=True).to_list()
    titles = [statistic.replace("_pct", ", %").replace("_", " ") for statistic in statistics]
    figure = Panels(titles, columns=4, xlabel="published", ylabel="replicated")
    is_within, is_stand_in = pl.col("within"), pl.col("bank") == STAND_IN
    kinds = [(is_within, COLOURS[0], "o", "within the range"), (~is_within & ~is_stand_in, COLOURS[1], "x", "a miss")]
    if STAND_IN in cells["bank"]:
        kinds.insert(1, (~is_within & is_stand_in, COLOURS[6], "+", "a miss on the stand-in"))
    for panel, statistic in zip(figure.axes, statistics, strict=True):
        for which, colour, marker, label in kinds:
            some = cells.filter(which, statistic=statistic).drop_nulls("mean")
            panel.vlines(some["published"], some["lowest"], some["highest"], color=colour, alpha=0.3, linewidth=0.8)
            panel.plot(
                some["published"], some["mean"], color=colour, marker=marker, linestyle="", markersize=2.5, label=label
            )
        limits = [*panel.get_xlim(), *panel.get_ylim()]
        both = min(limits), max(limits)
        panel.axline((0, 0), slope=1, color=GREY, linestyle=":")
        panel.set(xlim=both, ylim=both)
        panel.locator_params(nbins=4)
    return figure


def information(banks: Mapping[str, Bank], low: float) -> Panels:
    figure, thetas = Panels([""], xlabel="theta", ylabel="information"), np.linspace(low, 4, 161)
    for index, (name, bank) in enumerate(banks.items()):
        total = bank.information(thetas).sum(axis=1)
        figure.axes[0].plot(thetas, total, label=f"bank {name}", markevery=16, **look(index))
    return figure


def conditional(by_theta: pl.DataFrame, banks: list[str], statistic: str, conditions: list[str]) -> Panels:
    looks, label = {name: _LOOKS[name] for name in conditions}, statistic.replace("_", " ").replace("rmse", "RMSE")
    figure = Panels([f"Bank {bank}" for bank in banks], looks, xlabel="true theta", ylabel=label)
    for panel, bank in zip(figure.axes, banks, strict=True):
        lines(panel, by_theta.filter(bank=bank), "theta", statistic, looks, "condition")
    same_scale(figure.axes)
    return figure


def error_by_length(overall: pl.DataFrame) -> Panels:
    means = overall.group_by("condition", maintain_order=True).agg(pl.mean("mean_length", "rmse"))
    return dots_by_row(
        means.sort("mean_length").with_columns(row="condition", rule=pl.lit("bank 1")),
        ["mean_length", "rmse"],
        looks_of(["bank 1"]),
        PLAIN,
    )

"""The papers' figures, drawn from a replication."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from stopwise.irt.bank import Bank
from stopwise.report.style import COLOURS, GREY, legend_below, lines, look, panels


def agreement(cells: pl.DataFrame) -> Figure:
    statistics = cells["statistic"].unique(maintain_order=True).to_list()
    rows = -(-len(statistics) // 4)
    figure, axes = panels(rows, 4, 0.5 + 2.3 * rows)
    for panel, statistic in zip(axes, statistics, strict=False):
        for within, colour, marker, label in (
            (True, COLOURS[0], "o", "within the range"),
            (False, COLOURS[1], "x", "a miss"),
        ):
            some = cells.filter(statistic=statistic, within=within).drop_nulls("mean")
            panel.vlines(some["published"], some["lowest"], some["highest"], color=colour, alpha=0.3, linewidth=0.8)
            panel.plot(
                some["published"], some["mean"], color=colour, marker=marker, linestyle="", markersize=2.5, label=label
            )
        panel.axline((0, 0), slope=1, color=GREY, linestyle=":")
        top = 1.3 * cells.filter(statistic=statistic)["published"].abs().to_numpy().max()
        panel.set(
            title=statistic.replace("_pct", ", %").replace("_", " "),
            xlabel="published",
            ylim=np.clip(panel.get_ylim(), -top, top),
        )
    for panel in axes[len(statistics) :]:
        panel.set_visible(False)
    axes[0].set(ylabel="replicated")
    return legend_below(figure, axes[0])


def information(banks: dict[str, Bank], low: float, high: float) -> Figure:
    figure, (axes,) = panels(height=3.2)
    thetas = np.linspace(low, high, 161)
    for index, (name, bank) in enumerate(banks.items()):
        axes.plot(thetas, bank.information(thetas).sum(axis=1), label=name, markevery=16, **look(index))
    axes.set(xlabel="theta", ylabel="information", ylim=(0, None))
    return legend_below(figure, axes, 4)


def conditional(by_theta: pl.DataFrame, banks: list[str], statistic: str, conditions: list[str]) -> Figure:
    figure, axes = panels(1, len(banks), 3.2, sharey=True)
    for panel, bank in zip(axes, banks, strict=True):
        lines(panel, by_theta.filter(bank=bank), "theta", statistic, "condition", conditions)
        panel.set(title=f"Bank {bank}", xlabel="true theta")
    axes[0].set(ylabel=statistic.replace("_", " ").replace("rmse", "RMSE"))
    return legend_below(figure, axes[0], 6)


def error_by_length(overall: pl.DataFrame) -> Figure:
    figure, (axes,) = panels(height=3.4)
    means = overall.group_by("condition", maintain_order=True).agg(pl.col("mean_length", "rmse").mean())
    places = [(pl.col("mean_length") / 4).round(0).alias("x"), (pl.col("rmse") * 50).round(0).alias("y")]
    for names, length, rmse in (
        means.group_by(places)
        .agg(pl.col("condition").str.join(", "), pl.col("mean_length", "rmse").mean())
        .drop("x", "y")
        .rows()
    ):
        axes.plot(length, rmse, "o", color=COLOURS[0], markersize=5)
        axes.annotate(
            names,
            (length, rmse),
            (-6 if length > 70 else 6, 0),
            textcoords="offset points",
            ha="right" if length > 70 else "left",
            va="center",
            fontsize=8,
        )
    axes.set(xlabel="mean length, items", ylabel="RMSE")
    return figure

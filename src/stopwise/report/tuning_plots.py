"""The frontier that a search found."""

import math

import polars as pl
from matplotlib.figure import Figure

from stopwise.report.scale_axes import on_scale
from stopwise.report.style import GREY, INK, legend_below, look, panels
from stopwise.report.terms import Terms
from stopwise.report.tuning_tables import is_distance, name_of
from stopwise.simulation.demands import Demand


def searched_frontier(
    tables: dict[str, pl.DataFrame],
    demand: Demand,
    confirmed: tuple[float, float] | None,
    subject: str,
    several_traits: bool,
    terms: Terms,
) -> Figure:
    figure, (axes,) = panels(height=3.9)
    measure, candidates, frontier = demand.metric, tables["candidates"], tables["frontier"]
    fixed = candidates.filter(pl.col("rule").str.contains(r"^items\(")).sort("mean_length")
    axes.scatter(
        candidates["mean_length"], candidates[measure], s=7, color=GREY, alpha=0.35, linewidths=0, label="in the search"
    )
    axes.plot(fixed["mean_length"], fixed[measure], color=GREY, linestyle="--", label="adaptive, fixed length")
    axes.plot(frontier["mean_length"], frontier[measure], color=INK, marker=".", label="frontier")
    if math.isfinite(demand.bound):
        axes.axhline(demand.bound, color=INK, linestyle=":", label="demand")
    if confirmed is not None:
        # As in the figures that follow, where it is the only rule.
        label = f"{subject.lower()}, on fresh examinees"
        axes.plot(*confirmed, markersize=11, markeredgecolor="white", ls="", label=label, **look(0))
    label = f"{'worst ' * bool(demand.points or several_traits)}{name_of(demand, terms)}{demand.range}"
    if is_distance(demand):
        on_scale(axes.yaxis, terms, "distance")
        label = terms.marked(label)
    axes.set(xlabel="mean length, items", ylabel=label)
    return legend_below(figure, axes, 3)

"""Results across the range of theta. A band with few people is joined to its neighbours, so that nobody is left out."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.report import Comparison, Looks, Panels, Section, display, frames, register
from stopwise.report.core.figures import GREY, lines, of_metric, on_scale, same_scale
from stopwise.report.core.terms import Terms
from stopwise.report.core.words import FEWEST_TO_JUDGE
from stopwise.simulation.metrics.columns import metrics_of
from stopwise.simulation.metrics.screening import wilson

_NOT_BY_BAND = {"reasons", "error_by_gap"}
_AS_PROMISED = {"bias": 0, "coverage": 0.95}


@register("by_theta", tables=frames("by_theta"))
def by_theta(study: Comparison) -> Section:
    return Section(
        "Across the range of theta",
        "Averages hide the ends of the scale, where rules differ most. Nobody is left out: a band with few examinees "
        "is joined to its neighbour, and the outer bands hold all who lie beyond them.",
        figures=figures(
            study, "rmse", "rmsd_full_bank", "mean_length", "bias", "coverage", "mean_se", "reached_target"
        ),
    )


def figures(study: Comparison, *measures: str) -> list[Callable[[], Panels]]:
    """Of the first four measures that the study has. More traits leave room for fewer rules in a figure."""
    return study.in_figures(_figure, measures, most=max(24 // len(study.traits), 8))


def _figure(study: Comparison, looks: Looks, wanted: tuple[str, ...]) -> Panels:
    table = pooled_by_theta(study)
    measures = display.filled(table, *wanted)[:4]
    titles = study.for_each_trait([*map(study.terms.title, measures)], study.scores)
    panels = {title: (table.filter(trait=trait), measures[place]) for title, (trait, place) in titles.items()}
    axis = study.reference + (", first visit" if "false_findings" in table.columns else "")
    return along_theta(panels, len(panels) // len(study.scores), looks, study.terms, axis)


def along_theta(
    panels: dict[str, tuple[pl.DataFrame, str]], across: int, looks: Looks, terms: Terms, axis: str
) -> Panels:
    """By its title, each panel's rows and measure. The same measure comes round every `across` panels."""
    figure = Panels(list(panels), looks, columns=across if across in (2, 3) else 0, xlabel=axis)
    for group, axes in figure:
        for panel, (rows, measure) in zip(axes, panels.values(), strict=True):
            lines(panel, rows, "theta", measure, group)
            # A few people in a thin band could otherwise be read as a rule that fails there.
            for rule in group if measure in ("power", "false_findings") else ():
                thetas, shares, people = rows.filter(rule=rule)["theta", measure, "examinees"].to_numpy().T
                panel.vlines(thetas, *wilson(shares, people), color=group[rule]["color"], alpha=0.35, linewidth=1)
            if measure in _AS_PROMISED:
                panel.axhline(_AS_PROMISED[measure], color=GREY, linewidth=0.8, zorder=1)
            on_scale(panel.xaxis, terms)
            of_metric(panel.yaxis, terms, measure)
        for place in range(across):
            same_scale(axes[place::across])
    return figure


def fewest_in_band(study: Comparison) -> int:
    return max(min(FEWEST_TO_JUDGE, study.cohort.size // 20), 1)


def first_bands(counts: Ints, fewest: int) -> list[int]:
    """Where each pool starts. Pools are filled from both ends inward, which keeps the extremes apart."""
    middle = int(counts.argmax())
    below = _ends_of_pools(counts[:middle], fewest)
    above = _ends_of_pools(counts[:middle:-1], fewest)
    starts = [0, *below, *(len(counts) - end for end in reversed(above))]
    if len(starts) > 1 and np.add.reduceat(counts, starts)[len(below)] < fewest:
        del starts[max(len(below), 1)]
    return starts


def _ends_of_pools(counts: Ints, fewest: int) -> list[int]:
    ends, people = [], 0
    for band, count in enumerate(counts):
        people += count
        if people >= fewest:
            ends.append(band + 1)
            people = 0
    return ends


def pooled_by_theta(study: Comparison) -> pl.DataFrame:
    """Like `by_theta`. A pool stands at its people's mean band."""
    tables = []
    for part in study.parts:
        counts = part.sums["lengths"].sum(axis=1)
        starts = first_bands(counts, fewest_in_band(study))
        pooled = {name: np.add.reduceat(part.sums[name], starts) for name in part.sums.keys() - _NOT_BY_BAND}
        columns: dict[str, Any] = {name: values[:-1] for name, values in metrics_of(pooled, [pooled]).items()}
        columns["theta"] = np.add.reduceat(counts * study.cohort.bands, starts) / columns["examinees"]
        tables.append(pl.DataFrame(part.labels | columns, nan_to_null=True))
    return pl.concat(tables, how="diagonal").unique(["rule", "trait", "theta"], maintain_order=True)

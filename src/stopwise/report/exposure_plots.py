"""The figure of exposure by ability."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.report.rule_figures import MOST_IN_PANEL, Looks, RulePanels
from stopwise.report.style import GREY, percentages, wrapped
from stopwise.simulation.metrics.agreement import Z_95
from stopwise.simulation.results import Results

_MOST_LEVEL_NAMES, _SPREAD_OF_RULES = 6, 0.35


def by_theta(results: Results, looks: Looks, bands: pl.DataFrame, reference: str) -> Figure:
    """`bands` holds rows of `exposure_by_theta`, with `band` and `ceiling`. Of several traits, the worst is drawn."""
    bands = bands.sort("max_exposure", descending=True, maintain_order=True)
    bands = bands.unique(["rule", "band"], keep="first", maintain_order=True).sort("low")
    names, control = bands["band"].unique(maintain_order=True).to_list(), results.arms[0].plan.exposure
    ceilings = bands.group_by("band", maintain_order=True).agg(pl.col("ceiling").max())["ceiling"].to_numpy()
    looks = {rule: own for rule, own in looks.items() if rule in bands["rule"]} or looks
    grid = RulePanels(looks, 1, 2, 3.0 if len(looks) <= MOST_IN_PANEL else 2.4)
    for group, (left, right) in grid:
        for index, (rule, own) in enumerate(group.items()):
            rows = bands.filter(rule=rule)
            aside = _SPREAD_OF_RULES * (index - (len(group) - 1) / 2) / len(group)
            places = np.array([names.index(name) for name in rows["band"]]) + aside
            left.errorbar(places, rows["max_exposure"].to_numpy(), Z_95 * rows["max_exposure_error"].to_numpy(), **own)
            right.plot(places, rows["overlap"].to_numpy(), **own)
        if isinstance(control, ExposureCap) and names:
            label = f"cap, {100 * control.cap:g}% {'in each band' if control.bands else 'overall'}"
            left.axhline(control.cap, color=GREY, linestyle=":", label=label)
            shade: dict[str, Any] = {"color": GREY, "alpha": 0.18, "label": "over it only by chance"}
            left.bar(range(len(names)), ceilings - control.cap, 1, control.cap, **shade)
        top = min(1.1 * left.get_ylim()[1], 1.04)
        for panel, title in ((left, "Highest exposure of any item"), (right, "Overlap between two examinees")):
            axis = f"{reference}, on the trait where exposure is highest" if "trait" in bands.columns else reference
            panel.set(title=title, xlabel=axis, ylim=(0, top), xlim=(-0.5, max(len(names), 1) - 0.5))
            if len(names) <= _MOST_LEVEL_NAMES:
                panel.set_xticks(range(len(names)), [wrapped(name, 8) for name in names])
            else:
                panel.set_xticks(range(len(names)), names, rotation=90)
            percentages(panel.yaxis)
    return grid.finished()

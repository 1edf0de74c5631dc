"""The report of how well forecasts hold up."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from stopwise.report import Document, Panels, Section, display
from stopwise.report.core.figures import GREY, INK, lines, look, looks_of, same_scale
from stopwise.report.core.methods import Methods
from stopwise.simulation import forecasts

METHODS = {
    "mi": "The forecast expects the items with the most information at the current estimate.",
    "mpwi-n": "The forecast expects the items with the most information averaged over the posterior, "
    "under a normal prior.",
    "mpwi-u": "The forecast expects the items with the most information averaged over the posterior, "
    "under a uniform prior.",
}
MEASURES = {
    "mae": "The mean absolute error of the forecast of the final standard error.",
    "bias": "The mean of the forecast minus the final standard error.",
    "ppv": "Positive predictive value: of those forecast to miss the target SE, the share who do.",
    "tpr": "True positive rate: of those who miss the target SE, the share forecast to.",
    "fpr": "False positive rate: of those who reach the target SE, the share forecast to miss it.",
}
_OTHERS = {
    "curtail": "The forecast plays the rest of the test many times, and counts how often the target is reached.",
    "position": "The number of answers on which the forecast rests.",
    "npv": "Negative predictive value: of those forecast to reach the target SE, the share who do.",
    "base rate": "The share of examinees who miss the target SE.",
}
TITLES = {
    "mae": "Mean absolute error of the forecast SE",
    "bias": "Mean bias of the forecast SE",
    "ppv": "Positive predictive value",
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "npv": "Negative predictive value",
}
_MOST_PANELS = 7
# The same whichever other methods are judged, and in whatever order.
_LOOKS = looks_of(forecasts.METHODS)


def forecast_document(finding: str, tables: dict[str, pl.DataFrame], target: float, methods: Methods) -> Document:
    errors, overall = tables["se_distribution"], _overall(tables["overall"])
    lengths = np.linspace(0, errors["length"].to_numpy().max(), 4)[1:].round().tolist()
    meanings, names = METHODS | MEASURES | _OTHERS, [*tables["overall"]["method"], *overall.headings]
    sections = [
        Section(
            "Overall",
            "A positive is a forecast that the target will be missed. Each position is judged on its own.",
            tables=[overall],
            digests=[overall],
            terms={name: meanings[name.lower()] for name in names if name.lower() in meanings},
        ),
        Section(
            "The standard error by theta and length",
            "The median and the middle 80%. Use it to choose a target and a longest test.",
            "final_se",
            [partial(se_by_length, {"": (errors.filter(pl.col("length").cast(float).is_in(lengths)), target)})],
        ),
    ]
    for name, title in TITLES.items():
        text = "By true theta and the number of items answered."
        if tables["by_position"][name].null_count():
            text += " A line is missing where it would rest on nobody, or the method gives no such figure."
        sections.append(Section(title, text, name, [partial(by_position, {"": tables["by_position"]}, name)]))
    if "calibration" in tables:
        text, figure = "On the dotted line, the forecast chance means what it says.", partial(_calibration, tables)
        sections.append(Section("Calibration of curtail", text, "calibration", [figure]))
    return Document(f"Forecasts on {methods.bank.name}", finding, sections, methods.entries())


def _overall(table: pl.DataFrame) -> display.DisplayTable:
    positions = table["position"].unique().sort()
    table = table.filter(pl.col("position").is_in(positions[:: 1 + len(positions) // 4].to_list()))
    shown = display.of(table, ["method", "position", "fpr", "tpr", "ppv", "npv", "base_rate", "mae", "bias"])
    return replace(shown, headings=[name.upper() if len(name) == 3 else name for name in shown.headings])


def by_position(tables: dict[str, pl.DataFrame], measure: str) -> Panels:
    """A panel for each table and true theta. A table's name opens the titles of its panels."""
    panels = {}
    for name, table in tables.items():
        thetas = table["theta"].unique().sort()
        for theta in thetas[:: -(-len(thetas) // _MOST_PANELS)]:
            panels[f"{name}theta {theta:g}"] = name, table.filter(theta=theta)
    looks = {method: own for method, own in _LOOKS.items() if method in table["method"]}
    figure, of_table = Panels(list(panels), looks, xlabel="items"), defaultdict(list)
    for panel, (name, rows) in zip(figure.axes, panels.values(), strict=True):
        positions = rows["position"].unique().sort()
        lines(panel, rows, "position", measure, looks, "method", linewidth=1, markevery=max(1, len(positions) // 8))
        panel.set_xlim(positions[0] - 0.5, positions[-1] + 0.5)
        panel.locator_params(nbins=4)
        panel.locator_params("x", integer=True, steps=[1, 5, 10])
        of_table[name].append(panel)
    for axes in of_table.values():
        same_scale(axes)
    return figure


def se_by_length(distributions: dict[str, tuple[pl.DataFrame, float]]) -> Panels:
    """For each distribution and its target, the median and middle 80% of the SE by true theta at a few lengths."""
    figure = Panels(list(distributions), xlabel="true theta", ylabel="standard error")
    lengths = sorted({length for table, _ in distributions.values() for length in table["length"]})
    levels = [pl.col("se").filter(pl.col("share").cum_sum() >= at).first().alias(f"{at}") for at in (0.1, 0.5, 0.9)]
    for panel, (table, target) in zip(figure.axes, distributions.values(), strict=True):
        spread = table.sort("length", "theta", "se").group_by("length", "theta", maintain_order=True).agg(levels)
        for (length,), rows in spread.group_by("length", maintain_order=True):
            _, thetas, low, median, high = rows
            own = look(len(_LOOKS) + lengths.index(length))
            panel.plot(thetas, median, label=f"{length} items", **own)
            panel.fill_between(thetas, low, high, color=own["color"], alpha=0.15, linewidth=0)
        panel.axhline(target, color=INK, linestyle=":")
        panel.set_ylim(0)
    return figure


def _calibration(tables: dict[str, pl.DataFrame]) -> Panels:
    titles = ["All forecasts", "Where curtail decides"]
    figure = Panels(titles, xlabel="forecast chance of reaching the target", ylabel="share who reached it")
    for panel, top in zip(figure.axes, (1, 0.2), strict=True):
        panel.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        panel.plot(*tables["calibration"]["forecast", "observed"], markersize=5, **_LOOKS["curtail"])
        panel.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    return figure

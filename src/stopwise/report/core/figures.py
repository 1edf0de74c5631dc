"""A figure is a grid of panels. Each has its own labels and is no wider than a phone, so it is drawn only once.

Colours are Okabe and Ito's, and never the only thing that tells lines apart.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from stopwise.report.core.terms import SHARES, Terms
from stopwise.scale import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel: TypeAlias = "Axes"
Looks = dict[str, dict[str, Any]]
"""Some rules, each with its colour and marker."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
GREY, INK = "#8a939e", "#46515e"
# One more than there are colours, so that neighbours share neither and a pair comes round late.
_MARKERS = "osD^vPX<>"
MOST_IN_PANEL, MOST_DRAWN = 8, 72
_HALF_WIDTH, _LINE_HEIGHT, _LETTER_WIDTH = 4, 0.16, 0.07  # In inches.
_LETTERS_ACROSS, _LETTERS_IN_ROW_NAME, _LETTERS_IN_KEY = 88, 25, 46


def look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def looks_of(names: Sequence[str]) -> Looks:
    return {name: look(index) for index, name in enumerate(dict.fromkeys(names))}


def divided(looks: Looks, most: int) -> list[Looks]:
    """Into as few runs of consecutive rules as may be, of nearly equal size."""
    runs = np.array_split(list(looks), math.ceil(len(looks) / most))
    return [{name: looks[name] for name in run.tolist()} for run in runs]


def wrapped(text: str, width: int) -> str:
    """Names are never cut, since they often differ only at the end."""
    return textwrap.fill(text, width, break_on_hyphens=False)


def _height(texts: Sequence[str]) -> float:
    return _LINE_HEIGHT * max(text.count("\n") + 1 for text in texts)


class Panels:
    """A panel for each title. Draw on `axes` with Matplotlib; whatever has a `label` goes into the legend.

    Args:
        looks: The rules that are drawn. More than eight get further groups of the same panels, on the same scales:
            loop over the object for each group's looks and axes.
        rows: Names down the side of each panel, for what is drawn at 0, 1, 2 and so on.
        **settings: Of every panel, such as `xlabel`.
    """

    def __init__(
        self,
        titles: Sequence[str],
        looks: Looks | None = None,
        rows: Sequence[str] = (),
        columns: int = 0,
        **settings: Any,
    ) -> None:
        from stopwise.report.core.pictures import NotebookFigure

        count, names = len(titles), [wrapped(name, _LETTERS_IN_ROW_NAME) for name in rows]
        usual = 2 if rows or count in (1, 2, 4) else 3 if count in (3, 5, 6, 9) else 4 if count <= 24 else 5
        columns = min(columns or usual, count)
        letters = _LETTERS_IN_ROW_NAME if rows else _LETTERS_ACROSS // max(columns, 2) - 4
        titles = [wrapped(title, letters) for title in titles]
        self.groups = divided(looks, MOST_IN_PANEL) if looks else [{}]
        height = min(0.8 + 3.4 / columns, 2.5)
        if rows:
            height = 0.6 + len(rows) * max(0.3, 0.12 + 0.07 * len(self.groups[0]), _height(names))
        down = math.ceil(count / columns)
        size = _HALF_WIDTH * min(columns, 2), len(self.groups) * down * (height + _height(titles))
        beside = (
            0.15
            + _LETTER_WIDTH * max(map(len, "\n".join(["-0.00", *names]).split("\n")))
            + 0.15 * ("ylabel" in settings)
        )
        self.plot_size = size[0] / columns - beside, height - 0.55
        self.figure = NotebookFigure(size, layout="constrained")
        if len(self.groups) > 1:
            self.figure.subfigures(len(self.groups))
        self._parts: list[Any] = self.figure.subfigs or [self.figure]
        for part in self._parts:
            for place, title in enumerate(titles, 1):
                panel = part.add_subplot(down, columns, place, title=title, **settings)
                panel.set_xlabel(wrapped(panel.get_xlabel(), letters + 4))
                if rows:
                    panel.set(yticks=range(len(rows)), yticklabels=names, ylim=(len(rows) - 0.5, -0.5))
        self.axes: list[Panel] = self._parts[0].axes

    def __iter__(self) -> Iterator[tuple[Looks, list[Panel]]]:
        return zip(self.groups, (part.axes for part in self._parts), strict=True)

    def finished(self) -> "Figure":
        for alike in zip(*(part.axes for part in self._parts), strict=True):
            same_scale(alike, "xlim")
            same_scale(alike, "ylim")
        legends = max(self._add_legend(looks, axes) for looks, axes in self)
        self.figure.set_figheight(self.figure.get_figheight() + len(self.groups) * legends)
        return self.figure

    def _add_legend(self, looks: Looks, axes: list[Panel]) -> float:
        """In two halves, which a phone shows one below the other. Returns its height."""
        # From the rules and not from what was drawn, so that one without a value is still named.
        keys: dict[str, Any] = {rule: axes[0].plot([], [], ls="", ms=5.5, **own)[0] for rule, own in looks.items()}
        for panel in axes:
            handles, labels = panel.get_legend_handles_labels()
            keys |= zip(labels, handles, strict=True)
        halves, heights = divided(keys, math.ceil(len(keys) / len(axes[:2]))) if keys else [], [0.0]
        for half, side in zip(halves, ("outside lower left", "outside lower right"), strict=False):
            names = [wrapped(name, _LETTERS_IN_KEY) for name in half]
            axes[0].figure.legend(half.values(), names, loc=side)  # type: ignore[call-overload]
            heights.append(sum(0.05 + _height([name]) for name in names))
        return max(heights)


def same_scale(axes: Sequence[Panel], limits: str = "ylim") -> None:
    ends = np.array([getattr(panel, f"get_{limits}")() for panel in axes])
    for panel in axes:
        panel.set(**{limits: sorted([ends.min(), ends.max()], reverse=bool(ends[0, 0] > ends[0, 1]))})


def lines(panel: Panel, table: pl.DataFrame, x: str, y: str, looks: Looks, by: str = "rule", **style: Any) -> None:
    """Each one's markers are smaller than the last one's, so that rules which agree do not hide each other."""
    names, across, up = (column.to_numpy() for column in table.sort(x).select(by, x, pl.col(y).cast(float)))
    for place, (name, own) in enumerate(looks.items()):
        rows, size = names == name, 2.4 + 0.6 * (len(looks) - place)
        panel.plot(across[rows], up[rows], label=name, markersize=size, **own, **style)


def dots_by_row(table: pl.DataFrame, measures: Sequence[str], looks: Looks, terms: Terms, most: int = 100) -> Panels:
    """A panel for each measure, with each rule's value in each `row`, and a bar if it has `_lower` and `_upper`."""
    names = table["row"].unique(maintain_order=True).to_list()[:most]
    figure = Panels([*map(terms.title, measures)], looks, names)
    for group, axes in figure:
        for panel, measure in zip(axes, measures, strict=True):
            for place, (rule, own) in enumerate(group.items()):
                rows = table.filter(pl.col("row").is_in(names), rule=rule).drop_nulls(measure)
                heights = np.array([*map(names.index, rows["row"])]) + 0.7 * ((place + 0.5) / len(group) - 0.5)
                if f"{measure}_lower" in rows.columns:
                    panel.hlines(heights, rows[f"{measure}_lower"], rows[f"{measure}_upper"], color=own["color"])
                panel.plot(rows[measure].to_numpy(), heights, linestyle="", markersize=5, **own)
            of_metric(panel.xaxis, terms, measure)
            panel.locator_params("x", nbins=4)
    return figure


def percentages(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%" * bool(-1e-9 < share < 1 + 1e-9))


def on_scale(axis: Any, terms: Terms, unit: Unit = "place") -> None:
    """Let the axis read on the reporting scale, while what is drawn on it stays in theta."""
    from stopwise.report.core.pictures import RoundScores

    if terms.scaled:
        axis.set_major_locator(RoundScores(terms.scale.of(0, unit), terms.scale.sd))
        axis.set_major_formatter(lambda theta, _: f"{round(terms.scale.of(theta, unit), 9):zg}")


def of_metric(axis: Any, terms: Terms, name: str) -> None:
    """In percent, on the reporting scale, or as it is."""
    if name in SHARES:
        percentages(axis)
    elif unit := terms.unit(name):
        on_scale(axis, terms, unit)

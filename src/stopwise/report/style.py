"""The look that all figures share. Colours are Okabe and Ito's, and never the only thing that tells lines apart."""

import io
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
GREY = "#8a939e"
_MARKERS = "osD^vPX<"
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "text.parse_math": False,  # A dollar sign in a user's text is a dollar sign.
    "svg.hashsalt": "stopwise",
}


class _NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot, whose global state a library should leave alone."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def house_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_SETTINGS)


def panels(rows: int = 1, columns: int = 1, height: float = 3.4, **sharing: Any) -> tuple[Figure, list[Axes]]:
    figure = _NotebookFigure(figsize=(8.6, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())


def look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[(index + index // len(COLOURS)) % len(_MARKERS)]}


def short(text: object, width: int = 48) -> str:
    return textwrap.shorten(str(text), width, placeholder=" …") if " " in str(text) else str(text)[:width]


def lines(axes: Axes, table: pl.DataFrame, x: str, y: str, by: str, order: Sequence[object]) -> None:
    """A line for each value of `by`, which keeps its look across panels."""
    for index, name in enumerate(order):
        rows = table.filter(pl.col(by) == name).sort(x)
        axes.plot(rows[x].to_numpy(), rows[y].cast(pl.Float64).to_numpy(), label=short(name), **look(index))


def percentages(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1))


def legend_below(figure: Figure, axes: Axes, columns: int = 3) -> Figure:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)
    return figure

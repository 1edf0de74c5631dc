"""Figures as files, and as the pictures in a page. Only this module loads Matplotlib, which is slow to import."""

import base64
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

_PIXELS_PER_INCH = 108
_SETTINGS: Any = {
    "font.size": 9,  # Nothing is smaller, so that a panel is legible on a phone.
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "hatch.linewidth": 0.4,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "text.parse_math": False,  # A dollar sign in a user's text is a dollar sign.
    "svg.hashsalt": "stopwise",
}


def house_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_SETTINGS)


class NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot, whose global state a library should leave alone."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", dpi=110)


class RoundScores(AutoLocator):
    """Ticks at round numbers of `origin + sd * theta`."""

    def __init__(self, origin: float, sd: float) -> None:
        super().__init__()
        self._origin, self._sd = origin, sd

    def tick_values(self, vmin: float, vmax: float) -> Any:
        scores = super().tick_values(self._origin + self._sd * vmin, self._origin + self._sd * vmax)
        return (np.asarray(scores) - self._origin) / self._sd


def rendered(figure: Figure, format: str, dpi: int = 180, **options: Any) -> bytes:
    buffer, undated = io.BytesIO(), {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"])}
    with house_style():
        figure.savefig(buffer, format=format, dpi=dpi, metadata=undated.get(format, {"CreationDate": None}), **options)
    return buffer.getvalue()


def in_pieces(figure: Any) -> Iterator[tuple[int, list[dict[str, Any]], list[dict[str, Any]]]]:
    """For each group of panels: its columns, and a picture of each panel and legend, which a page arranges to fit."""
    parts, in_inches = figure.subfigs or [figure], figure.dpi_scale_trans.inverted()
    with house_style():
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        for legend in figure.legends:  # Or it would follow the corner of each cropped picture.
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
        pieces = [piece for part in parts for piece in (*part.axes, *part.legends)]
        boxes = {piece: piece.get_tightbbox().transformed(in_inches).padded(0.03).frozen() for piece in pieces}

    def picture(piece: Any) -> dict[str, Any]:
        for each in pieces:
            each.set_visible(each is piece)
        # Letters as text, and not as outlines, are smaller, quicker, and there in every script.
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            svg = rendered(figure, "svg", bbox_inches=boxes[piece])
        width, height = (_PIXELS_PER_INCH * boxes[piece].size).round().astype(int)
        return {"src": f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", "size": (width, height)}

    for part in parts:
        yield part.axes[0].get_gridspec().ncols, [*map(picture, part.axes)], [*map(picture, part.legends)]

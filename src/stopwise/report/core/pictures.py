"""Figures as files, and as the pictures in a page. Only this module loads Matplotlib, which is slow to import."""

import base64
import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import AutoLocator
from matplotlib.transforms import Affine2D, Bbox

_PIXELS_PER_POINT = 1.5
_MARGIN, _DESCENT = 3, 2  # In points.
_UNDATED = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_SETTINGS: Any = {
    "font.size": 9,  # Nothing is smaller, so that a panel is legible on a phone.
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1,  # Or each title would search for a free place.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,  # A tick's label is its whole value.
    "axes.formatter.limits": (-20, 20),
    "xtick.bottom": False,  # The grid marks the places.
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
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


def rendered(figure: Figure, format: str, dpi: int = 180) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format=format, dpi=dpi, metadata=_UNDATED if format == "svg" else {"CreationDate": None})
    return buffer.getvalue()


_measured = lru_cache(4_096)(text_to_path.get_text_width_height_descent)


class _Picture(RendererSVG):
    """Notes where its text falls, so that a picture can be cropped without being laid out first."""

    def __init__(self, figure: Figure) -> None:
        self.svg, self.corners = io.StringIO(), list[Any]()
        super().__init__(*figure.bbox.size, self.svg, image_dpi=180, metadata=_UNDATED)

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return _measured(s, prop, ismath)

    def draw_text(self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *more: Any, **named: Any) -> None:
        super().draw_text(gc, x, y, s, prop, angle, *more, **named)
        corners: Any = [[0, _DESCENT], [_measured(s, prop.copy(), False)[0], _DESCENT - prop.get_size()]]
        self.corners.extend(Affine2D().rotate_deg(-angle).translate(x, y).transform(corners))

    def around(self, frame: Any) -> tuple[Any, Any]:
        """The upper left and lower right corners of a box around the frame and the text, with a margin."""
        corners = [*self.corners, *(frame.get_window_extent().get_points() * [1, -1] + [0, self.height])]
        return np.min(corners, axis=0) - _MARGIN, np.max(corners, axis=0) + _MARGIN


def _draw_axis(axis: Any, picture: _Picture) -> None:
    """With one tick, moved from place to place. To make a tick takes Matplotlib longer than to draw it."""
    tick, places, (low, high) = axis.majorTicks[0], axis.get_majorticklocs(), sorted(axis.get_view_interval())
    for place, label in zip(places, axis.get_major_formatter().format_ticks(places), strict=True):
        if low - 1e-9 <= place <= high + 1e-9:
            tick.update_position(place)
            tick.label1.set_text(label)
            tick.draw(picture)
    # The label stands clear of the panel, and of all text so far.
    (left, _), (_, bottom) = picture.around(axis.axes.patch)
    axis.label.set_position((0.5, picture.height - bottom) if axis.axis_name == "x" else (left, 0.5))
    axis.label.draw(picture)


def _picture(figure: Figure, piece: Any, frame: Any) -> dict[str, Any]:
    picture = _Picture(figure)
    # This wrapper draws as pixels what asks for that, such as thousands of dots.
    piece.draw(MixedModeRenderer(figure, figure.get_figwidth(), figure.get_figheight(), picture.image_dpi, picture))
    picture.finalize()
    start, end = picture.around(frame)
    size = end - start
    box = 'width="{0:.1f}pt" height="{1:.1f}pt" viewBox="{2:.1f} {3:.1f} {0:.1f} {1:.1f}"'.format(*size, *start)
    svg = re.sub(r'width="\S+" height="\S+" viewBox="[^"]+"', box, picture.svg.getvalue(), count=1)
    return {
        "src": f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
        "size": (_PIXELS_PER_POINT * size).round().astype(int),
    }


def in_pieces(draw: Callable[[], Any]) -> list[tuple[int, list[dict[str, Any]], list[dict[str, Any]]]]:
    """For each group of panels: its columns, and a picture of each panel and legend, which a page arranges to fit.

    So no figure is laid out, which would take longer than to draw it.
    """
    # Letters as text, and not as outlines, are smaller, quicker, and there in every script.
    with house_style(), matplotlib.rc_context({"svg.fonttype": "none", "figure.dpi": 72}):
        panels, groups = draw(), []
        figure = panels.finished()
        for part in figure.subfigs or [figure]:
            for panel in part.axes:
                inches = Bbox.from_bounds(0.1, 0.1, *panels.plot_size)
                for axis in (panel.xaxis, panel.yaxis):
                    axis.draw = partial(_draw_axis, axis)
                panel.set_position(inches.transformed(figure.dpi_scale_trans - part.transSubfigure))
            pictures = [_picture(figure, panel, panel.patch) for panel in part.axes]
            legends = [_picture(figure, legend, legend.get_frame()) for legend in part.legends]
            groups.append((part.axes[0].get_gridspec().ncols, pictures, legends))
    return groups

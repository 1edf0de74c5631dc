"""Axes that read on the reporting scale, while what is drawn on them stays in theta."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FuncFormatter

from stopwise.report.style import percentages
from stopwise.report.terms import Terms
from stopwise.scale import Scale, Unit
from stopwise.simulation.metrics.columns import METRICS


class _RoundScores(AutoLocator):
    def __init__(self, scale: Scale, unit: Unit) -> None:
        super().__init__()
        self._origin, self._sd = scale.of(0, unit), scale.sd

    def tick_values(self, vmin: float, vmax: float) -> Any:
        scores = super().tick_values(self._origin + self._sd * vmin, self._origin + self._sd * vmax)
        return (np.asarray(scores) - self._origin) / self._sd


def on_scale(axis: Axis, terms: Terms, unit: Unit) -> None:
    if terms.scaled:
        axis.set_major_locator(_RoundScores(terms.scale, unit))
        axis.set_major_formatter(FuncFormatter(lambda theta, _: f"{round(terms.scale.of(theta, unit), 9):zg}"))


def of_metric(axis: Axis, terms: Terms, name: str) -> None:
    """In percent, on the reporting scale, or as it is."""
    if METRICS[name].share:
        percentages(axis)
    elif unit := terms.unit(name):
        on_scale(axis, terms, unit)

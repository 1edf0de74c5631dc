"""The groups that get a mean and SD of their own (Bock & Zimowski, 1997)."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from stopwise._kernels import Mask
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.estimation import Estimates
from stopwise.files.answers.groups import Groups

_COLUMNS = pl.Schema({"trait": str, "group": str, "people": int, "mean": float, "sd": float})


def crossed(divisions: Mapping[str, Groups], answered: Mask) -> Groups:
    """A group for each combination in which enough people answered. Of several, each name begins with its division's.

    The rest are divided without the last division, and so on. If the last of them are too few, they join the largest.
    """
    names: list[str | None] = []
    places = np.full(len(answered), -1)
    for count in range(len(divisions), -1, -1):
        cells, used = np.zeros(len(answered), np.int64), list(divisions.items())[:count]
        for _, division in used:
            cells = np.unique(cells * len(division.names) + division.places, return_inverse=True)[1]
        for cell in np.flatnonzero(np.bincount(cells[answered & (places < 0)]) >= FEWEST_ANSWERS):
            members = (cells == cell) & (places < 0)
            labels = [
                f"{by} " * (len(divisions) > 1) + (each.names[each.places[members.argmax()]] or "blank")
                for by, each in used
            ]
            places[members] = len(names)
            names.append(", ".join(labels if count == len(divisions) else [*labels, "the rest"]))
    largest = np.bincount(places[answered & (places >= 0)], minlength=1).argmax()
    return Groups(names or ["the rest"], np.where(places < 0, largest, places))


def population_table(traits: Collection[Estimates]) -> pl.DataFrame:
    """A row per trait, for all of its people together."""
    rows = [
        (each.likelihood.trait or "theta", None, each.likelihood.answered.sum(), *each.everybody) for each in traits
    ]
    return pl.DataFrame(rows, _COLUMNS, orient="row").drop("group")


def groups_table(traits: Collection[Estimates]) -> pl.DataFrame:
    """A row per trait and group."""
    rows = []
    for estimates in traits:
        fitted = estimates.likelihood
        people = np.bincount(fitted.groups[fitted.answered])
        rows += [(fitted.trait, *row) for row in zip(fitted.group_names, people, *estimates.populations.T, strict=True)]
    return pl.DataFrame(rows, _COLUMNS, orient="row")

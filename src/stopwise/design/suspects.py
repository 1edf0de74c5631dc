"""Where each item is most informative, and which items have parameters that look wrong."""

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.irt.bank import Bank
from stopwise.irt.quantities import Quantity, sum_over_items


def peaks(bank: Bank, low: float, high: float) -> pl.DataFrame:
    """A steep item's peak can lie between grid points, so its own location is tried too, and the best refined."""
    grid, each = np.linspace(low, high, 121), np.arange(len(bank))[:, None]
    theta, step = grid[bank.information(grid).argmax(axis=0)], (high - low) / 120
    for _ in range(10):
        tried = np.clip([theta, theta - step, theta + step, bank.location], low, high)
        values = np.array([sum_over_items(bank.items, Quantity.INFORMATION, each, at) for at in tried])
        theta, step = tried[values.argmax(axis=0), each[:, 0]], step / 2
    return pl.DataFrame({"categories": bank.categories, "peak_theta": theta, "peak_information": values.max(axis=0)})


def steepest_traits(bank: Bank) -> Ints:
    return np.asarray(np.abs(bank.items.directions).argmax(axis=1))


def peaks_on(traits: Ints, bank: Bank, low: float, high: float) -> pl.DataFrame:
    """Each item's peak on the trait that is given for it."""
    parts = []
    for trait in np.unique(traits):
        rows = np.flatnonzero(traits == trait)
        found = peaks(bank.of_trait(trait, rows), low, high)
        parts.append(found.with_columns(trait=pl.lit(bank.traits[trait]), row=rows))
    return pl.concat(parts).sort("row").drop("row")


def suspects(bank: Bank, low: float, high: float) -> pl.DataFrame:
    """A row for each item (`id`) and `problem`, within a range of theta."""
    items = bank.parameters.with_columns(peaks_on(steepest_traits(bank), bank, low, high))

    def parameter(name: str) -> pl.Expr:
        return pl.col(name) if name in items else pl.lit(None, pl.Float64)

    steepest = parameter("a") * pl.Series(np.abs(bank.items.directions).max(axis=1))
    direction = [pl.Series("direction", bank.structure.distinct_directions[1])] if bank.structure else []
    checks = {
        "negative slope: is it keyed the wrong way?": parameter("a") < 0,
        "slope above 6 on the logistic scale: is it overfitted?": (steepest * pl.col("D")).abs() > 6,
        "almost no information anywhere": pl.col("peak_information") < 0.02,
        "located outside the theta range": ~pl.lit(pl.Series(bank.location)).is_between(low, high),
        "lower asymptote above .5": parameter("c") > 0.5,
        "upper asymptote below .8": parameter("d") < 0.8,
        "same parameters as an earlier item": ~pl.struct(*bank.parameters.columns[1:], *direction).is_first_distinct()
        & (parameter("a").n_unique() > len(bank) / 2),
    }
    return pl.concat(items.filter(found).select("id", problem=pl.lit(problem)) for problem, found in checks.items())

"""A figure with its 95% interval, in words, and whether two figures clearly differ."""

import math
from typing import Any

import numpy as np

from stopwise._kernels import Floats
from stopwise.report.findings import Row, share
from stopwise.report.pooled_bands import FEWEST_IN_BAND
from stopwise.report.terms import Terms
from stopwise.simulation.metrics.agreement import Z_95
from stopwise.simulation.metrics.columns import of_each_trait
from stopwise.simulation.metrics.screening import rates
from stopwise.simulation.results import Results

NOTE = "Ranges in brackets are 95% intervals."


def of_rate(row: Row, name: str) -> str:
    """From a row that holds the interval."""
    return f"{share(row[name])} ({row[f'{name}_lower']:.1%} to {row[f'{name}_upper']:.1%})"


def wilson(shares: Floats, people: Floats) -> tuple[Floats, Floats]:
    """The ends of the interval that a screening's rates have, which is honest about a share of nobody."""
    counts: Any = np.column_stack([0 * people, 0 * people, (1 - shares) * people, shares * people])
    found = rates(counts)
    return found["sensitivity_lower"], found["sensitivity_upper"]


def of_share(value: float, people: int) -> str:
    (lower,), (upper,) = wilson(np.array([value]), np.array([people]))
    return of_rate({"share": value, "share_lower": lower, "share_upper": upper}, "share")


def people_behind(results: Results, rule: str, name: str) -> int:
    """Of a share. A person's traits go together, so several scores count for no more than the one person."""
    traits = of_each_trait(results.sums[results.rules.index(rule)])
    return max(int(own[name][:, 0].sum()) for own in traits if name in own)


def of_error(row: Row, name: str, terms: Terms) -> str:
    if row["examinees"] < FEWEST_IN_BAND:
        return f"{terms.distance(row[name])} (too few people for an interval)"
    value, margin = row[name], Z_95 * (row[f"{name}_error"] or 0)
    return f"{terms.distance(value)} ({terms.number(max(value - margin, 0))} to {terms.number(value + margin)})"


def clearly_lower(one: Row, other: Row, name: str) -> bool:
    """As if the two were independent. Rules that meet the same people err together, so this is cautious."""
    if min(one["examinees"], other["examinees"]) < FEWEST_IN_BAND:
        return False
    margin = Z_95 * math.hypot(one[f"{name}_error"], other[f"{name}_error"])
    return bool(other[name] - one[name] > margin)

"""Numbers, intervals and lists in words."""

from collections.abc import Sequence, Sized
from typing import Any

import polars as pl

from stopwise.report.core.terms import Terms
from stopwise.simulation.metrics.moments import Z_95
from stopwise.simulation.metrics.screening import wilson
from stopwise.simulation.results import Results

Row = dict[str, Any]

FEWEST_TO_JUDGE, MOST_TOLD = 20, 4
INTERVALS = "Ranges in brackets are 95% intervals."
_SIDE_EFFECTS = {
    "incomplete": "Some tests end short of their minimum or blueprint, and have no decision",
    "score_disagrees": "Some final scores lie on the other side of a cut from the decision",
}


def listed(words: Sequence[str], last: str = " and ") -> str:
    return last.join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some(names: Sequence[str], plural: str) -> str:
    return listed(names) if len(names) <= MOST_TOLD else f"{len(names)} {plural}"


def rest(told: Sized, what: str) -> list[str]:
    return [f"The table has the other {what}."] if len(told) > MOST_TOLD else []


def share(value: float, decimals: int = 1) -> str:
    """A percentage that never rounds somebody to nobody, or nearly all to all."""
    step = 10 ** -(decimals + 2)
    if 0 < value <= step / 2:
        return f"under {step:.{decimals}%}"
    return f"over {1 - step:.{decimals}%}" if 1 - step / 2 <= value < 1 else f"{value:.{decimals}%}"


def length(row: Row) -> str:
    if row["sd_length"]:
        return f"{row['mean_length']:.1f} items on average"
    return "1 item" if row["mean_length"] == 1 else f"{row['mean_length']:.0f} items"


def side_effects(rows: list[Row], named: list[Row]) -> list[str]:
    """Tests without a decision, and scores at odds with theirs: under the rules named, and under the worst."""
    sentences = []
    for name, what in _SIDE_EFFECTS.items():
        worst = max(rows, key=lambda row: row.get(name) or 0)
        shares = {row["rule"]: row[name] for row in [*named, worst] if row.get(name)}
        if shares:
            told = ", ".join(f"{share(value)} with {rule}" for rule, value in shares.items())
            others = any(row.get(name) and row["rule"] not in shares for row in rows)
            sentences.append(f"{what}: {told}{', and no more with other rules' if others else ''}.")
    return sentences


def share_and_interval(study: Results, row: Row, name: str) -> str:
    """A person's traits go together, so several scores count for no more than the one person."""
    parts = [part.sums[name] for part in study.parts if part.rule == row["rule"] and name in part.sums]
    lower, upper = wilson(row[name], max(sums[:, 0].sum() for sums in parts))
    return f"{share(row[name])} ({lower:.1%} to {upper:.1%})"


def error_and_interval(row: Row, name: str, terms: Terms) -> str:
    if row["examinees"] < FEWEST_TO_JUDGE:
        return f"{terms.distance(row[name])} (too few people for an interval)"
    value, margin = row[name], Z_95 * (row[f"{name}_error"] or 0)
    return f"{terms.distance(value)} ({terms.number(max(value - margin, 0))} to {terms.number(value + margin)})"


def with_intervals(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Add `_lower` and `_upper`. A handful of people cannot tell their own spread, so theirs has no width."""
    for name in names:
        margin = Z_95 * pl.col(f"{name}_error") * (pl.col("examinees") >= FEWEST_TO_JUDGE)
        table = table.with_columns(**{f"{name}_lower": pl.col(name) - margin, f"{name}_upper": pl.col(name) + margin})
    return table

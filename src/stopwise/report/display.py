"""A table cut down and formatted for reading, the same in a terminal, a notebook and a report."""

from dataclasses import dataclass
from html import escape
from typing import Any

import polars as pl

from stopwise.simulation.demands import Demand
from stopwise.simulation.metrics import METRICS, about

_SHARES = {"max_exposure", "overlap", "met", "share", "target", "within"}
_SHARES |= {name for name, metric in METRICS.items() if metric.share}
_HEADINGS = {
    "se": "SE",
    "max_exposure": "highest exposure",
    "within": "within range",
    "rmse_across": "worst RMSE",
    "reliability_across": "worst reliability",
    **{name: metric.label for name, metric in METRICS.items()},
}
_DECIMALS = {"theta": 2, "information": 1, "best_information": 1}
_DECIMALS |= {name: metric.decimals for name, metric in METRICS.items()}
_SCORES = ("score", "score_se", "score_lower", "score_upper")
_MOST_ROWS = 60


@dataclass(frozen=True)
class DisplayTable:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    hidden_rows: int = 0

    def text(self) -> str:
        """Long headings take two lines, which keeps a table within a narrow terminal."""
        halves = [heading.rpartition(" ")[::2] for heading in self.headings]
        upper, lower = [first for first, _ in halves], [second for _, second in halves]
        lines = [upper, lower, *self.rows] if any(upper) else [lower, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(len(lines) - len(self.rows), ["-" * width for width in widths])
        cells = (zip(line, widths, self.numeric, strict=True) for line in lines)
        return "\n".join(
            "  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in line).rstrip()
            for line in cells
        )

    def html(self, caption: str = "") -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ("right" if right else "left" for right in self.numeric)
            pairs = zip(cells, sides, strict=True)
            inner = "".join(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for cell, side in pairs)
            return f"<tr>{inner}</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        more = f"<p>… and {self.hidden_rows:,} more rows.</p>" if self.hidden_rows else ""
        above = f"<p>{escape(caption)}</p>" if caption else ""
        return f"{above}<table><thead>{row(self.headings, 'th')}</thead><tbody>{body}</tbody></table>{more}"


def _decimals(name: str, table: pl.DataFrame, with_error: bool) -> int:
    if name in _SHARES:
        return 1
    if name in _SCORES:
        on_theta_scale = {"score", "theta"} <= set(table.columns) and table["score"].equals(table["theta"])
        return 2 if on_theta_scale else 1
    decimals = _DECIMALS.get(name, 3)
    return max(decimals, 2) if with_error else decimals


def _cell(name: str, value: Any, error: float | None, digits: int) -> str:
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    scale, unit = (100, "%") if name in _SHARES else (1, "")
    return f"{value * scale:z.{digits}f}{unit}" + ("" if error is None else f" ±{error * scale:.{digits}f}")


def of(
    table: pl.DataFrame, columns: list[str] | None = None, errors: bool = False, most_rows: int = _MOST_ROWS
) -> DisplayTable:
    """Those of `columns` that hold anything, with their Monte Carlo errors if wanted."""
    wanted = [name for name in table.columns if not name.endswith("_error")] if columns is None else columns
    names = [
        name
        for name in wanted
        if name in table.columns and (table[name].null_count() < table.height or not table.height)
    ]
    digits = {name: _decimals(name, table, errors and f"{name}_error" in table.columns) for name in names}
    rows = [
        [_cell(name, row[name], row.get(f"{name}_error") if errors else None, digits[name]) for name in names]
        for row in table.head(most_rows).iter_rows(named=True)
    ]
    headings = [_HEADINGS.get(name, name.replace("_", " ")) for name in names]
    return DisplayTable(headings, rows, [table[name].dtype.is_numeric() for name in names], table.height - len(rows))


def of_summary(summary: pl.DataFrame) -> DisplayTable:
    """The few metrics that decide between rules."""
    if "passed" in summary.columns:
        names = [name for name in about("decisions") if name != "score_disagrees"]
    elif summary["reached_target"].null_count() < summary.height:
        names = ["rmse", "rmsd_full_bank", "reached_target", "wrongly_stopped", "saved_on_unreachable"]
    else:
        names = ["sd_length", "bias", "rmse", "coverage", "rmsd_full_bank", "mean_se"]
    names += [name for name in ("score_disagrees", "incomplete") if name in summary.columns and summary[name].sum()]
    return of_rules(summary, ["mean_length", *names])


def of_rules(table: pl.DataFrame, columns: list[str], errors: bool = False) -> DisplayTable:
    """Every rule with those columns, and with its limits on length unless all have the same."""
    table = table.with_columns(limits=pl.format("{}-{}", "min_items", "max_items"))
    varied = ["limits"] if table["limits"].n_unique() > 1 else []
    return of(table, ["rule", *varied, *columns], errors, most_rows=table.height)


def of_shortlist(shortlist: pl.DataFrame, demands: tuple[Demand, ...]) -> DisplayTable:
    metrics = dict.fromkeys([*(demand.metric for demand in demands), "rmse"])
    return of_rules(shortlist, ["mean_length", *metrics, "outcome"])

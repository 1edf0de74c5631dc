"""A table cut down and formatted for reading, the same in a terminal, a notebook and a report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any

import polars as pl

from stopwise.report.core.terms import PLAIN, SHARES, Terms
from stopwise.simulation.metrics.columns import METRICS

_DECIMALS = {"theta": 2, "information": 1, "best_information": 1}
_DECIMALS |= {name: metric.decimals for name, metric in METRICS.items()}
_SCORES = ("score", "score_se", "score_lower", "score_upper")
_MOST_ROWS = 60
_LONGEST_UNBROKEN, _LETTERS_ACROSS_PAGE, _PADDING = 20, 104, 1.5


@dataclass(frozen=True)
class DisplayTable:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    hidden_rows: int = 0
    preface: str = ""
    title: str = ""

    def text(self) -> str:
        """Long headings take two lines, which keeps a table within a narrow terminal."""
        halves = [_two_lines(heading) for heading in self.headings]
        upper, lower = [first for first, _ in halves], [second for _, second in halves]
        lines = [upper, lower, *self.rows] if any(upper) else [lower, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(len(lines) - len(self.rows), ["-" * width for width in widths])
        layout = "  ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(self.numeric, widths, strict=True))
        table = "\n".join(layout.format(*line).rstrip() for line in lines)
        return "\n\n".join(filter(None, [self.title, self.preface, table]))

    def aligned(self, *headings: str) -> "DisplayTable":
        """With those columns of text to the right, like the numbers that they hold."""
        return replace(
            self, numeric=[own or each in headings for each, own in zip(self.headings, self.numeric, strict=True)]
        )

    @property
    def has_wide_names(self) -> bool:
        """Whether on a phone the first column would push the numbers out of view."""
        return len(self.headings) > 3 and any(len(row[0]) > 6 for row in self.rows)

    def parts(self) -> list["DisplayTable"]:
        """The table in as many parts as it takes to fit across a page, each with the columns that name a row."""
        widths = [
            _PADDING + min(_LONGEST_UNBROKEN, max(map(len, [*heading.split(), *map(_unbroken, cells), ""])))
            for heading, *cells in zip(self.headings, *self.rows, strict=True)
        ]
        naming = [0, 1] if self.numeric[:2] == [False, False] else [0]
        groups = [[*naming]] if widths else []
        for column in range(len(naming), len(widths)):
            if sum(widths[other] for other in groups[-1]) + widths[column] > _LETTERS_ACROSS_PAGE:
                groups.append([*naming])
            groups[-1].append(column)
        return [*map(self.only, groups)]

    def only(self, columns: Sequence[int]) -> "DisplayTable":
        headings, *rows = ([row[column] for column in columns] for row in (self.headings, *self.rows))
        return replace(self, headings=headings, rows=rows, numeric=[self.numeric[column] for column in columns])

    def html(self) -> str:
        def cell(tag: str, text: str, is_numeric: bool) -> str:
            if not text:
                return "<td></td>"  # A screen reader would announce an empty heading.
            # A report lets long text break anywhere, so that it leaves room for the numbers.
            is_long = len(text) > _LONGEST_UNBROKEN and (tag == "th" or not is_numeric)
            kind = ' class="long"' if is_long else ""
            content = re.sub(
                r"(?<=% )\([\d.]+-[\d.]+\)$", r'<span style="white-space:nowrap">\g<0></span>', escape(text)
            )
            return f'<{tag}{kind} style="text-align:{"right" if is_numeric else "left"}">{content}</{tag}>'

        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(map(partial(cell, tag), cells, self.numeric))}</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        more = f"<p>… and {self.hidden_rows:,} more rows.</p>" if self.hidden_rows else ""
        above = self.title and f'<p style="margin-bottom:0"><b>{escape(self.title)}</b></p>'
        return f"{above}<table><thead>{row(self.headings, 'th')}</thead><tbody>{body}</tbody></table>{more}"


def _two_lines(heading: str) -> tuple[str, str]:
    """Broken where that leaves it narrowest."""
    words = heading.split(" ")
    breaks = [(" ".join(words[:count]), " ".join(words[count:])) for count in reversed(range(len(words)))]
    return min(breaks, key=lambda lines: max(map(len, lines)))


def _unbroken(cell: str) -> str:
    """A number's error or interval may go on a line of its own."""
    return max(re.split(r" ±|(?<=%) \(", cell), key=len)


def _decimals(name: str, table: pl.DataFrame, with_error: bool, terms: Terms) -> int:
    decimals = _DECIMALS.get(name, 3)
    if terms.unit(name):
        return terms.decimals(decimals)
    if name in SHARES:
        return 1
    if name in _SCORES:
        on_theta_scale = "score" in table and "theta" in table and table["score"].equals(table["theta"])
        return terms.decimals(2) if terms.scaled or on_theta_scale else 1
    return max(decimals, 2) if with_error else decimals


def _cell(name: str, value: Any, error: float | None, digits: int) -> str:
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    scale, unit = (100, "%") if name in SHARES else (1, "")
    return f"{value * scale:z.{digits}f}{unit}" + ("" if error is None else f" ±{error * scale:.{digits}f}")


def of(
    table: pl.DataFrame,
    columns: list[str] | None = None,
    errors: bool = False,
    most_rows: int = _MOST_ROWS,
    terms: Terms = PLAIN,
    title: str = "",
) -> DisplayTable:
    """Those of `columns` that hold anything, with their Monte Carlo errors if wanted."""
    wanted = [name for name in table.columns if not name.endswith("_error")] if columns is None else columns
    names = filled(table, *wanted)
    digits = {name: _decimals(name, table, errors and f"{name}_error" in table.columns, terms) for name in names}
    shown, sd = table.head(most_rows), terms.scale.sd
    for name in names:
        if unit := terms.unit(name):
            shown = shown.with_columns(pl.col(name) * sd + terms.scale.of(0, unit), pl.col(f"^{name}_error$") * sd)
    rows = [
        [_cell(name, row[name], row.get(f"{name}_error") if errors else None, digits[name]) for name in names]
        for row in shown.to_dicts()
    ]
    numeric = [table[name].dtype.is_numeric() for name in names]
    return DisplayTable([*map(terms.label, names)], rows, numeric, table.height - len(rows), title=title)


def of_rules(table: pl.DataFrame, columns: list[str], errors: bool = False, terms: Terms = PLAIN) -> DisplayTable:
    """Every rule with those columns, and with its limits on length unless all have the same."""
    is_adaptive = ~pl.col("rule").str.starts_with("short_form(")
    table = table.with_columns(limits=pl.when(is_adaptive).then(pl.format("{}-{}", "min_items", "max_items")))
    varied = ["limits"] if table["limits"].drop_nulls().n_unique() > 1 else []
    return of(table, ["rule", *varied, *columns], errors, table.height, terms)


def filled(table: pl.DataFrame, *names: str) -> list[str]:
    """Those columns that hold anything."""
    return [name for name in names if name in table and (table[name].count() or not table.height)]

"""Published cells beside the spread of a replication's draws."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import polars as pl

from stopwise.report import Document, Section, display
from stopwise.report.core.methods import PAPERS, versions
from stopwise.spelling import spelled
from stopwise.study.reportable import Reportable

STAND_IN = "polytomous stand-in"
KEYS = ["table", "bank", "condition", "statistic"]
_MOST_CELLS_UNFOLDED, _MOST_MISSES = 200, 12


def published(name: str) -> pl.DataFrame:
    """A table as it was printed, in text, so that its rounding is known."""
    return pl.read_csv((files("stopwise.replications") / "data" / f"{name}.csv").read_bytes(), infer_schema=False)


def beside(printed: pl.DataFrame, drawn: pl.DataFrame) -> pl.DataFrame:
    """Join the `value`s, `printed` as text and `drawn`, by `KEYS`, and judge each cell allowing for its rounding."""
    value = pl.col("value")
    spread = drawn.group_by(KEYS, maintain_order=True).agg(mean=value.mean(), lowest=value.min(), highest=value.max())
    rounding = 0.5 * 0.1 ** value.str.extract(r"\.(\d+)").str.len_chars().fill_null(0) + 1e-9
    cells = (
        printed.drop_nulls("value")
        .join(spread, on=KEYS, how="left", maintain_order="left")
        .with_columns(published=value.cast(pl.Float64))
    )
    within = pl.col("published").is_between(pl.col("lowest") - rounding, pl.col("highest") + rounding).fill_null(False)
    return cells.select(*KEYS, "published", "mean", "lowest", "highest", within=within)


def _cells_section(cells: pl.DataFrame) -> Section:
    """One statistic of one of the paper's tables. Of many cells, only the worst misses are in view."""
    heading = "{}: {}".format(*cells["table", "statistic"].row(0))
    cells = cells.select("bank", "condition", "within", "published", "mean", "lowest", "highest")
    whole = display.of(cells, most_rows=cells.height)
    text = "Each published cell beside the mean and range of the draws, allowing for printed rounding."
    if cells.height <= _MOST_CELLS_UNFOLDED:
        return Section(heading, text, tables=[whole])
    distance = pl.max_horizontal(pl.col("lowest") - pl.col("published"), pl.col("published") - pl.col("highest"))
    misses = cells.filter(~pl.col("within")).drop("within")
    worst = misses.sort(distance, descending=True, nulls_last=True, maintain_order=True).head(_MOST_MISSES)
    text = f"{misses.height:,} of {cells.height:,} published cells are not within the range of the draws."
    if misses.height > worst.height:
        text += f" These {worst.height} lie furthest from it."
    text += " The whole table opens below on screen, and is printed if it is open."
    tables = [display.of(worst)] if worst.height else []
    return Section(heading, text, tables=tables, folded={f"All {cells.height:,} cells of {heading}": whole})


@dataclass(frozen=True, eq=False, repr=False)
class Replication(Reportable):
    """The outcome of `replicate`.

    Attributes:
        cells: Each published cell, the draws' `mean`, `lowest` and `highest`, and whether it lies `within` them.
        results: Everything that was simulated, by name, with a column for the draw's seed.
        terms: What the names of the banks, conditions and statistics mean.
    """

    study: str
    cells: pl.DataFrame
    results: dict[str, pl.DataFrame]
    seeds: Sequence[int]
    method: str
    drawings: list[Section]
    terms: Mapping[str, str]
    _TABLES = ("agreement", "cells")

    @property
    def agreement(self) -> pl.DataFrame:
        """For each table and bank, the share of published cells within the draws' range."""
        return self.cells.group_by("table", "bank", maintain_order=True).agg(
            cells=pl.len(), within=pl.col("within").mean()
        )

    @property
    def finding(self) -> str:
        is_stand_in = self.cells["bank"] == STAND_IN
        real, stand_in = (self.cells["within"].filter(which).to_numpy() for which in (~is_stand_in, is_stand_in))
        sentences = [
            f"{real.sum():,} of {real.size:,} published cells ({real.mean():.0%}) lie within the range of "
            f"{len(self.seeds)} redrawn bank{'s' if len(self.seeds) > 1 else ''}."
        ]
        if stand_in.size:
            sentences.append(f"On the stand-in for the polytomous bank, which is not public, {stand_in.mean():.0%} do.")
        if len(self.seeds) < 30:
            sentences.append(f"So few draws give a narrow range; {spelled(draws=50)} gives a fair one.")
        return " ".join(sentences)

    def tables(self) -> dict[str, pl.DataFrame]:
        return super().tables() | self.results

    def _explained(self, table: display.DisplayTable, names: Collection[str]) -> display.DisplayTable:
        lines = [f"{name}: {meaning}" for name, meaning in self.terms.items() if name in names]
        return replace(table, preface="\n".join(lines))

    def _misses(self) -> display.DisplayTable:
        """The first cells outside the draws' range, after the meanings of the names in them."""
        misses = self.cells.filter(~pl.col("within")).drop("within")
        shown = misses.head(_MOST_MISSES)
        names = re.sub(r"(?<!\S)-?\d+\b", "N", ", ".join(shown["condition"])).split(", ")
        return self._explained(display.of(misses, most_rows=_MOST_MISSES), [*names, *shown["statistic"]])

    def document(self) -> Document:
        banks = set(self.cells["bank"])
        agreement = self._explained(display.of(self.agreement), [*banks, *(f"bank {bank}" for bank in banks)])
        tables = [_cells_section(cells) for cells in self.cells.partition_by("table", "statistic")]
        sections = [
            Section(
                "Agreement",
                "The paper's own banks are not available, so they are drawn again from its description.",
                tables=[agreement],
                digests=[agreement, self._misses()],
            ),
            Section("What the names mean", "The banks, conditions and statistics of this report.", terms=self.terms),
            *self.drawings,
            *tables,
        ]
        methods = {"Design": self.method, "Seeds": f"{self.seeds[0]} to {self.seeds[-1]}", "Software": versions()}
        return Document(f"Replication of {self.study}", self.finding, sections, methods, [PAPERS[self.study]])

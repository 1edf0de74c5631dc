"""Which rows of a file are the bank's items, what they are called, and what each column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from stopwise._checks import one_or_many
from stopwise.errors import BankError, Suggestion, listed
from stopwise.files.banks import headings
from stopwise.files.banks.wording import WORDING
from stopwise.files.options import BankOptions
from stopwise.files.tables import headers
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import ROW, as_number, column_at, without_blanks
from stopwise.files.tables.sheets import Table
from stopwise.irt.models.base import Problem
from stopwise.spelling import spelled

MOST_ITEMS = 200_000
_MOST_GROUPS, _MOST_COLUMNS_SEARCHED, _MOST_SUGGESTIONS = 1_000, 100, 3
_SUMMARY = r"(?i)^((grand )?totals?|sum|mean|average|median|s\.?d|std\.? ?dev|minimum|maximum)\W*$"
_LOCATIONS = {"b", "d", "intercept", "b1", "d1", "c1", "intercept1"}


@dataclass(frozen=True)
class ItemRows:
    """Rows of text, each with an `id`.

    Attributes:
        roles: The index of the column that holds each thing, such as `a`.
        ignored: The columns that the user leaves unused.
    """

    name: str
    header: list[str]
    roles: dict[str, int]
    ignored: set[int]
    cells: pl.DataFrame

    @classmethod
    def of(cls, table: Table, options: BankOptions) -> "ItemRows":
        # Wording may be in the attributes' file, so its columns are looked for once that is joined.
        columns = {role: heading for role, heading in options.columns.items() if role not in WORDING}
        every_row, where = table.cells(), options.where
        cells, roles = _matching(table, every_row, where), headings.roles_of(table.header, columns, table.name)
        if cells.height > MOST_ITEMS:
            raise BankError(f"{table.name} has {cells.height:,} rows; the limit is {MOST_ITEMS:,} items.")
        if not _LOCATIONS & roles.keys():
            raise BankError(
                f"{table.name} has no column of difficulties, thresholds or intercepts; its columns are "
                f"{', '.join(table.header)}. Head that column b, or name it with {spelled('columns')}."
            )
        id_column = _id_column(cells, roles, len(table.header))
        roles = {role: index for role, index in (roles | {"id": id_column}).items() if index >= 0}
        numeric = [str(index) for role, index in roles.items() if role not in headings.TEXT_ROLES]
        ids = column_at(id_column) if id_column >= 0 else pl.int_range(1, pl.len() + 1).cast(pl.String)
        cells = cells.with_columns(without_blanks(pl.col(numeric)), id=ids)
        if where:
            # Once the user has chosen one scale, an item that recurs unchanged is the same item on another form.
            selected, cells = cells, cells.unique(["id", *numeric], keep="first", maintain_order=True)
            for why, before, after in (("not selected", every_row, selected), ("repeats an item", selected, cells)):
                table.account.leave_out(
                    why, before.join(after, on=ROW, how="anti")[ROW, str(max(id_column, 0))].iter_rows()
                )
        ignored = headers.ignored_columns(table.header, options.ignore, headers.squeezed)
        rows = cls(table.name, table.header, roles, ignored, cells)
        rows._check_ids(filtered=bool(where))
        return rows

    @property
    def numeric_roles(self) -> dict[str, int]:
        return {role: index for role, index in self.roles.items() if role not in headings.TEXT_ROLES}

    @property
    def free_columns(self) -> list[int]:
        return [index for index in range(len(self.header)) if index not in self.roles.values()]

    def label(self, index: int) -> str:
        return headers.heading_of(self.header, index)

    def reference(self, index: int) -> str:
        return headers.reference(self.header, index)

    def calibrated_and_not(self) -> tuple["ItemRows", "ItemRows"]:
        parameters = [str(index) for role, index in self.numeric_roles.items() if role not in ("D", "categories")]
        has_any = pl.any_horizontal(pl.col(parameters).is_not_null())
        calibrated, others = self.cells.filter(has_any), self.cells.filter(~has_any)
        if not calibrated.height:
            raise BankError(f"{self.name} has no items.")
        return replace(self, cells=calibrated), replace(self, cells=others)

    def text(self, index: int) -> pl.Series:
        return self.cells[str(index)]

    def numbers(self, index: int) -> pl.Series:
        """Null where a cell holds no number."""
        return self.cells.select(as_number(column_at(index))).to_series()

    def ids_in_order(self) -> list[str]:
        """By the position column, if there is one."""
        position = self.numbers(self.roles["position"]) if "position" in self.roles else self.cells[ROW]
        return self.cells.sort(position, maintain_order=True)["id"].to_list()

    def refuse(self, problems: list[Problem], most: int = 25, suggestions: Sequence[Suggestion] = ()) -> None:
        """Raise one error that lists the problems by row, if there are any."""
        found = sorted(
            (int(row), kind) for kind, (rows, _) in enumerate(problems) for row in np.flatnonzero(rows)[:most]
        )
        if found:
            lines = []
            for row, kind in found[:most]:
                (number, id), (_, say) = self.cells[ROW, "id"].row(row), problems[kind]
                place = f"row {number} (item {id})" if id else f"row {number}"
                lines.append(f"{self.name}, {place}: {say if isinstance(say, str) else say(row)}")
            raise BankError(listed(lines, sum(int(rows.sum()) for rows, _ in problems)), suggestions) from None

    def _check_ids(self, filtered: bool) -> None:
        ids, first = self.cells["id"], self.cells.select(pl.col(ROW).first().over("id")).to_series()
        repeated = ((first != self.cells[ROW]) & ids.is_not_null()).to_numpy()
        summary = ids.str.contains(_SUMMARY).fill_null(False).to_numpy()
        advice = "Its parameters differ." if filtered else "Give each item one row, or keep one scale or form."
        problems: list[Problem] = [
            (ids.is_null().to_numpy(), "the id is blank."),
            (summary, "this looks like a summary of the items, not an item. Remove the row, or rename it."),
            (repeated, lambda row: f"row {first[row]} has this id too. {advice}"),
        ]
        self.refuse(problems, most=3, suggestions=self._selections() if repeated.any() else ())

    def _selections(self) -> list[Suggestion]:
        """One value of each column that tells an id's rows apart. Any other column could leave scales mixed."""
        suggestions = []
        for index in sorted(self.free_columns[:_MOST_COLUMNS_SEARCHED], key=lambda each: self.text(each).n_unique()):
            first, *others = self.text(index).fill_null("").unique(maintain_order=True)
            if first and len(others) < _MOST_GROUPS and self.cells.n_unique(["id", str(index)]) == self.cells.height:
                when = f"to keep one scale or form (the others are {opening_of([', '.join(others) or 'blank'])})"
                suggestions.append(Suggestion({"where": {self.reference(index): first}}, when))
        return suggestions[:_MOST_SUGGESTIONS]


def _matching(table: Table, cells: pl.DataFrame, where: Mapping[str, object]) -> pl.DataFrame:
    for heading, wanted in where.items():
        column = without_blanks(column_at(headers.find(table.header, str(heading), table.name))).fill_null("")
        spelled = ["" if value is None else str(value).strip().lower() for value in one_or_many(wanted)]
        kept = cells.filter(column.str.to_lowercase().is_in(spelled))
        if not kept.height:
            seen = cells.select(column.unique(maintain_order=True)).to_series()[:12]
            raise BankError(f"{table.name} has no row where {heading} is {wanted}. It has {', '.join(seen)}.")
        cells = kept
    return cells


def _id_column(cells: pl.DataFrame, roles: dict[str, int], width: int) -> int:
    """The column headed as ids, or else a first or last one that holds a different word in each row; -1 for none."""
    if "id" in roles and cells[str(roles["id"])].null_count() < cells.height:
        return roles["id"]
    for index in (0, width - 1):
        column = cells[str(index)]
        words = column.str.contains(r"^\S*\p{L}\S*$").all(ignore_nulls=False)
        if index not in roles.values() and words and column.n_unique() == cells.height > 1:
            return index
    return -1

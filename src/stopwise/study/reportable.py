"""What every kind of result can do: tables, figures, a report, and a display in notebooks."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from stopwise._checks import choice
from stopwise.design.design import Design
from stopwise.design.saving import files_of_bank
from stopwise.files.output.guard import Guard
from stopwise.files.output.writing import FIGURE_FORMATS, PathLike, paths_in, write_tables, write_text
from stopwise.report import Document, display
from stopwise.report.core.methods import Methods
from stopwise.simulation.cohorts import Recorded

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reportable:
    """A result with a `finding`, `tables` and a `document`.

    What it writes may replace the same method's earlier, unchanged output. Any other file needs `force`, and not even
    that replaces one of the result's inputs or a database.
    """

    _TABLES: ClassVar[Sequence[str]] = ()

    @property
    def finding(self) -> str:
        """What the result shows, in plain words."""
        raise NotImplementedError

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table by name, the main one first."""
        return {name: getattr(self, name) for name in self._TABLES}

    def document(self) -> Document:
        raise NotImplementedError

    def report(self, path: PathLike, *, force: bool = False) -> None:
        """Write one self-contained HTML file."""
        with Guard("report", self._inputs(), force).writing(path):
            write_text(path, self.document().html())

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, as Matplotlib objects."""
        document = self.document()
        return {name: document.figure(name) for name in document.drawings}

    def figure(self, name: str) -> "Figure":
        """One of the report's figures."""
        return self.document().figure(name)

    def save_figures(self, folder: PathLike, format: str = "svg", *, force: bool = False) -> None:
        """Write every figure into a folder, as `svg`, `png` or `pdf`."""
        format, document = choice("format", format, FIGURE_FORMATS), self.document()
        with Guard("save_figures", self._inputs(), force).writing(*paths_in(folder, document.drawings, format)):
            document.save_figures(folder, format)

    def save_tables(self, folder: PathLike, *, force: bool = False) -> None:
        """Write every table into a folder, as CSV."""
        tables = self.tables()
        with Guard("save_tables", self._inputs(), force).writing(*paths_in(folder, tables)):
            write_tables(folder, tables, self.personal)

    @property
    def personal(self) -> bool:
        """Whether a table has a row for each real person. If so, the tables are saved for their owner alone."""
        return isinstance(vars(self).get("cohort"), Recorded) and "tests" in self.tables()

    def _inputs(self) -> Iterator[object]:
        """The files behind the result: any in its field `sources`, and those of its parts."""
        yield from vars(self).get("sources", ())
        for part in vars(self).values():
            if isinstance(part, Reportable):
                yield from part._inputs()
            elif isinstance(part, Design):
                yield from part.files()
            elif isinstance(part, Methods):
                yield from files_of_bank(part.bank)

    @classmethod
    def _always_written(cls) -> tuple[Sequence[str], Sequence[str]]:
        """The tables and figures that are sure to be there, so that a command can refuse a folder before it runs."""
        return cls._TABLES, ()

    def _printed(self) -> list[display.DisplayTable | str]:
        return self.document().printed(self.finding)

    def __repr__(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else part.text() for part in self._printed())

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else part.html() for part in self._printed())

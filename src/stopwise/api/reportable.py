"""What every kind of result can do: tables, figures, a report, and a display in notebooks."""

from typing import TYPE_CHECKING

import polars as pl

from stopwise.files.writing import PathLike, write_tables, write_text
from stopwise.report import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stopwise.report.document import Document


class Reportable:
    """A result with a `finding`, `tables` and a `document`."""

    @property
    def finding(self) -> str:
        """What the result shows, in plain words."""
        raise NotImplementedError

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table by name, the main one first."""
        raise NotImplementedError

    def document(self) -> "Document":
        raise NotImplementedError

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML file."""
        write_text(path, self.document().html())

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, as Matplotlib objects."""
        return self.document().figures()

    def figure(self, name: str) -> "Figure":
        """One of the report's figures."""
        return self.document().figure(name)

    def save_figures(self, folder: PathLike, format: str = "svg") -> None:
        """Write every figure into a folder, as `svg`, `png` or `pdf`."""
        self.document().save_figures(folder, format)

    def save_tables(self, folder: PathLike) -> None:
        """Write every table into a folder, as CSV."""
        write_tables(folder, self.tables())

    def digest(self) -> digest.Digest:
        """The main table, cut down and formatted for reading."""
        return digest.of(next(iter(self.tables().values())))

    def __repr__(self) -> str:
        return f"{self.digest().text()}\n\n{self.finding}"

    def _repr_html_(self) -> str:
        return self.digest().html(self.finding)

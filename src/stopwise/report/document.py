"""A report: a finding, then sections of text, figures and tables, as one HTML file."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from stopwise._checks import choice
from stopwise.files.output.writing import FIGURE_FORMATS, PathLike, figure_paths, replacing
from stopwise.report.display import DisplayTable
from stopwise.report.methods import PAPERS
from stopwise.report.pictures import wide_and_narrow
from stopwise.report.style import house_style

_FEWEST_SECTIONS_FOR_CONTENTS = 5


@dataclass(frozen=True)
class Section:
    """A part of a report. Its figure is drawn only when it is wanted, and is known by `name`.

    Attributes:
        terms: Names and what they mean.
        folded: Long tables by their titles, which are neither shown nor printed until the reader opens them.
    """

    heading: str
    text: str
    name: str = ""
    draw: Callable[[], Figure] | None = None
    tables: Sequence[DisplayTable] = ()
    terms: Mapping[str, str] = field(default_factory=dict)
    folded: Mapping[str, DisplayTable] = field(default_factory=dict)


@dataclass(frozen=True)
class Document:
    title: str
    finding: str
    sections: Sequence[Section]
    methods: Mapping[str, str]
    citations: Sequence[str] = field(default_factory=lambda: list(PAPERS.values()))

    @property
    def _drawings(self) -> dict[str, Callable[[], Figure]]:
        return {section.name: section.draw for section in self.sections if section.draw}

    def figure(self, name: str) -> Figure:
        with house_style():
            return self._drawings[choice("figure", name, self._drawings)]()

    def figures(self) -> dict[str, Figure]:
        return {name: self.figure(name) for name in self._drawings}

    def figure_paths(self, folder: PathLike, format: str) -> list[Path]:
        return figure_paths(folder, self._drawings, choice("format", format, FIGURE_FORMATS))

    def save_figures(self, folder: PathLike, format: str) -> None:
        for path in self.figure_paths(folder, format):
            with replacing(path) as temporary:
                temporary.write_bytes(self._rendered(path.stem, path.suffix.removeprefix(".")))

    def _rendered(self, name: str, format: str) -> bytes:
        buffer, undated = io.BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        with house_style():
            self.figure(name).savefig(buffer, format=format, dpi=180, metadata=undated)
        return buffer.getvalue()

    def html(self) -> str:
        pictures = {name: wide_and_narrow(self.figure(name)) for name in self._drawings}
        templates = jinja2.Environment(loader=jinja2.PackageLoader("stopwise.report", "."), autoescape=True)
        has_contents = len(self.sections) >= _FEWEST_SECTIONS_FOR_CONTENTS
        return templates.get_template("report.html").render(document=self, pictures=pictures, has_contents=has_contents)

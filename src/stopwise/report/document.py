"""A report: a finding, then sections of text, figures and tables, as one HTML file."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from stopwise._checks import choice
from stopwise.files.writing import FIGURE_FORMATS, PathLike, figure_paths, replacing
from stopwise.report.display import DisplayTable
from stopwise.report.methods import PAPERS
from stopwise.report.style import house_style


@dataclass(frozen=True)
class Section:
    """A part of a report. Its figure is drawn only when it is wanted, and is known by `name`."""

    heading: str
    text: str
    name: str = ""
    draw: Callable[[], Figure] | None = None
    tables: Sequence[DisplayTable] = ()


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
        images = {name: base64.b64encode(self._rendered(name, "svg")).decode() for name in self._drawings}
        templates = jinja2.Environment(loader=jinja2.PackageLoader("stopwise.report", "."), autoescape=True)
        return templates.get_template("report.html").render(document=self, images=images)

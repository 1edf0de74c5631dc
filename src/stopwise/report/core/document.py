"""A report: a finding and then sections, for a terminal or as one HTML file."""

import gc
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stopwise._checks import choice
from stopwise.files.output.writing import PathLike, paths_in, replacing
from stopwise.progress import working
from stopwise.report.core.display import DisplayTable
from stopwise.report.core.figures import Panels
from stopwise.report.core.methods import PAPERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A part of a report.

    Attributes:
        text: How to read it.
        figures: Each is drawn only when it is wanted. They are known as `name`, `name_2` and so on.
        finding: What it shows, in sentences that can be quoted.
        digests: Tables for a terminal, which prints the finding below them. Without any, it prints nothing.
        terms: Names and what they mean.
        folded: Long tables by their titles, which are neither shown nor printed until the reader opens them.
        shown: If not, its finding is there for programs, and no reader sees it.
    """

    heading: str
    text: str = ""
    name: str = ""
    figures: Sequence[Callable[[], Panels]] = ()
    tables: Sequence[DisplayTable] = ()
    finding: str = ""
    digests: Sequence[DisplayTable] = ()
    terms: Mapping[str, str] = field(default_factory=dict)
    folded: Mapping[str, DisplayTable] = field(default_factory=dict)
    shown: bool = True


@dataclass(frozen=True)
class Document:
    title: str
    finding: str
    sections: Sequence[Section]
    methods: Mapping[str, str]
    citations: Sequence[str] = tuple(PAPERS.values())

    def printed(self, finding: str) -> list[DisplayTable | str]:
        """For a terminal: the tables on which the main `finding` rests, then that, and then each further finding."""
        main = (table for section in self.sections if not section.finding for table in section.digests if table.rows)
        parts: list[DisplayTable | str] = [*main, finding]
        for section in self.sections:
            if section.finding and section.digests:
                parts += [*section.digests, section.finding]
        return parts

    @property
    def drawings(self) -> dict[str, Callable[[], Panels]]:
        return {
            f"{section.name}_{number}".removesuffix("_1"): draw
            for section in self.sections
            for number, draw in enumerate(section.figures, start=1)
        }

    def figure(self, name: str) -> "Figure":
        from stopwise.report.core.pictures import house_style

        with house_style():
            return self.drawings[choice("figure", name, self.drawings)]().finished()

    @working("drawing the figures")
    def save_figures(self, folder: PathLike, format: str) -> None:
        from stopwise.report.core.pictures import rendered

        for path in paths_in(folder, self.drawings, format):
            with replacing(path) as temporary:
                temporary.write_bytes(rendered(self.figure(path.stem), format))

    @working("writing the report")
    def html(self) -> str:
        # Matplotlib makes very many objects, and each search for garbage among them goes through all of Numba's too.
        with ExitStack() as afterwards:
            if gc.isenabled():
                gc.disable()
                afterwards.callback(gc.enable)
            import jinja2

            from stopwise.report.core.pictures import in_pieces

            templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
            return templates.get_template("report.html").render(document=self, in_pieces=in_pieces)

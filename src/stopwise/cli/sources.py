"""The files that a command reads, which its outputs must leave alone."""

from pathlib import Path
from typing import TYPE_CHECKING

from stopwise.cli.options import Sources

if TYPE_CHECKING:
    from stopwise.design.design import Design
    from stopwise.design.sources import LoadedFile


def design_file(source: str | None, options: Sources) -> "LoadedFile | None":
    """The design file that was given, as the argument or with --design."""
    from stopwise.design.sources import LoadedFile

    path = options.design or (Path(source) if source and source.lower().endswith(".toml") else None)
    return LoadedFile.at(path) if path else None


def files_read(design: "Design", source: str | None, options: Sources, *others: object) -> list[object]:

    file = design_file(source, options)
    return [*design.files(), *(file.files() if file else ()), *(options.plugin or ()), *others]

"""The files that a command reads, which its outputs must leave alone."""

from pathlib import Path
from typing import TYPE_CHECKING

from stopwise.cli.options import BankOptions

if TYPE_CHECKING:
    from stopwise.api.design import Design
    from stopwise.api.sources import LoadedFile


def design_file(source: str | None, options: BankOptions) -> "LoadedFile | None":
    """The design file that was given, as the argument or with --design."""
    from stopwise.api.sources import LoadedFile

    path = options.design or (Path(source) if source and source.lower().endswith(".toml") else None)
    return LoadedFile.at(path) if path else None


def files_read(design: "Design", source: str | None, options: BankOptions, *others: object) -> list[object]:
    from stopwise.api.sources import files_of

    file = design_file(source, options)
    return [*files_of(design), *(file.files() if file else ()), *(options.plugin or ()), *others]

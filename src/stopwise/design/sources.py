"""The files that a design or a study was read from, which no output may replace."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stopwise.files.options import PATH_KEYS, files_in
from stopwise.files.output.writing import PathLike
from stopwise.files.toml import read_toml_text
from stopwise.irt.bank import Bank


@dataclass
class LoadedFile:
    """A design or study file, and its text when it was last read or saved."""

    path: Path
    text: str

    @classmethod
    def at(cls, source: PathLike) -> "LoadedFile":
        path = Path(source).expanduser()
        return cls(path.absolute(), read_toml_text(path))

    def files(self) -> list[Path]:
        """This file and those that it names."""
        try:
            content = tomllib.loads(self.text)
        except (ValueError, RecursionError):
            content = {}  # Its reader will say what is wrong, before anything is written.
        names = [Path(name).expanduser() for name in _file_names(content)]
        return [self.path, *(self.path.parent / name for name in names)]


def _file_names(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            # A battery's files stand under the names of its traits.
            yield from _file_names(each, key if key == "file" else name)
    elif isinstance(value, list):
        for each in value:
            yield from _file_names(each, key)
    elif isinstance(value, str) and key in (*PATH_KEYS, "blueprint"):
        yield value


def files_of_bank(bank: Bank) -> list[Path]:
    return [file for name, value in (bank.origin or {}).items() if name in PATH_KEYS for file in files_in(value)]

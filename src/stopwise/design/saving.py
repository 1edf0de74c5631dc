"""Writing a design file, without replacing any file that it was read from."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import tomli_w
import tomlkit

from stopwise.design.left_out import whole_of
from stopwise.design.toml import Parts, document_of, load, name_of, plain
from stopwise.files.banks.plain import plain_table
from stopwise.files.constraints import as_written
from stopwise.files.options import PATH_KEYS, files_in, with_paths
from stopwise.files.output.guard import Guard, same_file
from stopwise.files.output.writing import (
    PathLike,
    expanded,
    explained,
    replacing,
    spreadsheet_safe,
    write_text,
)
from stopwise.files.tables.delimited import read_text
from stopwise.files.toml import read_toml_text
from stopwise.irt.bank import Bank

Document = dict[str, Any]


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


class DesignTarget:
    """Where a design is to be saved. The file that it was loaded from is updated, and any other is replaced whole."""

    def __init__(self, target: PathLike, guard: Guard, loaded: LoadedFile | None = None) -> None:
        self.target, self.path, self.guard = target, expanded(target).absolute(), guard
        self.loaded = loaded if loaded and same_file(loaded.path, target) else None

    def check(self) -> None:
        self._guard().check(self.target)

    def write(self, design: Parts) -> None:
        guard = self._guard()
        guard.check(self.target)
        document, beside = _contents(design, self.path)
        text = _updated(self.path, document) if self._updating() else tomli_w.dumps(document)
        for path, content in beside.items():
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        with guard.writing(self.target):
            write_text(self.target, text)
        if self.loaded:
            self.loaded.text = read_text(self.path)

    def _updating(self) -> bool:
        """Not if somebody has edited the file since it was loaded: the design knows nothing of that."""
        return self.loaded is not None and self.path.is_file() and read_text(self.path) == self.loaded.text

    def _guard(self) -> Guard:
        if self.loaded is None:
            return self.guard
        command, force = self.guard.command, self.guard.force
        if self._updating() and not self.guard.wrote(self.path):
            # What the user wrote stays in the file, so it must not pass for the command's own output afterwards.
            command, force = "an update", True
        return Guard(command, [path for path in self.guard.inputs if not same_file(path, self.path)], force)


def _contents(design: Parts, path: Path) -> tuple[Document, dict[Path, bytes]]:
    """The document, and the tables and pictures that have yet to be written beside it."""
    bank, document = whole_of(design.bank), document_of(design, name_of(path))
    unwritten: dict[Path, bytes] = {}

    def relative(source: PathLike) -> str:
        source = Path(source).absolute()
        if source.anchor == path.anchor:
            source = Path(os.path.relpath(source.resolve(), path.parent.resolve()))
        return source.as_posix()

    def beside(kind: str, suffix: str, files: Mapping[str, bytes]) -> str:
        """Another design may point at what is there, so different content takes the next free name."""
        number = 1
        while os.path.lexists(place := path.with_name(f"{path.stem}.{kind}-{number}".removesuffix("-1") + suffix)):
            with explained(place):
                if all((place / name).is_file() and (place / name).read_bytes() == files[name] for name in files):
                    return place.name
            number += 1
        unwritten.update({place / name: content for name, content in files.items()})
        return place.name

    def table_beside(kind: str, table: pl.DataFrame) -> str:
        return beside(kind, ".csv", {"": spreadsheet_safe(table).write_csv().encode()})

    is_bundled = any(file.is_relative_to(Path(__file__).parent.parent) for file in files_of_bank(bank))
    if bank.origin and not is_bundled:
        document["bank"] = plain(with_paths(bank.origin, relative))
    else:
        document["bank"] = {"file": table_beside("bank", plain_table(bank))}
        if bank.passages is not None:
            document["bank"]["passages"] = table_beside("passages", bank.passages)
    if bank.pictures:
        document["bank"]["pictures"] = beside("pictures", "", bank.pictures)
    elif bank.picture_folder and document.get("delivery", {}).get("markup") and not is_bundled:
        files = files_in(document["bank"]["file"])
        if {(path.parent / file).parent.resolve() for file in files} != {bank.picture_folder.resolve()}:
            document["bank"]["pictures"] = relative(bank.picture_folder)
    if isinstance(source := design.settings.blueprint, str | os.PathLike):
        document["test"]["blueprint"] = relative(source)
    elif design.constraints is not None:
        document["test"]["blueprint"] = table_beside("blueprint", as_written(design.constraints))
    return document, unwritten


def _updated(path: Path, after: Document) -> str:
    """The file's text with only the settings that differ changed, so that its comments and spelling stay."""
    file = tomlkit.parse(read_toml_text(path).replace("\r\n", "\n"))
    before, _ = _contents(load(path)._replace(saved=None), path)
    typed = file.unwrap()
    # These count as they are typed: format 1 implies some settings, and points would differ on another scale.
    in_points = ("stop", "cuts") if before.get("report") != after.get("report") else ()
    before["test"] |= {
        name: typed.get("test", {}).get(name) for name in ("mixed_bank", "spread", "same_direction", *in_points)
    }
    if "go_back" not in typed.get("delivery", {}):
        before.get("delivery", {}).pop("go_back", None)
    outdated = ("format", "bank") if typed["format"] != after["format"] else ()
    before |= {name: typed[name] for name in ("exposure_fit", *outdated) if name in typed}
    # tomlkit takes quadratic time to build a table, such as a large bank's exposure fit, but not to parse one.
    parsed = tomlkit.parse(tomli_w.dumps(after))
    in_both = [name for name in after if name in file and isinstance(after[name], dict)]
    for name in in_both:
        _change(file[name], before.get(name, {}), after[name], parsed[name])
    _change(file, before | {name: after[name] for name in in_both}, after, parsed)
    return tomlkit.dumps(file)


def _change(table: Any, before: Document, after: Document, parsed: Any) -> None:
    for name in before.keys() - after.keys():
        table.pop(name, None)
    for name, value in after.items():
        if value != before.get(name):
            table[name] = parsed.item(name)

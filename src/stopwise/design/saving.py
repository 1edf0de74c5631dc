"""Writing a design file."""

import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
import tomli_w
import tomlkit

from stopwise.design.left_out import whole_of
from stopwise.design.sources import LoadedFile, files_of_bank
from stopwise.design.toml import Parts, document_of, load, name_of, plain
from stopwise.files.banks.plain import plain_table
from stopwise.files.constraints import as_written
from stopwise.files.options import files_in, with_paths
from stopwise.files.output.guard import Guard, same_file
from stopwise.files.output.writing import (
    PathLike,
    expanded,
    explained,
    holds_table,
    replacing,
    write_table,
    write_text,
)
from stopwise.files.tables.delimited import read_text
from stopwise.files.toml import read_toml_text

Document = dict[str, Any]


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
            if isinstance(content, bytes):
                _write_picture(path, content)
            else:
                write_table(path, content)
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


def _contents(design: Parts, path: Path) -> tuple[Document, dict[Path, pl.DataFrame | bytes]]:
    """The document, and the tables and pictures that have yet to be written beside it."""
    bank, document = whole_of(design.bank), document_of(design, name_of(path))
    unwritten: dict[Path, pl.DataFrame | bytes] = {}

    def relative(source: PathLike) -> str:
        source = Path(source).absolute()
        return (
            Path(os.path.relpath(source.resolve(), path.parent.resolve())) if source.anchor == path.anchor else source
        ).as_posix()

    def beside(kind: str, table: pl.DataFrame) -> str:
        file = _free_name(path, kind, ".csv", lambda name: holds_table(name, table))
        if not os.path.lexists(file):
            unwritten[file] = table
        return file.name

    is_bundled = any(file.is_relative_to(Path(__file__).parent.parent) for file in files_of_bank(bank))
    if bank.origin and not is_bundled:
        document["bank"] = plain(with_paths(bank.origin, relative))
    else:
        document["bank"] = {"file": beside("bank", plain_table(bank))}
        if bank.passages is not None:
            document["bank"]["passages"] = beside("passages", bank.passages)
    if bank.pictures:
        folder = _free_name(path, "pictures", "", lambda name: _holds_pictures(name, bank.pictures))
        if not os.path.lexists(folder):
            unwritten |= {folder / name: content for name, content in bank.pictures.items()}
        document["bank"]["pictures"] = folder.name
    elif bank.picture_folder and document.get("delivery", {}).get("markup") and not is_bundled:
        files = files_in(document["bank"]["file"])
        if {(path.parent / file).parent.resolve() for file in files} != {bank.picture_folder.resolve()}:
            document["bank"]["pictures"] = relative(bank.picture_folder)
    if isinstance(source := design.settings.blueprint, str | os.PathLike):
        document["test"]["blueprint"] = relative(source)
    elif design.constraints is not None:
        document["test"]["blueprint"] = beside("blueprint", as_written(design.constraints))
    return document, unwritten


def _free_name(design: Path, kind: str, suffix: str, holds_it: Callable[[Path], bool]) -> Path:
    """Another design may point at a file that is there, so different content takes the next free name."""
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (design.with_name(f"{design.stem}.{kind}{ending}{suffix}") for ending in endings)
    return next(name for name in names if not os.path.lexists(name) or holds_it(name))


def _holds_pictures(folder: Path, pictures: Mapping[str, bytes]) -> bool:
    with explained(folder):
        return all((folder / name).is_file() and (folder / name).read_bytes() == pictures[name] for name in pictures)


def _write_picture(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _updated(path: Path, after: Document) -> str:
    """The file's text with only the settings that differ changed, so that its comments and spelling stay."""
    file = tomlkit.parse(read_toml_text(path).replace("\r\n", "\n"))
    before, _ = _contents(load(path)._replace(saved=None), path)
    typed = file.unwrap()
    # These count as they are typed: format 1 implies some settings, and points would differ on another scale.
    in_points = ("stop", "cuts") if before.get("report") != after.get("report") else ()
    before["test"].pop("mixed_bank", None)
    before["test"] |= {
        name: value for name, value in typed.get("test", {}).items() if name in ("mixed_bank", *in_points)
    }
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

"""Writing links so that no session is stored before its token is safe, and no links file lacks its sessions."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from stopwise.cli import outputs, terminal
from stopwise.errors import FileError
from stopwise.files.output.guard import Guard
from stopwise.files.output.writing import check_table_name, explained, write_table
from stopwise.server.exports.spooling import as_csv


def check_file(path: Path) -> None:
    check_table_name(path)
    if os.path.lexists(path):
        raise FileError(f"{path} exists, and the links in it could not be made again. Choose another name.")
    if os.path.lexists(_unconfirmed(path)):
        raise FileError(
            f"{_unconfirmed(path)} was left by a run that was cut short. If one of its links opens, they all do, so "
            "rename it. Otherwise delete it."
        )
    Guard("links").check(path, _unconfirmed(path))


@contextmanager
def into_file(path: Path, links: pl.DataFrame) -> Iterator[None]:
    """The links are on disk when the block begins, and get their file's name once it has stored their sessions."""
    check_file(path)
    unconfirmed = _unconfirmed(path)
    write_table(unconfirmed, links, private=True)
    try:
        _sync_folder(path)
        yield
    except Exception:  # Ctrl-C can come during the commit, so it leaves the file.
        unconfirmed.unlink()
        raise
    with explained(path):
        unconfirmed.rename(path)
    _sync_folder(path)
    outputs.wrote(path)


@contextmanager
def onto_standard_output(links: pl.DataFrame) -> Iterator[None]:
    """The links have left this process when the block begins."""
    try:
        descriptor = sys.stdout.fileno()
        redirected_to_file = os.name == "posix" and stat.S_ISREG(os.fstat(descriptor).st_mode)
        if redirected_to_file:
            os.fchmod(descriptor, 0o600)
        # A buffer of its own, so that a failed write is not tried again when Python exits.
        with open(descriptor, "wb", closefd=False) as stream:
            content = as_csv(links)
            stream.write(terminal.printable(content.decode()).encode() if stream.isatty() else content)
        if redirected_to_file:
            os.fsync(descriptor)
    except OSError as error:
        raise FileError(f"Cannot print the links ({error.strerror}), so none was made. Use --out FILE.csv.") from None
    try:
        yield
    except BaseException:
        terminal.note("Discard the links that were printed: their sessions were not stored.")
        raise


def _unconfirmed(path: Path) -> Path:
    return path.with_name(f"{path.stem}.unconfirmed{path.suffix}")


def _sync_folder(path: Path) -> None:
    """A file's name is safe from a power cut only once its folder is on disk too."""
    if os.name == "posix":
        with explained(path):
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

"""What an output may replace: never an input or a database, and unasked only what the same command left unchanged.

Every output gets a receipt in the user's cache folder, with its command and a hash of its content. Without the receipt,
as on another machine, the file counts as the user's own.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import polars as pl

from stopwise.errors import FileError, listed
from stopwise.files.output.writing import PathLike, check_table_name, explained, make_folder, real_path, write_table
from stopwise.files.tables.sheets import split_worksheet
from stopwise.spelling import spelled

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")

# A program can write a file twice even where the cache folder is read-only.
_issued: dict[Path, str] = {}


class Guard:
    """Stands between one command and the files that are already there.

    Call `check` before the work, and write inside `writing`:

        guard = Guard("export", inputs=[database], force=force)
        guard.check(*paths)
        with guard.writing(*paths):
            write_tables(folder, tables, private=True)

    Args:
        command: Who writes. Only this command's earlier output is replaced without `force`.
        inputs: What is being read. Anything but a path, such as a frame or None, is passed over.
        force: Whether other files may be replaced too, short of inputs and databases.
    """

    def __init__(self, command: str, inputs: Iterable[object] = (), force: bool = False) -> None:
        self.command, self.force = command, force
        self.inputs = [split_worksheet(source)[0] for source in inputs if isinstance(source, str | os.PathLike)]

    def check(self, *targets: PathLike | None) -> None:
        """Refuse, all in one message, the targets that must not or cannot be written."""
        problems, seen = [], set()
        for target in filter(None, targets):
            with explained(target):
                path = real_path(target)
                if path in seen:
                    problems.append(f"{target} is named for two outputs. Give each its own name.")
                elif objection := self._objection(path):
                    problems.append(f"{target} {objection}")
            seen.add(path)
        if problems:
            raise FileError(listed(problems))

    @contextmanager
    def writing(self, *targets: PathLike) -> Iterator[None]:
        """Check the targets, let them be written, and note them as this command's output."""
        self.check(*targets)
        paths = [real_path(target) for target in targets]
        before = [_stamp(path) for path in paths]
        try:
            yield
        finally:
            for path, stamp in zip(paths, before, strict=True):
                if _stamp(path) != stamp:
                    with suppress(OSError):
                        _issued[path] = self._receipt(path)
                        make_folder(_receipt_file(path).parent, private=True)
                        _receipt_file(path).write_text(_issued[path])

    def wrote(self, target: PathLike) -> bool:
        """Whether the file is exactly as this command left it."""
        path = real_path(target)
        with suppress(OSError):
            receipt = self._receipt(path)
            return _issued.get(path) == receipt or _receipt_file(path).read_text() == receipt
        return False

    def _objection(self, path: Path) -> str | None:
        if any(same_file(path, source) for source in self.inputs):
            return "is one of the files being read. Write to another."
        if _belongs_to_database(path):
            return "is a database, or part of one, and is never replaced. Write to another file."
        folder = next(parent for parent in path.parents if parent.exists()) if path.parents else path
        if not folder.is_dir():
            return f"cannot be written, because {folder} is not a folder."
        if not os.access(folder, os.W_OK):
            return f"cannot be written, because you may not write in {folder}."
        if not path.exists():
            return None
        if not path.is_file():
            return "is not a regular file. Give the name of a file."
        if self.force or path.stat().st_size == 0 or self.wrote(path):
            return None
        return (
            f"exists, and is not known to be unchanged output of {self.command}. "
            f"Write to another, or replace it with {spelled(force=True)}."
        )

    def _receipt(self, path: Path) -> str:
        with path.open("rb") as file:
            return ascii((self.command, hashlib.file_digest(file, "sha256").hexdigest()))


class TableFile(Guard):
    """Where one table is to go. It is made before the work, and refuses then what would fail after it."""

    def __init__(self, path: PathLike, command: str, inputs: Iterable[object], force: bool) -> None:
        super().__init__(command, inputs, force)
        self.path = path
        check_table_name(path)
        self.check(path)

    def write(self, table: pl.DataFrame, private: bool = False) -> None:
        with self.writing(self.path):
            write_table(self.path, table, private)


def same_file(one: PathLike, other: PathLike) -> bool:
    """Whether two names lead to one existing file, through links of either kind too."""
    try:
        return real_path(one).samefile(real_path(other))
    except OSError:
        return False


def _stamp(path: Path) -> tuple[int, int] | None:
    """Changes whenever the file is written or replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _receipt_file(path: Path) -> Path:
    return platformdirs.user_cache_path("stopwise") / "written" / hashlib.sha256(os.fsencode(path)).hexdigest()


def _belongs_to_database(path: Path) -> bool:
    for database in filter(Path.is_file, {path.parent / path.name.removesuffix(end) for end in _SQLITE_COMPANIONS}):
        with database.open("rb") as file:
            if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                return True
    return False

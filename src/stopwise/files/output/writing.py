"""Writing files whole or not at all, and tables that are safe to open in a spreadsheet."""

import io
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from stopwise.errors import FileError
from stopwise.files.tables.cells import defused

PathLike = str | os.PathLike[str]
FIGURE_FORMATS = ("svg", "png", "pdf")


def expanded(path: PathLike) -> Path:
    """With ~ as the home folder. Pathlib's own method would raise an error for a name such as ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: PathLike) -> Path:
    """Where the name leads, through any links."""
    return Path(os.path.realpath(expanded(path)))


@contextmanager
def explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from None


def make_folder(folder: Path, private: bool) -> None:
    """Make the folder and any that are missing above it. Those that exist keep their permissions."""
    for missing in [each for each in (*reversed(folder.parents), folder) if not each.exists()]:
        missing.mkdir(0o700 if private else 0o777, exist_ok=True)


@contextmanager
def replacing(path: PathLike, private: bool = False) -> Iterator[Path]:
    """An empty temporary file beside `path` that takes its place only once it is complete.

    A private file, and any folder made for it, is its owner's alone from the start. Any other file keeps the
    permissions of the one that it replaces. On Windows, both get those of their folder.
    """
    target = real_path(path)
    temporary = target.with_name(f".{target.stem[:80]}.{secrets.token_hex(4)}{target.suffix}")
    with explained(path):
        make_folder(target.parent, private)
        if target.exists() and not target.is_file():
            raise FileError(f"Cannot write {path}: it is not a regular file.")
        temporary.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists() and not private:
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Lists joined by |, and an apostrophe before any text that a spreadsheet would run as a formula."""
    flat = table.with_columns(
        pl.col(name).cast(pl.List(pl.String)).list.join("|") for name, kind in table.schema.items() if kind == pl.List
    )
    flat = flat.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    flat.columns = pl.select(defused(pl.lit(pl.Series(flat.columns, dtype=pl.String)))).to_series().to_list()
    return flat.with_columns(defused(pl.col(pl.String)))


def check_table_name(path: PathLike) -> None:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise FileError(f"Cannot write {path}: tables are written as .csv, .tsv or .parquet.")


def write_table(path: PathLike, table: pl.DataFrame, private: bool = False) -> None:
    """Parquet or TSV if the name ends so, and otherwise CSV."""
    check_table_name(path)
    with replacing(path, private) as temporary:
        _write_as(Path(path).suffix.lower(), table, temporary)


def holds_table(path: PathLike, table: pl.DataFrame) -> bool:
    """Whether the file is exactly what `write_table` would make it."""
    file, content = expanded(path), io.BytesIO()
    _write_as(file.suffix.lower(), table, content)
    with explained(path):
        return (
            file.is_file()
            and file.stat().st_size == len(content.getvalue())
            and file.read_bytes() == content.getvalue()
        )


def _write_as(suffix: str, table: pl.DataFrame, file: Path | io.BytesIO) -> None:
    if suffix == ".parquet":
        table.write_parquet(file)
    else:
        spreadsheet_safe(table).write_csv(file, separator="\t" if suffix == ".tsv" else ",")


def paths_in(folder: PathLike, names: Iterable[str], format: str = "csv") -> list[Path]:
    """Where the tables or figures of these names go."""
    return [Path(folder) / f"{name}.{format}" for name in names]


def write_tables(folder: PathLike, tables: Mapping[str, pl.DataFrame], private: bool) -> None:
    for path, table in zip(paths_in(folder, tables), tables.values(), strict=True):
        write_table(path, table, private)

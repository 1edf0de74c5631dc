"""Writing files whole or not at all, and tables that are safe to open in a spreadsheet."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from stopwise.errors import FileError
from stopwise.files.headings import TEXT_ROLES, meaning
from stopwise.irt.bank import Bank

PathLike = str | os.PathLike[str]

_FORMULA = r"^(\s*[=@\t\r]|\s*[+-].*[^\d.,\s])"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary file beside `path` that takes its place only once it is complete."""
    target = Path(path).expanduser().resolve()
    temporary = target.with_name(f".{target.stem[:80]}.{secrets.token_hex(4)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise FileError(f"Cannot write {path}: it is not a regular file.")
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Lists joined by |, and an apostrophe before any text that a spreadsheet would run as a formula."""
    flat = table.with_columns(
        pl.col(name).cast(pl.List(pl.String)).list.join("|") for name, kind in table.schema.items() if kind == pl.List
    )
    flat = flat.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    flat.columns = pl.Series(flat.columns).str.replace(_FORMULA, "'$1").to_list()
    return flat.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))


def write_table(path: PathLike, table: pl.DataFrame) -> None:
    """Parquet or TSV if the name ends so, and otherwise CSV."""
    with replacing(path) as temporary:
        if temporary.suffix.lower() == ".parquet":
            table.write_parquet(temporary)
        elif temporary.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise FileError(f"Cannot write {path}: tables are written as .csv, .tsv or .parquet.")
        else:
            spreadsheet_safe(table).write_csv(temporary, separator="\t" if temporary.suffix.lower() == ".tsv" else ",")


def write_tables(folder: PathLike, tables: Mapping[str, pl.DataFrame]) -> None:
    for name, table in tables.items():
        write_table(Path(folder) / f"{name}.csv", table)


def plain_table(bank: Bank) -> pl.DataFrame:
    """A bank in the plain layout, which settles every question that reading it could raise."""
    parameters = bank.parameters
    if "b1" in parameters.columns:
        parameters = parameters.with_columns(categories=bank.categories)
    if "d" in parameters.columns:
        # Only letter case would tell d from D.
        parameters = parameters.rename({"d": "upper"}) if (parameters["d"] != 1).any() else parameters.drop("d")
    kept = [
        name
        for name in bank.attributes.columns
        if meaning(name)[0] in (None, *TEXT_ROLES) and meaning(name)[0] != "model"
    ]
    rows = bank.attributes.select(kept).join(parameters, on="id", how="left", maintain_order="left")
    return rows.select(*parameters.columns, pl.exclude(parameters.columns))

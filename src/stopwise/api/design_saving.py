"""Writing a design file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import tomli_w

from stopwise.api.design_files import PATH_KEYS, document_of, plain
from stopwise.files.writing import PathLike, plain_table, write_table, write_text

if TYPE_CHECKING:
    from stopwise.api.design import Design


def save(design: "Design", target: PathLike) -> None:
    path, bank, document = Path(target).expanduser().absolute(), design.bank, document_of(design)

    def relative(source: PathLike) -> str:
        source = Path(source).absolute()
        return (
            Path(os.path.relpath(source.resolve(), path.parent.resolve())) if source.anchor == path.anchor else source
        ).as_posix()

    def beside(kind: str, table: pl.DataFrame) -> str:
        write_table(path.with_name(f"{path.stem}.{kind}.csv"), table)
        return f"{path.stem}.{kind}.csv"

    if bank.origin and not bank.origin["file"].is_relative_to(Path(__file__).parent.parent):
        document["bank"] = {
            name: relative(value) if name in PATH_KEYS else plain(value) for name, value in bank.origin.items()
        }
    else:
        document["bank"] = {"file": beside("bank", plain_table(bank))}
        if bank.passages is not None:
            document["bank"]["passages"] = beside("passages", bank.passages)
    if (constraints := design.planner.constraints) is not None:
        source = design.settings.blueprint
        table = constraints.drop("place").rename({"label": "constraint_id"}).rename(str.upper)
        document["test"]["blueprint"] = (
            relative(source) if isinstance(source, str | os.PathLike) else beside("blueprint", table)
        )
    write_text(path, tomli_w.dumps(document))

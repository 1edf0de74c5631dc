"""A table too long for memory, whose columns are known only once all its rows have been seen."""

import json
import tempfile
import weakref
from collections.abc import Iterator, Mapping

import polars as pl

from stopwise.files.output.writing import spreadsheet_safe


class SpooledTable:
    """Its pages wait in a private temporary file, which is gone with the table or the process."""

    def __init__(self) -> None:
        self.height = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._sizes: list[int] = []
        self._headings = pl.DataFrame({"id": []})

    def add(self, page: pl.DataFrame) -> None:
        self._headings = pl.concat([self._headings, page.clear()], how="diagonal_relaxed")
        if page.height:
            self._sizes.append(self._file.write(page.write_ipc(None, compression="zstd").getvalue()))
            self.height += page.height

    def pages(self) -> Iterator[pl.DataFrame]:
        """Each has all the columns."""
        self._file.seek(0)
        for size in self._sizes:
            yield pl.concat([self._headings, pl.read_ipc(self._file.read(size))], how="diagonal_relaxed")

    def csv(self) -> Iterator[bytes]:
        yield as_csv(self._headings)
        for page in self.pages():
            yield as_csv(page, include_header=False)


def json_object(tables: Mapping[str, SpooledTable]) -> Iterator[bytes]:
    """In pieces, one line of JSON with a list of rows for each table."""
    for place, (name, table) in enumerate(tables.items()):
        yield f"{',' if place else '{'}{json.dumps(name)}:[".encode()
        for number, page in enumerate(table.pages()):
            rows = page.write_json().removeprefix("[").removesuffix("]")
            yield (f",{rows}" if number else rows).encode()
        yield b"]"
    yield b"}\n"


def as_csv(table: pl.DataFrame, include_header: bool = True) -> bytes:
    """The bytes that `write_table` puts in a CSV file."""
    return spreadsheet_safe(table).write_csv(include_header=include_header).encode()

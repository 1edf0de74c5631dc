"""Handing over a result: as text or JSON, and as files."""

import itertools
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stopwise._checks import choice
from stopwise.cli import terminal
from stopwise.cli.options import OutputOptions, TableOptions
from stopwise.errors import DesignError, FileError

if TYPE_CHECKING:
    import polars as pl

    from stopwise.files.output.guard import TableFile
    from stopwise.study.reportable import Reportable

# A workbook cannot be written, but its name must get that message and not become a folder.
_TABLE_FILES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods")


def print_json(facts: Mapping[str, Any], tables: Mapping[str, "pl.DataFrame"]) -> None:
    members = [f"{json.dumps(name)}:{json.dumps(value, default=str)}" for name, value in facts.items()]
    members += [f"{json.dumps(name)}:{table.write_json()}" for name, table in tables.items()]
    with terminal.reader_may_leave():
        sys.stdout.buffer.write(("{" + ",".join(members) + "}\n").encode())


def wrote(path: object) -> None:
    terminal.note(f"Wrote {path}")


def new_design_name(folder: Path | None = None) -> Path:
    from stopwise.files.output.writing import expanded

    names = itertools.chain(["design.toml"], (f"design-{number}.toml" for number in itertools.count(2)))
    paths = (expanded(folder or ".") / name for name in names)
    return next(path for path in paths if not path.exists())


class ResultOutput:
    """Where a study's result goes. It is made before the run, and refuses then what would fail after it.

    Args:
        also: A further file that the command writes, which must not be one of these.
    """

    def __init__(
        self,
        command: str,
        output: OutputOptions,
        inputs: Iterable[object],
        kind: type["Reportable"],
        also: Path | None = None,
    ) -> None:
        from stopwise.files.output.guard import Guard
        from stopwise.files.output.writing import FIGURE_FORMATS, real_path

        self.output, self.guard = output, Guard(command, inputs, output.force)
        self.format = output.figures and choice("--figures", output.figures, FIGURE_FORMATS)
        if self.format and not output.out:
            raise DesignError("--figures needs --out DIR.")
        if output.report and output.report.suffix.lower() not in (".html", ".htm"):
            raise FileError(f"The report is an HTML file, so its name must end in .html, unlike {output.report}.")
        if output.out and output.out.exists() and not output.out.is_dir():
            raise FileError(f"--out must be a folder, but {output.out} is a file.")
        paths = self._paths(*kind._always_written())
        if also and real_path(also) in [real_path(path) for path in (*paths, output.out) if path]:
            raise FileError(f"{also} is named for two outputs. Give each its own name.")
        self.guard.check(*paths)

    def _paths(self, tables: Iterable[str], figures: Iterable[str]) -> list[Path]:
        from stopwise.files.output.writing import paths_in

        paths = [self.output.report] if self.output.report else []
        if folder := self.output.out:
            paths += paths_in(folder, tables)
            paths += paths_in(folder, figures, self.format) if self.format else []
        return paths

    def hand_over(self, result: "Reportable", heading: Sequence[str], **facts: Any) -> None:
        from stopwise.files.output.writing import write_tables, write_text

        document, folder, report = result.document(), self.output.out, self.output.report
        if self.output.json:
            print_json({"heading": heading, "finding": result.finding, **facts}, result.tables())
        else:
            terminal.say(*heading)
            for part in document.printed(result.finding):
                terminal.show(part)
        with self.guard.writing(*self._paths(result.tables() if folder else (), document.drawings)):
            if folder:
                write_tables(folder, result.tables(), result.personal)
                if self.format:
                    document.save_figures(folder, self.format)
                wrote(folder)
            if report:
                write_text(report, document.html())
                wrote(report)


def table_file(command: str, output: TableOptions, inputs: Iterable[object], name: str) -> "TableFile | None":
    """For a result that is one table. Here --out is a file, or a folder for `name`.csv."""
    from stopwise.files.output.guard import TableFile

    if not output.out:
        return None
    path = output.out if output.out.suffix.lower() in _TABLE_FILES else output.out / f"{name}.csv"
    return TableFile(path, command, inputs, output.force)


def write(file: "TableFile | None", table: "pl.DataFrame", private: bool = False) -> None:
    if file:
        file.write(table, private)
        wrote(file.path)

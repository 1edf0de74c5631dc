"""Handing over a result: as text or JSON, and as files."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stopwise._checks import choice
from stopwise.cli import terminal
from stopwise.cli.options import OutputOptions
from stopwise.errors import DesignError, FileError

if TYPE_CHECKING:
    import polars as pl

    from stopwise.api.reportable import Reportable
    from stopwise.report.digest import Digest


def check(output: OutputOptions) -> None:
    """Refuse before a long run what would fail after it."""
    if output.figures and choice("--figures", output.figures, ("svg", "png", "pdf")) and not output.out:
        raise DesignError("--figures needs --out DIR.")
    if output.report and output.report.suffix.lower() not in (".html", ".htm"):
        raise FileError(f"The report is an HTML file, so its name must end in .html, unlike {output.report}.")
    if output.out and output.out.exists() and not output.out.is_dir():
        raise FileError(f"--out must be a folder, but {output.out} is a file.")


def protect(inputs: Iterable[Any], *targets: Path | None) -> None:
    read = {Path(path).expanduser().resolve() for path in inputs if isinstance(path, str | Path)}
    for target in targets:
        if target is not None and target.expanduser().resolve() in read:
            raise FileError(f"{target} is one of the files being read. Write to another.")


def print_json(facts: Mapping[str, Any], tables: Mapping[str, "pl.DataFrame"]) -> None:
    members = [f"{json.dumps(name)}:{json.dumps(value, default=str)}" for name, value in facts.items()]
    members += [f"{json.dumps(name)}:{table.write_json()}" for name, table in tables.items()]
    sys.stdout.buffer.write(("{" + ",".join(members) + "}\n").encode())


def wrote(path: object) -> None:
    sys.stdout.flush()
    print(f"Wrote {terminal.printable(str(path))}", file=sys.stderr)


def hand_over(
    result: "Reportable",
    output: OutputOptions,
    heading: Sequence[str],
    inputs: Iterable[Any] = (),
    more: Sequence["Digest"] = (),
    **facts: Any,
) -> None:
    if output.json:
        print_json({"heading": list(heading), "finding": result.finding, **facts}, result.tables())
    else:
        terminal.say(*heading)
        for digest in (result.digest(), *more):
            if digest.rows:
                terminal.show(digest)
        terminal.paragraph(result.finding)
    if output.out:
        protect(inputs, *(output.out / f"{name}.csv" for name in result.tables()))
        result.save_tables(output.out)
        if output.figures:
            result.save_figures(output.out, output.figures)
        wrote(output.out)
    if output.report:
        result.report(output.report)
        wrote(output.report)

"""Opening a database of tests, and the commands that read one. None of these commands changes it."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stopwise as sw
from stopwise._checks import choice
from stopwise.cli import outputs, terminal
from stopwise.cli.options import Plugins, TableOptions, option

if TYPE_CHECKING:
    import polars as pl

    from stopwise.server.sessions.auditing import Audit
    from stopwise.server.storage.store import Store

Database = Annotated[
    str, typer.Option(help="A SQLite file or a postgresql:// URL.", metavar="URL", envvar="STOPWISE_DATABASE")
]
TestName = Annotated[str | None, option("Only the test of this name.", "NAME")]

DATABASE = "stopwise.db"
_LAYOUTS = {
    "plain": ("results.csv", "answers.csv"),
    "long": ("long.csv",),
    "redcap": ("redcap.csv", "redcap-instrument.zip"),
}
_AUDIT_TITLES = {
    "faults": "These differ from their replay:",
    "unchecked": "These could not be checked. If a design needs a plugin, pass it with --plugin:",
    "outdated": "These are stored as the first release gave them. Today's rules give the new values:",
    "rescored": "Without the withdrawn items:",
    "changed_decisions": "Of those, these have another decision:",
}


@contextmanager
def reading_database(address: str) -> Iterator["Store"]:
    from stopwise.server.storage.database import read_only
    from stopwise.server.storage.store import Store

    with read_only(address) as engine:
        yield Store(engine)


@contextmanager
def writing_database(address: str) -> Iterator["Store"]:
    from stopwise.server.storage.database import explained, open_database
    from stopwise.server.storage.store import Store

    engine = open_database(address)
    try:
        with explained(engine.url):
            yield Store(engine)
    finally:
        engine.dispose()


def export(
    *,
    database: Database = DATABASE,
    name: TestName = None,
    layout: Annotated[
        str, option("plain, long (a row per person, visit and trait) or redcap. [default: plain]", "NAME")
    ] = "plain",
    record_field: Annotated[str | None, option("REDCap's record ID field. [default: record_id]", "NAME")] = None,
    repeating: Annotated[
        bool, option("Give REDCap repeat instances even if nobody has two.", None, "--repeating")
    ] = False,
    no_events: Annotated[bool, option("Do not make visits REDCap events.", None, "--no-events")] = False,
    output: TableOptions,
    plugin: Plugins = None,
) -> None:
    """Write the results and answers as CSV, or for REDCap.

    It writes results.csv and answers.csv, by default into the folder export. The server can keep running.

    Examples:
      stopwise export --out results
      stopwise export --layout redcap --name depression --out redcap
    """
    from stopwise.files.output.guard import Guard
    from stopwise.files.output.writing import replacing

    layout = choice("--layout", layout, tuple(_LAYOUTS))
    if layout != "redcap" and (record_field is not None or repeating or no_events):
        raise sw.DesignError("--record-field, --repeating and --no-events need --layout redcap.")
    guard = Guard("export", inputs=plugin or (), force=output.force)
    folder = output.out or (None if output.json else Path("export"))
    paths = [folder / file for file in _LAYOUTS[layout]] if folder else []
    guard.check(*paths)
    with reading_database(database) as store:
        if layout == "redcap":
            contents = _for_redcap(store, name, record_field, repeating, not no_events, output.json)
        else:
            contents = _tables(store, name, layout, output.json)
    with guard.writing(*paths):
        for path, chunks in zip(paths, contents, strict=False):
            with replacing(path, private=True) as temporary, temporary.open("wb") as file:
                file.writelines(chunks)
    if folder:
        outputs.wrote(folder)


def _tables(store: "Store", name: str | None, layout: str, as_json: bool) -> list[Iterable[bytes]]:
    """Print the tables or their sizes, and give each file's content."""
    from stopwise.server.exports.spooling import json_object
    from stopwise.server.exports.tables import spooled

    tables = spooled(store, name, [Path(file).stem for file in _LAYOUTS[layout]])
    if as_json:
        sys.stdout.buffer.writelines(json_object(tables))
    elif layout == "long":
        terminal.say(f"{tables['long'].height:,} scores")
    else:
        terminal.say(f"{tables['results'].height:,} sessions, {tables['answers'].height:,} answers")
    return [table.csv() for table in tables.values()]


def _for_redcap(
    store: "Store", name: str | None, record_field: str | None, repeating: bool, events: bool, as_json: bool
) -> list[Iterable[bytes]]:
    from stopwise.server.exports.spooling import as_csv
    from stopwise.server.redcap.instrument import instrument_of
    from stopwise.server.redcap.records import RECORD_FIELD, records_of

    instrument = instrument_of(store, name)
    records, notes = records_of(store, instrument, record_field or RECORD_FIELD, repeating, events)
    if as_json:
        outputs.print_json({"notes": notes}, {"redcap": records, "dictionary": instrument.dictionary()})
    else:
        terminal.say(f"{records.height:,} results for the REDCap instrument {instrument.form}", *notes)
    return [[as_csv(records)], [instrument.zipped()]]


def audit(
    *,
    database: Database = DATABASE,
    name: TestName = None,
    withdraw: Annotated[list[str] | None, option("Rescore finished tests without this item. Repeatable.", "ID")] = None,
    output: TableOptions,
    plugin: Plugins = None,
) -> None:
    """Replay every stored test, and confirm its items, score and stop.

    The database is not changed. The exit status is 1 if a test differs from its replay, or cannot be checked.

    Examples:
      stopwise audit
      stopwise audit --withdraw Q17 --out rescored
    """
    import polars as pl

    from stopwise.files.output.guard import Guard
    from stopwise.files.output.writing import paths_in, write_tables
    from stopwise.report import display
    from stopwise.server.sessions import auditing

    guard = Guard("audit", inputs=plugin or (), force=output.force)
    wanted = [kind for kind in _AUDIT_TITLES if withdraw or kind not in ("rescored", "changed_decisions")]
    paths = paths_in(output.out, wanted) if output.out else []
    guard.check(*paths)
    with reading_database(database) as store:
        found = auditing.audit(store, name, withdraw or ())
    if not found.tests:
        raise sw.DesignError(
            "The database has no sessions, so nothing was confirmed. Check --database, and make copies with "
            "stopwise backup."
            if name is None
            else f"The database has no session of a test named {name}."
        )
    tables = {kind: pl.DataFrame(getattr(found, kind) or {"id": []}, infer_schema_length=None) for kind in wanted}
    if output.json:
        outputs.print_json({"tests": found.tests, "answers": found.answers}, tables)
    else:
        terminal.say(f"{found.tests:,} tests with {found.answers:,} answers: {_verdict(found, bool(withdraw))}")
        for kind, table in tables.items():
            if table.height:
                terminal.say("", _AUDIT_TITLES[kind])
                terminal.show(display.of(_with_lost_decisions_shown(table), most_rows=20))
    if output.out:
        with guard.writing(*paths):
            write_tables(output.out, tables, private=True)
        outputs.wrote(output.out)
    if found.faults or found.unchecked:
        raise typer.Exit(1)


def _with_lost_decisions_shown(table: "pl.DataFrame") -> "pl.DataFrame":
    """A column of nothing is not printed, but here it is the news."""
    import polars as pl

    if "new_decision" not in table.columns:
        return table
    shown = pl.col("new_decision").cast(pl.String).fill_null("none")
    return table.with_columns(pl.when(pl.col("decision").is_not_null()).then(shown))


def _verdict(found: "Audit", rescoring: bool) -> str:
    failed = {"differ from their replay": len(found.faults), "could not be checked": len(found.unchecked)}
    parts = [f"{count:,} {words}" for words, count in failed.items() if count]
    parts.append(f"{found.tests - sum(failed.values()):,} confirmed" if parts else "all confirmed")
    if found.outdated:
        parts.append(f"{len(found.outdated):,} would have another result today")
    if rescoring:
        parts.append(f"{len({row['id'] for row in found.rescored}):,} rescored")
        if any(row["decision"] is not None for row in found.rescored):
            parts[-1] += f", with {len(found.changed_decisions):,} of their decisions changed"
    return "; ".join(parts)


def backup(
    *,
    database: Database = DATABASE,
    out: Annotated[Path | None, option("A new file. [default: stopwise-DATE-TIME.db]", "FILE.db")] = None,
) -> None:
    """Copy the database, even while it is being served.

    The copy is a SQLite file, and is checked once it is written.

    Examples:
      stopwise backup
      stopwise backup --database clinic.db --out clinic-copy.db
    """
    from stopwise.server.storage.backups import back_up

    target = (out or Path(time.strftime("stopwise-%Y%m%d-%H%M%S.db"))).expanduser()
    sessions, answers = back_up(database, target)
    terminal.say(f"{sessions:,} sessions, {answers:,} answers")
    outputs.wrote(target)

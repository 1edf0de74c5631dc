"""The command that makes links."""

import os
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import terminal
from stopwise.cli.databases import DATABASE, Database, writing_database
from stopwise.cli.inputs import load_plugins
from stopwise.cli.options import Plugins, option
from stopwise.spelling import for_shell

AllowReturn = Annotated[list[str] | None, option("A site that a session may return to. Repeatable.", "ORIGIN")]

_MOST_LINKS = 1_000_000


def load_to_serve(path: Path) -> "sw.Design":
    from stopwise.server.sessions.publishing import checked

    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".txt"):
        command = for_shell("stopwise", "compare", path, "--rule", "se(0.3)", "--save", "design.toml")
        raise sw.DesignError(f"{path.name} is not a design file. Make one with: {command}")
    return checked(sw.Design.load(path))


def links(
    *,
    design: Annotated[Path, typer.Argument(help="A design file.")],
    count: Annotated[int | None, option("How many links. [default: 1]", "N")] = None,
    people: Annotated[
        str | None,
        option("A table with a reference, and any visit, extra_time, exclude, language or return_url.", "FILE"),
    ] = None,
    visit: Annotated[
        str | None, option("The visit, unless a row names one. It reports the change since the last.", "LABEL")
    ] = None,
    ignore: Annotated[list[str] | None, option("A column of --people to leave unused. Repeatable.", "HEADING")] = None,
    language: Annotated[
        str | None, option("The language, unless a row names one. [default: the design's]", "TAG")
    ] = None,
    allow_return: AllowReturn = None,
    url: Annotated[str, typer.Option("--url", help="The server's address.", metavar="URL")] = "http://127.0.0.1:8000",
    database: Database = DATABASE,
    out: Annotated[Path | None, option("Write the table to this new file instead of printing it.", "FILE.csv")] = None,
    plugin: Plugins = None,
) -> None:
    """Make a link for each examinee.

    Keep the links, since they cannot be shown again. They work on the server that uses the same database.

    Examples:
      stopwise links design.toml --count 20 --url https://tests.example.org
      stopwise links design.toml --people people.csv --visit week4 --out links.csv
    """
    from stopwise.cli import handing_out
    from stopwise.files.people import read_roster
    from stopwise.server.sessions import publishing
    from stopwise.server.sessions.links import make_links, people_wanted
    from stopwise.server.sessions.urls import ReturnSites, origin_of
    from stopwise.server.sessions.visits import notes_on_repeats
    from stopwise.server.storage import versions
    from stopwise.server.storage.database import sqlite_path

    if out := out and out.expanduser():
        handing_out.check_file(out)
    sites = ReturnSites(
        [origin_of(site) for site in allow_return or ()], "If it is right, pass --allow-return {origin}"
    )
    terminal.announce_compiling()
    load_plugins(plugin)
    loaded, file = load_to_serve(design), sqlite_path(database)
    if not file or file.exists():  # A command that is refused makes no database.
        with writing_database(database) as store:
            loaded, notes = publishing.for_links(store, loaded)
        terminal.note(*notes)
    roster = people_wanted(count, read_roster(people, ignore or ()) if people else None, _MOST_LINKS)
    made = make_links(loaded, roster, url, language, sites, visit)
    terminal.note(*loaded.untranslated(), *made.notes)
    if file and not file.exists():
        terminal.note(f"{file.resolve()} is a new database. The links work only on a server that uses it.")
    with writing_database(database) as store:
        terminal.note(*notes_on_repeats(store, made.rows))
        if not versions.history(store.engine, loaded.name):
            publishing.publish(store, loaded, publishing.LINKS)
        rows = made.under(store.keep_design(loaded))
        with handing_out.into_file(out, made.table) if out else handing_out.onto_standard_output(made.table):
            store.create(rows)


def links_command(design: Path, url: str, database: str, plugins: list[Path]) -> str:
    """The command that makes links for a running server. Links that are made in another database are not valid."""
    from stopwise.server.storage.database import sqlite_path

    words = ["stopwise", "links", str(design), "--url", url]
    if database != os.environ.get("STOPWISE_DATABASE", DATABASE):
        words += ["--database", database if sqlite_path(database) else "THE_SAME_URL"]  # It may hold a password.
    words += [word for plugin in plugins for word in ("--plugin", str(plugin))]
    return for_shell(*words)

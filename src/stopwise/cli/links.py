"""The command that makes links."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

import stopwise as sw
from stopwise.cli import terminal
from stopwise.cli.databases import DATABASE, Database, writing_database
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
        option("A table with a reference, and any settings of each person's own, such as extra_time.", "FILE"),
    ] = None,
    visit: Annotated[
        str | None, option("The visit, unless a row names one. It reports the change since the last.", "LABEL")
    ] = None,
    ignore: Annotated[list[str] | None, option("A column of --people to leave unused. Repeatable.", "HEADING")] = None,
    language: Annotated[
        str | None, option("The language, unless a row names one. [default: the design's]", "TAG")
    ] = None,
    opens_at: Annotated[
        str | None, option("When the links open, unless a row says, as 2031-03-24T09:00.", "TIME")
    ] = None,
    closes_at: Annotated[str | None, option("When they close, unless a row says.", "TIME")] = None,
    time_zone: Annotated[
        str | None, option("That of the times, such as Europe/Paris, unless a row says.", "ZONE")
    ] = None,
    live_links: Annotated[
        Literal["replace", "add"] | None, option("If people can still use a link: replace it, or add a second.", "WHAT")
    ] = None,
    somebody_else: Annotated[
        bool, typer.Option("--somebody-else", help="Accept a new reference such as b7 beside a known B7.")
    ] = False,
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
    from stopwise.server.sessions.live_links import settled, store_links
    from stopwise.server.sessions.retakes import notes_on_limits
    from stopwise.server.sessions.urls import ReturnSites, origin_of
    from stopwise.server.sessions.visits import notes_on_repeats
    from stopwise.server.storage import versions
    from stopwise.server.storage.database import sqlite_path
    from stopwise.server.storage.people import newcomers

    if out := out and out.expanduser():
        handing_out.check_file(out)
    sites = ReturnSites(
        [origin_of(site) for site in allow_return or ()], "If it is right, pass --allow-return {origin}"
    )
    loaded, file = load_to_serve(design), sqlite_path(database)
    if not file or file.exists():  # A command that is refused makes no database.
        with writing_database(database) as store:
            loaded, notes = publishing.for_links(store, loaded)
        terminal.note(*notes)
    roster = people_wanted(count, read_roster(people, ignore or (), _MOST_LINKS) if people else None, _MOST_LINKS)
    window = {"opens_at": opens_at, "closes_at": closes_at, "time_zone": time_zone}
    made = make_links(loaded, roster, url, language, sites, visit, **window)
    if file and not file.exists():
        terminal.note(f"{file.resolve()} is a new database. The links work only on a server that uses it.")
    with writing_database(database) as store:
        with store.engine.connect() as connection:  # Before any link is handed out.
            newcomers(connection, made.rows, somebody_else)
        made = settled(store, made, live_links)
        terminal.note(*loaded.untranslated(), *made.notes, *notes_on_repeats(store, made.rows))
        terminal.note(*notes_on_limits(store, loaded, made.rows))
        if not versions.history(store.engine, loaded.name):
            publishing.publish(store, loaded, publishing.LINKS)
        design_id = store.keep_design(loaded)
        with handing_out.into_file(out, made.table) if out else handing_out.onto_standard_output(made.table):
            store_links(store, publishing.LINKS, made, design_id, live_links, somebody_else)


def links_command(design: Path, url: str, database: str, plugins: list[Path]) -> str:
    """The command that makes links for a running server. Links that are made in another database are not valid."""
    from stopwise.server.storage.database import sqlite_path

    words = ["stopwise", "links", str(design), "--url", url]
    if database != os.environ.get("STOPWISE_DATABASE", DATABASE):
        words += ["--database", database if sqlite_path(database) else "THE_SAME_URL"]  # It may hold a password.
    words += [word for plugin in plugins for word in ("--plugin", str(plugin))]
    return for_shell(*words)

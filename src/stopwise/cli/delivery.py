"""The commands that deliver tests."""

import ipaddress
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stopwise as sw
from stopwise._checks import number, whole
from stopwise.cli import terminal
from stopwise.cli.databases import DATABASE, Database, audit, backup, export
from stopwise.cli.inputs import load_plugins
from stopwise.cli.options import Plugins, option

if TYPE_CHECKING:
    from stopwise.server.store import Store

_SHORTEST_PUBLIC_KEY = 16


@contextmanager
def _store(address: str) -> Iterator["Store"]:
    from stopwise.server.database import explained, open_database
    from stopwise.server.store import Store

    terminal.announce_compiling()
    engine = open_database(address)
    try:
        with explained(engine.url):
            yield Store(engine)
    finally:
        engine.dispose()


def _load_to_serve(path: Path) -> "sw.Design":
    from stopwise.server.marking import check_servable
    from stopwise.server.sittings import origin_of

    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".txt"):
        raise sw.DesignError(
            f"{path.name} is not a design file. Make one with: "
            f'stopwise compare {path} --rule "se(0.3)" --save design.toml'
        )
    design = sw.Design.load(path)
    check_servable(design)
    if design.delivery.return_url:
        origin_of(design.delivery.return_url)
    return design


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _say_which_sessions_cannot_go_on(store: "Store") -> None:
    from stopwise.server.store import UnloadableError

    for design_id, name, count in store.unfinished():
        try:
            store.design(design_id)
        except UnloadableError as error:
            terminal.say(
                f"Warning: {count:,} unfinished sessions of {name} cannot go on, because their design cannot be "
                f"loaded. {error}",
                "  Their answers are kept. To let them go on, restart with the --plugin that the design needs.",
            )


def serve(
    *,
    designs: Annotated[
        list[Path] | None, typer.Argument(help="Design files; by default a demonstration.", show_default=False)
    ] = None,
    port: Annotated[int, typer.Option(help="0 takes any free one.", metavar="N")] = 8000,
    host: Annotated[
        str, typer.Option(help="Put HTTPS in front of anything but loopback.", metavar="ADDRESS")
    ] = "127.0.0.1",
    database: Database = DATABASE,
    try_it: Annotated[bool, option("Print a link to a new session of each test.", None, "--try")] = False,
    public_url: Annotated[str | None, option("The address that examinees use, behind a proxy.", "URL")] = None,
    allow_origin: Annotated[
        list[str] | None, option("A site whose pages may call the API. Repeatable.", "ORIGIN")
    ] = None,
    allow_return: Annotated[
        list[str] | None, option("A site that a session may return to. Repeatable.", "ORIGIN")
    ] = None,
    open_fhir: Annotated[bool, option("Let anyone use FHIR, without STOPWISE_FHIR_KEY.", None, "--open-fhir")] = False,
    rate_limit: Annotated[float, typer.Option(help="Requests a second for each token.", metavar="N")] = 20,
    workers: Annotated[int, typer.Option(help="Processes.", metavar="N")] = 1,
    plugin: Plugins = None,
) -> None:
    """Deliver tests over HTTP and in a browser. The operator's key is STOPWISE_API_KEY."""
    from stopwise.files.reading import DEMO_DESIGN
    from stopwise.server import marking, running, sittings
    from stopwise.server.config import Config

    load_plugins(plugin)
    loaded = [_load_to_serve(path) for path in designs or [DEMO_DESIGN]]
    if len({design.name.replace("_", "-") for design in loaded}) < len(loaded):
        raise sw.DesignError("Two designs have the same name. Change the name in one of the files.")
    own_key, fhir_key = (os.environ.get(name, "").strip() for name in ("STOPWISE_API_KEY", "STOPWISE_FHIR_KEY"))
    reachable = public_url or not _is_loopback(host)
    if any(not key.isascii() or (reachable and 0 < len(key) < _SHORTEST_PUBLIC_KEY) for key in (own_key, fhir_key)):
        raise sw.DesignError(
            f"A key must be ASCII and, if others can reach the server, at least {_SHORTEST_PUBLIC_KEY} characters."
        )
    port, workers = running.free_port(host, port), whole("--workers", workers, most=256)
    address = (public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}").rstrip("/")
    sittings.origin_of(address)
    config = Config(
        database=database, serving={}, api_key=own_key or secrets.token_urlsafe(24), fhir_key=fhir_key or None,
        open_fhir=open_fhir, public_url=public_url, rate_limit=number("--rate-limit", rate_limit, least=0.1),
        cors_origins=[sittings.origin_of(origin) for origin in allow_origin or ()],
        return_origins=[sittings.origin_of(origin) for origin in allow_return or ()],
        plugins=[str(path) for path in plugin or ()], trying=try_it or not designs,
    )  # fmt: skip
    with _store(database) as store:
        for design in loaded:
            config.serving[design.name] = id = store.keep_design(design)
            sittings.warm_up(design)
            terminal.say(design.bank.reading, f"  {design.name}: {design.own_arm.stopping.rule}; {design.description}")
            if not all(design.bank.item(item).options for item in design.bank.ids):
                terminal.say("  Some items have no options column, so the page shows category numbers for them.")
            if not config.trying and (why := marking.why_tokens_cannot_answer(design)):
                terminal.say(f"  {why}")
            if config.trying:
                change, _, token = sittings.begin(id, design, reference=sittings.TRIAL)
                store.create([change])
                terminal.say(f"  Try it: {sittings.link(address, change.row['id'], token)}")
        _say_which_sessions_cannot_go_on(store)
    terminal.say(f"Operator page: {address}/operator", f"API: {address}/docs")
    if not own_key:
        terminal.say(f"Operator's key (set STOPWISE_API_KEY to keep one): {config.api_key}")
    if designs and not config.trying:
        terminal.say(f"Make links for examinees with: stopwise links {designs[0]} --url {address}")
    sys.stdout.flush()
    running.run(config, host, port, workers)


def links(
    *,
    design: Annotated[Path, typer.Argument(help="A design file.")],
    count: Annotated[int | None, option("How many links. [default: 1]", "N")] = None,
    people: Annotated[
        str | None, option("A table with a reference, and any extra_time or exclude, for each.", "FILE")
    ] = None,
    ignore: Annotated[list[str] | None, option("A column of --people to leave unused. Repeatable.", "HEADING")] = None,
    url: Annotated[str, typer.Option("--url", help="The server's address.", metavar="URL")] = "http://127.0.0.1:8000",
    database: Database = DATABASE,
    out: Annotated[Path | None, option("Write the table to this new file instead of printing it.", "FILE.csv")] = None,
    plugin: Plugins = None,
) -> None:
    """Make links for examinees. They cannot be shown again, since tokens are stored only as hashes."""
    import polars as pl

    from stopwise.cli import handing_out
    from stopwise.files.roster import Roster, read_roster
    from stopwise.server import marking, sittings

    if people and count is not None:
        raise sw.DesignError("Give --count or --people, not both.")
    if out := out and out.expanduser():
        handing_out.check_file(out)
    sittings.origin_of(url)
    load_plugins(plugin)
    loaded = _load_to_serve(design)
    if why := marking.why_tokens_cannot_answer(loaded):
        raise sw.DesignError(why)
    if people:
        roster = read_roster(people, ignore or ())
    else:
        roster = Roster([{}] * whole("--count", 1 if count is None else count, most=1_000_000), pl.DataFrame(), [])
    for note in roster.notes:
        print(terminal.printable(note), file=sys.stderr)
    with _store(database) as store:
        id = store.keep_design(loaded)
        made = [sittings.begin(id, loaded, **person)[::2] for person in roster.people]
        rows = [
            (change.row["reference"], change.row["id"], sittings.link(url, change.row["id"], token))
            for change, token in made
        ]
        table = pl.DataFrame(rows, dict.fromkeys(("reference", "id", "url"), pl.String), orient="row")
        table = table.hstack(roster.contacts.get_columns())
        with handing_out.into_file(out, table) if out else handing_out.onto_standard_output(table):
            store.create([change for change, _ in made])


COMMANDS = (serve, links, export, audit, backup)

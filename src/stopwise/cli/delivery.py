"""The command that serves tests, and the list of those that go with it."""

import ipaddress
import os
import secrets
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise._checks import number, whole
from stopwise.cli import terminal
from stopwise.cli.databases import DATABASE, Database, audit, backup, export, writing_database
from stopwise.cli.links import AllowReturn, links, links_command, load_to_serve
from stopwise.cli.options import Plugins, option
from stopwise.cli.publishing import KeepLinks, publish

_SHORTEST_PUBLIC_KEY = 16


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _describe(design: "sw.Design", trying: bool, notes: list[str]) -> None:
    from stopwise.server.sessions import marking

    remarks = [f"{design.name}: {design._own_arm.stopping.rule}; {design.description}", *design.untranslated()]
    if not all(design.bank.item(item).options for item in design.bank.ids):
        remarks.append("Some items have no options column, so the page shows category numbers for them.")
    if not trying and (why := marking.why_tokens_cannot_answer(design)):
        remarks.append(why)
    terminal.say(design.bank.reading, *(f"  {remark}" for remark in remarks + notes))


def serve(
    *,
    designs: Annotated[
        list[Path] | None, typer.Argument(help="Design files to publish, if they are new.", show_default=False)
    ] = None,
    port: Annotated[int, typer.Option(help="The port. 0 takes any free one.", metavar="N")] = 8000,
    host: Annotated[
        str, typer.Option(help="Put HTTPS in front of anything but loopback.", metavar="ADDRESS")
    ] = "127.0.0.1",
    database: Database = DATABASE,
    try_it: Annotated[bool, option("Print a link to a new session of each test.", None, "--try")] = False,
    keep_links: KeepLinks = False,
    public_url: Annotated[str | None, option("The address that examinees use, behind a proxy.", "URL")] = None,
    trusted_proxy: Annotated[
        list[str] | None, option("A proxy's address or network, whose X-Forwarded-For is believed. Repeatable.", "IP")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, option("A site whose pages may call the API. Repeatable.", "ORIGIN")
    ] = None,
    allow_return: AllowReturn = None,
    open_fhir: Annotated[bool, option("Let anyone use FHIR, without STOPWISE_FHIR_KEY.", None, "--open-fhir")] = False,
    notify: Annotated[
        list[str] | None, option("Whom to tell of alerts, as Apprise's URL. Repeatable, or in STOPWISE_NOTIFY.", "URL")
    ] = None,
    webhook: Annotated[
        list[str] | None, option("Where to post alerts and ended tests. Repeatable, or in STOPWISE_WEBHOOK.", "URL")
    ] = None,
    rate_limit: Annotated[float, typer.Option(help="Requests a second for each token.", metavar="N")] = 20,
    workers: Annotated[int, typer.Option(help="How many processes.", metavar="N")] = 1,
    plugin: Plugins = None,
) -> None:
    """Deliver tests in a browser and over HTTP.

    It serves every test in the database, or a demonstration if there is none.
    Set an admin's key in the variable STOPWISE_API_KEY. Without it, one is made up and printed at each start.

    Examples:
      stopwise serve design.toml --try
      stopwise serve design.toml --public-url https://tests.example.org
    """
    from stopwise.files.reading import DEMO_DESIGN
    from stopwise.server import running, sending
    from stopwise.server.config import Config
    from stopwise.server.sessions import publishing, steps, urls
    from stopwise.server.storage import erasing, versions
    from stopwise.server.storage.records import TRIAL

    loaded = [(path, load_to_serve(path)) for path in designs or ()]
    if len({design.name.replace("_", "-") for _, design in loaded}) < len(loaded):
        raise sw.DesignError("Two designs have the same name. Change the name in one of the files.")
    own_key, fhir_key = (os.environ.get(name, "").strip() for name in ("STOPWISE_API_KEY", "STOPWISE_FHIR_KEY"))
    reachable = public_url or not _is_loopback(host)
    if any(not key.isascii() or (reachable and 0 < len(key) < _SHORTEST_PUBLIC_KEY) for key in (own_key, fhir_key)):
        raise sw.DesignError(
            f"A key must be ASCII and, if others can reach the server, at least {_SHORTEST_PUBLIC_KEY} characters."
        )
    port, workers = running.free_port(host, port), whole("--workers", workers, most=256)
    address = (public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}").rstrip("/")
    urls.origin_of(address)
    receivers = {
        f"{kind} {place}": url
        for kind, urls_given in (("notify", notify), ("webhook", webhook))
        for place, url in enumerate(urls_given or os.environ.get(f"STOPWISE_{kind.upper()}", "").split(), start=1)
    }
    config = Config(
        database=database, api_key=own_key or secrets.token_urlsafe(24), fhir_key=fhir_key or None,
        open_fhir=open_fhir, public_url=public_url, rate_limit=number("--rate-limit", rate_limit, least=0.1),
        trusted_proxies=trusted_proxy or [],
        cors_origins=[urls.origin_of(origin) for origin in allow_origin or ()],
        return_origins=[urls.origin_of(origin) for origin in allow_return or ()],
        plugins=[str(path) for path in plugin or ()],
        address=address, receivers=receivers, webhook_secret=os.environ.get("STOPWISE_WEBHOOK_SECRET", "").strip(),
    )  # fmt: skip
    sending.check_receivers(config)
    with writing_database(database) as store:
        erasing.remove_traces(store.engine, serving=False)
        if not designs and versions.current(store.engine).keys() <= {"demo"}:
            loaded, try_it = [(DEMO_DESIGN, load_to_serve(DEMO_DESIGN))], True
        command = publishing.TRY if try_it else publishing.SERVE
        # The first file last, since the operator's page opens on the latest test to be published.
        notes = {path: publishing.offer(store, design, path, command, keep_links) for path, design in reversed(loaded)}
        for path, design in loaded:
            _describe(design, try_it, notes[path])
            if design.delivery.alerts and not receivers:
                terminal.say("  Its alerts show only on the operator's page. To tell somebody at once, pass --notify.")
            if try_it:
                config.trying.append(id := store.keep_design(design))
                record, _, token = steps.begin(id, design, reference=TRIAL)
                store.create([record], somebody_else=True)
                terminal.say(f"  Try it: {urls.link(address, record.id, token)}")
        if others := versions.current(store.engine).keys() - {design.name for _, design in loaded}:
            terminal.say(f"Served from the database: {', '.join(sorted(others))}")
        for name, count, error in store.stranded():
            terminal.say(
                f"Warning: {count:,} unfinished sessions of {name} cannot go on, because their design cannot be "
                f"loaded. {error}",
                "  Their answers are kept. To let them go on, restart with the --plugin that the design needs.",
            )
    terminal.say(f"Operator page: {address}/operator", f"API: {address}/docs")
    if not own_key:
        terminal.say(f"Operator's key (set STOPWISE_API_KEY to keep one): {config.api_key}")
    if designs and not try_it:
        terminal.say(f"Make links for examinees with: {links_command(designs[0], address, database, plugin or [])}")
    running.run(config, host, port, workers)


COMMANDS = (serve, publish, links, export, audit, backup)

"""The command that sends a design to a running server."""

import base64
import json
import os
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import terminal
from stopwise.cli.links import load_to_serve
from stopwise.cli.options import Plugins, option

KeepLinks = Annotated[bool, option("Leave unused links on the version that they have.", None, "--keep-links")]

_PATIENCE_SECONDS = 600  # The server may have kernels to compile, or exposure parameters to fit.


def publish(
    *,
    design: Annotated[Path, typer.Argument(help="A design file.")],
    to: Annotated[str, typer.Option(help="The server's address.", metavar="URL")] = "http://127.0.0.1:8000",
    keep_links: KeepLinks = False,
    reason: Annotated[str | None, option("Why, for the log.", "TEXT")] = None,
    plugin: Plugins = None,
) -> None:
    """Make a design the current version on a running server.

    Set an admin's key in the variable STOPWISE_API_KEY. Tests under way finish on their own version.

    Examples:
      stopwise publish design.toml --reason "Q17 has leaked"
      stopwise publish design.toml --to https://tests.example.org
    """
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    from stopwise.server.sessions.uploads import as_upload
    from stopwise.server.sessions.urls import origin_of

    origin_of(to)
    key = os.environ.get("STOPWISE_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise sw.DesignError("Set an admin's key in the variable STOPWISE_API_KEY.")
    loaded = load_to_serve(design)
    design_file, contents = as_upload(loaded, design)
    files = {name: base64.b64encode(content).decode() for name, content in contents.items()}
    body = json.dumps({"design": design_file, "files": files, "keep_links": keep_links, "reason": reason})
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    request = Request(f"{to.rstrip('/')}/v1/tests/{loaded.name}", body.encode(), headers, method="PUT")
    try:
        try:
            with urlopen(request, timeout=_PATIENCE_SECONDS) as reply:
                published = json.load(reply)
        except HTTPError as refusal:
            is_ours = refusal.headers.get_content_type() == "application/json"
            raise sw.DesignError(f"{to} answered: {json.load(refusal).get('detail') if is_ours else refusal}") from None
    except (OSError, ValueError) as error:
        raise sw.DesignError(f"{to} gave no answer ({error}). Check --to, the key, and the test's versions.") from None
    outcome = f"version {published['version']}. Unused links {'keep their version' if keep_links else 'move to it'}."
    if published["version"] == 1:
        outcome = "a new test. To replace another test, give this design that test's name."
    terminal.say(f"Published {loaded.name} as {outcome}", *published["notes"])

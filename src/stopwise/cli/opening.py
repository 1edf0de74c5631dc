"""Opening a design and a database for the commands that begin sessions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import stopwise as sw
from stopwise.spelling import for_shell

if TYPE_CHECKING:
    from stopwise.server.storage.store import Store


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


def load_to_serve(path: Path) -> "sw.Design":
    from stopwise.server.sessions.marking import check_servable
    from stopwise.server.sessions.urls import origin_of

    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".txt"):
        command = for_shell("stopwise", "compare", path, "--rule", "se(0.3)", "--save", "design.toml")
        raise sw.DesignError(f"{path.name} is not a design file. Make one with: {command}")
    design = sw.Design.load(path)
    check_servable(design)
    if design.delivery.return_url:
        origin_of(design.delivery.return_url)
    return design

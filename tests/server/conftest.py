from contextlib import ExitStack

import polars as pl
import pytest
from fastapi.testclient import TestClient

import stopwise as sw
from stopwise.server.app import create_app
from stopwise.server.config import Config
from stopwise.server.storage import versions
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.helpers import made_up_items, unavailable
from tests.server.postgres import programs, running_postgres
from tests.server.processes import KEY
from tests.trait_banks import equal_correlations

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
TRAITS = ("low mood", "se", "=<b>Ängste.2</b>")


def exam(**delivery):
    """A made-up multiple-choice test of three items, whose right option is always the second."""
    items = made_up_items("logistic", 12).with_columns(
        text=pl.lit(HOSTILE), options=pl.lit(f"<b>one</b>|two|{HOSTILE}"), key=pl.lit("B")
    )
    return sw.Design(sw.read_bank(items), name="exam", stop="items(3)", cuts=0, delivery=sw.Delivery(**delivery))


def profile(model="graded", **delivery):
    """A made-up test of three traits. Its logistic items have a key, which is the second option."""
    items = made_up_items(model, 18).with_columns(trait=pl.Series(TRAITS * 6))
    if model == "logistic":
        items = items.with_columns(options=pl.lit("one|two"), key=pl.lit("B"))
    bank = sw.read_bank(items, traits="trait", correlations=pl.DataFrame(equal_correlations(3, 0.5), list(TRAITS)))
    return sw.Design(bank, name="exam", stop="se(0.5)", cuts=0, delivery=sw.Delivery(**delivery))


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        unavailable("needs PostgreSQL's server programs (initdb and pg_ctl)")
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return (
        str(tmp_path / "tests.db") if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    )


@pytest.fixture
def serve(tmp_path):
    """Starts a worker inside this process. Each has a memory of its own."""
    with ExitStack() as stack:

        def serve(design, database=str(tmp_path / "tests.db"), trying=False, **settings):
            store = Store(open_database(database))
            stack.callback(store.engine.dispose)
            id = store.keep_design(design)
            if versions.current(store.engine).get(design.name) != id:
                versions.add(store.engine, design.name, id, "the tests", keep_links=True)
            config = Config(database=database, api_key=KEY, trying=[id] if trying else [], **settings)
            client = stack.enter_context(TestClient(create_app(config)))
            client.store = store
            return client

        yield serve

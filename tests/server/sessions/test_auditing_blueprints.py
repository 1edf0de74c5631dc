"""Stored tests whose shadow tests another assembler made. The banks are made up."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise._version import ENGINE_VERSION
from stopwise.engine.constraints.blueprint import solver
from stopwise.engine.selectors.information import Information
from stopwise.server.sessions import steps
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.engine.test_blueprints import W4
from tests.helpers import made_up_items, workload
from tests.server.stored import advanced


def with_passages():
    items = made_up_items("graded", 48).with_columns(passage=pl.Series([f"P{index // 6}" for index in range(48)]))
    rows = pl.DataFrame({"TYPE": "Number", "CONDITION": ["Per Passage", "area"], "LB": [2, 1], "UB": [5, 9]})
    settings = {"stop": "se(0.35)", "min_items": 2, "max_items": 16, "delivery": sw.Delivery(skip="missing")}
    return sw.Design(sw.read_bank(items), blueprint=rows, **settings)


DESIGNS = {
    "sums": lambda: sw.Design(workload("3pl"), blueprint=W4),
    "randomesque": lambda: sw.Design(workload("3pl"), blueprint=W4, exposure="randomesque(3)"),
    "passages": with_passages,
}


def nearly_right(monkeypatch, error):
    """Stands in for another assembler: it finds good tests, though not the same ones."""
    improve, random = solver.Assembler.improve, np.random.default_rng(1)

    def with_other_values(self, problems, rows, assemblies):
        values = problems.values * random.uniform(1 - error, 1 + error, problems.values.shape)
        improve(self, problems._replace(values=values), rows, assemblies)

    monkeypatch.setattr(solver.Assembler, "improve", with_other_values)


def carry_on(store, design, id, random, most=100, live=None):
    for _ in range(most):
        record = store.record(id)
        if record.pending is None:
            return
        item = design.bank.item(record.pending)
        skips = design.delivery.skip != "no" and random.random() < 0.1
        reply = steps.Reply(item.id, None, None if skips else int(random.integers(item.categories)))
        _, live = advanced(store, design, record, reply, 0.0, live)


def stored(folder, design, engine, count):
    """Every third test is left unfinished."""
    store, random = Store(open_database(str(folder / f"{engine}.db"))), np.random.default_rng(2)
    design_id, ids = store.keep_design(design), []
    for examinee in range(count):
        record, live, _ = steps.begin(design_id, design, 5, examinee)
        store.create([replace(record, engine_version=engine)])
        ids.append(record.id)
        carry_on(store, design, ids[-1], random, 100 if examinee % 3 else 4, live)
    return store, ids


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_another_valid_item_is_confirmed_and_its_test_resumes(name, tmp_path, monkeypatch):
    design = DESIGNS[name]()
    with monkeypatch.context() as patch:
        nearly_right(patch, 0.04)
        (old, ids), (claimed_new, _) = (stored(tmp_path, design, engine, 9) for engine in (1, ENGINE_VERSION))
    assert audit(claimed_new).faults, "The assemblers must disagree, and today's is held to its own choices."
    for id in ids:
        carry_on(old, design, id, np.random.default_rng(3))
    assert all(old.record(id).result["complete"] for id in ids)
    found = audit(old)
    assert (found.tests, found.faults, found.unchecked) == (9, [], [])


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_items_that_no_good_shadow_test_gives_are_faults(name, tmp_path, monkeypatch):
    design, values = DESIGNS[name](), Information.values
    with monkeypatch.context() as patch:
        patch.setattr(Information, "values", lambda self, view: values(self, view)[:, ::-1])
        old, _ = stored(tmp_path, design, 1, 3)
    faults = [each["fault"] for each in audit(old).faults]
    assert len(faults) == 3 and all("was given, but the design gives" in fault for fault in faults)


@pytest.mark.parametrize(("difficulty", "faults"), [(-0.1, 0), (-0.11, 1)])
def test_without_a_blueprint_only_an_item_of_equal_value_is_confirmed(difficulty, faults, tmp_path):
    bank = sw.read_bank(pl.DataFrame({"id": ["A", "B", "C"], "a": 1.0, "b": [0.1, difficulty, 2.0]}), D=1)
    design, store = sw.Design(bank, selector="mpwi", stop="items(2)"), Store(open_database(str(tmp_path / "old.db")))
    record, live, _ = steps.begin(store.keep_design(design), design)
    store.create([replace(record, engine_version=1, pending="B" if live.next_item.id == "A" else "A")])
    carry_on(store, design, record.id, np.random.default_rng(1))
    assert len(audit(store).faults) == faults

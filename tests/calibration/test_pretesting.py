"""From a served test to a larger bank. All parameters here are made up."""

import json

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.server.storage.records import Write
from tests.calibration.test_stored_answers import sat
from tests.cli.commands import run
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import serve  # noqa: F401

SCORED = [f"Q{k}" for k in range(30)]
NEW = {"easy": (1.0, -0.3), "middling": (1.2, 0.6), "hard": (0.8, 1.3)}
PEOPLE, MEAN, D = 800, 0.7, 1.7


@pytest.mark.slow
def test_pretest_items_land_on_the_banks_scale(serve, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    known = dict(zip(SCORED, zip(random.uniform(0.8, 1.4, 30), np.linspace(-2, 3, 30), strict=True), strict=True))
    rows = [(id, *known.get(id, (None, None))) for id in known | NEW]
    table = pl.DataFrame(rows, ["id", "a", "b"], orient="row").with_columns(options=pl.lit("x|y|z"), key=pl.lit("B"))
    design = sw.Design(sw.read_bank(table, D=D), name="exam", stop="items(10)", pretest=list(NEW), pretest_count=2)
    client = serve(design)
    design_id = client.store.keep_design(design)

    def person():
        theta = random.normal(MEAN)

        def choose(id):
            a, b = (known | NEW)[id]
            return 1 if D * a * (theta - b) > random.logistic() else int(random.choice([0, 2]))

        return choose

    # A few come through the server's routes. For speed, the rest are stored as those would store them.
    for seed in range(3):
        sitting, choose = Sitting(client, seed=seed), person()
        while item := sitting.state["item"]:
            sitting.answer(choose(item["id"]))
    tests = [sat(design_id, design, person(), seed=seed) for seed in range(3, PEOPLE)]
    client.store.create([new for new, _ in tests])
    client.store.apply([Write(answered, 1) for _, answered in tests])

    printed = json.loads(run("calibrate --database tests.db --name exam --model 2pl --write-bank new.csv --json"))
    (population,) = printed["population"]
    assert population["people"] == PEOPLE
    assert (population["mean"], population["sd"]) == pytest.approx((MEAN, 1), abs=0.12)

    bank = sw.read_bank("new.csv")
    assert bank.ids == [*SCORED, *NEW] and bank.parameters["D"].unique().to_list() == [D]
    assert np.allclose(bank.parameters["a", "b"][:30], list(known.values()))
    errors = bank.attributes["a_se", "b_se"][30:].cast(pl.Float64).to_numpy()
    assert (errors < 0.2).all()
    assert (abs(bank.parameters["a", "b"][30:].to_numpy() - list(NEW.values())) < 3 * errors).all()
    assert bank.item("hard") == design.bank.item("hard")

    study = sw.compare(sw.Design(bank), ["items(10)"], examinees=200, misfit="calibration_error(se=bank)")
    assert study.summary["rmse"][0] < 0.5

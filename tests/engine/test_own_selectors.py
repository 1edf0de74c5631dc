"""Selectors that are registered as functions, a-stratified selection among them."""

import json

import numpy as np
import pytest

import stopwise as sw
from stopwise.engine.selectors.registry import SELECTORS
from tests.cli.test_commands import run
from tests.helpers import made_up_bank, replay

BANK = made_up_bank("logistic", 40)


@pytest.fixture
def register():
    before = dict(SELECTORS)
    yield sw.selectors.register
    SELECTORS.clear()
    SELECTORS.update(before)


def test_a_stratified_takes_the_nearest_difficulty_in_each_stratum_in_turn():
    a, b = (BANK.parameters[name].to_numpy() for name in "ab")
    strata = np.argsort(a).reshape(2, 20).tolist()
    session = sw.Design(BANK, selector="a_stratified(strata=2)", stop="items(10)", max_items=10).start(seed=1)
    for position in range(10):
        expected = min(strata[position // 5], key=lambda item: abs(b[item] - session.theta))
        assert session.next_item.id == BANK.ids[expected]
        strata[position // 5].remove(expected)
        session.answer(session.next_item, position % 3 % 2)


def test_a_users_selector_works_in_studies_sessions_and_design_files(register, tmp_path):
    @register("noisy")
    def noisy(view, noise):
        return view.bank.information(view.theta) + noise * view.luck()

    sw.Design(BANK, selector="noisy(0.3)", stop="items(5)", enemies=[["Q1", "Q2"]]).save(tmp_path / "design.toml")
    design = sw.Design.load(tmp_path / "design.toml")
    tests = sw.compare(design, examinees=40, seed=2, keep_tests=True).tests
    assert tests["items"].list.first().n_unique() > 1
    for test in tests.head(5).to_dicts():
        assert replay(design, test, seed=2).items == test["items"]


def test_a_plugin_can_register_a_selector(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np, stopwise as sw\n"
        "sw.selectors.register('last_first')(lambda view: np.arange(len(view.bank)))"
    )
    options = ["--plugin", tmp_path / "mine.py", "--selector", "last_first", "--rule", "items(1)", "--examinees", 5]
    exposure = json.loads(run("compare", *options, "--json").stdout)["exposure"]
    assert [row["item"] for row in exposure if row["exposure"]] == ["T40"]


@pytest.mark.parametrize("function", [lambda view: 1 / 0, lambda view: view.theta, lambda view: view.luck() * np.nan])
def test_a_faulty_selector_gets_a_clear_error(register, function):
    register("faulty")(function)
    with pytest.raises(sw.DesignError, match="selector faulty"):
        sw.Design(BANK, selector="faulty").start()


def test_a_built_in_name_cannot_be_taken(register):
    with pytest.raises(sw.DesignError, match="built-in"):
        register("info")(lambda view: view.luck())

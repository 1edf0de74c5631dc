"""Selection that keeps dependent items apart. All parameters and correlations are made up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.irt.dependence import pairs_in
from tests.helpers import dependent_bank, made_up_bank, made_up_items, replay, take
from tests.real_scales import DASS, SPI, halves, items_needed

BANK = dependent_bank()
TWINS = pl.DataFrame({"id": list("ABCDEF"), "a": [3.0, 2.9, 2.0, 1.9, 1.8, 1.7], "b": 0.0, "D": 1.0})


def paths(design, rule="items(8)", examinees=200):
    return sw.compare(design, [rule], examinees=examinees, keep_tests=True).tests["items"].to_list()


def plain_weights(bank, given, facets):
    correlations = np.zeros((len(bank), len(bank)))
    for row, cell in enumerate(bank.attribute("depends").fill_null("")):
        for other, value in (entry.split("=") for entry in cell.split()):
            correlations[row, bank.ids.index(other)] = correlations[bank.ids.index(other), row] = float(value)
    means = correlations.sum(axis=1) / (len(bank) - 1)
    shared = (facets[:, None] == facets[given]).sum(axis=1)
    return np.exp(-8 * (correlations[:, given].sum(axis=1) + 0.25 * shared - (len(given) + 1) * means))


@pytest.mark.parametrize("spread", [None, "area"])
def test_each_item_has_the_most_information_times_its_weight(spread):
    design, random = sw.Design(BANK, spread=spread, stop="items(25)"), np.random.default_rng(0)
    facets = BANK.attribute("area").to_numpy() if spread else np.arange(len(BANK))
    for _ in range(5):
        session, given, theta = design.start(), [], 0.0
        while (item := session.next_item) is not None:
            merit = BANK.information(theta) * plain_weights(BANK, given, facets)
            merit[given] = -1
            assert item.id == BANK.ids[merit.argmax()]
            given.append(merit.argmax())
            session.answer(item.id, random.integers(item.categories))
            theta = session.theta


@pytest.mark.parametrize("selector", ["info", "mpwi", "mepv", "mei"])
def test_a_twin_gives_way_to_a_weaker_item(selector):
    bank = sw.read_bank(TWINS.with_columns(depends=pl.Series(["B=0.5", *[None] * 5])))
    assert {tuple(path) for path in paths(sw.Design(bank, selector=selector, spread="no"), "items(2)")} == {("A", "B")}
    assert {tuple(path) for path in paths(sw.Design(bank, selector=selector), "items(2)")} == {("A", "C")}


def test_a_short_form_and_a_shadow_test_keep_twins_apart():
    bank = sw.read_bank(TWINS.with_columns(depends=pl.Series(["B=0.5", *[None] * 5])))
    form = sw.compare(sw.Design(bank), ["items(2)"], short_forms=2, examinees=10).short_forms
    assert form["item"].to_list() == ["A", "C"]
    blueprint = pl.DataFrame(
        {"CONSTRAINT_ID": "A", "TYPE": "Number", "WHAT": "Item", "CONDITION": "", "LB": 2, "UB": 2}
    )
    assert {tuple(path) for path in paths(sw.Design(bank, blueprint=blueprint), "items(2)")} == {("A", "C")}


def test_a_facet_works_without_depends_in_any_letter_case_and_a_blank_is_no_facet():
    bank = sw.read_bank(TWINS.with_columns(Facet=pl.Series(["x", "X ", None, None, "y", "y"])))
    (path,) = {frozenset(path) for path in paths(sw.Design(bank, spread="facet"), "items(4)")}
    assert path == set("ACDE")


@pytest.mark.parametrize(("spread", "words"), [("aera", "Did you mean area"), ("id", "No two items"), (3, "attribute")])
def test_a_spread_that_could_do_nothing_is_refused(spread, words):
    with pytest.raises(sw.DesignError, match=words):
        sw.Design(BANK, spread=spread)


@pytest.mark.parametrize("spread", ["no", "No", False])
def test_turned_off_it_gives_the_plain_test(spread):
    assert paths(sw.Design(BANK, spread=spread)) == paths(sw.Design(made_up_bank())) != paths(sw.Design(BANK))


def test_a_promis_rule_spreads_only_when_asked():
    plain = paths(sw.Design(made_up_bank()), "promis_standard")
    assert paths(sw.Design(BANK), "promis_standard") == plain
    assert paths(sw.Design(BANK, spread="depends"), "promis_standard") != plain


def test_chance_follows_the_weights_when_selecting_at_random():
    given = paths(sw.Design(BANK, selector="random"), "items(1)", examinees=20_000)
    shares = np.bincount(BANK.indexes(first for (first,) in given), minlength=len(BANK)) / 20_000
    weights = plain_weights(BANK, [], np.arange(len(BANK)))
    assert shares == pytest.approx(weights / weights.sum(), abs=0.005)


def test_strata_keep_their_order():
    strata = dict(zip(np.array(BANK.ids)[np.argsort(BANK.steepness, kind="stable")], np.arange(40) // 10, strict=True))
    for path in paths(sw.Design(BANK, selector="a_stratified", max_items=8), examinees=20):
        assert [strata[id] for id in path] == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_live_test_with_forecasts_is_the_simulated_one_after_a_snapshot():
    design = sw.Design(BANK, spread="area", stop="se(0.3) | curtail(0.3)", max_items=10, leave_out=["Q2"])
    stored = sw.Design.assemble(*from_snapshot(snapshot(design)))
    for test in sw.compare(design, examinees=15, seed=3, keep_tests=True).tests.iter_rows(named=True):
        assert replay(stored, test, 3).items == test["items"]


def test_a_file_of_format_1_never_spread(tmp_path):
    made_up_items("graded").with_columns(depends=pl.lit("after Q1")).write_csv(tmp_path / "bank.csv")
    (tmp_path / "old.toml").write_text("format = 1\n[bank]\nfile = 'bank.csv'\n")
    old, plain = sw.Design.load(tmp_path / "old.toml"), sw.Design(made_up_bank("graded"))
    assert take(old.start(), lambda item: 1).items == take(plain.start(), lambda item: 1).items


def test_a_subset_keeps_the_pairs_that_remain():
    kept = pl.all_horizontal(pl.col("id", "other").is_in(BANK.ids[10:]))
    assert pairs_in(BANK.of_items(np.arange(10, 40))).equals(pairs_in(BANK).filter(kept))


@pytest.mark.slow
def test_real_people_outside_the_calibration_need_fewer_items():
    needed = {name: items_needed(*halves(name, 2), withholdings=5) for name in (*SPI, *DASS, "npi")}
    assert needed.pop("npi") <= 4.8
    assert np.mean(list(needed.values())) <= 4.5 and max(needed.values()) <= 6.6

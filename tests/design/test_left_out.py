"""Items that a design leaves out are as good as absent from its bank, and `compare` says when some should be."""

import tomllib

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import stopwise as sw
from stopwise.cli import app
from stopwise.design import left_out
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.study.suspects import remark
from tests.design.wording.banks import design_in, items
from tests.helpers import logistic_bank, made_up_items, replay, simulated_responses

STEEP = [f"Q{number}" for number in range(2, 40, 4)]
ITEMS = made_up_items("logistic", 60).with_columns(
    a=pl.when(pl.col("id").is_in(STEEP)).then(pl.col("a") + 7).otherwise("a")
)
BANK = sw.read_bank(ITEMS)
OUT = [*STEEP, "Q1"]


def blueprint(*rows):
    rows = [("Number", "", 8, 8), *rows]
    return pl.DataFrame(rows, ["TYPE", "CONDITION", "LB", "UB"], orient="row").with_columns(WHAT=pl.lit("Item"))


@pytest.mark.parametrize(
    "settings",
    [
        {"stop": "se(0.4)"},
        {"exposure": "sympson_hetter(0.5)", "max_items": 6, "content": {"area": {"A": 2, "B": 1, "C": 1}}},
        {"blueprint": blueprint(("Number", "area", 2, 3), ("Include", 'ID == "Q7"', None, None))},
    ],
)
def test_studies_and_live_tests_are_those_of_a_bank_without_the_items(settings):
    design = sw.Design(BANK, leave_out=["suspects", "Q1"], **settings)
    without = sw.Design(sw.read_bank(ITEMS.filter(~pl.col("id").is_in(OUT))), **settings)
    tests, expected = (sw.compare(each, examinees=20, keep_tests=True, threads=1).tests for each in (design, without))
    assert tests.equals(expected)
    test = tests.row(3, named=True)
    assert replay(sw.Design.assemble(*from_snapshot(snapshot(design))), test, seed=1).theta == test["theta"]


def test_answers_to_them_are_read_but_not_scored():
    answers, design = simulated_responses(BANK, 5), sw.Design(BANK, leave_out=OUT)
    frame = pl.DataFrame(answers, BANK.ids)
    expected = sw.score(BANK, frame.drop(OUT))["theta"].to_list()
    assert sw.score(design, frame[design.bank.ids].to_numpy())["theta"].to_list() == pytest.approx(expected, abs=1e-4)
    assert sw.score(design, frame)["theta"].to_list() == pytest.approx(expected, abs=1e-4)
    assert design.start(exclude=OUT).next_item.id not in OUT


def test_a_saved_design_keeps_its_items_and_fit_whatever_is_suspected_later(tmp_path, monkeypatch):
    design = sw.Design(BANK, leave_out="suspects", exposure="sympson_hetter(0.5)", max_items=6)
    design.save(tmp_path / "design.toml")
    assert tomllib.loads((tmp_path / "design.toml").read_text())["test"]["leave_out"] == STEEP
    monkeypatch.delattr(left_out, "suspects")
    loaded = sw.Design.load(tmp_path / "design.toml")
    assert (loaded.bank, loaded._own_fit) == (design.bank, design._own_fit) and loaded.has_saved_fit(loaded._own_arm)
    assert loaded.replace(leave_out=None).bank == BANK


def test_a_design_that_leaves_nothing_out_is_stored_as_before():
    clean = sw.demo_bank()
    assert snapshot(sw.Design(clean, leave_out=[])) == snapshot(sw.Design(clean))
    assert "leave_out" not in snapshot(sw.Design(clean))


def test_a_blueprint_and_enemies_keep_the_meaning_that_they_have_in_the_whole_bank():
    rows = ("Include", "INDEX == 5", None, None), ("Exclude", 'ID == "Q2"', None, None)
    together = ("AllOrNone", 'ID %in% c("Q1", "Q3")', None, None)
    design = sw.Design(BANK, leave_out=OUT, blueprint=blueprint(*rows, together), enemies=[["Q2", "Q5"]])
    exposure = dict(sw.compare(design, examinees=20).exposure["item", "exposure"].rows())
    assert (exposure["Q5"], exposure["Q3"]) == (1, 0)


AREA_A = ITEMS.filter(area="A")["id"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"leave_out": "Q99"}, "leave_out names item 'Q99', which is not in"),
        ({"leave_out": True}, "must be a list of item ids"),
        ({"leave_out": BANK.ids}, "leaves none of the 60 items"),
        ({"first_items": ["Q2"]}, "first_items names item 'Q2', which leave_out leaves out"),
        ({"leave_out": "Q3", "pretest": ["Q3"]}, "Q3 is in both pretest and leave_out"),
        ({"blueprint": blueprint(("Include", 'ID %in% c("Q2", "Q3")', None, None))}, "cannot be met without Q2"),
        ({"leave_out": AREA_A, "blueprint": blueprint(("Number", "area", 1, 8))}, "cannot be met without Q1, Q4"),
        ({"leave_out": AREA_A, "content": {"area": {"A": 1, "B": 1, "C": 1}}}, "A, which has 0 that are not left out"),
    ],
)
def test_conflicts_are_refused(settings, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(BANK, **{"leave_out": "suspects"} | settings)


def test_a_stored_design_keeps_the_translations_of_the_items_that_remain(tmp_path):
    worded = items(text_fr=["Un?", "Deux?"], options_fr=["oui|non", "haut|bas"])
    design = design_in(tmp_path, worded, languages={"fr": {}}).replace(leave_out="q1")
    stored = sw.Design.assemble(*from_snapshot(snapshot(design)))
    assert stored.start().next_item.id == "q2" and stored.presentation("fr").item("q2")["options"] == ["haut", "bas"]


def test_they_anchor_nothing_in_a_calibration():
    bank = logistic_bank(np.linspace(1, 2, 8), np.linspace(-1, 1, 8))
    answers = pl.DataFrame(simulated_responses(bank, 400), bank.ids)
    fit = sw.calibrate(answers, "2pl", anchors=sw.Design(bank, leave_out="3").bank)
    assert "1 estimated, 7 from the anchors" in fit.finding


def test_several_traits():
    bank = sw.demo_bank("traits")
    design = sw.Design(bank, leave_out=bank.ids[::2], stop="se(0.4)")
    assert set(sw.inspect(design, examinees=20).study.exposure["item"]) == set(bank.ids[1::2])


def test_the_remark_gives_the_share_and_a_way_out_that_works():
    study = sw.compare(BANK, ["items(3)", "items(4)"], examinees=200, keep_tests=True)
    share = study.tests["items"].explode().is_in(STEEP).mean()
    assert share > 0.5 and remark(study).startswith(f"{share:.0%} of the items given")
    assert "slope above 6" in remark(study) and "leave_out='suspects'" in remark(study)
    assert remark(sw.compare(BANK, "items(30)", examinees=200)) == ""
    found = sw.inspect(sw.Design(BANK, leave_out="suspects"), examinees=50)
    assert remark(found.study) == "" and found.suspects.is_empty()


def test_leaving_out_is_not_advised_if_nothing_would_remain():
    study = sw.compare(logistic_bank(np.linspace(7, 9, 12), np.linspace(-1, 1, 12)), "items(3)", examinees=20)
    assert "every item" in remark(study) and "leave_out" not in remark(study)


@pytest.mark.slow
def test_the_option_is_saved_by_tune(tmp_path):
    ITEMS.write_csv(tmp_path / "bank.csv")
    options = ["--leave-out", "suspects,Q1", "--rmse", "0.6", "--examinees", "200", "--max-items", "12"]
    done = CliRunner().invoke(app, ["tune", str(tmp_path / "bank.csv"), *options, "--save", str(tmp_path / "d.toml")])
    assert done.exit_code == 0 and "11 more left out" in done.output
    assert set(sw.Design.load(tmp_path / "d.toml").bank.ids) == set(BANK.ids) - set(OUT)

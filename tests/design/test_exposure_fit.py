"""The exposure parameters in a design file are the ones that are simulated and served."""

import shutil
import tomllib

import pytest

import stopwise as sw
from stopwise.simulation.exposure import fitting
from tests.helpers import ROOT
from tests.promises.interfaces import stopwise

SAMPLES = ROOT / "tests" / "data" / "format_1"


@pytest.fixture
def file(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "copy") / "fitted.toml"


def admission(design):
    return design._own_fit.admission


@pytest.mark.parametrize("name", ["fitted", "fitted_with_content", "fitted_with_blueprint"])
def test_a_fit_of_the_first_release_is_used_and_survives_saving(name, tmp_path, monkeypatch):
    monkeypatch.delattr(fitting, "fit_admission")
    saved = tomllib.loads((SAMPLES / f"{name}.toml").read_text())["exposure_fit"]["admission"]
    design = sw.Design.load(SAMPLES / f"{name}.toml")
    design.save(tmp_path / "again.toml")
    assert admission(design) == admission(sw.Design.load(tmp_path / "again.toml")) == saved


def test_the_fingerprint_that_files_hold_does_not_change():
    assert sw.Design.load(SAMPLES / "fitted_with_content.toml")._own_fit.fingerprint == "d0394611f9106aea"


def test_a_study_of_another_population_shows_what_live_tests_would_give(file):
    design, able = sw.Design.load(file), "normal(2.5, 0.3)"
    study = sw.compare(design, population=able, examinees=2_000)
    assert study.arms[0].plan.exposure == design._own_arm.plan.exposure
    assert study.exposure["exposure"].max() > 0.8
    assert "as saved, for normal(0, 1)" in study.methods.examinees

    refitted = sw.compare(design, population=able, examinees=2_000, refit=True)
    assert refitted.exposure["exposure"].max() < 0.45
    assert f"newly fitted to {able}" in refitted.methods.examinees


def test_other_rules_are_fitted_and_the_study_says_so(file):
    study = sw.compare(sw.Design.load(file), ["se(0.5)", "items(4)"], examinees=100)
    assert "as saved for se(0.5), and otherwise newly fitted to normal(0, 1)" in study.methods.examinees


@pytest.mark.parametrize(
    ("name", "old", "new"), [("fitted.toml", "se(0.5)", "se(0.6)"), ("made_up_exam.csv", "Q3,", "Q33,")]
)
def test_a_fit_that_an_edit_has_outdated_is_refused_until_refitted(file, name, old, new):
    edited = file.with_name(name)
    edited.write_text(edited.read_text().replace(old, new))
    design = sw.Design.load(file)
    for use in (design.start, design.replace(name="other").start, lambda: sw.compare(design)):
        with pytest.raises(sw.DesignError, match="refit=True"):
            use()
    assert sw.compare(design.refit(), examinees=2_000).exposure["exposure"].max() < 0.45


def test_two_functions_of_the_same_name_do_not_share_a_fit(file):
    rules = [lambda trace: trace.length >= 3, lambda trace: trace.length >= 6]
    exposure = sw.compare(sw.Design.load(file), rules, examinees=2_000).exposure
    assert exposure["exposure"].max() < 0.45


def test_a_fit_without_bands_is_not_taken_for_one_with_them(file, monkeypatch):
    text = file.read_text()
    assert text.count('(0.4)"') == 1
    file.write_text(text.replace('(0.4)"', '(0.4, bands=[-1, 0.1234567])"'))
    with pytest.raises(sw.DesignError, match="refit=True"):
        sw.Design.load(file).start()

    design = sw.Design.load(file).refit()
    design.save(file)
    monkeypatch.delattr(fitting, "fit_admission")
    assert sw.Design.load(file)._own_arm.plan.exposure == design._own_arm.plan.exposure
    assert design._own_arm.plan.exposure.bands == (-1, 0.1234567)


@pytest.mark.parametrize("edit", ["deleted", "changed"])
def test_an_edited_probability_stops_the_design_until_it_is_fitted_again(edit, tmp_path):
    path = tmp_path / "exam.toml"
    sw.Design(sw.demo_bank(), stop="items(5)", exposure="eligibility(0.3)").save(path)
    assert sw.Design.load(path).start().next_item
    item, chance = next(iter(tomllib.loads(path.read_text())["exposure_fit"]["admission"].items()))
    path.write_text(path.read_text().replace(f"{item} = {chance}\n", "" if edit == "deleted" else f"{item} = 1.0\n"))
    with pytest.raises(sw.DesignError, match="have been edited"):
        sw.Design.load(path).start()
    sw.Design.load(path).refit().save(path)
    assert sw.Design.load(path).start().next_item


def test_the_command_line_refits_after_a_bank_edit_as_its_message_advises(file):
    bank = file.with_name("made_up_exam.csv")
    bank.write_text(bank.read_text().replace("Q3,", "Q33,"))
    with pytest.raises(sw.DesignError, match="compare on it with --refit"):
        stopwise("compare", file)
    stopwise("compare", file, "--refit", "--save", file, "--examinees", 200)
    design = sw.Design.load(file)
    assert design.has_saved_fit(design._own_arm) and design.stop == sw.rules.se(0.5)
    assert sw.compare(design, examinees=2_000).exposure["exposure"].max() < 0.45


@pytest.mark.slow
def test_refitting_a_design_without_a_rule_gives_it_none(tmp_path):
    path = tmp_path / "fixed.toml"
    sw.Design(sw.demo_bank(), max_items=5, exposure="eligibility(0.4)").save(path)
    path.write_text(path.read_text().replace("max_items = 5", "max_items = 6"))
    stopwise("compare", path, "--refit", "--save", path, "--examinees", 50)
    design = sw.Design.load(path)
    assert (design.stop, design.max_items) == (None, 6) and design.has_saved_fit(design._own_arm)

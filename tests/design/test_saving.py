"""What a program saves never costs the user a file."""

import sqlite3
import sys
import tomllib
from contextlib import closing

import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, made_up_items, simulated_responses

BY_HAND = """# Agreed with the clinic.
format = 2

[bank]
file = "./bank.csv"  # made up
D = 1

[test]
selector = "info"  # as in the paper
stop = "se(0.4)"  # the rule
min_items = 5

[report]
mean = 50
sd = 10

[delivery]
title = "Tiredness"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up_items("graded").write_csv("bank.csv")
    return tmp_path


@pytest.fixture
def by_hand(folder):
    (folder / "design.toml").write_text(BY_HAND)
    return folder / "design.toml"


SAVERS = {
    "design.toml": lambda found, **force: found.study.design.save("design.toml", **force),
    "report.html": lambda found, **force: found.report("report.html", **force),
    "items.csv": lambda found, **force: found.save_tables(".", **force),
    "reach.svg": lambda found, **force: found.save_figures(".", **force),
    "plain.csv": lambda found, **force: found.save_bank("plain.csv", **force),
}


def inspected(**settings):
    return sw.inspect(sw.Design(sw.read_bank("bank.csv"), **settings), examinees=20)


@pytest.mark.parametrize("name", SAVERS)
def test_a_users_file_needs_force_and_the_programs_own_does_not(folder, name):
    (folder / name).write_text("mine")
    with pytest.raises(sw.FileError, match="force=True"):
        SAVERS[name](inspected())
    assert {path.name for path in folder.iterdir()} == {"bank.csv", name}
    assert (folder / name).read_text() == "mine"
    SAVERS[name](inspected(), force=True)
    SAVERS[name](inspected(max_items=8))
    assert (folder / name).read_text() != "mine"


@pytest.mark.parametrize("name", SAVERS)
def test_force_replaces_neither_an_input_nor_a_database(folder, name):
    (folder / name).symlink_to("bank.csv")
    with pytest.raises(sw.FileError, match="being read"):
        SAVERS[name](inspected(), force=True)
    (folder / name).unlink()
    with closing(sqlite3.connect(name)) as database:
        database.execute("create table sessions (id)")
    with pytest.raises(sw.FileError, match="database"):
        SAVERS[name](inspected(), force=True)


def test_a_written_bank_gives_way_only_to_one_from_the_same_file():
    inspected().save_bank("plain.csv")
    sw.inspect(sw.read_bank("bank.csv", where={"id": ["Q1", "Q2", "Q3", "Q4"]}), examinees=20).save_bank("plain.csv")
    with pytest.raises(sw.FileError, match="force=True"):
        sw.inspect(examinees=20).save_bank("plain.csv")
    assert len(sw.read_bank("plain.csv")) == 4


def test_a_bank_beside_a_design_stays_for_other_designs_that_point_at_it(folder):
    first, second = sw.Design(made_up_bank("graded", 20)), sw.Design(made_up_bank("graded", 25))
    first.save("design.toml")
    (folder / "copy.toml").write_text((folder / "design.toml").read_text())
    second.save("design.toml")
    second.replace(max_items=9).save("design.toml")
    assert [len(sw.Design.load(name).bank) for name in ("copy.toml", "design.toml")] == [20, 25]
    assert {path.name for path in folder.glob("design.*.csv")} == {"design.bank.csv", "design.bank-2.csv"}


def test_saving_to_the_loaded_file_changes_only_what_changed(by_hand):
    design = sw.Design.load(by_hand)
    design.replace(stop="se(0.5)", min_items=None).save(by_hand)
    assert by_hand.read_text() == BY_HAND.replace("se(0.4)", "se(0.5)").replace("min_items = 5\n", "")
    design.save(by_hand)
    assert tomllib.loads(by_hand.read_text()) == tomllib.loads(BY_HAND)
    with pytest.raises(sw.FileError, match="force=True"):
        sw.Design(design.bank).save(by_hand)


def test_tables_are_added_to_the_loaded_file_and_removed_from_it(by_hand):
    design = sw.Design.load(by_hand)
    shares = {"area": {"A": 0.5, "B": 0.25, "C": 0.25}}
    capped = design.replace(exposure="sympson_hetter(0.6)", content=shares, max_items=6)
    capped.save(by_hand)
    again = sw.Design.load(by_hand)
    assert (again.content, again.max_items, again._own_fit) == (shares, 6, capped._own_fit)
    assert "exposure_fit" in tomllib.loads(by_hand.read_text())
    design.save(by_hand)
    assert tomllib.loads(by_hand.read_text()) == tomllib.loads(BY_HAND)


def test_an_edit_made_after_loading_is_not_lost(by_hand):
    design = sw.Design.load(by_hand)
    by_hand.write_text(BY_HAND.replace("Tiredness", "Fatigue"))
    with pytest.raises(sw.FileError, match="force=True"):
        design.save(by_hand)
    assert "Fatigue" in by_hand.read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_kept_tests_are_private_if_the_people_are_real(folder):
    bank = sw.read_bank("bank.csv")
    sw.compare(bank, "items(5)", responses=simulated_responses(bank, 30), keep_tests=True).save_tables("real")
    sw.compare(bank, "items(5)", examinees=30, keep_tests=True).save_tables("simulated")
    assert [(folder / name).stat().st_mode & 0o777 for name in ("real", "real/tests.csv")] == [0o700, 0o600]
    assert (folder / "simulated/tests.csv").stat().st_mode == (folder / "bank.csv").stat().st_mode


def test_force_does_not_replace_the_recorded_answers():
    bank = sw.read_bank("bank.csv")
    pl.DataFrame(simulated_responses(bank, 60).astype(int), bank.ids).write_csv("summary.csv")
    with pytest.raises(sw.FileError, match="being read"):
        sw.compare(bank, "items(5)", responses="summary.csv").save_tables(".", force=True)

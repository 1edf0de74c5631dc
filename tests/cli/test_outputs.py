"""The commands, in a folder that already holds files of the names they are given."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest

import stopwise as sw
from tests.cli import commands
from tests.cli.commands import run
from tests.design.test_saving import BY_HAND
from tests.helpers import made_up_bank, made_up_items, simulated_responses

STUDY = 'format = 1\nrules = ["items(4)"]\nexaminees = 20\n[banks.one]\nfile = "bank.csv"\n'
QUICK = "--rule items(5) --examinees 20"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bank = made_up_bank("graded")
    made_up_items("graded").write_csv("bank.csv")
    made_up_items("graded").write_csv("other.csv")
    made_up_items("graded").write_excel("book.xlsx", worksheet="Items")
    pl.DataFrame(simulated_responses(bank, 60).astype(int) + 1, bank.ids).write_csv("answers.csv")
    (tmp_path / "design.toml").write_text(BY_HAND)
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "link.csv").symlink_to("bank.csv")
    for name in ("rules.py", "report.html", "summary.csv", "items.csv", "overall.csv", "cells.csv", "paths.svg"):
        (tmp_path / name).write_text("# mine")
    with closing(sqlite3.connect("stopwise.db")) as database:
        database.execute("create table sessions (id)")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect --write-bank bank.csv", "--force"),
        ("inspect --out .", "items.csv exists"),
        ("compare bank.csv --save design.toml --out new", "--force"),
        ("compare --report report.html", "--force"),
        ("compare --out . --figures svg", "(?s)summary.csv exists.*paths.svg exists"),
        ("tune --rmse 0.4 --save design.toml", "--force"),
        ("tune --rmse 0.4 --out .", "summary.csv exists"),
        ("forecast --out .", "overall.csv exists"),
        ("replicate tai-2025 --out .", "cells.csv exists"),
        ("score bank.csv answers.csv --out other.csv", "--force"),
        ("factorial study.toml --out .", "summary.csv exists"),
        ("factorial study.toml --out bank.csv --force", "being read"),
        ("inspect bank.csv --write-bank link.csv --force", "being read"),
        ("inspect design.toml --write-bank design.toml --force", "being read"),
        ("inspect other.csv --design design.toml --write-bank bank.csv --force", "being read"),
        ("compare book.xlsx#Items --save book.xlsx --force", "being read"),
        ("compare design.toml --save bank.csv --force", "being read"),
        ("compare bank.csv --truth other.csv --save other.csv --force", "being read"),
        ("compare --plugin rules.py --save rules.py --force", "being read"),
        ("score design.toml answers.csv --out answers.csv --force", "being read"),
        ("compare --save stopwise.db --force", "database"),
        ("compare --save stopwise.db-wal --force", "database"),
        ("compare --save new.html --report new.html", "two outputs"),
        ("compare --save bank.csv/design.toml", "not a folder"),
        ("score bank.csv answers.csv --out new.xlsx", "tables are written as"),
    ],
)
def test_an_output_that_would_cost_a_file_is_refused_before_the_run(folder, monkeypatch, arguments, message):
    for name in ("compare", "inspect", "tune", "evaluate_forecasts", "replicate", "score", "run_study_file"):
        monkeypatch.setattr(sw, name, lambda *_, **__: pytest.fail("The run began."))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(sw.FileError, match=message):
        run(arguments)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_command_replaces_its_own_output_until_that_is_edited(folder):
    files = "--out tables --save new.toml"
    run(f"compare {QUICK} {files}")
    run(f"compare --rule items(6) --examinees 20 {files}")
    assert pl.read_csv("tables/summary.csv")["rule"].to_list() == ["items(6)"]
    assert [path.name for path in sorted(folder.glob("*new*"))] == ["new.bank.csv", "new.toml"]
    (folder / "new.toml").write_text((folder / "new.toml").read_text() + "# Agreed.\n")
    with pytest.raises(sw.FileError, match="--force"):
        run(f"compare {QUICK} {files}")
    run(f"compare {QUICK} {files} --force")
    assert str(sw.Design.load("new.toml").stop) == "items(5)"


def test_a_factorial_study_runs_again_and_says_what_it_reused():
    for reused in (0, 1):
        assert run("factorial study.toml --out table.csv").splitlines()[1].startswith(f"{reused} of 1 cells reused")


def test_the_demonstration_bank_can_be_written_twice_but_not_over_a_converted_one():
    for _ in range(2):
        run("inspect --examinees 20 --write-bank demo.csv")
    run("inspect bank.csv --examinees 20 --write-bank plain.csv")
    with pytest.raises(sw.FileError, match="--force"):
        run("inspect --examinees 20 --write-bank plain.csv")


def test_saving_to_the_loaded_design_keeps_the_rest_of_it_and_leaves_it_the_users(folder):
    run("compare design.toml --rule se(0.5) --examinees 20 --save design.toml")
    assert (folder / "design.toml").read_text() == BY_HAND.replace("se(0.4)", "se(0.5)")
    with pytest.raises(sw.FileError, match="--force"):
        run(f"compare bank.csv {QUICK} --save design.toml")
    run("tune design.toml --rmse 0.5 --max-items 8 --examinees 300 --save design.toml")
    tuned = (folder / "design.toml").read_text()
    assert tuned.startswith(BY_HAND.partition("stop =")[0]) and tuned.endswith(BY_HAND.partition("[report]")[2])
    assert sw.Design.load("design.toml").max_items <= 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_real_peoples_scores_are_private(folder):
    run("score bank.csv answers.csv --out scored")
    run("compare bank.csv --rule items(5) --responses answers.csv --keep-tests --out kept")
    names = ("scored", "scored/scores.csv", "kept", "kept/tests.csv")
    assert [(folder / name).stat().st_mode & 0o777 for name in names] == [0o700, 0o600, 0o700, 0o600]


def test_what_is_checked_before_the_run_is_written_after_it():
    design = sw.Design(made_up_bank("graded"), max_items=8)
    results = [
        sw.compare(design, "items(4)", examinees=20),
        sw.inspect(design, examinees=20),
        sw.tune(design, rmse=0.5, examinees=300),
    ]
    for result in results:
        tables, figures = result._always_written()
        assert set(tables) == set(result.tables()) and set(figures) <= set(result.document().drawings)


def test_a_table_that_only_some_studies_have_is_not_replaced_either(folder):
    (folder / "new").mkdir()
    (folder / "new/tests.csv").write_text("# mine")
    with pytest.raises(sw.FileError, match=r"tests\.csv exists"):
        run(f"compare {QUICK} --out new --keep-tests")
    assert [path.read_text() for path in (folder / "new").iterdir()] == ["# mine"]


@pytest.mark.slow
def test_files_are_written_although_the_reader_of_the_output_has_left(tmp_path):
    command = [sys.executable, "-m", "stopwise", "compare", "--examinees", "20", "--save", "new.toml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as running:
        running.stdout.close()
    assert running.returncode == 0 and sw.Design.load(tmp_path / "new.toml").stop is not None


@pytest.mark.parametrize("command", ["compare --save new.toml", "tune --rmse 0.5 --examinees 200 --save new.toml"])
def test_no_design_is_saved_without_the_reversals_that_its_answers_were_read_with(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    bank = sw.demo_bank()
    answers = pl.DataFrame(simulated_responses(bank, 60).astype(int), bank.ids)
    answers.with_columns(T01=4 - pl.col("T01")).write_csv("answers.csv")
    with pytest.raises(sw.DesignError, match="would not reverse T01"):
        commands.run(f"{command} --responses answers.csv --reverse T01")
    assert "--save" not in commands.run("compare --responses answers.csv --reverse T01")
    pl.DataFrame({"id": bank.ids}).with_columns(reverse=pl.col("id") == "T01").write_csv("reversed.csv")
    commands.run(f"{command} --responses answers.csv --attributes reversed.csv")
    assert sw.Design.load("new.toml").bank.item("T01").reverse

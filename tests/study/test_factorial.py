"""Results by theta, pooled replications, and what the command writes."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import stopwise as sw
from stopwise.cli import app
from tests.helpers import made_up_bank, made_up_items
from tests.report.reading import digests, section

BANK = made_up_bank("logistic")


def test_pooled_results_are_those_of_all_the_tests_together():
    study = sw.factorial(BANK, ["se(0.5)"], replications=3, examinees=40, seed=7, full=True)
    singles = [sw.compare(BANK, "se(0.5)", examinees=40, seed=seed, keep_tests=True) for seed in (7, 8, 9)]
    assert_frame_equal(study.by_theta.filter(replication=2).select(singles[1].by_theta.columns), singles[1].by_theta)
    assert study.summary.equals(sw.factorial(BANK, ["se(0.5)"], replications=3, examinees=40, seed=7))
    tests = pl.concat(each.tests for each in singles).with_columns(error=pl.col("theta") - pl.col("true_theta"))
    error, length = tests["error"].to_numpy(), tests["length"].to_numpy()
    expected = (120, np.sqrt(np.mean(error**2)), error.std(ddof=1) / 120**0.5, length.std(ddof=1))
    assert study.pooled["examinees", "rmse", "bias_error", "sd_length"].row(0) == pytest.approx(expected, rel=1e-4)
    middle = tests.filter(pl.col("true_theta").abs() < 0.25)
    assert study.pooled_by_theta.filter(theta=0)["examinees", "bias"].row(0) == pytest.approx(
        (middle.height, middle["error"].mean())
    )


@pytest.mark.parametrize("bank", [BANK, sw.demo_bank("traits")], ids=["one trait", "several"])
def test_a_pooled_error_is_what_the_spread_of_the_replications_implies(bank):
    count = 60
    study = sw.factorial(bank, ["se(0.5)"], replications=count, examinees=100, threads=1, full=True)
    for name in ("mean_length", "bias", "rmse", "reached_target"):
        implied = study.summary[name].std() / count**0.5
        # An SD from 60 values is itself uncertain by 9%.
        assert study.pooled[f"{name}_error"][0] == pytest.approx(implied, rel=0.3)


def test_figures_by_theta_say_when_they_cannot_show_every_condition():
    study = sw.factorial(BANK, ["items(2)"], vary={"start_theta": [k / 10 for k in range(25)]}, examinees=5, full=True)
    by_theta = section(study, "by_theta")
    assert len(by_theta.figures) == 6 and "the first 24 of 25" in by_theta.text


def test_out_is_the_summary_as_a_file_or_every_table_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up_items("graded").write_csv("bank.csv")
    (tmp_path / "s.toml").write_text(
        'format = 1\nrules = ["items(3)"]\nreplications = 2\nexaminees = 50\n[banks.one]\nfile = "bank.csv"'
    )

    def run(options):
        return CliRunner().invoke(app, ["factorial", "s.toml", *options.split()], catch_exceptions=False).stdout

    printed = json.loads(run("--out table.parquet --json"))
    run("--out all --figures svg")
    summary = sw.run_study_file("s.toml")
    assert pl.read_parquet("table.parquet").equals(summary) and printed["summary"] == summary.to_dicts()
    assert pl.read_csv("all/summary.csv")["rmse"].equals(summary["rmse"])
    expected = {"summary.csv", "by_theta.csv", "pooled.csv", "pooled_by_theta.csv"}
    expected |= {"factors.svg", "frontier.svg", "by_theta.svg"}
    assert {path.name for path in (tmp_path / "all").glob("[!.]*")} == expected
    for source in ("s.toml", "bank.csv"):
        with pytest.raises(sw.FileError, match="being read"):
            sw.run_study_file("s.toml", full=True).report(source, force=True)


def test_a_study_file_takes_a_reporting_scale_and_an_exam_shows_its_accuracy(tmp_path):
    (tmp_path / "bank.csv").write_text("a,b,D\n" + "".join(f"1.5,{b / 4},1\n" for b in range(-6, 6)))
    (tmp_path / "study.toml").write_text(
        'format = 1\nrules = ["items(10)"]\nexaminees = 200\n[banks.exam]\nfile = "bank.csv"\n'
        "[test]\ncuts = 0\n[report]\nmean = 500\nsd = 100\n"
    )
    study = sw.run_study_file(tmp_path / "study.toml", full=True, threads=1)
    rmse, accuracy = study.pooled["rmse", "accuracy"].row(0)
    shown = dict(zip(digests(study)[0].headings, digests(study)[0].rows[0], strict=True))
    assert rmse < 1 and shown["RMSE (points)"].startswith(f"{100 * rmse:.1f}")
    assert f"RMSE is {100 * rmse:.1f} score points" in study.finding and f"{accuracy:.1%}" in study.finding
    assert shown["accuracy"].startswith(f"{accuracy:.1%}")
    assert study.figure("by_theta").axes[0].get_xlabel() == "true score"

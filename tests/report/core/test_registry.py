"""A new section takes one file, `long_tests.py`, and one test."""

import json
from pathlib import Path

import polars as pl
import pytest

import stopwise as sw
from stopwise.report import register
from stopwise.report.core import registry
from tests.promises.interfaces import stopwise

PLUGIN = Path(__file__).parents[1] / "long_tests.py"


@pytest.fixture(autouse=True)
def own_list(monkeypatch):
    sw.Study.tables  # noqa: B018 - Loads the built-in sections, which must outlast the test.
    monkeypatch.setattr(registry, "_REGISTERED", dict(registry._REGISTERED))


def test_long_tests():
    sw.rules.load_plugin(PLUGIN)
    study = sw.compare(rules="se(0.3)", examinees=200, keep_tests=True)
    share = (study.tests["length"] == 30).mean()
    assert study.tables()["long_tests"]["share"].to_list() == [share]
    assert study.findings["long_tests"] == f"Under se(0.3), {share:.0%} of tests run to the limit."
    assert "long_tests" not in sw.compare(rules="se(0.9)", examinees=20).findings


@pytest.mark.slow
def test_it_reaches_the_terminal_the_report_the_folder_and_json(tmp_path):
    command = ["compare", "--rule", "se(0.3)", "--examinees", 200, "--plugin", PLUGIN]
    printed = stopwise(*command, "--report", tmp_path / "report.html", "--out", tmp_path, "--figures", "svg")
    members = json.loads(stopwise(*command, "--json"))
    finding = members["findings"]["long_tests"]
    assert finding in printed and finding in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert members["long_tests"] == pl.read_csv(tmp_path / "long_tests.csv").to_dicts()
    assert (tmp_path / "long_tests.svg").exists()


def test_a_built_in_name_is_refused():
    with pytest.raises(sw.DesignError, match="another name"):
        register("screening")(lambda study: [])

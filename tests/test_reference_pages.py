"""The generated pages under docs/reference are current, and leave nothing out."""

import re
from dataclasses import fields

import polars as pl
import pytest

import stopwise as sw
from stopwise.engine.constraints.exposure import EXPOSURE_CONTROLS
from stopwise.engine.selectors.registry import _BUILT_IN
from stopwise.simulation.metrics.columns import METRICS
from stopwise.simulation.misfit import MISFITS
from tests.cli.commands import run
from tests.helpers import made_up_bank, made_up_items, simulated_responses
from tools.reference import FOLDER, pages
from tools.reference.columns import EVERYWHERE
from tools.reference.design_file import EXAMPLE
from tools.reference.docstrings import lists_of, tables_of
from tools.reference.python import TOPICS

PARAMETER = re.compile(r"model|D|[abcd]\d*(_se)?")


def names_in(name):
    return {each.partition("(")[0] for section in lists_of(name) for each in section.names()}


def test_the_committed_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run: python -m tools.reference"


def test_every_public_name_is_described():
    assert set(sw.__all__) - {"rules", "selectors"} <= set(" ".join(TOPICS.values()).split())
    described = re.findall(r"(?m)^\| `(\w+)\(", (FOLDER / "design-file.md").read_text(encoding="utf-8"))
    assert {name for name in sw.rules.RULES if hasattr(sw.rules, name)} <= set(described)
    assert names_in("selector") == _BUILT_IN
    assert names_in("exposure") == set(EXPOSURE_CONTROLS) - {"none"}
    assert names_in("misfit") == set(MISFITS)
    assert names_in("metrics") == set(METRICS)
    assert names_in("result") == {field.name for field in fields(sw.Result)} - {"responses", "traits", "answers"}


def test_the_design_file_that_is_shown_loads(tmp_path):
    made_up_items("graded").drop("D").write_csv(tmp_path / "bank.csv")
    (tmp_path / "design.toml").write_text(EXAMPLE)
    design = sw.Design.load(tmp_path / "design.toml")
    assert (design.name, design.max_items, design.scale) == ("depression", 12, (50, 10))


@pytest.mark.slow
def test_every_column_of_the_exported_results_is_described(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sw.Design(sw.demo_bank(), always=["T01"]).save("design.toml")
    run("links design.toml --out links.csv")
    run("export")
    (described,) = (section for section in tables_of("export") if section.name == "results")
    columns = {name.removesuffix(".T01") for name in pl.read_csv("export/results.csv").columns}
    assert columns == {*described.names(), *names_in("result")}


def written_tables():
    """Small runs that between them give the commands' tables."""
    bank = made_up_bank("graded")
    answers = pl.DataFrame(simulated_responses(bank, 300).astype(int), bank.ids)
    answers = answers.with_columns(sex=pl.Series(["f", "m"] * 150))
    plain = sw.Design(bank, max_items=8, scale=(50, 10))
    exam = plain.replace(cuts=0, sides=["low", "high"])
    balanced = exam.replace(content={"area": {"A": 1, "B": 1, "C": 1}}, pretest=["Q1"])
    few = {"examinees": 20, "keep_tests": True}
    yield "compare", sw.compare(balanced, "se(0.4)", **few).tables()
    yield "compare", sw.compare(exam, "se(0.4)", responses=answers, by="sex", short_forms=[4], keep_tests=True).tables()
    yield "compare", sw.compare(plain, "se(0.4)", change=0.5, **few).tables()
    yield "compare", sw.compare(sw.demo_bank("traits"), "each(se(0.4))", **few).tables()
    yield "inspect", sw.inspect(plain, examinees=20).tables()
    yield "tune", sw.tune(plain, rmse=0.5, examinees=300).tables()
    yield "forecast", sw.evaluate_forecasts(plain, methods=["curtail"], examinees=20).tables()
    yield "factorial", sw.factorial(bank, ["se(0.4)"], examinees=20, full=True).tables()
    yield "score", {"scores": sw.score(exam, answers.drop("sex"))}
    yield "calibrate", sw.calibrate(answers.select(*bank.ids[:8], "sex"), by="sex").tables()


@pytest.mark.slow
def test_every_table_and_column_that_a_study_writes_is_described():
    missing = set()
    for command, tables in written_tables():
        sections = tables_of(command) + (tables_of("compare") if command == "tune" else [])
        # A description may say that its table, or another, is like one above.
        named = {name for each in sections for name in (each.name, *re.findall(r"`(\w+)`", each.about))}
        known = {*EVERYWHERE, *METRICS, *named, *(name for each in sections for name in each.names())}
        known |= {"estimator", "selector"} if command == "factorial" else set()
        missing |= {f"{command}: {name}" for name in tables.keys() - named}
        for name, table in tables.items():
            for column in set(table.columns) - known:
                if re.sub(r"_(error|lower|upper)$", "", column) not in known and not PARAMETER.fullmatch(column):
                    missing.add(f"{command}: {name}.{column}")
    assert not missing

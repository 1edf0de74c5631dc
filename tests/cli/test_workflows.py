"""From a command's options to what it prints and writes."""

import json

import polars as pl
import pytest

import stopwise as sw
from tests.cli.commands import run
from tests.helpers import made_up_bank, made_up_items, simulated_responses


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up_items("graded").drop("D").write_csv("bank.csv")
    bank = made_up_bank("graded")
    pl.DataFrame(simulated_responses(bank, 300).astype(int) + 1, bank.ids).write_csv("answers.csv")
    return tmp_path


def test_compare_with_no_arguments_says_how_the_bank_was_read_and_what_it_found():
    lines = run("compare").splitlines()
    assert lines[0].startswith("made_up_tiredness.csv: 40 graded items, D = 1")
    assert "4 to 30 items" in lines[1]
    assert "The recommended rule is se(0.3) | curtail(0.3)," in " ".join(lines)
    assert lines[-1].endswith("stopwise compare --save design.toml")


def test_json_is_one_object_with_pythons_summary_and_a_saved_design_gives_it_again():
    people = "--seed 3 --examinees 200 --json"
    options = "--rule se(0.4) --rule items(5) --theta-range -4 4 --estimator ml"
    printed = json.loads(run(f"compare bank.csv --D 1 {options} {people} --out tables --save design.toml"))
    design = sw.Design(made_up_bank("graded"), estimator="ml", theta_range=(-4, 4))
    assert printed["summary"] == sw.compare(design, ["se(0.4)", "items(5)"], seed=3, examinees=200).summary.to_dicts()
    assert pl.read_csv("tables/summary.csv")["rule"].to_list() == ["se(0.4)", "items(5)"]
    assert json.loads(run(f"compare --design design.toml {people}"))["summary"] == printed["summary"][:1]


@pytest.mark.slow
def test_reports_and_figures_are_written(folder):
    run("compare --rule se(0.4) --rule items(5) --examinees 200 --out tables --figures pdf --report report.html")
    run("tune --rmse 0.4 --max-items 10 --examinees 1000 --report tuning.html")
    assert all((folder / name).stat().st_size for name in ("tables/frontier.pdf", "report.html", "tuning.html"))


def test_score_takes_d_and_the_first_category_from_the_answers():
    lines = run("score bank.csv answers.csv --out scores.csv").splitlines()
    assert "D from the fit" in lines[0] and "counted from 1" in lines[1]
    expected = sw.score(made_up_bank("graded"), simulated_responses(made_up_bank("graded"), 300))
    assert pl.read_csv("scores.csv")["score"].to_list() == pytest.approx(expected["score"].to_list())


def test_score_gives_a_design_its_own_scale_and_a_bare_bank_t_scores():
    sw.Design(sw.read_bank("bank.csv", D=1)).save("design.toml")
    for source, mean, sd in (("design.toml", 0, 1), ("bank.csv", 50, 10)):
        lines = run(f"score {source} answers.csv --out scores.csv").splitlines()
        scores = pl.read_csv("scores.csv")
        assert scores["score"].to_list() == pytest.approx((mean + sd * scores["theta"]).to_list())
        assert lines[2] == f"scores: {scores['scale'][0]}" and "scale" not in " ".join(lines[3:])


def test_inspect_tune_and_forecast(folder):
    assert "cannot reach" in " ".join(run("inspect bank.csv --D 1 --write-bank plain.csv").split())
    (folder / "design.toml").write_text("mine")
    run("tune plain.csv --rmse 0.4 --max-items 10 --examinees 1000")
    assert (folder / "design.toml").read_text() == "mine"
    assert sw.Design.load("design-2.toml").max_items <= 10
    assert "mpwi-u" in run("forecast plain.csv --max-items 8 --examinees 200")
    judged = json.loads(run("forecast plain.csv --method curtail --start 6 --max-items 8 --examinees 200 --json"))
    assert {(row["method"], row["position"]) for row in judged["overall"]} == {("curtail", 6), ("curtail", 7)}


def test_a_plugin_adds_a_rule(folder, monkeypatch):
    monkeypatch.setitem(sw.rules.RULES, "third", None)  # So that it is removed afterwards.
    (folder / "mine.py").write_text(
        "from stopwise.rules import register\n@register('third')\ndef third(trace): return trace.length == 3"
    )
    printed = run("compare --plugin mine.py --rule third() --min-items 1 --json")
    assert json.loads(printed)["summary"][0]["mean_length"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare bank.csv", "--D 1.7"),
        ("compare gone.csv", "no such file"),
        ("compare --rule se(", "Cannot read"),
        ("compare --estimator mle", "Did you mean ml"),
        ("compare --design bank.csv", "not valid TOML"),
        ("compare --report bank.csv", ".html"),
        ("score bank.csv answers.csv --out answers.csv", "being read"),
        ("export", "no database"),
        ("audit --database bank.csv", "not a database"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(sw.StopwiseError, match=message):
        run(arguments)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_saved_design_keeps_its_population_and_fit_until_refit_is_asked_for(folder):
    def saved(arguments):
        run(f"compare {arguments} --examinees 50 --save design.toml")
        fit = (folder / "design.toml").read_text().partition("[exposure_fit.admission]")[2]
        return str(sw.Design.load("design.toml").population), fit

    first = saved("--rule items(5) --exposure sympson_hetter(0.6) --population normal(1,1)")
    assert first[0] == "normal(1, 1)" and first[1]
    assert saved("design.toml --population normal(-1,1)") == first
    refitted = saved("design.toml --population normal(-1,1) --refit")
    assert refitted[0] == "normal(-1, 1)" and refitted[1] != first[1]

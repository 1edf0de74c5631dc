"""A value in points of the reporting scale means exactly what its theta does. The bank is made up."""

import re

import pytest

import stopwise as sw
from stopwise.rules.text import parse
from stopwise.scale import T_SCORE, Scale
from tests.helpers import made_up_items
from tests.promises.interfaces import stopwise

BANK = sw.demo_bank()
DESIGN = sw.Design(BANK, scale=(50, 10), max_items=6)
FILE = """format = 2
[bank]
file = "bank.csv"
[test]
stop = "se(3pt)"  # agreed
cuts = ["45pt", "60pt"]
[report]
mean = 50
sd = 10
"""


@pytest.mark.parametrize(
    ("points", "theta"),
    [
        ("se(3pt) | curtail(t=3 pt, risk=0.1)", "se(0.3) | curtail(0.3, risk=0.1)"),
        ("interval([40pt, 53.3pt, 1])", "interval([-1, 0.33, 1])"),
        ("sprt(60pt, 2pt) | glr(cut=60pt, delta=.5pt)", "sprt(1, 0.2) | glr(1, 0.05)"),
        ("pser(3pt, 0.1pt, hyper=0.2pt)", "pser(0.3, 0.01, 0.02)"),
        ("once(theta_change(0.2pt)) & se_change(0.1pt)", "once(theta_change(0.02)) & se_change(0.01)"),
        ("each(se(3pt), traits='3pt') | ellipse(2pt)", "each(se(0.3), traits='3pt') | ellipse(0.2)"),
    ],
)
def test_rules_take_points_for_cuts_and_distances(points, theta):
    assert parse(points, T_SCORE) == parse(theta)


def test_a_scale_can_have_negative_scores():
    assert parse("sprt(-30pt, 4pt)", Scale(0, 20)) == parse("sprt(-1.5, 0.2)")


@pytest.mark.parametrize("rule", ["items(3pt)", "min_info(3pt)", "curtail(3pt, 1pt)", "se(-3pt)", "se(30pt)", "se(pt)"])
def test_points_are_refused_where_they_mean_nothing(rule):
    with pytest.raises(sw.RuleError, match="pt"):
        sw.Design(BANK, scale=(50, 10), stop=rule)


STUDIES = {
    "rule": (lambda design, x: sw.compare(design, f"se({x})", examinees=30).summary, "3pt", 0.3),
    "target": (lambda design, x: sw.compare(design, "items(4)", target=x, examinees=30).summary, "3pt", 0.3),
    "cut": (lambda design, x: sw.compare(design.replace(cuts=x), "items(4)", examinees=30).summary, "60pt", 1),
    "stop": (lambda design, x: sw.compare(design.replace(stop=f"interval({x})"), examinees=30).summary, "60pt", 1),
    "inspect": (lambda design, x: sw.inspect(design, x, examinees=30).study.summary, "3pt", 0.3),
    "change": (lambda design, x: sw.compare(design, "items(4)", change=x, examinees=30).summary, "-10pt", -1),
    "changes": (
        lambda design, x: sw.compare(design, "items(4)", change=x, examinees=30).summary,
        "normal(5pt, sd=3pt)",
        "normal(0.5, 0.3)",
    ),
    "factorial": (
        lambda design, x: sw.factorial(BANK, [f"se({x})"], target=x, examinees=30, scale=design.scale),
        "3pt",
        0.3,
    ),
}


@pytest.mark.parametrize(("study", "points", "theta"), STUDIES.values(), ids=STUDIES)
def test_a_study_is_the_same_in_points_and_needs_a_scale_for_them(study, points, theta):
    assert study(DESIGN, points).equals(study(DESIGN, theta))
    with pytest.raises(sw.DesignError, match="there is none"):
        study(DESIGN.replace(scale=None), points)


@pytest.mark.parametrize(
    ("points", "theta"),
    [
        (
            "compare --rule se(4pt) --target 3pt --cut 60pt --change -10pt",
            "compare --rule se(0.4) --target 0.3 --cut 1 --change -1",
        ),
        ("inspect --target 3pt", "inspect --target 0.3"),
        pytest.param(
            "tune --rmse 7pt --across 45pt 55pt --force",
            "tune --rmse 0.7 --across -0.5 0.5 --force",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_command_prints_the_same_in_points(points, theta, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared = ["--scale", 50, 10, "--max-items", 6, "--examinees", 200, "--json", "--save", "d.toml"]
    shared = shared[:-2] if points.startswith("inspect") else shared
    assert stopwise(*points.split(), *shared) == stopwise(*theta.split(), *shared)


@pytest.mark.slow
def test_tuning_and_forecasts_are_the_same_in_points():
    found = [
        sw.tune(DESIGN, rmse=error, target=error, across=across, max_delta=delta, examinees=200).shortlist
        for error, across, delta in (("6pt", ("45pt", "55pt"), "2pt"), (0.6, (-0.5, 0.5), 0.2))
    ]
    assert found[0].equals(found[1])
    forecasts = [sw.evaluate_forecasts(DESIGN, target, start=2, examinees=30).tables() for target in ("3pt", 0.3)]
    assert all(forecasts[0][name].equals(table) for name, table in forecasts[1].items())


@pytest.mark.parametrize(
    ("settings", "advised"), [({"stop": "se(3)"}, "3pt"), ({"stop": "sprt(60, 0.2)"}, "60pt"), ({"cuts": 60}, "60pt")]
)
def test_a_value_that_looks_like_a_score_gets_advice_that_works(settings, advised):
    with pytest.raises(sw.DesignError, match=f"or {advised}"):
        DESIGN.replace(**settings)
    ((name, value),) = settings.items()
    assert DESIGN.replace(**{name: re.sub(advised[:-2], advised, str(value))})


def test_a_design_file_keeps_its_points_and_another_scale_moves_no_cut(tmp_path):
    made_up_items("graded").write_csv(tmp_path / "bank.csv")
    path = tmp_path / "design.toml"
    path.write_text(FILE)
    design = sw.Design.load(path)
    assert (design.stop, design.cuts_in_force) == (sw.rules.se(0.3), (-0.5, 1))
    design.replace(max_items=9).save(path)
    assert 'stop = "se(3pt)"  # agreed\ncuts = ["45pt", "60pt"]' in path.read_text()
    design.replace(scale=(100, 15)).save(path)
    again = sw.Design.load(path)
    assert (again.stop, again.cuts_in_force, again.scale) == (design.stop, design.cuts_in_force, (100, 15))


def test_a_theta_with_pt_after_it_is_refused():
    with pytest.raises(sw.DesignError, match=r"is theta -4\.94"):
        sw.Design(sw.demo_bank(), scale=(50, 10), cuts="0.6pt")

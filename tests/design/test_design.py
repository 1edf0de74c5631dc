import pickle
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.simulation.exposure import fitting
from tests.files.banks.test_loading import mutated
from tests.helpers import ROOT, made_up_bank, made_up_items, take

EVERYTHING = {
    **{"stop": "se(0.4) | interval([-1, 1])", "estimator": "ml", "selector": "mpwi", "min_items": 3, "max_items": 8},
    **{
        "standard_error": "observed",
        "ml_fallback": "step",
        "theta_range": (-4, 4),
        "prior": (0.5, 1.5),
        "start_theta": 0.3,
    },
    **{
        "first_items": ["Q2"],
        "final_estimator": "wle",
        "quadrature": 41,
        "exposure": "eligibility(0.6)",
        "name": "all",
    },
    **{"population": np.array([-1.0, 0.5]), "enemies": [("Q5", "Q6")], "pretest": ["Q9"], "scale": (50, 10)},
    "delivery": sw.Delivery(skip="wrong", labels={"next": "Weiter"}),
}
BLUEPRINT = pl.DataFrame({"TYPE": ["Number"], "CONDITION": ['area == "A"'], "LB": [2]})


def tests_of(design):
    return sw.compare(design, examinees=30, keep_tests=True).tests


tests_of.__test__ = False


@pytest.mark.parametrize(
    "changes", [{"content": {"area": {"A": 2, "B": 1, "C": 1}}}, {"blueprint": BLUEPRINT, "exposure": None}]
)
def test_a_design_survives_its_file_a_move_a_snapshot_and_pickling(tmp_path, changes):
    design = sw.Design(made_up_bank(), **EVERYTHING | changes)
    design.save(tmp_path / "first" / "design.toml")
    moved = shutil.move(tmp_path / "first", tmp_path / "second")
    for copy in (
        sw.Design.load(Path(moved) / "design.toml"),
        sw.Design.assemble(*from_snapshot(snapshot(design))),
        pickle.loads(pickle.dumps(design)),
    ):
        assert copy._own_fit == design._own_fit
        assert tests_of(copy).equals(tests_of(design))
        assert (copy.name, copy.delivery, tuple(copy.scale)) == ("all", design.delivery, (50, 10))


def test_a_saved_design_points_at_the_users_bank_and_records_how_it_was_read(tmp_path):
    made_up_items("graded").drop("D", "model").write_csv(tmp_path / "bank.csv")
    sw.Design(sw.read_bank(tmp_path / "bank.csv", D=1.7, model="gpcm"), stop="se(0.3)").save(
        tmp_path / "sub" / "design.toml"
    )
    assert '[bank]\nfile = "../bank.csv"\nmodel = "gpcm"\nD = 1.7\n' in (tmp_path / "sub" / "design.toml").read_text()


def test_a_design_file_of_format_2_keeps_opening_with_its_fit(monkeypatch):
    monkeypatch.delattr(fitting, "fit_admission")
    design = sw.Design.load(ROOT / "tests" / "data" / "format_2" / "design.toml")
    result = take(design.start(seed=1), lambda item: 1)
    assert (design.name, design.cuts_in_force) == ("kept", (0.5,))
    assert (result.items, round(result.score, 2)) == (["Q19", "Q3", "Q18", "Q30", "Q12", "Q17"], 68.02)


def test_a_new_design_takes_its_files_name_and_no_other_name_ever_changes(tmp_path):
    def name_after_saving(design, file):
        design.save(tmp_path / file)
        return sw.Design.load(tmp_path / file).name

    new = sw.Design(made_up_bank())
    assert (new.name, name_after_saving(new, "pain 2.toml")) == ("test", "pain-2")
    assert name_after_saving(new.replace(name="test"), "named.toml") == "test"
    for file, name in {"pain 2.toml": "pain-2", "named.toml": "test"}.items():
        assert name_after_saving(sw.Design.load(tmp_path / file).replace(max_items=9), "copy.toml") == name


FILE = """format = 2
name = "x"
[bank]
file = "bank.csv"
[test]
stop = "se(0.3)"
max_items = 12
theta_range = [-4, 4]
[report]
mean = 50
sd = 10
"""


@pytest.fixture
def load(tmp_path):
    made_up_items("graded", 15).write_csv(tmp_path / "bank.csv")

    def load(text):
        (tmp_path / "design.toml").write_text(text)
        return sw.Design.load(tmp_path / "design.toml")

    return load


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 2", "format = 3", "newer"),
        ("format = 2", "", "format = 2"),
        ("max_items", "max_item", "Did you mean max_items"),
        ("12", '"twelve"', "design.toml: max_items"),
        ("sd = 10", "", "report.sd is missing"),
        ("[test]", "[test", "line 5"),
        ("bank.csv", "gone.csv", "gone.csv"),
        ("se(0.3)", "se(", "design.toml: In the rule"),
    ],
)
def test_a_malformed_design_file_gets_a_clear_message(load, old, new, message):
    with pytest.raises(sw.StopwiseError, match=message):
        load(FILE.replace(old, new))


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(data=st.data())
def test_a_damaged_design_file_gives_a_design_or_our_error(load, data):
    try:
        assert load(mutated(data, FILE)).max_items > 0
    except sw.StopwiseError as error:
        assert str(error)


@pytest.mark.parametrize(
    "name", [name for name in EVERYTHING if name != "stop"] + ["blueprint", "content", "cuts", "pretest_count"]
)
@pytest.mark.parametrize("value", ["x y", -1e9, [[None]], {"k": 1}, float("nan"), object()])
def test_a_senseless_setting_raises_our_error(name, value):
    with pytest.raises(sw.StopwiseError):
        sw.Design(made_up_bank(), **{name: value})

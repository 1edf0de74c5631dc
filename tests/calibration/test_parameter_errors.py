import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.simulation.misfit import parse_misfits

OWN = "calibration_error(se=bank)"


def copies(count=2_000, **columns):
    """One made-up item, many times."""
    return pl.DataFrame({"id": [f"Q{k}" for k in range(count)], "D": 1.0} | columns)


def drawn(table, misfit=OWN):
    return parse_misfits(misfit)[0].true_bank(sw.read_bank(table), 1).parameters


@pytest.mark.parametrize(
    "columns",
    [
        {"a": 1.5, "b": 0.5, "c": 0.2, "a_se": 0.3, "b_se": 0.1, "c_se": 0.03},
        {"model": "graded", "a": 2.0, "b1": -1.0, "b2": 1.0, "a_se": 0.1, "b1_se": 0.05, "b2_se": 0.25},
        {"model": "gpcm", "a": 1.0, "b1": 0.2, "b2": 0.1, "a_se": 0.1, "b1_se": 0.2, "b2_se": 0.3},
    ],
)
def test_each_parameter_is_off_by_its_own_standard_error(columns, tmp_path):
    copies(**columns).write_csv(tmp_path / "bank.csv")
    true = drawn(tmp_path / "bank.csv")
    assert sw.read_bank(tmp_path / "bank.csv").unused_columns == []
    for name in (name[:-3] for name in columns if name.endswith("_se")):
        assert true[name].std() == pytest.approx(columns[f"{name}_se"], rel=0.07)
        assert true[name].mean() == pytest.approx(columns[name], abs=0.1 * columns[f"{name}_se"])


@pytest.mark.parametrize("sign", [1, -1])
def test_graded_thresholds_stay_in_order_and_slopes_keep_their_sign(sign):
    thresholds = {"b1": 0.0, "b2": 0.1 * sign, "b3": [0.2 * sign, None] * 100}
    true = drawn(copies(200, model="graded", a=0.5 * sign, **thresholds, a_se=1.0, b1_se=1.0, b2_se=1.0, b3_se=1.0))
    assert (sign * true["a"] > 0).all() and true["b3"].null_count() == 100
    assert np.nanmin(sign * np.diff(true["b1", "b2", "b3"].to_numpy())) > 0


def test_one_standard_error_for_all_thresholds_moves_them_together():
    true = drawn(copies(model="graded", a=2.0, b1=-1.0, b2=1.0, b_se=0.3))
    assert np.allclose(true["b2"] - true["b1"], 2) and true["b1"].std() == pytest.approx(0.3, rel=0.07)


def test_a_blank_is_exact_unless_the_item_has_no_standard_error_at_all():
    table = copies(4, a=1.5, b=0.5, b_se=[0.1, 0.1, None, None])
    true = drawn(table)
    assert true["a"][:2].to_list() == [1.5, 1.5]
    assert true[2:].equals(drawn(table, "calibration_error")[2:])


@pytest.mark.parametrize(
    ("columns", "message"), [({}, "needs a bank with standard errors"), ({"b_se": [0.1, -1]}, "item Q1: b_se")]
)
def test_missing_and_impossible_standard_errors_are_refused(columns, message):
    with pytest.raises(sw.DesignError, match=message):
        drawn(copies(2, a=1.5, b=0.5, **columns))


def test_larger_standard_errors_cost_a_study_more_coverage():
    def coverage(error):
        bank = sw.read_bank(copies(20, a=2.0, b=np.linspace(-2, 2, 20), b_se=error))
        return sw.compare(sw.Design(bank), ["items(10)"], examinees=1_000, misfit=OWN).summary["coverage"][0]

    assert coverage(1.5) < 0.9 < coverage(0.01)

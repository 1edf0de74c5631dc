"""Values on the reporting scale, where theta is meant."""

import re

import numpy as np
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from tests.helpers import simulated_responses

BANK = sw.demo_bank()


@pytest.mark.parametrize(
    ("settings", "on_theta"),
    [
        ({"stop": "se(3)", "scale": (50, 10)}, "0.3"),
        ({"stop": "se(0.3) | curtail(30)", "scale": (500, 100)}, "0.3"),
        ({"stop": "sprt(1, 2)", "scale": (50, 10)}, "0.2"),
        ({"stop": "theta_change(2)", "scale": (50, 10)}, "0.2"),
        ({"stop": "interval(60)"}, "1"),
        ({"cuts": 115, "scale": (100, 15)}, "1"),
        ({"prior": "normal(50,10)"}, "normal(0, 1)"),
        ({"prior": (60, 12)}, "normal(1, 1.2)"),
        ({"prior": "normal(5, 2)", "scale": (5, 2)}, "normal(0, 1)"),
        ({"population": "grid(20, 80, 7)"}, "grid(-3, 3, 7)"),
        ({"population": np.array([40.0, 50.0])}, "-0.5"),
        ({"start_theta": 55}, "0.5"),
        ({"theta_range": (20, 80)}, "-3 to 3"),
    ],
)
def test_a_design_refuses_them_with_the_value_on_the_theta_scale(settings, on_theta):
    with pytest.raises(sw.DesignError, match=re.escape(f"that is {on_theta}.")):
        sw.Design(BANK, **settings)


@pytest.mark.parametrize(
    "call",
    [
        lambda design: sw.compare(design, ["se(3)"]),
        lambda design: sw.compare(design, target=3),
        lambda design: sw.compare(design, population="normal(50, 10)"),
        lambda design: sw.inspect(design, 3),
        lambda design: sw.tune(design, rmse=3),
        lambda design: sw.tune(design, rmse=0.3, across=(40, 60)),
        lambda design: sw.evaluate_forecasts(design, 3),
        lambda design: sw.score(design.bank, simulated_responses(BANK, 3), prior="normal(50,10)"),
    ],
)
def test_studies_and_scoring_refuse_them(call):
    with pytest.raises(sw.DesignError, match="theta scale"):
        call(sw.Design(BANK, scale=(50, 10)))


def test_a_prior_far_outside_the_range_does_not_break_a_replay():
    design = sw.Design(BANK, prior="normal(9, 0.5)", stop="items(4)")
    assert sw.compare(design, responses=simulated_responses(BANK, 5)).summary["mean_length"][0] == 4


def test_a_stored_design_with_such_a_mistake_still_opens():
    stored = snapshot(sw.Design(BANK, stop="se(0.3)", scale=(50, 10))).replace("se(0.3)", "se(3)")
    assert sw.Design.assemble(*from_snapshot(stored)).start().next_item is not None


def test_a_design_states_one_pass_mark():
    with pytest.raises(sw.DesignError, match="Drop one"):
        sw.Design(BANK, stop="sprt(0.3, 0.4)", cuts=1)
    moved = sw.Design(BANK, cuts=0.3).replace(stop="sprt(1, 0.4)")
    assert moved.cuts is None and moved.description.endswith("cut at theta 1")

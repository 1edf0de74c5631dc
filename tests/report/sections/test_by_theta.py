import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopwise.report.sections.by_theta import first_bands, pooled_by_theta
from tests.report.studies import RULE, patients


def test_the_figure_by_theta_holds_the_most_severe_patients():
    pools, tests = pooled_by_theta(patients()).filter(rule=RULE), patients().tests.filter(rule=RULE)
    severe = tests.top_k(32, by="full_bank_theta")
    assert (pools["examinees"].sum(), pools["examinees"][-1]) == (747, 32)
    panel = patients().figure("by_theta").axes[0]
    drawn = panel.lines[0].get_ydata()[-1]
    assert drawn == pytest.approx(((severe["theta"] - severe["full_bank_theta"]) ** 2).mean() ** 0.5, abs=1e-5)
    assert (panel.get_xlabel(), panel.get_title("left")) == ("full-bank T-score", "RMSD full bank (T)")
    assert [float(text.get_text()) for text in panel.get_xticklabels()] == pytest.approx(50 + 10 * panel.get_xticks())
    assert [float(text.get_text()) for text in panel.get_yticklabels()] == pytest.approx(10 * panel.get_yticks())


@given(st.lists(st.integers(0, 40), min_size=1, max_size=15).filter(any), st.integers(1, 20))
def test_pools_hold_everyone_and_none_is_thin(counts, fewest):
    starts = first_bands(np.array(counts), fewest)
    pools = np.add.reduceat(counts, starts)
    assert starts == sorted(set(starts)) and pools.sum() == sum(counts)
    assert pools.min() >= min(fewest, sum(counts))

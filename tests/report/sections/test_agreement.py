import pytest

from tests.report.reading import section
from tests.report.studies import RULE, patients


def test_agreement_is_told_in_t_scores_while_frames_stay_in_theta():
    tests = patients().tests.filter(rule=RULE)
    difference = 10 * (tests["theta"] - tests["full_bank_theta"])
    low, high = (difference.mean() + sign * 1.959964 * difference.std() for sign in (-1, 1))
    assert f"limits of agreement from {low:.2f} to {high:.2f} T-score points" in patients().findings["agreement"]
    assert f"{(difference**2).mean() ** 0.5:.2f} T-score points" in patients().findings["short_forms"]
    assert patients().summary["agreement_lower"][0] == pytest.approx(low / 10, abs=1e-5)
    (scores,) = (table for table in section(patients(), "agreement").tables if "mean score (T)" in table.headings)
    assert scores.rows[0][1] == f"{50 + 10 * tests['theta'].mean():.2f} ±{10 * tests['theta'].std() / 747**0.5:.2f}"

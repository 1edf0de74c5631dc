import numpy as np
import pytest

import stopwise as sw
from stopwise.rules import curtail_decision, glr, interval, sprt
from tests import oracle
from tests.helpers import made_up_bank, workload


@pytest.mark.parametrize(("alpha", "beta"), [(0.05, 0.05), (0.02, 0.15)])
def test_the_sprts_error_rates_are_within_walds_bounds(alpha, beta):
    design = sw.Design(workload("3pl"), selector="cut", stop=sprt(0, 0.4, alpha, beta), min_items=1, max_items=400)
    study = sw.compare(design, population=[-0.4, 0.4], examinees=20_000)
    assert study.reasons.filter(reason="max_items")["share"].sum() < 0.001
    assert alpha / 3 < study.by_theta["false_pass"][0] <= alpha / (1 - beta)
    assert beta / 3 < study.by_theta["false_fail"][1] <= beta / (1 - alpha)


def test_curtailing_the_sprt_shortens_it_for_little_accuracy():
    design = sw.Design(workload("3pl"), selector="cut", max_items=50)
    plain, curtailed = sw.compare(design, [sprt(0, 0.1), sprt(0, 0.1) | curtail_decision(0, 0.1)]).summary.to_dicts()
    assert curtailed["mean_length"] <= 0.85 * plain["mean_length"]
    assert curtailed["accuracy"] > plain["accuracy"] - 0.005


@pytest.mark.parametrize(
    "rule", [sprt([-0.5, 0.7], 0.3, 0.1, 0.02), glr([-0.5, 0.7], 0.2, 0.1, 0.02), interval([-0.5, 0.7], 0.9)]
)
def test_stops_and_decisions_follow_the_definitions_with_two_cuts(rule):
    bank, lower, upper = made_up_bank("mixed"), np.log(0.02 / 0.9), np.log(0.98 / 0.1)
    tests = sw.compare(sw.Design(bank, min_items=1, max_items=14), rule, examinees=25, keep_tests=True).tests

    def verdicts(test, length):
        """For each cut, whether the side is clear and whether it is above."""
        pattern = oracle.Pattern(bank, bank.indexes(test["items"][:length]), test["responses"][:length])
        for cut in rule.cuts:
            if rule.name == "interval":
                theta, se = pattern.eap(601)
                yield abs(theta - cut) > 1.6449 * se, theta >= cut
            else:
                above, below = (
                    (np.linspace(cut + side * rule.delta, 6 * side, 800)[: 1 if rule.name == "sprt" else None])
                    for side in (1, -1)
                )
                statistic = pattern.log_likelihood(above).max() - pattern.log_likelihood(below).max()
                yield not lower < statistic < upper, statistic >= (lower + upper) / 2

    for test in tests.to_dicts():
        assert test["length"] == next(
            (k for k in range(1, test["length"] + 1) if all(clear for clear, _ in verdicts(test, k))), 14
        )
        assert test["decision"] == sum(above for _, above in verdicts(test, test["length"]))
    assert set(tests["decision"]) == {0, 1, 2}


def test_selection_at_the_cut_gives_its_most_informative_items():
    bank = workload("3pl")
    tests = sw.compare(sw.Design(bank, selector="cut", cuts=1), "items(5)", examinees=20, keep_tests=True).tests
    assert tests["items"].unique().to_list() == [[bank.ids[item] for item in np.argsort(-bank.information(1))[:5]]]
    with pytest.raises(sw.DesignError, match="needs a cut"):
        sw.Design(bank, selector="cut", stop="se(0.3)")


def test_accuracy_and_consistency():
    study = sw.compare(
        sw.Design(workload("3pl"), cuts=0), "items(10)", population=[0.2], examinees=8000, keep_tests=True
    )
    row, passed = study.summary.row(0, named=True), (study.tests["theta"] >= 0).mean()
    assert (row["accuracy"], row["false_fail"], row["false_pass"]) == pytest.approx((passed, 1 - passed, 0))
    assert row["consistency"] == pytest.approx(passed**2 + (1 - passed) ** 2, abs=0.02)

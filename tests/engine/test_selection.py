import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stopwise as sw
from stopwise.engine import itemsets
from stopwise.engine.block import Block, Examinees
from stopwise.engine.randomness import Purpose, examinee_keys, uniform
from stopwise.engine.ranking import ItemQuery, most_informative, ranking
from stopwise.engine.view import View
from tests import oracle
from tests.helpers import MODELS, dependent_bank, logistic_bank, made_up_bank, take

BOUNDED = ["info", "mlwi", "mpwi", "mei", "mepv", "kl", "klp", "difficulty"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(MODELS), st.sampled_from([(0.2, 1), (1, 1.02), (1, 35)]), st.integers(0, 10**6))
def test_the_short_search_finds_what_looking_at_every_item_would(model, slopes, seed):
    bank, random = made_up_bank(model, 120, slopes=slopes, negative=0.2), np.random.default_rng(seed)
    thetas, counts = np.append(random.uniform(-6, 6, 298), [-6, 6]), random.integers(1, 7, 300)
    blocked = random.random((300, 120)) < random.choice([0, 0.5, 0.97])
    search = ItemQuery(np.arange(300), counts, itemsets.packed(blocked), itemsets.empty(1, 120))
    found = most_informative(bank, ranking(bank, -6.0, 6.0), search, thetas, 6)
    for row, information in enumerate(bank.information(thetas)):
        expected = np.sort(information[~blocked[row]])[::-1][: counts[row]]
        chosen = found[row][found[row] >= 0]
        assert np.sort(information[chosen])[::-1] == pytest.approx(expected, rel=1e-12, abs=1e-290)
        assert information[chosen[-1:]] == pytest.approx(expected[-1:], rel=1e-12, abs=1e-290)


@pytest.mark.parametrize("selector", [*BOUNDED, "random"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    model=st.sampled_from([*MODELS, "mixed"]),
    slopes=st.sampled_from([(0.2, 1), (0.7, 2.5), (1, 1.02), (1, 35)]),
    choices=st.fixed_dictionaries(
        {
            "estimator": st.sampled_from(["eap", "map", "ml", "wle"]),
            "standard_error": st.sampled_from(["expected", "observed"]),
            "exposure": st.sampled_from(["none", "progressive"]),
            "spread": st.sampled_from(["no", "depends", "area"]),
            "quadrature": st.sampled_from([None, None, 21]),
            "theta_range": st.sampled_from([(-6, 6), (-2, 3)]),
        }
    ),
    seed=st.integers(0, 10**6),
)
def test_ceilings_rule_out_no_item_that_valuing_all_would_choose(selector, model, slopes, choices, seed):
    bank, random = dependent_bank(model, 120, slopes=slopes, negative=0.2), np.random.default_rng(seed)
    if selector == "info":
        choices["exposure"] = "progressive"  # Otherwise it searches the cells, as above.
    plan = sw.Design(bank, selector=selector, max_items=12, **choices)._own_arm.plan
    excluded, closed = random.random((2, 4, 120)) < random.choice([0, 0.5, 0.9], (2, 4, 1))
    excluded[:, :12] = False
    block, rows = (
        Block.start(plan, Examinees(examinee_keys(seed, np.arange(4)), itemsets.packed(excluded))),
        np.arange(4),
    )
    for _ in range(12):
        view, counts = View(block, rows), random.integers(1, 7, 4)
        query = ItemQuery(rows, counts, block.blocked, itemsets.packed(closed), block.weights())
        found = plan.controlled_selector.best(block, query, 6)
        for row, values in enumerate(plan.controlled_selector.merit(view)):
            in_order = np.argsort(-values, kind="stable")
            expected = in_order[(view.eligible[row] & ~closed[row])[in_order]][: counts[row]]
            assert found[row].tolist() == [*expected, *[-1] * (6 - len(expected))]
        # Answers at random make posteriors that are skewed, have several peaks, or lie at an end of the range.
        items = block.next_items()
        block.take(items, random.integers(bank.categories[items]))


@pytest.mark.parametrize("selector", BOUNDED)
def test_ties_go_to_the_first_item_in_the_bank(selector):
    design = sw.Design(logistic_bank(1.3, np.zeros(70)), selector=selector, stop="items(40)", max_items=40)
    result = take(design.start(), lambda item: int(item.id) % 2)
    assert result.items == [str(number) for number in range(1, 41)]


@pytest.mark.parametrize("selector", ["mlwi", "mpwi", "kl", "klp", "mepv", "mei"])
def test_criteria_on_the_default_grid_choose_what_the_oracle_does(selector):
    bank, nodes = made_up_bank("mixed", 24), np.linspace(-6, 6, 1201)
    session = sw.Design(bank, selector=selector, max_items=7).start()
    while (item := session.next_item) is not None:
        given, answers = list(session.trace.items[0]), list(session.trace.responses[0])
        if given:
            pattern, values = oracle.Pattern(bank, given, answers), {}
            weights = pattern.weights(nodes, flat=selector in ("mlwi", "kl"))
            for index in set(range(24)) - set(given):
                row = bank.parameters.row(index, named=True)
                here = oracle.log_probabilities(row, session.theta)
                after = [oracle.Pattern(bank, [*given, index], [*answers, k]) for k in range(len(here))]
                if selector in ("mlwi", "mpwi"):
                    values[index] = weights @ oracle.information(row, nodes)
                elif selector in ("kl", "klp"):
                    values[index] = weights @ (np.exp(here) * (here - oracle.log_probabilities(row, nodes))).sum(axis=0)
                elif selector == "mepv":
                    values[index] = -np.exp(here[:, 0]) @ [each.eap(301)[1] ** 2 for each in after]
                else:
                    values[index] = np.exp(here[:, 0]) @ [
                        oracle.information(row, each.mode(each.log_posterior, 61))[0] for each in after
                    ]
            assert item.id == bank.ids[max(values, key=values.get)]
        session.answer(item.id, session.length % 2)


def test_random_selection_uses_every_item_equally():
    exposure = sw.compare(sw.Design(made_up_bank(), selector="random", stop="items(10)"), examinees=8000).exposure
    assert exposure["exposure"].to_numpy() == pytest.approx(0.25, abs=0.02)


def test_first_items_start_value_and_final_estimator():
    bank = made_up_bank("logistic")
    assert sw.Design(bank, start_theta=1.5).start().next_item.id == bank.ids[bank.information(1.5).argmax()]
    design = sw.Design(bank, first_items=["Q9", "Q2"], final_estimator="wle", max_items=8)
    result = take(design.start(), lambda item: int(item.id[1:]) % 2)
    assert result.items[:2] == ["Q9", "Q2"]
    expected = oracle.Pattern(bank, bank.indexes(result.items), result.responses).estimate("wle")
    assert (result.theta, result.se) == pytest.approx(expected, abs=1e-4)


def test_random_numbers_are_uniform_and_unrelated_across_purposes_seeds_and_counters():
    keys = examinee_keys(1, np.arange(40_000))
    streams = [uniform(keys, purpose, counter) for purpose in Purpose for counter in (0, 1)]
    streams += [uniform(examinee_keys(2, np.arange(40_000)), Purpose.ANSWER), np.roll(streams[0], 1)]
    assert np.abs(np.corrcoef(streams) - np.eye(len(streams))).max() < 0.025
    assert np.abs(np.sort(streams, axis=1) - np.linspace(0, 1, 40_000)).max() < 0.012

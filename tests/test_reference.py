"""Curves, scores, next items and whole tests against catR's."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.engine.block import Block, Examinees
from stopwise.engine.view import View
from stopwise.irt.quantities import Quantity, tabulate
from tests.helpers import REFERENCE, as_row
from tests.oracle import Pattern

BANKS = {"4pl": None, "grm": "graded", "mgrm": "graded", "gpcm": "gpcm", "pcm": "gpcm", "rsm": "gpcm", "nrm": "nominal"}
SELECTORS = {"MFI": "info", "MEI_fisher": "mei", "bOpt": "difficulty"}


@cache
def bank_of(name):
    return sw.read_bank(REFERENCE / f"{name}_bank.csv", model=BANKS[name], D=1.702 if name == "4pl" else 1)


def table(name, kind):
    return pl.read_csv(REFERENCE / f"{name}_{kind}.csv", infer_schema_length=None)


def numbers(text, kind=int):
    return np.array(str(text).split(), dtype=kind)


@pytest.mark.parametrize("name", BANKS)
def test_curves(name):
    bank = bank_of(name)
    for row in table(name, "curves").iter_rows(named=True):
        item, theta = row["item"] - 1, row["theta"]
        size, first = bank.categories[item], bank.items.first_code[item]
        observed = tabulate(bank.items, Quantity.OBSERVED_INFORMATION, np.array([theta]))[0, first : first + size]
        assert bank.probabilities(theta)[item, :size] == pytest.approx([row[f"p{k}"] for k in range(size)], rel=1e-8)
        assert bank.information(theta)[item] == pytest.approx(row["fisher"], rel=1e-8)
        # catR's formula cancels where a probability is near 1: there it differs from its own `fisher` for a 2PL item.
        assert observed == pytest.approx([row[f"obs{k}"] for k in range(size)], rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("name", BANKS)
@pytest.mark.parametrize(("estimator", "column"), [("eap", "eap"), ("map", "map"), ("ml", "ml"), ("wle", "wl")])
def test_scores(name, estimator, column):
    bank, expected = bank_of(name), table(name, "scores")
    patterns = [
        as_row(bank, numbers(items) - 1, numbers(answers)) for items, answers in expected["items", "responses"].rows()
    ]
    scores = sw.score(bank, np.array(patterns), estimator=estimator)
    eap = estimator == "eap"
    np.testing.assert_allclose(scores["theta"], expected[column], rtol=0, atol=1e-4 if eap else 2e-4)
    np.testing.assert_allclose(scores["se"], expected[f"{column}_se"], rtol=0 if eap else 1e-3, atol=1e-4 if eap else 0)


@pytest.mark.parametrize("name", BANKS)
def test_next_items_and_their_values(name):
    bank, one = bank_of(name), np.array([0])
    for row in table(name, "next").iter_rows(named=True):
        criterion, items, answers = row["criterion"], numbers(row["items"]) - 1, numbers(row["responses"])
        selector = SELECTORS.get(criterion, criterion.lower())
        design = sw.Design(
            bank, selector=selector, quadrature=49, standard_error="observed" if criterion == "MEI" else "expected"
        )
        block = Block.start(design._own_arm.plan, Examinees(np.zeros(1, np.uint64)))
        for item, answer in zip(items, answers, strict=True):
            block.record(np.array([item]), np.array([answer]))
        block.theta[block.length] = row["theta"]
        value = block.plan.selector.values(View(block, one))[0, row["next_item"] - 1]
        if selector in ("mlwi", "mpwi", "kl", "klp"):
            # catR does not normalise its weights.
            nodes = np.linspace(-6, 6, 49)
            prior = np.exp(-(nodes**2) / 2) / np.sqrt(2 * np.pi) if selector in ("mpwi", "klp") else 1
            value *= np.trapezoid(np.exp(Pattern(bank, items, answers).log_likelihood(nodes)) * prior, nodes)
        elif selector == "mepv":
            value = 1 / (value + 1 / block.posterior(one).variance[0])
        elif selector == "difficulty":
            value = 1 / value - 1
        assert value == pytest.approx(row["value"], rel=2e-4 if selector == "mei" else 1e-8), row
        assert block.next_items()[0] + 1 == row["next_item"], row


@pytest.mark.parametrize(("name", "longest"), [("4pl", 25), ("grm", 15)])
def test_whole_tests_item_for_item(name, longest):
    expected = table(name, "traces")
    answers = np.array([numbers(text) for text in expected["full_responses"]])
    design = sw.Design(bank_of(name), stop="se(0.33)", min_items=1, max_items=longest)
    tests = sw.compare(design, responses=answers, keep_tests=True).tests
    assert tests["items"].list.join(" ").to_list() == expected["items"].to_list()
    for person, row in enumerate(expected.iter_rows(named=True)):
        session = design.start()
        while (item := session.next_item) is not None:
            session.answer(item.id, answers[person, int(item.id) - 1])
        np.testing.assert_allclose(session.trace.theta_history[0], numbers(row["theta_path"], float), rtol=0, atol=1e-4)
        np.testing.assert_allclose(session.trace.se_history[0], numbers(row["se_path"], float), rtol=0, atol=1e-4)

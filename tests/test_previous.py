"""An earlier result's answers are scored again under the design that follows it."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, take

BANK = made_up_bank("graded", 30)


def result_of(design, seed=1):
    """A third of the seeds give the lowest answer throughout."""
    session, random = design.start(seed), np.random.default_rng(seed)
    while item := session.next_item:
        session.answer(item, int(random.integers(2)) if seed % 3 else 0)
    return session.result


@pytest.mark.parametrize(
    "scoring",
    [
        {},
        {"estimator": "map", "prior": "normal(1, 2)"},
        {"estimator": "ml"},
        {"estimator": "wle"},
        {"final_estimator": "ml"},
        {"prior": "uniform(-4, 4)"},
    ],
    ids=str,
)
def test_a_result_of_the_same_scoring_is_taken_whatever_its_length(scoring):
    later = sw.Design(BANK, stop="items(4)", max_items=4, **scoring)
    for seed in range(6):
        before = result_of(sw.Design(BANK, stop="items(30)" if seed % 2 else "items(2)", **scoring), seed)
        assert later.start(previous=before).previous == {"theta": pytest.approx((before.theta, before.se))}


def scored(bank, answers, **settings):
    """What a bank gives those categories, by item."""
    row = [[answers.get(id, np.nan) for id in bank.ids]]
    return pytest.approx(sw.score(bank, row, first_category=0, **settings)["theta", "se"].row(0), abs=1e-5)


def test_half_of_the_answers_must_be_carried_over():
    before = result_of(sw.Design(BANK, stop="items(6)"))
    rest = dict(zip(before.items[3:], before.responses[3:], strict=True))
    assert sw.Design(BANK, leave_out=before.items[:3]).start(previous=before).previous == {"theta": scored(BANK, rest)}
    fewer = sw.Design(BANK, leave_out=before.items[:3], pretest=before.items[3:4])
    with pytest.raises(sw.DesignError, match="4 of its 6 answers"):
        fewer.start(previous=before)
    assert fewer.start(previous=(before.theta, before.se)).previous


def test_a_result_of_another_prior_is_scored_under_this_one_also_after_a_trip_through_json():
    before = result_of(sw.Design(BANK, stop="items(6)", prior="normal(2, 0.5)"))
    expected = {"theta": scored(BANK, dict(zip(before.items, before.responses, strict=True)))}
    kept = json.loads(json.dumps(asdict(before)))
    for result in (before, sw.Result(**kept), sw.Result(**kept | {"answers": []})):
        assert sw.Design(BANK).start(previous=result).previous == expected


def with_options(options, **columns):
    """The first of two items has them."""
    thresholds = {f"b{k}": [k - 2.0, k - 1.5] for k in range(1, options.count("|") + 1)}
    items = {"id": ["one", "two"], "model": "graded", "D": 1, "a": 2.0, **thresholds, "options": [options, None]}
    return sw.read_bank(pl.DataFrame(items | columns))


@pytest.mark.parametrize(
    ("options", "columns", "category"),
    [
        ("Never|Often|Always", {}, 2),
        ("Always|Never|Often", {}, 0),
        ("always |Often|Never", {"reverse": ["yes", "no"]}, 2),
        ("Never|Often|Always", {"reverse": ["yes", "no"]}, 0),
        ("Not at all|Often|All the time", {}, 2),
        ("Never|Always|Often|Seldom", {}, 1),
        ("All the time|Often|Never", {}, None),
        ("Never|Seldom|Often|All the time", {}, None),
    ],
)
def test_an_option_is_matched_by_its_label_or_if_it_was_only_reworded_by_its_place(options, columns, category):
    before = take(sw.Design(with_options("Never|Often|Always")).start(), lambda item: 2 if item.id == "one" else 1)
    later = with_options(options, **columns)
    answers = {"one": np.nan if category is None else category, "two": 1}
    if later.categories[0] > 3:
        # The second item has no labels, and another number of categories.
        answers["two"] = np.nan
    if np.isnan(list(answers.values())).all():
        with pytest.raises(sw.DesignError, match="2 of its 2 answers"):
            sw.Design(later).start(previous=before)
    else:
        assert sw.Design(later).start(previous=before).previous == {"theta": scored(later, answers)}


@pytest.mark.parametrize(
    ("then", "now", "category"), [("wrong", "missing", np.nan), ("missing", "wrong", 0), ("wrong", "no", 0)]
)
def test_a_skip_counts_as_it_would_now(then, now, category):
    session = sw.Design(BANK, stop="items(3)", delivery=sw.Delivery(skip=then)).start()
    skipped = session.next_item
    session.skip(skipped)
    before = take(session, lambda item: 1)
    answers = dict.fromkeys(before.items, 1) | {skipped.id: category}
    later = sw.Design(BANK, delivery=sw.Delivery(skip=now))
    assert later.start(previous=before).previous == {"theta": scored(BANK, answers)}


def test_answers_about_traits_that_are_no_longer_measured_are_not_missed():
    bank = sw.demo_bank("traits")
    before = result_of(sw.Design(bank, stop="separately(items(4))"))
    later = sw.Design(bank, measure="mood").start(previous=before)
    assert later.previous == {"mood": pytest.approx((before.traits["mood"].theta, before.traits["mood"].se), abs=1e-4)}

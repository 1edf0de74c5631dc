"""A retake avoids what was seen, and repeats as few items as it can."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_items, simulated_responses

ITEMS = made_up_items("logistic", 15)
IDS = ITEMS["id"].to_list()
AREA = dict(ITEMS["id", "area"].rows())
PASSAGE = {id: f"P{place // 3}" for place, id in enumerate(IDS)}


def blueprint(*rows):
    columns = ["WHAT", "CONDITION", "LB", "UB"]
    table = pl.DataFrame(rows, columns, orient="row").with_row_index("CONSTRAINT_ID")
    return table.with_columns(TYPE=pl.lit("Number"))


def take(design, seed=0, skipped=(), **starting):
    (answers,) = simulated_responses(design.bank, 1, seed).astype(int)
    session = design.start(seed, **starting)
    while item := session.next_item:
        if item.id in skipped:
            session.skip(item)
        else:
            session.answer(item, answers[design.bank.ids.index(item.id)])
    return session


def count(test, area):
    return sum(AREA[id] == area for id in test)


def in_passages(test):
    sizes = np.unique([PASSAGE[id] for id in test], return_counts=True)[1]
    return sizes.min() >= 2 and count(test, "A") >= 2


AREAS = [("Item", 'area == "A"', 3, 4), ("Item", 'area == "B"', 1, 2)]
ENEMIES = [["Q1", "Q4", "Q2"], ["Q2", "Q7"], ["Q3", "Q6", "Q10"]]
# The settings, and what they ask of a test of six items.
CONSTRAINTS = {
    "bank's size": ({}, lambda test: True),
    "randomesque": ({"exposure": "randomesque(4)"}, lambda test: True),
    "first items": ({"first_items": ["Q5"]}, lambda test: "Q5" in test),
    "content": (
        {"content": {"area": {"A": 1 / 2, "B": 1 / 3, "C": 1 / 6}}},
        lambda test: (count(test, "A"), count(test, "B")) == (3, 2),
    ),
    "blueprint and enemies": (
        {"blueprint": blueprint(*AREAS), "enemies": ENEMIES, "exposure": "randomesque(2)"},
        lambda test: (
            3 <= count(test, "A") <= 4
            and 1 <= count(test, "B") <= 2
            and all(len(set(group) & set(test)) <= 1 for group in ENEMIES)
        ),
    ),
    "passages": ({"blueprint": blueprint(("Item", "Per Stimulus", 2, 3), ("Item", 'area == "A"', 2, 6))}, in_passages),
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_the_repeats_are_as_few_as_in_any_test_that_meets_the_constraints(name):
    settings, allows = CONSTRAINTS[name]
    items = ITEMS.with_columns(passage=pl.Series(PASSAGE.values())) if name == "passages" else ITEMS
    design = sw.Design(sw.read_bank(items), stop="items(6)", min_items=6, max_items=6, **settings)
    allowed, needed = [set(test) for test in combinations(IDS, 6) if allows(test)], set()
    for seed in range(14):
        shown = np.random.default_rng(seed).choice(IDS, seed + 1, replace=False)
        seen = {id for id in IDS if PASSAGE[id] in map(PASSAGE.get, shown)} if name == "passages" else set(shown)
        result = take(design, seed, seen=shown).result
        assert set(result.items) in allowed
        assert result.repeated == len(seen & set(result.items)) == min(len(seen & test) for test in allowed)
        needed.add(result.repeated)
    assert 0 in needed and len(needed) > 2


@pytest.mark.parametrize("settings", [{}, {"blueprint": blueprint(*AREAS)}], ids=["plain", "blueprint"])
def test_somebody_who_has_seen_everything_still_gets_an_adaptive_test(settings):
    design = sw.Design(sw.read_bank(ITEMS), stop="items(6)", min_items=6, max_items=6, **settings)
    for seed in range(4):
        assert take(design, seed, seen=IDS).result.items == take(design, seed).result.items


def test_a_retake_is_not_cut_short_to_spare_repeats():
    table = blueprint(("Item", 'area == "A"', 1, 9))
    design = sw.Design(sw.read_bank(ITEMS), stop="se(0.01)", min_items=3, max_items=8, blueprint=table)
    result = take(design, seen=IDS[4:]).result
    assert (result.length, result.repeated, result.reason) == (8, 4, "max_items")
    assert set(result.items[:4]) == set(IDS[:4])


def test_a_skip_is_made_up_for_by_a_repeat_and_the_test_resumes():
    delivery = sw.Delivery(skip="missing")
    design = sw.Design(
        sw.read_bank(ITEMS), stop="items(6)", min_items=6, blueprint=blueprint(*AREAS), delivery=delivery
    )
    seen = ["Q1", "Q4"]
    assert take(design, seen=seen).result.repeated == 0
    session = take(design, skipped=["Q7"], seen=seen)
    assert (session.result.repeated, session.result.complete) == (1, True)
    assert design.start(0, seen=seen).resume(session.events).result == session.result


def test_pretest_items_are_never_repeated_and_lost_items_are_passed_over():
    design = sw.Design(sw.read_bank(ITEMS), stop="items(4)", pretest=IDS[:3], pretest_count=2)
    for seen, expected in ((["Q1", "gone"], {"Q2", "Q3"}), (["Q1", "Q2"], {"Q3"})):
        assert {event.item for event in take(design, seen=seen).events}.intersection(IDS[:3]) == expected


@pytest.mark.slow
def test_an_exposure_cap_gives_way_to_unseen_items_and_holds_among_repeats():
    design = sw.Design(sw.read_bank(ITEMS), stop="items(4)", exposure="sympson_hetter(0.4)")
    for seed in range(10):
        first = take(design, seed).result.items
        assert take(design, seed, seen=IDS).result.items == first
        assert take(design, seed, seen=IDS[4:]).result.repeated == 0

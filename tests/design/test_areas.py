from itertools import product

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.errors import DesignError
from tests.area_profiles import shares_of_verdicts
from tests.helpers import made_up_items
from tests.trait_banks import equal_correlations


def alike(size=12, **columns):
    """Made-up items that somebody at a cut of 0 gets right half the time."""
    items = {"id": [f"Q{number}" for number in range(size)], "a": 1.7, "b": 0.0, "D": 1.0, "area": "A"}
    return sw.read_bank(pl.DataFrame(items | columns))


def verdicts(design, categories):
    return list(design._areas.verdicts(np.arange(len(categories)), np.array(categories, int)))


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"),
    [(0, 0, "few"), (0, 4, "few"), (2, 2, "few"), (0, 5, "below"), (5, 0, "above"), (1, 4, "near"), (1, 9, "below")],
)
def test_a_verdict_needs_odds_of_twenty(right, wrong, verdict):
    """Five wrong answers are 13.8, 22.0 and 27.1 times as likely at 1, 1.5 and 2 below the cut, so 21 on average."""
    assert verdicts(sw.Design(alike(), cuts=0), [1] * right + [0] * wrong) == [verdict]


def test_missing_only_hard_items_is_not_called_near():
    design = sw.Design(alike(b=2.0), cuts=0)
    assert verdicts(design, [0] * 8) == ["few"]
    assert verdicts(design, [1] * 3) == ["few"] and verdicts(design, [1] * 4) == ["above"]


def test_each_cut_has_its_verdict():
    assert verdicts(sw.Design(alike(), cuts=[-2, 0, 2]), [0, 1] * 6) == ["above", "near", "below"]


@pytest.mark.parametrize("model", ["logistic", "graded", "gpcm", "nominal"])
def test_over_all_patterns_neither_side_is_called_wrongly_for_more_than_one_in_twenty(model):
    bank = sw.read_bank(made_up_items(model, 8 if model == "logistic" else 4, slopes=(1.5, 3), negative=0.3))
    design, patterns = sw.Design(bank, cuts=0), np.array(list(product(*map(range, bank.categories))))
    found = np.array([verdicts(design, pattern)[0] for pattern in patterns])
    for side, sign in (("below", 1), ("above", -1)):
        chances = bank.probabilities(sign * np.array([0, 0.2, 1, 3, -2]))[:, range(len(bank)), patterns].prod(axis=-1)
        *wrongly, rightly = chances[:, found == side].sum(axis=1)
        assert max(wrongly) <= 0.05 and rightly > 0.15


def test_the_rate_holds_when_the_test_stops_on_the_same_answers_and_a_weak_area_is_found():
    bank = alike(150, b=np.linspace(-2, 2, 150), area=list("AAAAB") * 30)
    design = sw.Design(bank, stop="interval(0)", min_items=12, max_items=60, content={"area": {"A": 0.8, "B": 0.2}})
    at_the_cut = shares_of_verdicts(design, "A", 0, 0, 1_000)
    assert at_the_cut["below"] + at_the_cut["above"] < 0.05
    assert shares_of_verdicts(design, "A", -1.5, 0, 300)["below"] > 0.85


def test_only_rows_that_ask_for_items_of_an_attribute_make_areas():
    columns = dict.fromkeys(("topic", "level", "kind", "twins", "words"), list("123") * 4)
    bank = alike(options="x|y", key=list("AB") * 6, **columns)
    rows = [
        ("Number", "", 6, 6),
        ("Number", "TOPIC", 1, 4),
        ("Number", 'topic == "1"', 1, None),
        ("Number", "level %in% c(1, 2)", 1, None),
        ("Number", 'ID %in% c("Q1", "Q2")', 1, 1),
        ("Number", 'key == "A"', 1, None),
        ("Number", "twins", None, 4),
        ("Number", "words > 1", 1, None),
        ("Number", "kind == 1 & words == 1", 1, None),
        ("Sum", "words", 1, None),
        ("Enemy", 'ID %in% c("Q3", "Q4")', None, None),
    ]
    design = sw.Design(bank, cuts=0, blueprint=pl.DataFrame(rows, ["TYPE", "CONDITION", "LB", "UB"], orient="row"))

    def names(**delivery):
        return [column.name for column in design.replace(delivery=sw.Delivery(**delivery))._areas.attributes]

    assert names() == ["topic", "level"]
    assert names(areas="Kind") == ["kind"] and names(areas=[]) == []
    with pytest.raises(DesignError, match="no attribute 'topik'"):
        names(areas=["topik"])


def test_with_several_traits_an_area_is_held_to_the_cut_that_they_share():
    items = pl.DataFrame({"a": 1.7, "b": 0.0, "D": 1.0, "trait": list("xy") * 8})
    bank = sw.read_bank(items, traits="trait", correlations=pl.DataFrame(equal_correlations(2, 0.5), ["x", "y"]))
    for settings in ({}, {"overall": "equal"}):
        assert verdicts(sw.Design(bank, cuts=0, **settings), [0] * 5) == ["below"]
    assert sw.Design(bank, stop="each(interval(0), traits='x') & each(interval(1), traits='y')")._areas.cuts == ()

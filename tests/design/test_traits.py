"""Each trait's own title, explanation, direction and sides. All parameters are made up."""

import json
import tomllib

import polars as pl
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from tests.helpers import take

BANK = sw.demo_bank("traits")
RISING = ["well", "ill"]
OWN = {"mood": {"title": "Good spirits", "about": "How you feel.", "higher_is": "better", "sides": ["low", "fine"]}}
WORSE = {name: {"higher_is": "worse"} for name in ("worry", "tension")}


def design(traits=None, languages=None, bank=BANK, **settings):
    delivery = sw.Delivery(traits=traits or {}, languages=languages or {}, show_score=True)
    return sw.Design(bank, **{"cuts": 0, "max_items": 12} | settings, delivery=delivery)


def highest(design):
    return take(design.start(seed=1), lambda item: item.categories - 1)


def sides(design):
    return {name: trait.side for name, trait in highest(design).traits.items()}


def test_each_trait_is_named_by_its_own_sides_live_in_scoring_and_after_saving(tmp_path):
    chosen, expected = design(OWN | WORSE, sides=RISING), {"mood": "fine", "worry": "ill", "tension": "ill"}
    assert sides(chosen) == expected
    answers = pl.DataFrame({id: [0, BANK.item(id).categories - 1] for id in BANK.ids})
    assert sw.score(chosen, answers, first_category=0)["side"].to_list() == [
        "low",
        "well",
        "well",
        "fine",
        "ill",
        "ill",
    ]
    chosen.save(tmp_path / "d.toml")
    assert sides(sw.Design.load(tmp_path / "d.toml")) == expected
    assert sides(sw.Design.assemble(*from_snapshot(snapshot(chosen)))) == expected


def test_a_study_names_sides_only_if_every_trait_has_the_same():
    def columns(design):
        return sw.compare(design, "items(12)", examinees=10, keep_tests=True).tests.columns

    assert "side" in columns(design(sides=RISING, same_direction=True))
    assert "side" not in columns(design(OWN | WORSE, sides=RISING))


@pytest.mark.parametrize(
    ("traits", "settings"),
    [({}, {}), (WORSE, {}), (WORSE | {"mood": {"higher_is": "better"}}, {"same_direction": True})],
)
def test_one_list_is_refused_unless_the_traits_are_said_to_run_the_same_way(traits, settings):
    with pytest.raises(sw.DesignError, match="bands of mood, worry, tension alike"):
        design(traits, sides=RISING, **settings)


def test_one_list_serves_traits_that_run_the_same_way_and_a_lone_trait():
    assert set(sides(design(WORSE | {"mood": {"higher_is": "worse"}}, sides=RISING)).values()) == {"ill"}
    assert set(sides(design(sides=RISING, same_direction=True)).values()) == {"ill"}
    assert sides(design(sides=RISING, measure=["mood"])) == {"mood": "ill"}


def test_a_test_of_one_trait_and_an_overall_score_have_tables_too():
    assert highest(design({"tiredness": {"sides": ["rested", "tired"]}}, bank=sw.demo_bank())).side == "tired"
    assert highest(design({"overall": {"sides": ["calm", "upset"]}}, overall="equal")).side == "upset"


def test_format_1_keeps_one_list_for_all_traits_and_says_so_on_saving(tmp_path):
    path, new = tmp_path / "d.toml", design(sides=RISING, same_direction=True)
    new.save(path)
    path.write_text(path.read_text().replace("format = 2", "format = 1").replace("same_direction = true\n", ""))
    stored = json.loads(snapshot(new))
    stored["design"]["format"] = 1
    del stored["design"]["test"]["same_direction"]
    old = sw.Design.load(path)
    assert highest(old) == highest(sw.Design.assemble(*from_snapshot(json.dumps(stored)))) == highest(new)
    old.save(path)
    assert tomllib.loads(path.read_text())["test"]["same_direction"] is True


def test_a_translation_falls_back_part_by_part_and_what_is_left_is_named():
    chosen = design(OWN, {"ar": {"traits": {"mood": {"title": "المزاج"}}}})
    shown = chosen.presentation("ar").trait("mood")
    assert shown["title"] == {"text": "المزاج", "language": "ar", "direction": "rtl"}
    assert shown["about"] == {"text": "How you feel.", "language": "en", "direction": "ltr"}
    assert any("the sides of mood and about of mood." in each for each in chosen.untranslated())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"traits": {"moood": {}}}, "mood"),
        ({"traits": {"a": {}, "b": {}}, "bank": sw.demo_bank()}, "called 'b'"),
        ({"traits": {"mood": {"titel": "x"}}}, "title"),
        ({"traits": {"mood": "Mood"}}, "traits.mood must be a dictionary"),
        ({"traits": {"mood": {"higher_is": "good"}}}, "better"),
        ({"traits": {"mood": {"sides": ["a", "b", "c"]}}}, "sides of mood needs 2 names"),
        ({"traits": OWN, "languages": {"de": {"traits": {"mood": {"sides": ["a"]}}}}}, "mood in de must be as many"),
        ({"languages": {"de": {"traits": {"mood": {"higher_is": "worse"}}}}}, "higher_is is not a setting"),
    ],
)
def test_mistakes_are_refused(given, message):
    with pytest.raises(sw.DesignError, match=message):
        design(**given)


def test_a_design_with_words_for_its_overall_score_can_be_studied_without_it():
    delivery = sw.Delivery(traits={"overall": {"title": "Distress"}})
    design = sw.Design(sw.demo_bank("traits"), overall="equal", delivery=delivery)
    assert sw.inspect(design, examinees=20).study.traits == design.bank.traits

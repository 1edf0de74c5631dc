"""Items that are always asked, and alerts."""

import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_items, real
from tests.promises.features import BLUEPRINT, Case

OPTIONS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
SAFETY = {"name": "safety", "item": "SAFE", "options": ["Often", "Always"], "message": "Please call us."}
HIGH = {"name": "high", "score_above": 60, "message": "Please book a visit."}


def clinic_items(size=30):
    """Made-up items, and SAFE, which has no parameters."""
    rows = made_up_items("graded", size).select("id", "model", "D", "a", "area", "b1")
    rows = rows.with_columns(**{f"b{k + 1}": pl.col("b1") + 0.7 * k for k in (1, 2, 3)})
    rows = pl.concat([rows, pl.DataFrame({"id": ["SAFE"]})], how="diagonal")
    french = {
        "text_fr": "Énoncé " + pl.col("id"),
        "options_fr": pl.lit("Jamais|Rarement|Parfois|Souvent|Toujours"),
    }
    return rows.with_columns(text="Question " + pl.col("id"), options=pl.lit("|".join(OPTIONS)), **french)


def clinic(alerts=(SAFETY, HIGH), delivery=None, items=None, **settings):
    usual = {"name": "clinic", "always": ["SAFE", "Q7"], "stop": "se(0.4)", "max_items": 10, "scale": (50, 10)}
    bank = sw.read_bank(clinic_items() if items is None else items)
    return sw.Design(bank, **usual | settings, delivery=sw.Delivery(alerts=alerts, **delivery or {}))


def take(session, usual=0, **answers):
    """The items that were shown. An answer of None is a skip."""
    while item := session.next_item:
        answer = answers.get(item.id, usual)
        session.skip(item) if answer is None else session.answer(item, min(answer, item.categories - 1))
    return [event.item for event in session.events]


@pytest.mark.parametrize("always", [["SAFE", "Q7"], ["Q7", "SAFE", "Q2"]])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stop": "se(0.9)", "min_items": 1},
        {"stop": "promis_screener()"},
        {"stop": "items(2)"},
        {"selector": "random", "exposure": "randomesque(5)"},
        {"exposure": "eligibility(0.6)", "max_items": 6},
        {"content": {"area": {"A": 0.1, "B": 0.1, "C": 0.8}}, "max_items": 8},
        {"blueprint": BLUEPRINT, "max_items": 8},
        {"first_items": ["Q9", "Q7"], "pretest": ["Q3"]},
    ],
)
def test_they_come_first_whatever_the_design_and_the_person(always, settings):
    design = clinic(always=always, **settings)
    for how in ({}, {"exclude": always}, {"seen": always}, {"seen": ["Q1", "Q7"]}, {"previous": (2, 0.3)}):
        session = design.start(1, **how)
        shown = take(session)
        assert set(shown[: len(always)]) == set(always) and len(set(shown)) == len(shown)
        assert "SAFE" not in session.result.items and session.result.items[0] == "Q7"
        assert session.result.always == dict.fromkeys(always, "Never")
        assert not session.result.repeated


def test_they_keep_their_order():
    assert take(clinic(always=["Q7", "SAFE", "Q2"]).start(1))[:3] == ["Q7", "SAFE", "Q2"]


@pytest.mark.parametrize("skip", ["missing", "wrong"])
@pytest.mark.parametrize("settings", [{}, {"max_items": 2, "min_items": 2}, {"blueprint": BLUEPRINT, "max_items": 8}])
def test_a_skipped_one_is_unanswered_and_the_test_goes_on(skip, settings):
    never = SAFETY | {"item": "Q7", "options": ["Never"]}
    session = clinic([never], {"skip": skip}, always=["Q7", "SAFE", "Q2"], **settings).start(1)
    take(session, 2, SAFE=None, Q7=None)
    assert session.result.always == {"Q7": None, "SAFE": None, "Q2": "Sometimes"}
    assert session.result.complete and session.result.alerts == []


@pytest.mark.parametrize("on_time_out", ["no_decision", "rest_wrong"])
def test_one_that_was_never_reached_is_unanswered(on_time_out):
    never = SAFETY | {"item": "Q7", "options": ["Never"]}
    session = clinic([never], {"time_limit": 9, "on_time_out": on_time_out, "kind": "exam"}).start(1)
    session.time_out()
    assert session.result.always == {"SAFE": None, "Q7": None} and session.result.alerts == []


def test_an_alert_is_raised_at_once_and_outlasts_a_time_out_and_a_resumption():
    design = clinic([SAFETY])
    session = design.start(1)
    assert session.alerts == []
    session.answer("SAFE", 3)
    assert session.alerts == design.start(1).resume(session.events).alerts == ["safety"]
    assert design.start(1).resume(session.events).next_item.id == "Q7"
    session.time_out()
    assert session.result.alerts == ["safety"] and session.result.always == {"SAFE": "Often", "Q7": None}


def test_options_are_named_by_their_text_in_a_reversed_item():
    items = clinic_items().with_columns(reverse=pl.lit("yes"))
    for place, option in enumerate(OPTIONS):
        session = clinic([SAFETY], items=items).start(1)
        take(session, SAFE=session.next_item.category(place))
        assert session.result.always["SAFE"] == option and bool(session.alerts) == (option in SAFETY["options"])


def test_a_score_raises_an_alert_at_the_end_even_of_an_incomplete_test():
    design = clinic([HIGH, {"name": "low", "score_below": 40}], always=[])
    for answer, alerts in ((0, ["low"]), (2, []), (4, ["high"])):
        session = design.start(1)
        take(session, answer)
        assert session.alerts == session.result.alerts == alerts
    session = design.start(1)
    for _ in range(3):
        session.answer(session.next_item, 4)
    assert session.alerts == []
    session.time_out()
    assert session.result.alerts == ["high"] and not session.result.complete


@pytest.mark.parametrize("traits", ["each", "together", "overall"])
def test_with_several_traits(traits):
    design = Case(traits=traits).design
    alerts = [HIGH | {"name": name, "trait": name} for name in design._own_arm.plan.scores]
    session = design.replace(always=["Q7", "Q8"], delivery=sw.Delivery(alerts=alerts)).start(1)
    assert take(session, 4)[:2] == ["Q7", "Q8"]
    assert session.alerts == [alert["name"] for alert in alerts]


@pytest.mark.parametrize(
    ("traits", "changes", "message"),
    [
        ("each", {"delivery": sw.Delivery(alerts=[HIGH])}, "one of these as its trait: x, y, z"),
        ("each", {"always": ["Q1", "Q2"], "items_per_trait": (1, 1)}, "do not fit"),
        ("each", {"always": ["Q1", "Q2", "Q3"], "max_items": 6}, "do not fit"),
        ("each", {"always": ["Q1"], "measure": ["y"]}, "no slope on a measured trait"),
        ("together", {"always": ["Q1", "Q4"]}, "must be of one trait"),
    ],
)
def test_conflicts_with_the_traits_are_refused(traits, changes, message):
    with pytest.raises(sw.DesignError, match=message):
        Case(traits=traits).design.replace(**changes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"always": ["Q7"]}, "SAFE, which might not be asked"),
        ({"always": ["SAFE", "Q99"]}, "'Q99', which is not in"),
        ({"always": ["SAFE", "SAFE"]}, "twice"),
        ({"pretest": ["SAFE"]}, "pretest"),
        ({"leave_out": ["Q7"]}, "both always and leave_out"),
        ({"leave_out": ["SAFE"]}, "both always and leave_out"),
        ({"always": ["SAFE", "Q1", "Q2"], "enemies": [["Q1", "Q2"]]}, "enemies"),
        ({"always": ["SAFE", "Q1", "Q2"], "max_items": 1}, "always items, but max_items is 1"),
        ({"always": ["SAFE", "Q1", "Q2"], "stop": "se(0.3) | items(1)"}, "would end a test before"),
        ({"always": ["SAFE", "Q3", "Q6"], "blueprint": BLUEPRINT, "max_items": 4}, "always"),
        ({"alerts": [SAFETY | {"options": ["Oftn"]}]}, "'Oftn', but SAFE has Never | Rarely"),
        ({"alerts": [SAFETY | {"options": []}]}, "a list of options"),
        ({"alerts": [SAFETY | {"options": "Often"}]}, "a list of options"),
        ({"alerts": [SAFETY | {"mesage": "Hi"}]}, "It has .*mesage"),
        ({"alerts": [SAFETY | {"score_above": 60}]}, "or else one of"),
        ({"alerts": [SAFETY, SAFETY]}, "same name"),
        ({"alerts": [{"score_above": 60}]}, "alert's name"),
        ({"alerts": SAFETY}, "list of dictionaries"),
        ({"alerts": [HIGH | {"trait": "mood"}]}, "as its trait"),
        ({"alerts": [HIGH | {"score_above": "60"}]}, "score_above of high"),
        ({"alerts": [HIGH | {"score_above": 1.5}]}, "read as T-score"),
        ({"scale": None}, "read as theta"),
        ({"delivery": {"languages": {"fr": {"alerts": {"safty": "Appelez."}}}}}, "translates safty"),
        ({"items": clinic_items().with_columns(key=pl.when(id="SAFE").then(pl.lit("Never")))}, "has a key"),
    ],
)
def test_mistakes_are_refused(settings, message):
    with pytest.raises(sw.DesignError, match=message):
        clinic(**settings)


def test_they_are_saved_and_loaded(tmp_path):
    design = clinic(delivery={"languages": {"fr": {"alerts": {"safety": "Appelez."}}}})
    design.save(tmp_path / "clinic.toml")
    loaded = sw.Design.load(tmp_path / "clinic.toml")
    assert (loaded.always, loaded.delivery) == (design.always, design.delivery)
    loaded.replace(delivery=sw.Delivery(alerts=[HIGH])).save(tmp_path / "clinic.toml")
    assert sw.Design.load(tmp_path / "clinic.toml").delivery.alerts == [HIGH]


def test_studies_count_them_all():
    study = sw.compare(
        clinic(), ["items(5)", "se(0.4)"], examinees=50, seed=1, keep_tests=True, short_forms=[3, ["Q1"]]
    )
    lengths, tests = dict(study.summary["rule", "mean_length"].rows()), study.tests
    assert (lengths["items(5)"], lengths["short_form(3)"], lengths["short_form(Q1)"]) == (6, 4, 3)
    assert lengths["se(0.4)"] == pytest.approx(tests.filter(rule="se(0.4)")["total_length"].mean())
    assert study.lengths.filter(pl.col("share") > 0, rule="items(5)")["length"].to_list() == [6]
    assert set(tests["items"].list.first()) == {"Q7"}


def test_a_rule_is_held_against_a_fixed_test_of_the_same_whole_length():
    study = sw.compare(clinic(stop=None), examinees=50, seed=1)
    lengths = dict(study.summary["rule", "mean_length"].rows())
    assert study.twins and all(abs(lengths[rule] - lengths[twin]) <= 0.5 for rule, twin in study.twins.items())


@pytest.mark.parametrize(("answers", "length"), [((0, 0), 2), ((0, 4), 4), ((4, 0), 4)])
def test_denying_a_safety_item_does_not_end_a_screener(answers, length):
    session = clinic(stop="all_lowest(1) | items(4)").start(1)
    for answer in (0, *answers):
        session.answer(session.next_item, answer)
    take(session)
    assert session.result.length == length


def test_everybody_real_is_asked_under_the_promis_rule():
    table = pl.read_csv(real("promis_depression/dat_DeCESD_v2.csv")).select(pl.col("^EDDEP.*$") - 1).drop_nulls()
    bank, item = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1), "EDDEP39"
    plain = sw.Design(bank, stop="promis_standard()")
    alert = {"name": "safety", "item": item, "options": [2, 3, 4]}
    safe = plain.replace(always=[item], delivery=sw.Delivery(alerts=[alert]))
    endorsed, missed = 0, 0
    for answers in table.iter_rows(named=True):
        session = safe.start(1)
        assert take(session, **answers)[0] == item
        assert bool(session.result.alerts) == (answers[item] >= 2)
        endorsed += answers[item] >= 2
        missed += answers[item] >= 2 and item not in take(plain.start(1), **answers)
    assert (endorsed, missed) == (57, 52)

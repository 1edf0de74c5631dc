"""From answers to a bank. All parameters here are made up."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import stopwise as sw
from stopwise.cli import app
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.calibration import simulated
from tests.calibration.test_stored_answers import take
from tests.helpers import made_up_bank, real, simulated_responses

IDS = [f"Q{number}" for number in range(1, 11)]
SLOPES, LOCATIONS = np.linspace(1.2, 2.1, 10), np.linspace(-1, 1, 10)
OPTIONS = "Never|Seldom|Often|Always"


def answers(steps=(-1, 0, 1), people=800, seed=0, mean=0.0, shift=0.0, first=1):
    rng = np.random.default_rng(seed)
    theta = rng.normal(mean, size=(people, 1))
    latent = theta - LOCATIONS - shift + rng.logistic(size=(people, 10)) / SLOPES
    return pl.DataFrame((latent[..., None] > np.array(steps)).sum(axis=2) + first, IDS, orient="row")


def scores(**settings):
    return answers(steps=(0,), first=0, **settings)


def true_bank(count=10, D=1.0):
    return sw.read_bank(pl.DataFrame({"id": IDS, "a": SLOPES / D, "b": LOCATIONS}).head(count), D=D)


def checks_of(fit, id):
    return fit.findings.filter(pl.col("items").list.contains(id))["check"].to_list()


def why(fit, id):
    return " ".join(fit.findings.filter(pl.col("items").list.contains(id))["why"])


def saved(fit, tmp_path):
    fit.save_bank(tmp_path / "bank.csv")
    bank = sw.read_bank(tmp_path / "bank.csv")
    assert (bank, bank.wording) == (fit.bank, fit.bank.wording)
    return bank


def run(*words):
    result = CliRunner().invoke(app, ["calibrate", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_the_parameters_are_recovered_and_the_bank_reads_back(tmp_path):
    fit = sw.calibrate(answers())
    assert ((fit.items["a"] - SLOPES).abs() < 3.5 * fit.items["a_se"]).all()
    assert ((fit.items["b2"] - LOCATIONS).abs() < 3.5 * fit.items["b2_se"]).all()
    assert repr(fit).startswith("The checks found nothing.")
    assert saved(fit, tmp_path).attribute("b2_se").cast(pl.Float64).equals(fit.items["b2_se"])


def test_wide_and_long_files_and_arrays_agree():
    wide = answers(people=200).with_row_index("person")
    long = wide.unpivot(index="person", variable_name="item", value_name="response")
    array = sw.calibrate(wide.drop("person").to_numpy() - 1, items=IDS)
    assert sw.calibrate(wide).bank == sw.calibrate(long).bank == array.bank


def test_columns_about_people_are_named_and_not_calibrated():
    rows = pl.int_range(pl.len())
    table = answers().with_columns(id=rows, sex=rows % 2, years=rows % 60, seen=pl.lit("2020-01-02"), group=rows % 3)
    fit = sw.calibrate(table)
    assert fit.bank.ids == IDS
    assert "columns not used: sex, years, seen, group" in fit.notes[0]


@pytest.mark.parametrize(("heading", "values"), [("smoker", 2), ("Q11", 2), ("Q11", 60)])
def test_a_column_that_may_be_no_item_is_asked_about(heading, values):
    table = answers().with_columns((pl.int_range(pl.len()) % values + 1).alias(heading))
    with pytest.raises(sw.ResponseError, match=heading) as asked:
        sw.calibrate(table)
    assert sw.calibrate(table, **asked.value.suggestions[0].settings).bank.ids == IDS


@pytest.mark.parametrize("code", [99, 9, -9, 0])
def test_a_code_for_no_answer_is_asked_about(code):
    skipped = np.random.default_rng(1).random((800, 10)) < 0.04
    table = pl.DataFrame(np.where(skipped, code, answers().to_numpy()), IDS, orient="row")
    with pytest.raises(sw.ResponseError) as asked:
        sw.calibrate(table)
    blank = sw.calibrate(table.select(pl.all().replace(code, None)))
    assert sw.calibrate(table, **asked.value.suggestions[0].settings).bank == blank.bank


def test_a_real_zero_is_not_asked_about():
    assert sw.calibrate(answers(first=0)).bank == sw.calibrate(answers()).bank


@pytest.mark.parametrize("model", ["graded", "gpcm", "pcm"])
@pytest.mark.parametrize(("unused", "instead"), [(1, 2), (2, 3), (4, 3)])
def test_an_unused_category_keeps_its_option(model, unused, instead, tmp_path):
    table = answers().with_columns(pl.col("Q5").replace(unused, instead))
    fit = sw.calibrate(table, model, items=pl.DataFrame({"id": IDS, "options": OPTIONS}))
    assert f"Q5 ({OPTIONS.split('|')[unused - 1]})" in why(fit, "Q5")
    bank = saved(fit, tmp_path)
    assert [bank.item("Q5").category(option) for option in range(4)] == [0, 1, 2, 3]
    shares = bank.probabilities(np.random.default_rng(0).normal(size=4_000))[:, 4].mean(axis=0)
    assert shares == pytest.approx(fit.counts.filter(id="Q5")["share"].to_numpy(), abs=0.03)
    assert 0 < shares[unused - 1] < 0.003


def test_without_options_a_short_scale_is_pointed_out():
    fit = sw.calibrate(answers().with_columns(pl.col("Q5").replace(4, 3)))
    assert "Q5 (highest answer 3)" in why(fit, "Q5")


@pytest.mark.parametrize("model", ["1pl", "2pl", "3pl"])
def test_hopeless_items_are_left_out_by_name(model):
    rare = pl.when(pl.int_range(pl.len()) < 20).then("Q3")
    fit = sw.calibrate(scores().with_columns(Q1=1, Q6=1 - pl.col("Q6"), Q3=rare), model)
    assert [checks_of(fit, id) for id in ("Q1", "Q3", "Q6")] == [["no variation"], ["too few answers"], ["backwards"]]
    assert set(IDS) - set(fit.bank.ids) == {"Q1", "Q3", "Q6"}
    assert fit.finding.endswith("Left out: Q1, Q3, Q6.")


@pytest.mark.parametrize("table", [answers(), scores() + 1], ids=["ratings", "scores"])
@pytest.mark.parametrize(
    "copy",
    [pl.col("Q5"), pl.max("Q5") + 1 - pl.col("Q5"), pl.when(pl.int_range(pl.len()) > 9).then("Q5")],
    ids=["exact", "reversed", "with blanks"],
)
def test_a_copied_column_is_left_out_and_changes_nothing(table, copy):
    fit = sw.calibrate(table.with_columns(Q11=copy))
    assert checks_of(fit, "Q11") == ["copy"]
    assert fit.bank == sw.calibrate(table).bank


def test_a_reversed_item_is_served_reversed(tmp_path):
    table = answers().with_columns(Q2=5 - pl.col("Q2"))
    assert checks_of(sw.calibrate(table), "Q2") == ["backwards"]
    bank = saved(sw.calibrate(table, reverse=["Q2"]), tmp_path)
    assert bank == sw.calibrate(answers()).bank
    assert (bank.item("Q2").category(0), bank.item("Q1").category(0)) == (3, 0)


def test_the_direction_is_in_doubt_when_half_of_the_items_run_backwards():
    fit = sw.calibrate(answers().with_columns(-pl.col(IDS[::2]) + 5))
    assert fit.findings.filter(pl.col("id").is_null())["check"].to_list() == ["direction"]


def test_a_wrong_key_is_found_and_the_right_one_named(tmp_path):
    wrong = np.random.default_rng(2).choice(list("ACD"), (800, 10))
    letters = pl.DataFrame(np.where(scores().to_numpy(), "B", wrong), IDS, orient="row")
    items = pl.DataFrame({"id": IDS, "text": "Which?", "options": "one|two|three|four", "key": list("BBBBCBBBBB")})
    fit = sw.calibrate(letters, "2pl", items=items)
    assert "the ablest people chose B" in why(fit, "Q5")
    assert fit.counts.filter(id="Q1")["count"].to_list() == [(letters["Q1"] == each).sum() for each in "ABCD"]
    assert saved(fit, tmp_path).item("Q1") == sw.Item("Q1", 2, "Which?", ("one", "two", "three", "four"), 1)


def test_an_export_is_rescored_by_a_corrected_key():
    chosen = pl.DataFrame(np.where(scores().to_numpy(), 1, 2), IDS, orient="row").with_row_index("id")
    export = chosen.unpivot(index="id", variable_name="item", value_name="response")
    export = export.with_columns(kind=pl.lit("answer"), category=(pl.col("response") == 2).cast(pl.Int8))
    fit = sw.calibrate(export, items=pl.DataFrame({"id": IDS, "options": "one|two|three", "key": "B"}))
    assert fit.bank == sw.calibrate(scores()).bank
    assert fit.counts.filter(id="Q1")["count"].to_list() == [0, scores()["Q1"].sum(), 800 - scores()["Q1"].sum()]


def test_the_table_can_give_anchors_a_key_but_not_change_it(tmp_path):
    letters = scores().select(pl.all().replace_strict([0, 1], ["A", "B"]))
    items = pl.DataFrame({"id": IDS, "key": "B"})
    bank = saved(sw.calibrate(letters, items=items, anchors=true_bank(5)), tmp_path)
    with pytest.raises(sw.BankError, match="Q1 is scored one way"):
        sw.calibrate(letters, items=items.with_columns(key=pl.lit("A")), anchors=bank)


def test_models_can_be_mixed(tmp_path):
    table = answers().with_columns(scores().select(IDS[:4]) + 1)
    models = ["3pl", "2pl", "2pl", "2pl", "gpcm", "gpcm", None, None, None, None]
    fit = sw.calibrate(table, items=pl.DataFrame({"id": IDS, "model": models}))
    assert fit.items["model"].to_list() == [each or "graded" for each in models]
    assert saved(fit, tmp_path).categories.tolist() == [2] * 4 + [4] * 6


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (answers(people=30), {}, "30 people, and at least 100"),
        (answers(), {"model": "2pl"}, "more than right and wrong"),
        (answers(), {"model": "2p"}, "Did you mean 2pl"),
        (answers(), {"items": IDS[:2]}, "no item could be calibrated"),
        (answers(), {"items": [f"Q{number}" for number in range(2_001)]}, "the limit is 2,000"),
        (answers(), {"traits": "trait"}, "table of items"),
        (answers().to_numpy(), {}, "first_category=1"),
        (scores().rename(lambda id: f"N{id}"), {"anchors": true_bank()}, "NQ1: 0 people answered both"),
        (answers(), {"by": "sex"}, "no column 'sex'"),
        (answers().select(pl.all().replace_strict(range(1, 5), list("ABCD"))), {}, "its key or options"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(table, settings, message):
    with pytest.raises(sw.StopwiseError, match=message):
        sw.calibrate(table, **settings)


@pytest.mark.parametrize("anchors", [None, true_bank(4)])
def test_items_that_nothing_links_are_left_out(anchors):
    early = pl.int_range(pl.len()) < 400
    table = scores().select(pl.when(early).then(pl.col(IDS[:6])), pl.when(~early).then(pl.col(IDS[6:])))
    fit = sw.calibrate(table, anchors=anchors)
    assert fit.bank.ids == IDS[:6]
    assert checks_of(fit, "Q7") == ["not linked"]


def test_new_items_land_on_the_anchors_scale_and_a_drifted_anchor_is_freed(tmp_path):
    anchors = true_bank(7, D=1.7)
    fit = sw.calibrate(scores(people=2_000, mean=0.5, shift=0.8 * (np.arange(10) == 3)), anchors=anchors)
    assert fit.items["status"].to_list() == [*["estimated"] * 3, "freed", *["anchor"] * 6]
    assert fit.population.row(0)[2:] == pytest.approx((0.5, 1), abs=0.1)
    bank = saved(fit, tmp_path).parameters
    assert bank["b"].to_numpy() == pytest.approx(LOCATIONS + 0.8 * (np.arange(10) == 3), abs=0.15)
    assert bank["a"].to_numpy() == pytest.approx(SLOPES / 1.7, rel=0.2)
    assert bank["a"][:3].equals(anchors.parameters["a"][:3])


def test_a_few_people_do_not_link_new_items_to_the_anchors():
    rows = pl.int_range(pl.len())
    table = scores().select(pl.when(rows < 403).then(pl.col(IDS[:6])), pl.when(rows >= 400).then(pl.col(IDS[6:])))
    assert sw.calibrate(table, anchors=true_bank(6)).bank.ids == IDS[:6]


def test_an_item_that_is_hardly_ever_answered_with_others_gets_no_estimate():
    rows = pl.int_range(pl.len())
    table = scores().select(pl.when(rows <= 400).then(pl.col(IDS[:9])), pl.when(rows >= 400).then("Q10"))
    assert sw.calibrate(table).bank.ids == IDS[:9]


def test_anchors_of_every_model_are_written_back_unchanged(tmp_path):
    whole = made_up_bank("mixed", size=16, slopes=(1.0, 2.0))
    anchors = whole.of_items(np.arange(1, 16))
    fit = sw.calibrate(simulated_responses(whole, 600), items=whole.ids, anchors=anchors)
    assert saved(fit, tmp_path).of_items(np.arange(15)) == anchors


def test_too_many_parameters_are_refused_before_any_fit():
    ratings = np.random.default_rng(0).integers(0, 11, (100, 500))
    with pytest.raises(sw.DesignError, match="the limit is 5,000"):
        sw.calibrate(ratings, first_category=0)


def test_anchors_alone_are_checked_for_drift():
    assert sw.calibrate(scores(), anchors=true_bank()).bank == true_bank()


def test_traits_get_their_correlation_and_can_be_anchors(tmp_path):
    rng = np.random.default_rng(3)
    theta = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 1_000).repeat(5, axis=1)
    table = pl.DataFrame(np.digitize(theta + rng.logistic(size=theta.shape) / 2, [-1, 0, 1]), IDS, orient="row")
    items = pl.DataFrame({"id": IDS, "domain": ["pain"] * 5 + ["sleep"] * 5})
    first = saved(sw.calibrate(table, items=items[1:9], traits="domain"), tmp_path)
    assert first.structure.covariance[0, 1] == pytest.approx(0.6, abs=0.08)
    later = saved(sw.calibrate(table, items=items, traits="domain", anchors=first), tmp_path / "later")
    assert (later.ids, later.traits) == ([*IDS[1:9], "Q1", "Q10"], ("pain", "sleep"))
    assert later.structure.directions[-2:].tolist() == [[1, 0], [0, 1]]
    assert later.attribute("a_se")[:8].equals(first.attribute("a_se"))


@pytest.mark.parametrize("long", [False, True])
def test_groups_come_from_a_column(long):
    parts = (
        scores().with_columns(arm=pl.lit("a")),
        scores(seed=1, shift=np.arange(10) == 4).with_columns(arm=pl.lit("b")),
    )
    table = pl.concat(parts).with_row_index("id")
    if long:
        table = table.unpivot(index=["id", "arm"], variable_name="item", value_name="response")
    assert sw.calibrate(table, by="arm").findings.filter(check="dif")["id"].to_list() == ["Q5"]


def test_the_command_says_what_needs_attention_first_and_guards_its_files(tmp_path):
    file, other, bank = (tmp_path / name for name in ("answers.csv", "other.csv", "bank.csv"))
    for path in (file, other):
        answers().with_columns(Q1=1).write_csv(path)
    printed = run(file, "--write-bank", bank, "--report", tmp_path / "fit.html", "--out", tmp_path / "tables")
    assert printed.splitlines()[1].startswith("10.0%  Left out of the bank for lack of variation: Q1 (all 800 people")
    assert "all 800 people" in (tmp_path / "fit.html").read_text()
    run(file, "--items", "Q2,Q3,Q4", "--write-bank", bank)
    assert sw.read_bank(bank).ids == ["Q2", "Q3", "Q4"]
    with pytest.raises(sw.FileError, match="exists"):
        run(other, "--write-bank", bank)
    with pytest.raises(sw.FileError, match="being read"):
        run(file, "--anchors", bank, "--write-bank", bank, "--force")


@pytest.mark.slow
def test_pretest_items_are_calibrated_from_the_database(tmp_path):
    known = pl.int_range(pl.len()) < 8
    items = pl.DataFrame({"id": IDS, "a": SLOPES, "b": LOCATIONS, "text": IDS, "options": "no|yes", "key": "B"})
    bank = sw.read_bank(items.with_columns(pl.when(known).then(pl.col("a", "b"))), D=1)
    design = sw.Design(bank, name="exam", stop="items(4)", pretest=["Q9"], pretest_count=1)
    store = Store(open_database(str(tmp_path / "tests.db")))
    for person in scores(people=120, mean=0.5).iter_rows(named=True):
        take(store, design, person.get)
    store.engine.dispose()
    run("--database", tmp_path / "tests.db", "--name", "exam", "--write-bank", tmp_path / "bank.csv")
    written = sw.read_bank(tmp_path / "bank.csv")
    assert (written.ids, written.item("Q9"), written.uncalibrated) == (IDS[:9], bank.item("Q9"), ["Q10"])
    run("--database", tmp_path / "tests.db", "--name", "exam", "--write-bank", tmp_path / "part.csv", "--hold-out", 0.1)
    assert len(sw.read_responses(tmp_path / "part_held_out.csv", sw.read_bank(tmp_path / "part.csv"))) == 12
    assert written.parameters["b"][8] == pytest.approx(LOCATIONS[8], abs=3 * float(written.attribute("b_se")[8]))


def test_real_answers_give_the_correlations_of_a_joint_fit():
    fit = sw.calibrate(real("dass/dass_responses.csv"), items=real("dass/dass_items.csv"), traits="trait")
    assert fit.bank.traits == ("S", "A", "D")
    assert fit.bank.structure.covariance[np.triu_indices(3, 1)] == pytest.approx([0.867, 0.788, 0.708], abs=0.02)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("3pl", "3pl"),
        ("2pl", "2pl"),
        ("1pl", "1pl"),
        ("gpcm", "gpcm"),
        ("pcm", "pcm"),
        ("1pl", "pcm"),
        ("3pl", "graded"),
    ],
)
def test_new_items_follow_the_anchors_model_and_come_first(known, new):
    random = np.random.default_rng(0)
    truth = simulated.true_bank(random, [known] * 15 + [new] * 3)
    table = pl.DataFrame(simulated.answers_to(random, truth, random.normal(size=4_000)), truth.ids, orient="row")
    found = sw.calibrate(table, anchors=truth.of_items(np.arange(15))).items[:3]
    assert found["id", "model"].rows() == [(id, new) for id in truth.ids[15:]]
    b = "b1" if "b1" in found else "b"
    assert ((found[b] - truth.parameters[b][15:]).abs() < 3 * found[f"{b}_se"]).all()


def test_a_model_that_is_named_goes_before_the_anchors():
    anchors = sw.read_bank(true_bank(7).parameters.with_columns(c=0.01))
    items = pl.DataFrame({"id": IDS[7:], "model": ["2pl", None, None]})
    assert sw.calibrate(scores(), items=items, anchors=anchors).items["model"][:3].to_list() == ["2pl", "3pl", "3pl"]
    assert sw.calibrate(scores(), "2pl", anchors=anchors).items["model"][:3].to_list() == ["2pl"] * 3

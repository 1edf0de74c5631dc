"""Forms that went to different groups. All parameters here are made up."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.calibration.booklets import forms_in
from stopwise.calibration.linking import linked
from tests.calibration.simulated import answers_to, true_bank
from tests.calibration.test_calibrate import IDS, answers, checks_of, run, scores, why

DATA = Path(__file__).parents[1] / "data"
GRADES = pl.read_csv(DATA / "cases/grades.csv", infer_schema_length=None)
ROW = pl.int_range(pl.len())


def assert_grades_are_right(fit):
    assert [fit.items["b"][:10].mean(), fit.items["b"][15:].mean()] == pytest.approx([-1, 0.6], abs=0.06)


@pytest.mark.parametrize("model", ["graded", "gpcm"])
def test_items_and_groups_are_those_of_mirts_multiple_group(model):
    items, groups = (pl.read_csv(DATA / f"reference/groups_{model}_{name}.csv") for name in ("items", "groups"))
    fit = sw.calibrate(DATA / "reference/groups_answers.csv", model, by="grade")
    origin, unit = fit.groups["mean", "sd"].row(0)
    found = fit.items.select(pl.col("a") * unit, (pl.col("b", "b1", "b2") - origin) / unit)
    np.testing.assert_allclose(found, items.drop("id"), atol=0.002, rtol=0)
    found = fit.groups.select((pl.col("mean") - origin) / unit, pl.col("sd") / unit)
    np.testing.assert_allclose(found, groups["mean", "sd"], atol=0.002, rtol=0)
    assert fit.log_likelihood == pytest.approx(groups["log_likelihood"][0], abs=0.01)


def test_each_grade_has_its_own_mean_and_together_they_set_the_scale():
    fit = sw.calibrate(GRADES, by="grade")
    assert_grades_are_right(fit)
    assert fit.groups["group", "people"].rows() == [("g3", 1500), ("g5", 1500)]
    assert fit.groups["mean"].to_list() == pytest.approx([-0.6, 0.6], abs=0.03)
    assert (fit.groups["mean"] ** 2 + fit.groups["sd"] ** 2).mean() == pytest.approx(1)
    assert fit.findings.is_empty() and "not used" not in fit.notes[0]
    assert sw.calibrate(GRADES, by="grade", forms="routed").bank == fit.bank


@pytest.mark.parametrize("groups", [None, 2, 80, 3_000])
def test_forms_whose_people_differ_are_asked_about_unless_the_groups_explain_it(groups):
    by = groups and (np.arange(3_000) % groups).tolist()
    with pytest.raises(sw.ResponseError, match=r"form 2 \(Q11 to Q25\) seem 1.\d SD above") as asked:
        sw.calibrate(GRADES, ignore=["grade"], by=by)
    assert [each.settings for each in asked.value.suggestions] == [{"forms": "groups"}, {"forms": "routed"}]
    assert_grades_are_right(sw.calibrate(GRADES, ignore=["grade"], by=by, forms="groups"))


def test_multistage_answers_are_unbiased_when_routed_and_in_doubt_as_groups():
    random, people = np.random.default_rng(0), 20_000
    truth = sw.read_bank(pl.DataFrame({"a": 1.5, "b": np.linspace([-1, -2, 0], [1, 0, 2], 6).T.ravel()}), D=1)
    cells = answers_to(random, truth, random.normal(size=people)).astype(float)
    high = cells[:, :6].sum(axis=1) > 3
    cells[high, 6:12] = cells[~high, 12:] = np.nan
    with pytest.raises(sw.ResponseError, match="How were the forms assigned"):
        sw.calibrate(cells)
    errors = (sw.calibrate(cells, forms="routed").items["a", "b"] - truth.parameters["a", "b"]).to_numpy()
    assert errors.reshape(3, 6, 2).mean(axis=1) == pytest.approx(0, abs=0.05)
    assert "groups" in sw.calibrate(cells[:2_000], forms="groups").findings["check"]


def test_our_own_export_is_known_to_be_routed():
    table = scores(people=1_500).with_row_index("id")
    high = pl.sum_horizontal(IDS[3:7]) > 2
    table = table.with_columns(pl.when(~high).then(pl.col(IDS[:3])), pl.when(high).then(pl.col(IDS[7:])))
    export = table.unpivot(index="id", variable_name="item", value_name="response").drop_nulls()
    export = export.with_columns(kind=pl.lit("answer"), category="response")
    routed = sw.calibrate(table, forms="routed")
    assert sw.calibrate(export).items["b"].to_list() == pytest.approx(routed.items["b"].to_list(), abs=1e-3)


@pytest.mark.parametrize("blanks", ["booklets", "the weak skip", "the weak give up"])
def test_ordinary_blanks_raise_no_question(blanks):
    random, items = np.random.default_rng(0), np.arange(21)
    thetas = random.normal(size=(2_100, 1))
    given = {
        "booklets": np.isin((items // 3 - np.arange(2_100)[:, None]) % 7, [0, 1, 3]),
        "the weak skip": random.normal(size=(2_100, 21)) < 1.5 + 0.5 * thetas,
        "the weak give up": items < random.normal(22 + 3 * thetas, 3),
    }[blanks]
    cells = np.where(given, answers_to(random, true_bank(random, "2pl", 21), thetas[:, 0]), np.nan)
    assert len(sw.calibrate(cells).bank) == 21


@pytest.mark.parametrize("skipped", [0, 0.2])
@pytest.mark.parametrize(
    "forms",
    [[range(15), range(10, 30)], [range(15), range(30)], [range(start, start + 10) for start in range(0, 25, 5)]],
    ids=["overlapping", "nested", "chained"],
)
def test_forms_show_through_skipped_items(forms, skipped):
    truth = np.arange(1_000) % len(forms)
    given = np.array([np.isin(np.arange(30), form) for form in forms])[truth]
    found = forms_in(given & (np.random.default_rng(0).random(given.shape) >= skipped), list(map(str, range(30))))
    assert len(found.names) == len(forms)
    assert (found.places == truth).mean() > 0.99


def test_many_overlapping_booklets_are_told_apart():
    given = (np.arange(150) // 5 - np.arange(3_000)[:, None]) % 30 < 3
    assert (forms_in(given, list(map(str, range(150)))).places == np.arange(3_000) % 30).all()


@pytest.mark.parametrize(("linking", "kept"), [(1, 6), (49, 6), (50, 10)])
def test_it_takes_fifty_people_to_link_two_forms(linking, kept):
    table = scores().select(
        pl.when(400 + linking > ROW).then(pl.col(IDS[:6])), pl.when(ROW >= 400).then(pl.col(IDS[6:]))
    )
    fit = sw.calibrate(table)
    assert fit.bank.ids == IDS[:kept]
    assert checks_of(fit, "Q7") == ["not linked"] * (kept == 6)


def test_sparse_answers_are_linked_though_no_two_items_share_many_people():
    assert linked(np.random.default_rng(0).random((3_000, 200)) < 0.04, np.zeros(200, bool)).all()


def test_one_common_item_is_pointed_out():
    fit = sw.calibrate(GRADES.drop("Q12", "Q13", "Q14", "Q15"), by="grade")
    assert "rests on Q11 alone" in fit.findings.filter(check="few common items")["why"][0]


def test_repeated_columns_are_crossed_and_each_is_checked_for_dif(tmp_path):
    parts = [
        scores(seed=2 * grade + sex, mean=grade, shift=0.8 * sex * (np.arange(10) == 4)).with_columns(
            grade=grade, sex=sex
        )
        for grade in (0, 1)
        for sex in (0, 1)
    ]
    pl.concat(parts).write_csv(tmp_path / "answers.csv")
    printed = run(tmp_path / "answers.csv", "--by", "sex", "--by", "grade", "--out", tmp_path / "out")
    assert "by sex at the same theta, compared with 0" in printed and "harder for 1)" in printed
    groups, dif = (pl.read_csv(tmp_path / f"out/{name}.csv") for name in ("groups", "dif"))
    assert groups["group"].to_list() == [f"sex {sex}, grade {grade}" for sex in "01" for grade in "01"]
    assert groups["mean"].to_list() == pytest.approx([-0.45, 0.45, -0.45, 0.45], abs=0.12)
    assert (dif.height, dif.filter("flagged")["id", "by"].rows()) == (20, [("Q5", "sex")])


def test_spellings_of_a_group_are_one_group():
    fit = sw.calibrate(DATA / "cases/spellings.csv", by="sex")
    assert fit.groups["group", "people"].rows() == [("Female", 300), ("Male", 300)]


def test_small_groups_are_pooled_and_blanks_are_a_group():
    labels = [*["a"] * 500, *[None] * 240, *["b", "c", "d"] * 20]
    assert sw.calibrate(scores(), by=labels).groups["group", "people"].rows() == [
        ("a", 500),
        ("blank", 240),
        ("the rest", 60),
    ]
    assert sw.calibrate(scores(), by=["a"] * 790 + ["b"] * 10).bank == sw.calibrate(scores()).bank


def test_many_small_groups_on_a_short_test_change_little():
    table = scores(people=1_200).select(IDS[3:7])
    fit = sw.calibrate(table, by=np.arange(1_200) % 40)
    assert fit.items["b"].to_list() == pytest.approx(sw.calibrate(table).items["b"].to_list(), abs=0.05)


def test_a_group_that_cannot_be_placed_is_named():
    with pytest.raises(sw.ResponseError, match="where the group healthy lies"):
        sw.calibrate(pl.concat([scores(), scores(people=100) * 0]), by=["ill"] * 800 + ["healthy"] * 100)


def test_an_unused_category_is_nobody_in_the_groups():
    table = answers().with_columns(pl.col("Q5").replace(2, 3))
    fit = sw.calibrate(table, by=np.arange(800) % 2)
    assert fit.groups["people"].to_list() == [400, 400]
    assert "nobody chose: Q5 (2)" in why(fit, "Q5")


def test_groups_lie_on_the_anchors_scale():
    anchors = sw.read_bank(
        pl.DataFrame({"id": IDS, "a": np.linspace(1.2, 2.1, 10), "b": np.linspace(-1, 1, 10)})[:6], D=1
    )
    table = pl.concat([scores(people=2_000, mean=-0.2), scores(people=2_000, mean=1, seed=1)])
    fit = sw.calibrate(table, anchors=anchors, by=np.arange(4_000) // 2_000)
    assert fit.groups["mean", "sd"].to_numpy() == pytest.approx(np.array([[-0.2, 1], [1, 1]]), abs=0.08)
    assert fit.population.row(0)[2:] == pytest.approx((0.4, 1.36**0.5), abs=0.06)


def test_the_traits_correlation_is_that_among_all_the_people():
    random, group = np.random.default_rng(0), np.arange(4_000) % 2
    thetas = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 4_000) + group[:, None] * [1.5, -1]
    latent = thetas.repeat(5, axis=1) + random.logistic(size=(4_000, 10)) / 2
    items = pl.DataFrame({"id": IDS, "domain": ["pain"] * 5 + ["sleep"] * 5})
    fit = sw.calibrate(np.digitize(latent, [-1, 0, 1]), items=items, traits="domain", by=group)
    assert fit.bank.structure.covariance[0, 1] == pytest.approx(np.corrcoef(thetas.T)[0, 1], abs=0.03)
    assert fit.groups["trait"].to_list() == ["pain", "pain", "sleep", "sleep"]
    assert fit.groups["mean"].to_list() == pytest.approx([-0.6, 0.6, 0.45, -0.45], abs=0.05)


def test_among_several_traits_only_anchors_may_have_been_routed():
    random = np.random.default_rng(0)
    thetas = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 3_000)
    banks = [true_bank(random, "2pl", 12, prefix) for prefix in "AB"]
    truth = pl.concat(bank.parameters for bank in banks).with_columns(trait=pl.col("id").str.head(1))
    cells = np.hstack([answers_to(random, bank, theta) for bank, theta in zip(banks, thetas.T, strict=True)]).astype(
        float
    )
    high = cells[:, [0, 1, 2, 12, 13, 14]].sum(axis=1) > 3
    cells[high, 15:19] = cells[~high, 19:23] = np.nan
    settings = {"items": truth["id", "trait"], "traits": "trait", "forms": "routed"}
    with pytest.raises(sw.ResponseError, match="who got the items on B"):
        sw.calibrate(cells, **settings)
    anchors = sw.read_bank(truth[:-1], traits="trait", correlations=np.eye(2))
    new = sw.calibrate(cells, anchors=anchors, **settings).items.row(0, named=True)
    assert all(abs(new[name] - truth[name][-1]) < 3 * new[f"{name}_se"] for name in "ab")


def adaptive_export(assumed, people=4_000):
    """Of tests of three traits that correlate .8. The design assumes that correlation, or none."""
    random = np.random.default_rng(0)
    truth = pl.concat(true_bank(random, "graded", 12, prefix).parameters for prefix in "ABC")
    truth = truth.with_columns(trait=pl.col("id").str.head(1))
    bank = sw.read_bank(truth, traits="trait", correlations=assumed + (1 - assumed) * np.eye(3))
    thetas = random.multivariate_normal([0, 0, 0], 0.8 + 0.2 * np.eye(3), people)
    design = sw.Design(bank, exposure="randomesque(5)")
    tests = sw.compare(design, "items(12)", examinees=people, population=thetas, seed=0, keep_tests=True).tests
    export = tests.select(id="examinee", item="items", response="responses").explode("item", "response")
    return truth, export.drop_nulls().unique(maintain_order=True).with_columns(
        kind=pl.lit("answer"), category="response"
    )


@pytest.mark.slow
def test_an_export_whose_items_other_traits_steered_is_refused():
    truth, export = adaptive_export(0.8)
    with pytest.raises(sw.ResponseError, match="answers on other traits"):
        sw.calibrate(export, items=truth["id", "trait"], traits="trait")


@pytest.mark.slow
def test_an_export_in_which_each_trait_steered_itself_is_unbiased():
    truth, export = adaptive_export(0)
    found = sw.calibrate(export, items=truth["id", "trait"], traits="trait").items.join(truth, on="id")
    assert ((found["a"] - found["a_right"]) / found["a_se"]).mean() == pytest.approx(0, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(("assumed", "status"), [(0.8, "anchor"), (0, "freed")])
def test_an_anchor_that_other_traits_steered_is_flagged_but_not_estimated_afresh(assumed, status):
    truth, export = adaptive_export(assumed)
    rare = export["item"].value_counts().filter(pl.col("count") > 800).sort("count")["item"][0]
    shift = 0.6 * (pl.col("id") == rare)
    anchors = sw.read_bank(truth.with_columns(pl.col("b1", "b2", "b3") + shift), traits="trait", correlations=np.eye(3))
    fit = sw.calibrate(export, items=[], anchors=anchors)
    assert (fit.items.filter(id=rare)["status"].item(), "drift" in checks_of(fit, rare)) == (status, True)


def test_the_weak_may_give_up_a_test_of_several_traits():
    random = np.random.default_rng(0)
    thetas = random.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2_000)
    cells = np.hstack([answers_to(random, true_bank(random, "2pl", 5), theta) for theta in thetas.T])
    reached = np.arange(10) < random.normal(11 + 2 * thetas[:, :1], 2)
    items = pl.DataFrame({"id": IDS, "domain": ["pain"] * 5 + ["sleep"] * 5})
    assert sw.calibrate(np.where(reached, cells, np.nan), items=items, traits="domain").bank.ids == IDS


def test_each_person_and_wave_of_a_long_file_is_a_row():
    long = pl.read_csv(DATA / "cases/waves.csv")
    fit = sw.calibrate(long, by="Wave")
    wide = long.pivot("item", index=["id", "wave"], values="resp")
    assert fit.bank == sw.calibrate(wide.drop("id"), by="wave").bank
    assert fit.groups["people"].to_list() == [300, 300]
    assert fit.groups["mean"].to_list() == pytest.approx([-0.25, 0.25], abs=0.05)
    both = sw.calibrate(long.with_columns(sex=pl.col("id") % 2), by=["wave", "sex"])
    assert both.groups["people"].to_list() == [150] * 4
    scored = sw.score(fit.bank, long)
    assert scored["id", "wave"].rows() == wide["id", "wave"].cast(pl.String).rows()
    study = sw.compare(sw.Design(fit.bank), "items(3)", responses=long, by="Wave")
    assert study.by_group["examinees"].to_list() == [300, 300]
    with pytest.raises(sw.ResponseError, match="already answered"):
        sw.calibrate(long, ignore=["wave"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"forms": "groups"}, "show no forms"),
        ({"forms": "grades"}, "groups, routed"),
        ({"by": "Q3", "items": IDS}, "one of the items"),
    ],
)
def test_groups_that_are_not_there_are_refused(settings, message):
    with pytest.raises(sw.StopwiseError, match=message):
        sw.calibrate(scores(), **settings)

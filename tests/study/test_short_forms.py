import itertools

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import stopwise as sw
from tests.helpers import made_up_items, real
from tests.report.reading import section


def items_of(study, rule):
    return study.short_forms.filter(rule=rule)["item"].to_list()


def test_six_items_chosen_without_the_patients_answers_come_close_to_the_full_bank():
    design = sw.Design(sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1), max_items=12)
    study = sw.compare(design, "se(0.3)", responses=real("promis_depression/dat_DeCESD_v2.csv"), short_forms=[6])
    row = study.summary.row(1, named=True)
    assert (row["rule"], row["examinees"]) == ("short_form(6)", 747)
    assert row["rmsd_full_bank"] <= 0.29
    assert study.short_forms.equals(sw.compare(design, "se(0.3)", examinees=5, short_forms=6).short_forms)


@pytest.mark.parametrize(("seed", "mean"), [(1, 0), (2, 1.5), (3, -1)])
def test_the_chosen_form_is_as_good_as_the_best_of_all(seed, mean):
    bank = sw.read_bank(made_up_items("mixed", 14, seed))
    information = bank.information(norm.ppf((np.arange(400) + 0.5) / 400, mean))

    def error(items):
        return (1 / (1 + information[:, list(items)].sum(axis=1))).mean()

    study = sw.compare(bank, "items(4)", population=f"normal({mean}, 1)", examinees=5, short_forms=[4])
    best = min(map(error, itertools.combinations(range(14), 4)))
    assert error(bank.indexes(items_of(study, "short_form(4)"))) <= 1.005 * best


def test_a_chosen_form_holds_no_pretest_item_and_no_enemies():
    bank = sw.demo_bank()
    first, second, third = items_of(sw.compare(bank, "se(0.3)", examinees=5, short_forms=3), "short_form(3)")
    design = sw.Design(bank, pretest=[first], enemies=[[second, third]])
    chosen = items_of(sw.compare(design, "se(0.3)", examinees=5, short_forms=5), "short_form(5)")
    assert first not in chosen
    assert len({second, third} & set(chosen)) == 1


def test_a_listed_form_gets_the_same_answers_and_never_borrows_an_item():
    bank = sw.read_bank(made_up_items("graded", 12))
    answers = np.random.default_rng(0).integers(0, 3, (60, 12)).astype(float)
    answers[:20, 3] = answers[0, [0, 7]] = np.nan
    form = ["Q4", "Q1", "Q8"]
    study = sw.compare(bank, "items(11)", responses=answers, short_forms=[form], keep_tests=True, check_fit=False)
    tests = study.tests.filter(rule="short_form(Q4, Q1, Q8)")
    assert tests["items"].to_list() == [[], *[form[1:]] * 19, *[form] * 40]
    only = np.where(np.isin(bank.ids, form), answers, np.nan)
    assert np.allclose(tests["theta"][1:], sw.score(bank, only, check_fit=False)["theta"][1:], atol=1e-4)
    assert tests["theta"][0] is None

    tests = sw.compare(bank, "items(12)", examinees=30, short_forms=[form], keep_tests=True).tests
    given = tests.explode("items", "responses").group_by("examinee", "items").agg(pl.col("responses").n_unique())
    assert given["responses"].max() == 1


def test_the_most_extraverted_answers_on_paper_get_the_highest_score():
    keys = pl.read_csv(real("spi/spi_items.csv")).filter(big5="Extra")
    against = keys.filter(big5_key=-1)["item_id"].to_list()
    bank = sw.read_bank(real("spi/extraversion_mirt_irtpars.csv"), D=1, model="graded")
    answers = pl.read_csv(real("spi/spi_responses.csv"), columns=bank.ids).head(200)
    study = sw.compare(sw.Design(bank, scale=(50, 10)), "items(6)", responses=answers, reverse=against, short_forms=6)
    key = dict(study.short_forms["item", "points"].rows())
    assert key == {id: "5 4 3 2 1 0" if id in against else "0 1 2 3 4 5" for id in key}
    ticked = pl.DataFrame({id: [1 if id in against else 6] for id in key})
    highest = sw.score(bank, ticked, reverse=against, first_category=1)["score"][0]
    assert study.sum_scores["score"][-1] == pytest.approx(highest, abs=0.01) and highest > 75
    (shown,) = (table for table in section(study, "short_forms").tables if "points" in table.headings[0])
    assert shown.rows == [["5 4 3 2 1 0", ", ".join(id for id in key if id in against)]]


def test_the_table_of_sum_scores_matches_a_list_of_every_pattern():
    bank = sw.read_bank(made_up_items("mixed", 4))
    design = sw.Design(bank, prior="normal(0.3, 1.1)", scale=(50, 10))
    table = sw.compare(design, "items(4)", examinees=5, short_forms=[bank.ids]).sum_scores
    nodes = np.linspace(-6, 6, 2401)
    curves, joint = bank.probabilities(nodes), np.zeros((table.height, len(nodes)))
    # A category's points are its rank by how much likelier it grows from theta -1 to 1.
    growth = np.nan_to_num(bank.probabilities(1) / np.maximum(bank.probabilities(-1), 1e-300))
    for pattern in itertools.product(*map(range, bank.categories)):
        points = [((growth[item] > 0) & (growth[item] < growth[item, k])).sum() for item, k in enumerate(pattern)]
        joint[sum(points)] += curves[:, range(4), pattern].prod(axis=1) * norm.pdf(nodes, 0.3, 1.1)
    mean = joint @ nodes / joint.sum(axis=1)
    assert np.allclose(table["score"], 50 + 10 * mean, atol=1e-3)
    assert np.allclose(table["se"], np.sqrt(joint @ nodes**2 / joint.sum(axis=1) - mean**2), atol=1e-4)
    assert np.allclose(table["share"], joint.sum(axis=1) / joint.sum(), atol=1e-6)
    assert table["sum_score_from_1"].to_list() == list(range(4, bank.categories.sum() + 1))


def test_a_form_for_several_traits_covers_each_and_has_a_table_for_each():
    design = sw.Design(sw.demo_bank("traits"), cuts=1)
    study = sw.compare(design, "se(0.4)", examinees=300, short_forms=[9])
    form = study.by_trait.filter(rule="short_form(9)")
    assert form["mean_length"].sum() == 9
    assert form["mean_length"].min() >= 2
    assert form["sensitivity"].min() > 0.4
    assert set(study.sum_scores["trait"]) == set(design.bank.traits)


@pytest.mark.parametrize(
    ("forms", "message"),
    [
        (["Q1", "Q2"], "lengths and lists"),
        ([["Q1", "Q1"]], "twice"),
        ([["Z"]], "'Z'"),
        (13, "only 12"),
        (0, "least"),
        ([[4, 6]], "are lengths"),
    ],
)
def test_an_impossible_form_is_refused(forms, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.compare(sw.read_bank(made_up_items("graded", 12)), "items(4)", short_forms=forms)

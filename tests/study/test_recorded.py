"""Agreement, subgroups and screening on real patients, against plain counts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest

import stopwise as sw
from tests.helpers import real

RULES = ["se(0.3)", "items(4)"]


@pytest.fixture(scope="module")
def design():
    bank = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1)
    return sw.Design(bank, max_items=12, cuts=0.5, sides=["well", "depressed"])


@pytest.fixture(scope="module")
def patients():
    """The criterion is a CES-D sum of 16. The sites are made up."""
    table = pl.read_csv(real("promis_depression/dat_DeCESD_v2.csv"))
    site = pl.Series(["north", "South", "south ", None, "east"] * 150)[: table.height]
    return table.with_columns(site=site, case=sum(pl.col(f"CESD{number}") - 1 for number in range(1, 21)) >= 16)


@pytest.fixture(scope="module")
def study(design, patients, tmp_path_factory):
    path = tmp_path_factory.mktemp("patients") / "patients.csv"
    patients.write_csv(path)
    return sw.compare(design, RULES, responses=path, by="site", criterion="case", short_forms=6, keep_tests=True)


def assert_counted(row, tests):
    difference = tests["theta"] - tests["full_bank_theta"]
    error_variance = (tests["se"] ** 2).mean()
    case, flagged = tests["case"], tests["decision"] == 1
    expected = {
        "examinees": tests.height,
        "mean_length": tests["length"].mean(),
        "rmsd_full_bank": np.sqrt((difference**2).mean()),
        "correlation_full_bank": np.corrcoef(tests["theta"], tests["full_bank_theta"])[0, 1],
        "agreement_lower": difference.mean() - 1.959964 * difference.std(),
        "agreement_upper": difference.mean() + 1.959964 * difference.std(),
        "reliability": tests["theta"].var() / (tests["theta"].var() + error_variance),
        "at_floor": (tests["responses"].list.max() == 0).mean(),
        "at_ceiling": (tests["responses"].list.min() == 4).mean(),
        "passed": flagged.mean(),
        "sensitivity": flagged.filter(case).mean(),
        "specificity": (~flagged).filter(~case).mean(),
        "ppv": case.filter(flagged).mean(),
        "npv": (~case).filter(~flagged).mean(),
    }
    interval = binomtest(flagged.filter(case).sum(), case.sum()).proportion_ci(method="wilson")
    expected |= {"sensitivity_lower": interval.low, "sensitivity_upper": interval.high}
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_every_figure_matches_a_plain_count_overall_and_in_each_subgroup(study, patients):
    about = patients.select("case", id=pl.col("prosettaid").cast(str), site=pl.col("site").str.strip_chars())
    tests = study.tests.join(about, on="id").with_columns(pl.col("site").str.to_lowercase())
    assert tests.height == 3 * 747
    for row in study.summary.iter_rows(named=True):
        assert_counted(row, tests.filter(rule=row["rule"]))
    assert study.by_group["group"].to_list() == ["east", "north", "South", None] * 3
    for row in study.by_group.iter_rows(named=True):
        site = row["group"] and row["group"].lower()
        assert_counted(row, tests.filter(pl.col("site").eq_missing(site), rule=row["rule"]))
    assert set(study.summary.columns) - set(study.by_group.columns) == {"min_items", "max_items"}
    assert study.by_theta["examinees"].sum() == 3 * 747


def test_the_screening_table_counts_those_with_a_criterion(study, patients):
    overall = study.screening.filter(pl.col("by").is_null())
    assert overall["examinees"].to_list() == [patients["case"].count()] * 3
    assert (overall["true_positives"] + overall["false_negatives"]).to_list() == [patients["case"].sum()] * 3
    assert overall["sensitivity"].equals(study.summary["sensitivity"])
    assert set(study.screening["against"]) == {"case"}
    assert f"{patients['case'].null_count()} without case" in " ".join(study.methods.heading())


def test_sides_are_named_in_studies_scores_and_live_results(study, design, patients):
    assert dict(study.tests["decision", "side"].unique().rows()) == {0: "well", 1: "depressed"}
    assert dict(sw.score(design, patients)["decision", "side"].unique().rows()) == {0: "well", 1: "depressed"}
    session = design.start(1)
    while session.next_item:
        session.answer(session.next_item, 4)
    assert session.result.side == "depressed"
    with pytest.raises(sw.DesignError, match="needs 3 names"):
        design.replace(cuts=[0, 1])


def test_long_files_lists_and_threads_give_the_same_subgroups(study, design, patients):
    long = patients.unpivot(design.bank.ids, index=["prosettaid", "site", "case"], variable_name="item")
    long = long.rename({"prosettaid": "id", "value": "response"})
    lists = {"by": patients["site"], "criterion": patients["case"].to_list()}
    for source, arguments in ((long, {"by": "Site", "criterion": "case"}), (patients, lists)):
        again = sw.compare(design, RULES, responses=source, short_forms=6, threads=1, **arguments)
        assert again.by_group.drop("by").equals(study.by_group.drop("by"))


def test_a_frame_divides_people_by_each_column_and_none_is_a_name(design, patients):
    treated = patients.with_columns(treatment=pl.Series(["None", "CBT", "NA"] * 249))
    for by in (["treatment", "case"], treated.select("treatment", "case")):
        groups = sw.compare(design, "items(4)", responses=treated, by=by).by_group
        assert groups.filter(by="treatment")["group", "examinees"].rows() == [("CBT", 249), ("None", 249), (None, 249)]
        assert groups.filter(by="case")["group"].to_list()[-1] is None


def test_two_spellings_of_an_accent_or_a_number_are_one_subgroup(design, patients):
    sites = ["Zürich Nord", "zu\N{COMBINING DIAERESIS}rich  nord", "1", "1.0"] * 187
    assert sw.compare(design, "items(4)", responses=patients, by=sites[:747]).by_group["examinees"].len() == 2


def test_a_pandas_series_in_another_order_is_refused(design, patients):
    frame = pd.DataFrame(patients.to_dict(as_series=False))
    groups = sw.compare(design, "items(4)", responses=frame, by="site").by_group
    assert groups["group"].to_list() == ["east", "north", "South", None]
    with pytest.raises(sw.DesignError, match="another order"):
        sw.compare(design, "items(4)", responses=frame, by=frame["site"].sort_values())


def test_cases_below_the_cut_must_be_declared_and_then_swap_the_rates(study, design, patients):
    opposite = patients.with_columns(~pl.col("case"))
    with pytest.raises(sw.ResponseError, match=r"lower scores.*screens_for='below'"):
        sw.compare(design, RULES, responses=opposite, criterion="case")
    turned = sw.compare(design.replace(screens_for="well"), RULES, responses=opposite, criterion="case").summary
    assert turned["sensitivity", "ppv"].rows() == study.summary["specificity", "npv"].head(2).rows()


def test_simulated_screening_is_against_true_theta_at_each_cut():
    study = sw.compare(sw.Design(sw.demo_bank(), cuts=[0, 1]), "se(0.4)", examinees=2_000, keep_tests=True)
    assert set(study.screening["against"]) == {"true theta"}
    for place, row in enumerate(study.screening.iter_rows(named=True)):
        cases = study.tests.filter(pl.col("true_theta") >= row["cut"])
        assert row["sensitivity"] == pytest.approx((cases["decision"] > place).mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "sight"}, "no column 'sight'"),
        ({"by": "prosettaid"}, "747 different values"),
        ({"by": "EDDEP04"}, "one of the items"),
        ({"by": [1, 2, 1]}, "each of the 747"),
        ({"criterion": "CESD1"}, "does not say who is a case"),
        ({"criterion": [0] * 747}, "both cases"),
    ],
)
def test_a_doubtful_column_is_refused(design, patients, arguments, message):
    with pytest.raises(sw.StopwiseError, match=message):
        sw.compare(design, RULES, responses=patients, **arguments)


@pytest.mark.parametrize(
    ("case", "ids"),
    [([True, False, True], "abc"), ([1, 0, 1], "abc"), (["No", "Yes", "No"], "abc"), ([7, 8, 9], "789")],
)
def test_a_column_that_says_who_is_a_case_is_not_taken_for_ids(case, ids):
    bank = sw.demo_bank()
    answers = pl.DataFrame({"studycode": list("abc"), **dict.fromkeys(bank.ids[:3], (0, 1, 2)), "case": case})
    assert "".join(sw.score(bank, answers)["id"]) == ids

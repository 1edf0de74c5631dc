import itertools

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, made_up_items, simulated_responses, workload

BANK = made_up_bank("graded")


def test_the_summary_follows_its_definitions():
    study = sw.compare(
        sw.Design(BANK, max_items=12), ["se(0.33) | se_change(0.02)", "se(0.33)"], examinees=3000, keep_tests=True
    )
    tests, plain = study.tests.partition_by("rule")
    length, error, se = (
        tests["length"].to_numpy(),
        (tests["theta"] - tests["true_theta"]).to_numpy(),
        tests["se"].to_numpy(),
    )
    reachable, reached = plain["se"].to_numpy() <= 0.33, se <= 0.33
    expected = {
        "mean_length": length,
        "bias": error,
        "coverage": np.abs(error) <= 1.959964 * se,
        "reached_target": reached,
        "wrongly_stopped": ~reached[reachable],
        "false_alarms": reachable[~reached & (length < 12)],
        "saved_on_unreachable": 1 - length[~reachable] / 12,
        "mean_se": se,
    }
    row = study.summary.row(0, named=True)
    for name, values in expected.items():
        assert row[name] == pytest.approx(values.mean(), abs=1e-9), name
        assert row[f"{name}_error"] == pytest.approx(values.std(ddof=1) / np.sqrt(len(values)), rel=1e-4), name
    assert (row["rmse"], row["sd_length"]) == pytest.approx((np.sqrt((error**2).mean()), length.std(ddof=1)))
    assert row["reliability"] == pytest.approx(1 - (error**2).mean() / tests["true_theta"].var(ddof=0))
    band = tests.filter((pl.col("true_theta") - 1).abs() < 0.25)
    assert study.by_theta.filter(theta=1)["examinees", "mean_length"].row(0) == pytest.approx(
        (band.height, band["length"].mean())
    )


def test_monte_carlo_errors_match_the_spread_over_seeds():
    runs = pl.concat(sw.compare(BANK, "se(0.35)", examinees=400, seed=seed).summary for seed in range(150))
    for name in ("mean_length", "sd_length", "bias", "rmse", "coverage", "reliability"):
        assert runs[name].std() == pytest.approx(runs[f"{name}_error"].mean(), rel=0.2), name


def test_reasons_lengths_exposure_and_overlap():
    study = sw.compare(BANK, "se(0.25) | items(14)", examinees=60, keep_tests=True)
    tests = study.tests
    assert dict(study.reasons["reason", "examinees"].rows()) == dict(tests["reason"].value_counts().rows())
    assert dict(study.lengths["length", "examinees"].rows()) == dict(tests["length"].value_counts().rows())
    assert study.exposure["exposure"].to_list() == pytest.approx(
        [tests["items"].list.contains(id).mean() for id in BANK.ids]
    )
    common = [len(set(one) & set(other)) for one, other in itertools.combinations(tests["items"].to_list(), 2)]
    assert study.overlap["overlap"][0] == pytest.approx(np.mean(common) / tests["length"].mean())


def test_simulated_answers_follow_the_model():
    bank = made_up_bank("mixed", 8)
    tests = sw.compare(bank, "items(8)", population=[0.4], examinees=20_000, keep_tests=True).tests
    for id, category, count in tests.explode("items", "responses").group_by("items", "responses").len().rows():
        assert count / 20_000 == pytest.approx(bank.probabilities(0.4)[bank.ids.index(id), category], abs=0.014)


def test_populations():
    def thetas(population, examinees=None):
        return sw.compare(BANK, "items(1)", population=population, examinees=examinees, keep_tests=True).tests[
            "true_theta"
        ]

    assert thetas("grid(-1,1,3)", 4).to_list() == [-1, 0, 1, -1]
    assert thetas(np.array([2.0, -1.0])).to_list() == [2, -1]
    assert (thetas("normal(1, 2)").mean(), thetas("normal(1, 2)").std()) == pytest.approx((1, 2), abs=0.06)
    assert (thetas("uniform(-1,3)").min(), thetas("uniform(-1,3)").max()) == pytest.approx((-1, 3), abs=0.01)


def test_the_default_line_up_has_twins_and_a_finding():
    study = sw.compare(sw.Design(BANK, max_items=14), target=0.35, examinees=500)
    lengths = dict(study.summary["rule", "mean_length"].rows())
    assert study.rules[:3] == ["se(0.35)", "se(0.35) | curtail(0.35)", "se(0.35) | curtail_clt(0.35)"]
    assert all(lengths[study.twins[rule]] == round(lengths[rule]) for rule in study.rules[:7])
    assert f"{lengths['se(0.35)']:.1f} items" in study.finding


def test_post_hoc_uses_only_answered_items_and_has_no_true_theta():
    answers = simulated_responses(BANK, 50)
    answers[:, 6:][np.random.default_rng(0).random((50, 34)) < 0.9] = np.nan
    answers[3] = np.nan
    study = sw.compare(BANK, "se(0.01)", responses=answers, keep_tests=True)
    for test in study.tests.to_dicts():
        assert answers[test["examinee"], BANK.indexes(test["items"])].tolist() == test["responses"]
        assert (test["length"], test["reason"]) == (np.isfinite(answers[test["examinee"]]).sum(), "bank_exhausted")
    row = study.summary.row(0, named=True)
    assert (row["bias"], row["rmse"], row["coverage"], row["examinees"]) == (None, None, None, 49)
    assert row["rmsd_full_bank"] < 1e-4


def test_hybrid_keeps_real_answers_and_draws_the_rest_from_the_posterior():
    complete = simulated_responses(BANK, 4000)
    sparse = np.where(np.random.default_rng(1).random(complete.shape) < 0.08, complete, np.nan)
    hybrid = sw.compare(BANK, "items(20)", responses=sparse, hybrid=True, keep_tests=True).tests
    for test in hybrid.head(50).to_dicts():
        real = sparse[test["examinee"], BANK.indexes(test["items"])]
        assert (np.isnan(real) | (real == test["responses"])).all()
    # Drawing from the point estimate instead would shrink the spread by about a fifth.
    assert hybrid["theta"].std() == pytest.approx(
        sw.compare(BANK, "items(20)", responses=complete, keep_tests=True).tests["theta"].std(), abs=0.04
    )


@pytest.mark.parametrize("misfit", ["calibration_error(a=0.3, b=0.5)", "careless(0.5)", "guessing(0.5)"])
def test_misfit_breaks_the_promise_of_the_standard_error(misfit):
    sound, unsound = (
        sw.compare(workload("grm"), "se(0.3)", misfit=each).summary.row(0, named=True) for each in ((), misfit)
    )
    assert unsound["coverage"] < sound["coverage"] - 0.03
    assert unsound["rmse"] > 1.1 * sound["rmse"]


def test_answers_can_follow_another_bank():
    harder = sw.read_bank(made_up_items("graded").with_columns(pl.col(r"^b\d$") + 0.5).reverse())
    assert sw.compare(BANK, "items(30)", truth=harder).summary["bias"][0] == pytest.approx(-0.48, abs=0.03)


@pytest.mark.parametrize(
    "options",
    [
        {"examinees": 0},
        {"examinees": 10**12},
        {"seed": -1},
        {"population": "gamma(1)"},
        {"population": [np.nan]},
        {"target": 0},
        {"threads": 0},
        {"hybrid": True},
        {"examines": 5},
        {"first_category": 1},
        {"misfit": "careless(2)"},
        {"truth": "x"},
    ],
)
def test_bad_arguments(options):
    with pytest.raises(sw.StopwiseError):
        sw.compare(BANK, "se(0.3)", **options)


def test_a_population_of_several_columns_is_not_flattened_for_one_trait():
    with pytest.raises(sw.DesignError, match="a column for each of the bank's traits: 1, not 2"):
        sw.compare(rules="items(3)", population=[[0, 1], [1, 2], [2, 3]])

"""Calibrated parameters lie within their errors, whichever features are combined. All parameters are made up.

STOPWISE_SWEEP_SIZE multiplies the number of samples.
"""

import os
from functools import cache

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.calibration.simulated import answers_to, true_bank
from tests.promises.pairs import covering

pytestmark = pytest.mark.slow

FEATURES = {
    "model": ["2pl", "graded", "1pl", "3pl", "gpcm", "pcm"],
    "traits": [1, 2],
    "reversed": [False, True],
    "data": ["complete", "booklets", "groups in a column", "groups unnamed", "multistage"],
    "anchors": [False, True],
    "held out": [0, 0.2],
}
SAMPLES = max(round(7 * float(os.environ.get("STOPWISE_SWEEP_SIZE", 1))), 2)
PEOPLE, MISSES = 1_600, 0.05
# Of a trait's items, in order of difficulty within each form: those of both forms, of the easier and of the harder.
SIZE, COMMON, EASY, HARD = 16, [2, 6, 9, 13], [0, 1, 3, 4, 5, 7], [8, 10, 11, 12, 14, 15]
ANCHORS, REVERSED = [1, 3, 4, 6, 7], [3, 9, 12]


def is_possible(row):
    """A trait that is calibrated alone cannot allow for routing by another's answers."""
    return row["data"] != "multistage" or row["traits"] == 1


def sample(row, random):
    """The answers, the arguments that a user would give, and the true parameters."""
    second = np.arange(PEOPLE) >= PEOPLE / 2
    thetas = random.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], PEOPLE).T
    if row["data"].startswith("groups"):
        # Together they have mean 0 and SD 1.
        thetas = np.where(second, 0.7 + 0.62**0.5 * thetas, -0.7 + 0.4**0.5 * thetas)
    banks = [true_bank(random, row["model"], SIZE, prefix) for prefix in "AB"[: row["traits"]]]
    banks = [sw.Bank(bank.parameters[np.argsort(bank.location)]) for bank in banks]
    full = np.stack(
        [answers_to(random, bank, thetas[k] + 0.3 * row["anchors"]) for k, bank in enumerate(banks)], axis=1
    )
    if row["data"] == "multistage":
        routing = full[:, :, COMMON].sum(axis=(1, 2))
        second = routing > np.median(routing)
    cells, places = full.astype(float), np.arange(SIZE)
    if row["reversed"]:
        cells[:, :, REVERSED] = banks[0].categories[0] - 1 - cells[:, :, REVERSED]
    if row["data"] != "complete":
        cells = np.where(np.where(second[:, None, None], np.isin(places, EASY), np.isin(places, HARD)), np.nan, cells)

    truth = pl.concat(bank.parameters for bank in banks).with_columns(trait=pl.col("id").str.head(1))
    place = pl.int_range(pl.len()) % SIZE
    answers = pl.DataFrame(cells.reshape(PEOPLE, -1), truth["id"].to_list(), orient="row").fill_nan(None)
    settings = {"items": truth["id", "trait"], "traits": "trait", "first_category": 0, "hold_out": row["held out"]}
    if row["reversed"]:
        settings["reverse"] = truth.filter(place.is_in(REVERSED))["id"].to_list()
    if row["data"] == "groups in a column":
        answers, settings["by"] = answers.with_columns(grade=pl.Series(3 + 2 * second)), "grade"
    if not row["anchors"]:
        return answers, settings | {"model": row["model"]}, truth
    anchors = truth.filter(place.is_in(ANCHORS))
    several = {"traits": "trait", "correlations": np.eye(2)} if row["traits"] > 1 else {}
    return answers, settings | {"anchors": sw.read_bank(anchors, **several)}, truth


def calibrated(answers, settings, data):
    """As by a user who knows how the forms were assigned, and says so if asked."""
    try:
        return sw.calibrate(answers, **settings)
    except sw.ResponseError as question:
        if not any("forms" in each.settings for each in question.suggestions):
            raise
    return sw.calibrate(answers, **settings, forms="routed" if data == "multistage" else "groups")


@cache
def misses(number):
    """For each sample of that row, how many 95% intervals miss, and how many there are."""
    counts = []
    for seed in range(SAMPLES):
        answers, settings, truth = sample(ROWS[number], np.random.default_rng([number, seed]))
        found = calibrated(answers, settings, ROWS[number]["data"]).items.filter(pl.col("status") != "anchor")
        assert (found["status"] == "left out").mean() < 0.2
        found = found.filter(pl.col("status") != "left out").join(truth, on="id", suffix="_true")
        names = [name.removesuffix("_se") for name in found.columns if name.endswith("_se")]
        z = np.concatenate(
            [(found[name] - found[f"{name}_true"]) / found[f"{name}_se"] for name in names if name != "a"]
        )
        # A common slope is one estimate, and one that the anchors give is none.
        slopes = found.filter(pl.col("a_se") > 0).unique(["a", "a_se"])
        z = np.append(z, (slopes["a"] - slopes["a_true"]) / slopes["a_se"])
        counts.append((np.count_nonzero(~(np.abs(z) < 1.96)), len(z)))
    return np.array(counts)


def assert_few_miss(counts):
    """The parameters of one fit go together, so the error comes from the spread between fits if that is the larger."""
    missed, intervals = counts.T
    rate = missed.sum() / intervals.sum()
    between_fits = np.std(missed - rate * intervals, ddof=1) * len(counts) ** 0.5 / intervals.sum()
    error = max(between_fits, (MISSES * (1 - MISSES) / intervals.sum()) ** 0.5)
    assert rate <= MISSES + 3.5 * error, f"{rate:.1%} of the intervals miss, with an error of {error:.1%}"


ROWS = covering(FEATURES, is_possible)


@pytest.mark.parametrize("number", range(len(ROWS)), ids=["-".join(map(str, row.values())) for row in ROWS])
def test_parameters_lie_within_their_errors_or_the_combination_is_refused(number):
    if is_possible(ROWS[number]):
        assert_few_miss(misses(number))
    else:
        with pytest.raises(sw.StopwiseError, match="answers on other traits"):
            misses(number)


def test_a_small_excess_does_not_hide_in_every_row():
    assert_few_miss(np.vstack([misses(number) for number, row in enumerate(ROWS) if is_possible(row)]))

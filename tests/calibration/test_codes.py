"""Codes for no answer that continue a scale, and columns that are not scores. All answers are made up."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.calibration.reading.answers import Reader
from stopwise.calibration.reading.items import ItemTable
from stopwise.files.options import ResponseOptions
from tests.helpers import real

CASES = Path(__file__).parents[1] / "data" / "cases"
IDS = [f"Q{number}" for number in range(1, 11)]


def ratings(random, people=600, categories=5, mean=0.0):
    latent = random.normal(mean, size=(people, 1)) - np.linspace(-1, 1, 10) + random.logistic(size=(people, 10)) / 1.7
    return np.digitize(latent, np.linspace(-1.2, 1.2, categories - 1)) + 1


def read(values, items=None, **options):
    frame = values if isinstance(values, pl.DataFrame) else pl.DataFrame(values, IDS, orient="row")
    table = ItemTable.read(frame.columns if items is None else items, None, None)
    return Reader(frame, table, None, "graded", None, False).read(ResponseOptions(**options)).responses.categories


def advice(read, *source, match=None, **options):
    with pytest.raises(sw.ResponseError, match=match) as asked:
        read(*source, **options)
    return [dict(each.settings) for each in asked.value.suggestions]


def test_a_six_after_one_to_five_is_asked_about():
    missing, kept = advice(sw.calibrate, CASES / "code_six.csv", match="the answer 6")
    blanked = pl.read_csv(CASES / "code_six.csv").select(pl.all().replace(6, None))
    assert sw.calibrate(CASES / "code_six.csv", **missing).bank == sw.calibrate(blanked).bank
    assert sw.calibrate(CASES / "code_six.csv", **kept).bank.categories.tolist() == [6] * 10


def test_a_real_zero_is_the_lowest_answer_although_some_people_favour_the_middle():
    table = pl.read_csv(CASES / "real_zero.csv")
    assert np.array_equal(read(table), table.to_numpy())


@pytest.mark.parametrize(("categories", "codes"), [(5, [0]), (5, [6, 7]), (8, [9]), (2, [3])])
@pytest.mark.parametrize("habit", [False, True])
def test_the_first_suggestion_blanks_the_codes_and_nothing_else(categories, codes, habit):
    random = np.random.default_rng(0)
    values = ratings(random, categories=categories)
    values[:, :3] = categories + 1 - values[:, :3]
    skipped = random.random(values.shape) < (random.beta(0.3, 4, (len(values), 1)) if habit else 0.06)
    written = np.where(skipped, random.choice(codes, values.shape), values)
    assert np.array_equal(read(written, **advice(read, written)[0]), np.where(skipped, -1, values - 1))


def test_a_code_that_is_an_answer_to_other_items_is_not_offered_as_missing():
    random = np.random.default_rng(0)
    values = ratings(random, categories=7)
    values[:, :5] = np.where(random.random((600, 5)) < 0.06, 5, (values[:, :5] + 1) // 2)
    assert advice(read, values, match="leave those cells blank") == [{"check_fit": False}]


def test_an_option_that_is_no_answer_is_asked_about_on_reversed_items_too():
    random = np.random.default_rng(0)
    options = ["Never", "Seldom", "Often", "Always", "Does not apply"]
    words = np.where(random.random((600, 10)) < 0.06, options[4], np.take(options, ratings(random, categories=4) - 1))
    items = pl.DataFrame({"id": IDS, "options": "|".join(options), "reverse": "yes"})
    assert advice(read, words, items, match="Does not apply .* out of the options") == [{"check_fit": False}]


def test_a_form_of_nothing_but_zeros_is_asked_about():
    assert advice(sw.calibrate, CASES / "zero_missing.csv")[0] == {"missing": ["0"], "first_category": 1}


@pytest.mark.parametrize("mean", [-2, 0, 1])
def test_small_skewed_samples_with_reversed_items_are_not_asked_about(mean):
    random = np.random.default_rng(0)
    for categories in (3, 4, 5, 7) * 3:
        values = ratings(random, 100, categories, mean)
        values[:, :3] = categories + 1 - values[:, :3]
        assert np.array_equal(read(values - 1), values - 1)


@pytest.mark.parametrize(
    ("file", "items"),
    [("dass/dass_responses", "dass"), ("spi/spi_responses", "q_"), ("promis_depression/dat_DeCESD_v2", "(EDDEP|CESD)")],
)
def test_real_answers_are_not_asked_about(file, items):
    table = pl.read_csv(real(f"{file}.csv")).select(pl.col(f"^{items}.*$") - 1)
    assert np.array_equal(read(table), table.fill_null(-1).to_numpy())


@pytest.mark.parametrize("headings", [None, ["capital", "river", "flag", "anthem", "coin", "major"]])
def test_letters_need_their_key_whatever_other_columns_hold(headings):
    table = pl.read_csv(CASES / "letters.csv", new_columns=headings)
    ids = table.columns[:5]
    assert advice(sw.calibrate, table, match=f"{', '.join(ids)} hold letters .* key") == []
    fit = sw.calibrate(table, items=pl.DataFrame({"id": ids, "key": "A"}))
    assert fit.counts.filter(category=1)["count"].to_list() == [(table[id] == "A").sum() for id in ids]


def test_a_series_of_letters_beside_scores_is_asked_about():
    letters = pl.read_csv(CASES / "letters.csv").drop("major")
    table = letters.hstack(pl.read_csv(CASES / "real_zero.csv", n_rows=200))
    assert advice(sw.calibrate, table) == [{"ignore": letters.columns}]


def test_moodles_row_of_averages_is_set_aside():
    fit = sw.calibrate(CASES / "moodle.csv")
    assert fit.items["answers"].to_list() == [200] * 5
    assert "row 202 (Overall average)" in fit.notes[0]


def test_a_reworded_option_is_to_be_corrected_and_not_dropped():
    items = pl.read_csv(CASES / "labels_items.csv")
    assert advice(sw.calibrate, CASES / "labels.csv", items=items, match="Correct the options of Q1") == []
    items[0, "options"] = "Not a bit|A little|A lot"
    assert sw.calibrate(CASES / "labels.csv", items=items).items["b1"][0] == pytest.approx(0, abs=0.25)

"""Real banks and answers, read in place."""

import re

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import real

ENEM = "enem/ITENS_PROVA_2022.csv"
# The file, what the user must say, the size, D, and then items with their model and parameters.
BANKS = [
    ("tcals/tcals.txt", {"D": 1}, 85, 1, {"1": ("logistic", 2.225, -1.885, 0.210)}),
    (
        "science/itempool_science_1000.csv",
        {},
        1000,
        1,
        {
            "SC00001": ("logistic", 0.296120154, -0.607077372, 0.198712573),
            "SC00011": ("gpcm", 0.658415535, 2.089104115, -5.44895076),
        },
    ),
    ("reading/itempool_reading_303.csv", {}, 303, 1, {"RD0001": ("logistic", 0.715204894, 2.293925594, 0.069025425)}),
    (
        "promis_depression/anchor_DeCESD.csv",
        {"D": 1},
        28,
        1,
        {"EDDEP04": ("graded", 4.261422366, 0.401069433, 0.975673157, 1.696299976, 2.444071535)},
    ),
    (
        ENEM,
        {"D": 1, "where": {"SG_AREA": ["CH", "CN", "LC", "MT"]}},
        373,
        1,
        {"140506": ("logistic", 0.98121, 1.34897, 0.06218)},
    ),
    (
        "naep/naep_2015_math_grade8.csv",
        {"D": 1.7},
        150,
        1.7,
        {"m350201": ("logistic", 0.72419, -0.087, 0.12483), "m233601": ("gpcm", 0.40052, 1.03331, -2.95585)},
    ),
    (
        "spi/extraversion_mirt_irtpars.csv",
        {"D": 1, "model": "graded"},
        13,
        1,
        {"q_1904": ("graded", 1.306527, -1.954988, -0.727135, 0.023269, 0.904159, 2.084951)},
    ),
    (
        "spi/extraversion_mirt_slope_intercept.csv",
        {},
        13,
        1,
        {"q_1904": ("graded", 1.306527, -1.954988, -0.727135, 0.023269, 0.904159, 2.084951)},
    ),
    ("npi/npi_ltm_cat.csv", {"D": 1, "form": "intercept"}, 40, 1, {"Q1": ("logistic", 0.993608, 0.559261, 0)}),
    ("ecpe/ecpe_mirt_2pl_irtpars.csv", {}, 28, 1, {"Item01": ("logistic", 0.711546, -2.171057, 0)}),
    ("mdt/item-bank.csv", {"D": 1}, 1920, 1, {"1": ("logistic", 1.310121, -0.197445, 0.333333)}),
    ("hellaswag/irt_item_parameters_combined.csv", {}, 5600, 1, {"X1": ("logistic", 1.623683, -3.730417, 0.078994)}),
    (
        "vendor/flexmirt_sample-prm.txt",
        {},
        55,
        1,
        {
            "CMC1": ("logistic", 0.762784, 1.461953, 0.261505),
            "CFR1": ("graded", 1.913482, -1.869837, -1.238980, -0.714050, -0.230127),
        },
    ),
    (
        "vendor/parscale_sample.PAR",
        {"D": 1},
        55,
        1,
        {
            "0001": ("logistic", 0.78668, 1.45392, 0.26424),
            "0039": ("graded", 1.94931, -1.82855, -1.21040, -0.69548, -0.22021),
        },
    ),
    ("vendor/C12303PL.PAR", {"D": 1.7}, 64, 1.7, {"E01": ("logistic", 0.59758, 0.23543, 0.24776)}),
    ("vendor/r2WinstepsIfile.txt", {}, 5, 1, {"Item 1": ("logistic", 1, -1.55)}),
    ("vendor/pp.wgi", {"D": 1}, 54, 1, {"1": ("logistic", 1, -1)}),
]


@pytest.mark.parametrize(("file", "options", "size", "scale", "items"), BANKS, ids=[each[0] for each in BANKS])
def test_each_bank_is_read_rightly_and_survives_the_plain_layout(file, options, size, scale, items, tmp_path):
    bank = sw.read_bank(real(file), **options)
    assert (len(bank), bank.ids[0], bank.parameters["D"][0]) == (size, next(iter(items)), scale)
    for id, (model, *parameters) in items.items():
        row = bank.parameters.filter(id=id).drop("id", "D", "d", strict=False).row(0)
        assert [value for value in row if value is not None] == pytest.approx([model, *parameters], abs=1e-6)
    sw.inspect(bank, examinees=20).save_bank(tmp_path / "plain.csv")
    np.testing.assert_array_equal(sw.read_bank(tmp_path / "plain.csv").probabilities(0.3), bank.probabilities(0.3))
    if "D" in options:
        with pytest.raises(sw.UnsettledError, match=r"(?s)D=1 .*D=1\.7"):
            sw.read_bank(real(file), **{**options, "D": None})


def test_several_scales_in_one_file_are_not_mixed_silently():
    with pytest.raises(sw.BankError, match="where="):
        sw.read_bank(real(ENEM), D=1)


def test_mirts_two_forms_give_the_same_bank():
    one = sw.read_bank(real("spi/extraversion_mirt_irtpars.csv"), D=1, model="graded")
    other = sw.read_bank(real("spi/extraversion_mirt_slope_intercept.csv"))
    assert one.ids == other.ids
    np.testing.assert_allclose(one.probabilities([-2, 0, 1]), other.probabilities([-2, 0, 1]), atol=1e-12)


@pytest.mark.slow
def test_the_official_enem_scores():
    lines = {"CH": (501.49, 112.29), "CN": (501.16, 113.09), "LC": (499.98, 108.08), "MT": (500.03, 129.63)}
    records, misses = pl.read_csv(real("enem/answers_2022.csv")), []
    for (area, booklet, language), people in records.group_by("SG_AREA", "CO_PROVA", "TP_LINGUA"):
        bank = sw.read_bank(real(ENEM), D=1, where={"CO_PROVA": booklet, "TP_LINGUA": [None, language]})
        scores = sw.score(bank, people.select("answers"), unanswered="wrong", scale=lines[area])
        misses += (scores["score"] - people["official_score"]).abs().to_list()
    assert len(misses) == 560
    assert max(misses) <= 0.2


@pytest.mark.slow
def test_spi_scores_and_its_reverse_keyed_items():
    bank, answers = sw.read_bank(real("spi/extraversion_mirt_slope_intercept.csv")), real("spi/spi_responses.csv")
    keyed = sw.read_bank(bank.origin["file"], attributes=real("spi/spi_items.csv"), columns={"reverse": "big5_key"})
    expected = [(-0.6545, 0.2804), (-0.7412, 0.2501), (-0.6627, 0.2459)]
    np.testing.assert_allclose(sw.score(keyed, answers)["theta", "se"].head(3).to_numpy(), expected, atol=1e-3)
    with pytest.raises(
        sw.ResponseError, match=re.escape(f"reverse={[id for id in bank.ids if keyed.item(id).reverse]}")
    ):
        sw.score(bank, answers)


def test_ecpe_scores():
    scores = sw.score(sw.read_bank(real("ecpe/ecpe_mirt_2pl_irtpars.csv")), real("ecpe/ecpe_responses.csv"))
    np.testing.assert_allclose(
        scores["theta", "se"].head(3).to_numpy(), [(1.2754, 0.5653), (1.3388, 0.5735), (1.4063, 0.5824)], atol=1e-3
    )


def test_npis_intercepts_are_noticed():
    with pytest.raises(sw.ResponseError, match="intercepts"):
        sw.score(sw.read_bank(real("npi/npi_ltm_cat.csv"), D=1), real("npi/npi_responses.csv"))
    assert (
        sw.score(sw.read_bank(real("npi/npi_ltm_cat.csv"), D=1, form="intercept"), real("npi/npi_responses.csv")).height
        == 11_243
    )


def test_the_depression_data_settle_d_and_need_about_six_items():
    file, answers = real("promis_depression/anchor_DeCESD.csv"), real("promis_depression/dat_DeCESD_v2.csv")
    with pytest.raises(sw.ResponseError, match="D=1 "):
        sw.score(sw.read_bank(file, D=1.7), answers)
    row = sw.compare(
        sw.Design(sw.read_bank(file, responses=answers), max_items=12), "se(0.3)", responses=answers
    ).summary.row(0, named=True)
    assert (row["examinees"], round(row["mean_length"], 1)) == (747, 6.3)

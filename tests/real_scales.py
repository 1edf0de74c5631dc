"""Real scales, and how many spread items match a plain test's validity among people outside the calibration."""

from functools import cache

import numpy as np
import polars as pl

import stopwise as sw
from tests.helpers import real

SPI, DASS = ("Agree", "Consc", "Extra", "Neuro", "Open"), ("dass D", "dass A", "dass S")
PLAIN_LENGTH, WITHHELD, MOST_JUDGED = 6, 3, 2500


@cache
def scale(name):
    """The table of items, and complete answers from 0 that all rise with the trait."""
    if name in SPI:
        items = pl.read_csv(real("spi/spi_items.csv")).filter(big5=name)
        keyed = [6 - pl.col(id) if key < 0 else pl.col(id) - 1 for id, key in items["item_id", "big5_key"].rows()]
        answers = pl.read_csv(real("spi/spi_responses.csv")).select(
            keyed[k].alias(id) for k, id in enumerate(items["item_id"])
        )
        return items.select(id="item_id", facet="facet"), answers
    if name in DASS:
        answers = pl.read_csv(real("dass/dass_responses.csv")).select(pl.col(f"^dass.*_{name[-1]}$") - 1)
    elif name == "npi":
        answers = pl.read_csv(real("npi/npi_responses.csv"), null_values="NA")
        turned = answers[:, (pl.read_csv(real("npi/npi_ltm_cat.csv"))["discrimination"] < 0).to_list()].columns
        answers = answers.with_columns((pl.col(turned) - 1).abs())
    elif name == "ecpe":
        answers = pl.read_csv(real("ecpe/ecpe_responses.csv"))
    else:
        answers = pl.read_csv(real("promis_depression/dat_DeCESD_v2.csv")).select(pl.col("^EDDEP.*$") - 1)
    return pl.DataFrame({"id": answers.columns}), answers.drop_nulls()


def halves(name, seed):
    """The bank from half of the people, and the others' answers."""
    items, answers = scale(name)
    answers = answers[np.random.default_rng(seed).permutation(answers.height)]
    bank = sw.calibrate(answers.head(answers.height // 2), items=items).bank
    return bank, answers.slice(answers.height // 2, MOST_JUDGED).select(bank.ids).to_numpy().astype(float)


def validities(design, answers, lengths, withholdings):
    """Found without `withhold`, by blanking answers, so that it is a check on that too."""
    answers = np.tile(answers, (withholdings, 1))
    withheld = np.random.default_rng(0).random(answers.shape).argsort(axis=1) < WITHHELD
    criterion = ((answers - answers.mean(axis=0)) * withheld).sum(axis=1)
    rules, shown = [f"items({length})" for length in lengths], np.where(withheld, np.nan, answers)
    tests = sw.compare(design, rules, responses=shown, keep_tests=True).tests
    return [np.corrcoef(tests.filter(rule=rule)["theta"], criterion)[0, 1] for rule in rules]


def items_needed(bank, answers, spread=None, withholdings=20):
    """Between whole lengths, validity is taken to rise in a straight line."""
    (plain,) = validities(sw.Design(bank, spread="no"), answers, [PLAIN_LENGTH], withholdings)
    lengths = range(1, PLAIN_LENGTH + 4)
    spread_out = validities(sw.Design(bank, spread=spread), answers, lengths, withholdings)
    return float(np.interp(plain, np.maximum.accumulate(spread_out), lengths))


def three_traits(seed):
    """Usual practice on the DASS, as calibrated on half of the people, and the others' answers."""
    answers = pl.read_csv(real("dass/dass_responses.csv")).select(pl.col("^dass.*$") - 1)
    answers = answers[np.random.default_rng(seed).permutation(answers.height)]
    half, items = answers.height // 2, real("dass/dass_items.csv")
    bank = sw.calibrate(answers.head(half), items=items, traits="trait").bank
    return sw.Design(bank, stop="separately(se(0.3))", spread="no", items_per_trait=(4, 12)), answers.slice(half)


def bias_of_unusual_profiles(design):
    """For a trait that lies 1 above the person's others. Real people have no true values, so it is simulated."""
    return sw.compare(design, examinees=20_000, threads=1).by_gap.filter(gap=1)["bias"].mean()

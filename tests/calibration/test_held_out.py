"""People kept out of a calibration, and telling whether a study's people were in it. All parameters are made up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.calibration.samples import in_calibration
from tests.calibration.test_calibrate import IDS, answers, run, saved, scores, true_bank

TRUE = answers(people=400)
PEOPLE = pl.DataFrame({"id": [f"=p{person}" for person in range(400)], "status": ["in", "out"] * 200})
WIDE = PEOPLE.hstack(TRUE)


def overlap(bank, source):
    return in_calibration(bank, sw.read_responses(source, bank).categories)


def test_the_fit_is_that_of_the_others_alone():
    fit = sw.calibrate(WIDE, hold_out=0.25)
    held = fit.held_out["id"].unique()
    assert len(held) == 100
    others = sw.calibrate(WIDE.remove(pl.col("id").is_in(held.implode())))
    assert (fit.bank, fit.counts["count"].to_list()) == (others.bank, others.counts["count"].to_list())
    assert others.held_out is None


def test_the_seed_and_not_the_order_decides_who_is_held_out():
    runs = (WIDE, 1), (WIDE.reverse(), 1), (WIDE, 2)
    first, again, other = (set(sw.calibrate(table, hold_out=0.25, seed=seed).held_out["id"]) for table, seed in runs)
    assert first == again != other


def test_a_persons_visits_stay_together():
    visits = WIDE.with_columns(id=pl.int_range(400) // 2, wave=pl.int_range(400) % 2).drop("status")
    fit = sw.calibrate(visits.unpivot(index=["id", "wave"], variable_name="item"), hold_out=0.25)
    assert (fit.held_out["id"].n_unique(), len(sw.read_responses(fit.held_out, fit.bank))) == (50, 100)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (WIDE, ["--by", "status"]),
        (WIDE, ["--ignore", "status"]),
        (WIDE.unpivot(index=["id", "status"], variable_name="item"), ["--by", "status"]),
        (WIDE.with_columns(Q2=5 - pl.col("Q2")), ["--reverse", "Q2"]),
        (WIDE.with_columns(Q3=pl.when(pl.col("status") == "in").then("Q3").otherwise(9)), ["--missing", "9"]),
        (WIDE.with_columns(Q11=5 - pl.col("Q2").shuffle(1) // 4 - 1), []),
        (
            WIDE.with_columns(pl.col(IDS).replace_strict([1, 2, 3, 4], ["no", "a bit", "some", "yes"])),
            ["--traits", "trait"],
        ),
    ],
    ids=["groups", "ignored", "long", "reversed", "coded", "left out", "words and traits"],
)
def test_the_file_of_held_out_answers_needs_no_options(table, options, tmp_path):
    table.write_csv(file := tmp_path / "answers.csv")
    items = pl.DataFrame({"id": IDS, "options": "no|a bit|some|yes", "trait": ["pain", "sleep"] * 5})
    items.write_csv(tmp_path / "items.csv")
    listed = ["--items", tmp_path / "items.csv"] if "--traits" in options else []
    listed = ["--items", ",".join([*IDS, "Q11"])] if "Q11" in table else listed
    run(file, *options, *listed, "--hold-out", 0.25, "--write-bank", tmp_path / "bank.csv")
    bank = sw.read_bank(tmp_path / "bank.csv")
    held = sw.read_responses(tmp_path / "bank_held_out.csv", bank, about=["status of person"] * ("status" in options))
    truth = pl.DataFrame({"id": held.ids}).join(WIDE, on="id", maintain_order="left")
    assert (bank.ids, len(truth), in_calibration(bank, held.categories)) == (IDS, 100, "none")
    assert (held.categories == truth[IDS].to_numpy() - 1)[held.categories >= 0].all()
    assert (held.categories < 0).any() == ("--missing" in options)
    assert all(column.to_list() == truth["status"].to_list() for column in held.about)
    assert "p1" not in (tmp_path / "bank.csv").read_text()


def test_a_study_takes_just_the_held_out_people():
    fit = sw.calibrate(TRUE.to_numpy() - 1, by=PEOPLE["status"].alias("arm"), hold_out=0.25)
    study = sw.compare(fit.bank, "items(4)", responses=fit.held_out, by="arm", keep_tests=True)
    assert set(study.tests["id"]) == set(fit.held_out["id"])


def test_a_bank_knows_its_sample_in_any_order_and_after_a_file(tmp_path):
    fit = sw.calibrate(WIDE, hold_out=0.25)
    bank, fitted = saved(fit, tmp_path), WIDE.remove(pl.col("id").is_in(fit.held_out["id"].implode()))
    assert [overlap(bank, each) for each in (fitted.reverse(), WIDE, fit.held_out)] == ["all", "some", "none"]
    assert overlap(bank.of_items(np.arange(4)), WIDE.select(IDS[:4])) == "some"
    assert overlap(bank, answers(people=400, seed=1)) is None
    assert not bank.unused_columns


def test_anchors_keep_the_sample_that_they_came_from():
    assert overlap(true_bank(), scores()) is None
    first = sw.calibrate(scores(), items=IDS[:8], ignore=IDS[8:]).bank
    second = sw.calibrate(scores(seed=1), anchors=first).bank
    assert (overlap(second, scores()), overlap(second, scores(seed=1))) == ("all", None)


@pytest.mark.parametrize(("share", "message"), [(25, "below 1"), (-0.1, "at least 0"), (0.9, "40 people")])
def test_a_share_that_cannot_be_held_out_is_refused(share, message):
    with pytest.raises(sw.StopwiseError, match=message):
        sw.calibrate(WIDE, hold_out=share)

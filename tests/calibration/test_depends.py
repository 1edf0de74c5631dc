"""What a calibrated bank remembers of dependent items. The answers are made up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.irt.dependence import pairs_in


def answers(people, items=12, twins=(), seed=0):
    """Each pair of twins shares a part of its noise."""
    random = np.random.default_rng(seed)
    noise = random.logistic(size=(people, items))
    for first, second in twins:
        noise[:, second] = 0.7 * noise[:, first] + 0.7 * noise[:, second]
    latent = random.normal(size=(people, 1)) * random.uniform(1, 2, items) + noise
    return pl.DataFrame(np.digitize(latent, [-1.5, 0, 1.5]), [f"Q{k}" for k in range(1, items + 1)])


def in_booklets(frame):
    form = pl.int_range(pl.len()) % 4
    return frame.select(pl.when((k - form) % 4 < 2).then(name) for k, name in enumerate(frame.columns))


def strong(bank):
    return {(id, other) for id, other, correlation in pairs_in(bank).rows() if correlation > 0.2 and id < other}


@pytest.mark.parametrize("people", [300, 3000])
@pytest.mark.parametrize("given", [lambda frame: frame, in_booklets])
def test_noise_leaves_the_column_empty_and_the_test_plain(people, given):
    bank = sw.calibrate(given(answers(people, 20))).bank
    assert bank.attribute("depends").null_count() == 20
    assert "spread" not in sw.Design(bank).description


def test_one_pair_of_twins_in_a_large_bank_keeps_its_value():
    fit = sw.calibrate(answers(400, 100, [(0, 1)]))
    assert strong(fit.bank) == {("Q1", "Q2")}
    remembered = pairs_in(fit.bank).filter(id="Q1", other="Q2")["correlation"].item()
    assert remembered == pytest.approx(fit.checks.dependence["adjusted_q3"][0], abs=0.02)


def test_it_survives_a_file_and_anchoring_and_new_pairs_join_it(tmp_path):
    first = sw.calibrate(answers(1500, twins=[(0, 1)]).drop("Q11", "Q12"))
    first.save_bank(tmp_path / "bank.csv")
    anchors = sw.read_bank(tmp_path / "bank.csv")
    assert pairs_in(anchors).equals(pairs_in(first.bank)) and not anchors.unused_columns
    # Nobody in the second sample has answered both of the first twins.
    later = answers(1500, twins=[(0, 1), (2, 10)]).with_columns(Q1=pl.lit(None, pl.Int64))
    assert strong(sw.calibrate(later, anchors=anchors).bank) == {("Q1", "Q2"), ("Q11", "Q3")}


def test_an_anchor_with_a_negative_slope_is_a_twin_all_the_same():
    frame = answers(1500, twins=[(0, 1)])
    turned = [pl.when(id="Q1").then(-pl.col("a")).otherwise("a").alias("a")]
    turned += [pl.when(id="Q1").then(f"b{4 - k}").otherwise(f"b{k}").alias(f"b{k}") for k in (1, 2, 3)]
    anchors = sw.read_bank(sw.calibrate(frame).bank.parameters.with_columns(turned))
    assert strong(sw.calibrate(frame.with_columns(Q1=3 - pl.col("Q1")), anchors=anchors).bank) == {("Q1", "Q2")}

"""What `tune` says is met holds for each trait on a large fresh sample, whatever features it is combined with."""

import os

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.simulation.validity import AS_VALID, value_and_error
from tests.helpers import made_up_items
from tests.promises.pairs import covering
from tests.simulation.test_validity import ONE_THREAD, answers_of, withholding

FRESH = round(40_000 * float(os.environ.get("STOPWISE_SWEEP_SIZE", "1")))
ALLOWED_ERRORS, RANGE, TARGET, EXPOSURE = 3.5, (-1, 1), 0.6, 0.7
FEATURES = {
    "demand": ["rmse", "reliability", "accuracy", "wrong decisions", "consistency", "target"],
    "where": ["overall", "across"],
    "model": ["graded", "logistic", "gpcm"],
    "estimator": ["eap", "map", "wle"],
    "traits": [1, 2],
    "reversed": [False, True],
    "constraint": ["none", "content", "exposure"],
}
METRICS = {
    "wrong decisions": ["false_pass", "false_fail"],
    "target": ["reached_target", "wrongly_stopped"],
}
FLOORS = {"reliability", "accuracy", "consistency", "reached_target"}


def metrics_of(row):
    return METRICS.get(row["demand"], [row["demand"]])


def can_be_asked(row):
    has_range = row["where"] == "overall" or row["demand"] in ("rmse", "reliability")
    return has_range and (row["traits"] == 1 or row["estimator"] != "wle")


def design_of(row):
    """Of two traits, the second has the flatter items, so that the mean of their figures hides it."""
    parts = [
        made_up_items(row["model"], 24, seed=place, slopes=slopes, negative=0.3 * row["reversed"]).with_columns(
            id=pl.format("{}{}", pl.lit(name), "id"), scale=pl.lit(name)
        )
        for place, (name, slopes) in enumerate({"steep": (1.6, 2.8), "flat": (1.2, 2)}.items())
    ]
    settings = {"estimator": row["estimator"], "cuts": 0.2}
    if row["constraint"] == "content":
        settings["content"] = {"area": {"A": 0.5, "B": 0.25, "C": 0.25}}
    if row["traits"] == 1:
        return sw.Design(sw.read_bank(parts[0]), min_items=2, max_items=12, **settings)
    correlations = pl.DataFrame({"steep": [1, 0.5], "flat": [0.5, 1]}, strict=False)
    bank = sw.read_bank(pl.concat(parts, how="diagonal"), traits="scale", correlations=correlations)
    return sw.Design(bank, items_per_trait=(1, 12), **settings)


def figures(design, row, examinees, seed):
    """A table with a row for each trait and, across the range, for each of its points and some between them."""
    if row["where"] == "overall":
        target = TARGET if row["demand"] == "target" else None
        return sw.compare(design, examinees=examinees, seed=seed, target=target, threads=1).by_trait
    tables, points = [], np.resize(np.linspace(*RANGE, 9), examinees)
    for place, trait in enumerate(design.bank.traits):
        people = points
        if row["traits"] == 2:
            other = 0.5 * points + 0.75**0.5 * np.random.default_rng(seed).normal(size=examinees)
            people = np.column_stack([points, other] if place == 0 else [other, points])
        tests = sw.compare(design, population=people, seed=seed, keep_tests=True, threads=1).tests
        own = tests.filter(trait=trait) if row["traits"] == 2 else tests
        squared = (pl.col("theta") - pl.col("true_theta")) ** 2
        tables.append(own.group_by("true_theta").agg(mean=squared.mean(), error=squared.std() / pl.len().sqrt()))
    mean, error = pl.col("mean"), pl.col("error")
    return pl.concat(tables).select(
        rmse=mean.sqrt(), rmse_error=error / (2 * mean.sqrt()), reliability=1 - mean, reliability_error=error
    )


def demands_of(design, row):
    """What the worst trait gets from a test of middling length, so that the demand binds and can be met."""
    rule = "se(0.6)" if row["demand"] == "target" else "items(5)"
    table = figures(design.replace(stop=rule if row["traits"] == 1 else f"each({rule})"), row, 2_000, seed=50)
    worst = {name: table[name].min() if name in FLOORS else table[name].max() for name in metrics_of(row)}
    if row["demand"] == "target":
        return {"reached_target": round(worst["reached_target"] - 0.1, 2), "wrongly_stopped": 0.1}
    return {name: round(value, 3) for name, value in worst.items()}


@pytest.mark.slow
@pytest.mark.parametrize("row", covering(FEATURES, can_be_asked), ids=lambda row: "-".join(map(str, row.values())))
def test_what_tune_says_is_met_holds_for_each_trait(row):
    options = {"across": RANGE} if row["where"] == "across" else {}
    options |= {"target": TARGET} if row["demand"] == "target" else {}
    options |= {"max_exposure": EXPOSURE} if row["constraint"] == "exposure" else {}
    if not can_be_asked(row):
        with pytest.raises(sw.StopwiseError):
            sw.tune(design_of(row), **dict.fromkeys(metrics_of(row), 0.5), **options)
        return
    design = design_of(row)
    demands = demands_of(design, row)
    tuning = sw.tune(design, **demands, **options, examinees=500, threads=1)
    assert tuning.design is not None, tuning.finding

    found = figures(tuning.design, row, FRESH, seed=1_000)
    for name, bound in demands.items():
        excess = bound - found[name] if name in FLOORS else found[name] - bound
        assert (excess <= ALLOWED_ERRORS * found[f"{name}_error"]).all(), f"{name} {found[name].to_list()} for {bound}"
    if "max_exposure" in options:
        use = sw.compare(tuning.design, examinees=FRESH, seed=1_000, threads=1).exposure
        assert (use["exposure"] - EXPOSURE <= ALLOWED_ERRORS * use["exposure_error"]).all(), use["exposure"].max()


@pytest.mark.slow
@pytest.mark.parametrize(
    "row",
    covering({name: FEATURES[name] for name in ("model", "traits", "reversed", "constraint")}, lambda _: True),
    ids=lambda row: "-".join(map(str, row.values())),
)
def test_a_design_that_tune_calls_as_valid_is_so_on_other_people(row):
    design = design_of(row | {"estimator": "eap"})
    design = design.replace(exposure=f"eligibility({EXPOSURE})") if row["constraint"] == "exposure" else design
    answers, named = answers_of(design.bank, 450 + FRESH // 4), f"items({6 * row['traits']})"
    tuning = sw.tune(design, responses=answers[:450], as_valid_as=named, threads=1)
    assert tuning.design is not None, tuning.finding

    held = withholding(design, answers[450:], most_tests=FRESH)
    arms = [each._own_arm for each in (tuning.design, design.replace(stop=named))]
    own, other = held.validity(arms, ONE_THREAD).estimates[..., -1].T
    difference, error = value_and_error(own - other)
    assert difference >= -AS_VALID - ALLOWED_ERRORS * error

"""Calibrations of answers to made-up items, whose truth is known."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

import stopwise as sw
from stopwise.calibration.free_items import DEFAULT_GUESSING, GUESSING_SD, MODELS, WITH_COMMON_SLOPE, FreeItems
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.maximization import estimate
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank


def true_bank(random, models, size=None, prefix="Q"):
    """Items of one model, or one of each of a list. Those of the Rasch family have slope 1.2."""
    rows = []
    for index, model in enumerate([models] * size if size else models):
        slope = 1.2 if model in WITH_COMMON_SLOPE else random.uniform(0.8, 2)
        item = {"id": f"{prefix}{index + 1}", "model": MODELS[model], "D": 1.0, "a": slope}
        if MODELS[model] == "logistic":
            item["b"] = random.uniform(-1.8, 1.8)
        else:
            middle = random.uniform(-1, 1)
            item |= {"b1": middle - 0.8, "b2": middle, "b3": middle + 0.8}
        if model == "3pl":
            item["c"] = expit(random.normal(logit(DEFAULT_GUESSING), GUESSING_SD))
        rows.append(item)
    return Bank(pl.DataFrame(rows, infer_schema_length=None))


def answers_to(random, bank, thetas):
    cumulative = bank.probabilities(thetas).cumsum(axis=2)[:, :, :-1]
    return (random.random((len(thetas), len(bank), 1)) > cumulative).sum(axis=2).astype(np.int8)


def fit(categories, models, anchors=None, groups=None):
    """The anchors' columns come last."""
    free = categories.shape[1] - len(anchors or ())
    sizes = categories[:, :free].max(axis=0).astype(np.int64) + 1
    ids = [f"New{item + 1}" for item in range(free)]
    items = FreeItems(ids, np.broadcast_to(models, free), sizes, np.full(free, DEFAULT_GUESSING))
    groups = np.zeros(len(categories), np.int64) if groups is None else groups
    return estimate(Likelihood(categories, items, anchors, Groups(list(map(str, np.unique(groups))), groups)))


def errors_in_ses(estimates, truth):
    """A row per parameter: its `kind` (a, b or c), and `z`, its distance from the truth in standard errors."""
    found, errors = estimates.parameters.drop("id", "model", "D"), estimates.standard_errors
    return pl.concat(
        pl.DataFrame({"kind": name[0], "z": (found[name] - truth.parameters[name]) / errors[f"{name}_se"]}).filter(
            found[name].is_not_null()
        )
        for name in found.columns
    )


def _intervals(estimates, truth):
    return errors_in_ses(estimates, truth).with_columns(covered=(pl.col("z").abs() < 1.96).fill_null(False))


def covered(model, seed, people=1000, size=20):
    """For one sample of a fixed form, whether each 95% interval covers its parameter."""
    random = np.random.default_rng(seed)
    truth = true_bank(random, model, size)
    return _intervals(fit(answers_to(random, truth, random.normal(size=people)), model), truth)


def covered_in_pretests(model, seed, people=3000, new=10, size=100):
    """The same for new items, four of which go to each person of N(.5, 1) within an adaptive test on the anchors."""
    random = np.random.default_rng(seed)
    anchors, truth = true_bank(random, model, size), true_bank(random, model, new, "New")
    whole = Bank(pl.concat([truth.parameters, anchors.parameters]))
    design = sw.Design(whole, stop="se(0.35)", min_items=5, max_items=20, pretest=truth.ids, pretest_count=4)
    thetas = random.normal(0.5, 1, people)
    tests = sw.compare(design, "se(0.35)", examinees=people, population=thetas, seed=seed, keep_tests=True).tests
    tests = tests.with_row_index("row")

    categories = np.full((people, len(whole)), -1, np.int8)
    scored = tests.select("row", "items", "responses").explode("items", "responses")
    categories[scored["row"], whole.indexes(scored["items"])] = scored["responses"]
    # A study assigns pretest items, and leaves them unanswered.
    seeded = tests.select("row", "pretest_items").explode("pretest_items")
    cells = seeded["row"].to_numpy(), whole.indexes(seeded["pretest_items"])
    categories[cells] = answers_to(random, truth, tests["true_theta"].to_numpy())[cells]
    return _intervals(fit(categories, model, anchors), truth)

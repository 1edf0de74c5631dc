"""How often the checks on a calibration flag sound items, how often they find planted faults, and what they cost.

All parameters are made up. Run `python -m benchmarks.calibration_checks [false_alarms anchor_errors power cost]`.
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import polars as pl

from benchmarks.timing import heading, row
from stopwise.calibration.checks import check
from stopwise.calibration.checks.drift import drifted
from stopwise.calibration.free_items import FreeItems
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.maximization import estimate
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank

MODELS, DESIGNS = ("2pl", "3pl", "graded", "gpcm"), ("complete", "sparse", "adaptive")
CHECKS = ("fit", "dependence", "dimension", "dif", "drift")
LENGTH = 15


def items(random, model, size=30):
    """The first has b = 0 and, unless it is a GPCM item, slope 1.2."""
    a, b = random.uniform(0.8, 2, size), random.uniform(-1.8, 1.8, size)
    a[0], b[0] = 1.2, 0
    if model in ("2pl", "3pl"):
        own = {"model": "logistic", "a": a, "b": b, "c": random.uniform(0.1, 0.3, size) * (model == "3pl")}
    else:
        own = {"model": model, "a": a * (0.7 if model == "gpcm" else 1)}
        own |= {f"b{k}": 0.6 * b + 0.8 * (k - 2) for k in (1, 2, 3)}
    return Bank(pl.DataFrame({"id": [f"Q{item + 1}" for item in range(size)], "D": 1.0, **own}))


def answer(random, bank, thetas):
    cumulative = bank.probabilities(thetas).cumsum(axis=2)[:, :, :-1]
    return (random.random((len(thetas), len(bank), 1)) > cumulative).sum(axis=2).astype(np.int8)


def given(random, bank, full, design):
    """The answers that are seen. An adaptive test takes one of the eight best items at the EAP estimate, or any."""
    if design == "complete":
        return full
    if design == "sparse":
        return np.where(random.random(full.shape).argsort(axis=1) < LENGTH, full, np.int8(-1))
    nodes, people = np.linspace(-4, 4, 41), np.arange(len(full))
    chances, information = bank.probabilities(nodes), bank.information(nodes)
    seen, posterior = np.full_like(full, -1), np.tile(np.exp(-(nodes**2) / 2), (len(full), 1))
    for step in range(LENGTH):
        worth = information[(posterior @ np.arange(len(nodes)) / posterior.sum(axis=1)).round().astype(int)]
        worth = random.random(full.shape) if step < 2 else worth
        item = np.argsort(np.where(seen < 0, -worth, np.inf), axis=1)[people, random.integers(8, size=len(full))]
        seen[people, item] = full[people, item]
        posterior *= chances[:, item, full[people, item]].T
    return seen


def fitted(categories, model, bank, anchors=None):
    """`anchors` are the last of the bank's items."""
    free = len(bank) - len(anchors or ())
    new = FreeItems(bank.ids[:free], np.array([model] * free, np.str_), bank.categories[:free], np.full(free, 0.2))
    return estimate(Likelihood(categories, new, anchors, Groups([""], np.zeros(len(categories), np.int64))))


def with_errors(trait):
    errors = trait.standard_errors.cast(pl.String)
    return Bank(trait.bank.parameters, attributes=errors.with_columns(id=pl.Series(trait.bank.ids)))


def by(labels):
    return {"group": Groups.of(pl.Series(labels).cast(pl.String))}


def flagged(checks, name):
    return [id for items in checks.flags.filter(check=name)["items"] for id in items]


def sound(seed, model, design, people, size=30):
    """The share of items that each check flags, in three groups of different means and SDs."""
    random = np.random.default_rng(seed)
    bank, groups = items(random, model, size), np.arange(people) % 3
    thetas = random.normal(np.array([-0.5, 0, 0.5])[groups], np.array([0.8, 0.9, 1.1])[groups])
    categories = given(random, bank, answer(random, bank, thetas), design)
    free = check(fitted(categories, model, bank), by(groups))
    anchors = bank.of_items(np.arange(len(bank) // 3, len(bank)))
    later = given(random, bank, answer(random, bank, random.normal(0.5, 1.1, people)), design)
    shares = {name: len(flagged(free, name)) / len(bank) for name in CHECKS}
    drift = check(fitted(later, model, bank, anchors)).drift["flagged"].mean()
    return shares | {"dimension": float(free.dimension["flagged"][0]), "drift": drift}


def imprecise_anchors(seed, model, people, errors):
    """The shares flagged for drift and for fit, when 5,000 people answer anchors that were estimated from fewer."""
    random = np.random.default_rng(seed)
    bank = items(random, model)
    earlier = fitted(answer(random, bank, random.normal(size=people)), model, bank)
    later = answer(random, bank, random.normal(0.5, 1, 5000))
    checks = check(fitted(later, model, bank, with_errors(earlier) if errors else earlier.bank))
    return checks.drift["flagged"].mean(), checks.item_fit["flagged"].mean()


def shifted(random, bank, thetas, count, shift=0.5):
    """Answers for which the first items are harder."""
    full = answer(random, bank, thetas)
    full[:, :count] = answer(random, bank, thetas - shift)[:, :count]
    return full


def outcome(found, bank, count):
    """The share of the first items that was found, and that of the others."""
    among = np.isin(bank.ids, found)
    return among[:count].mean(), among[count:].mean()


def dif(seed, count=1, mean=-0.5):
    random = np.random.default_rng(seed)
    bank = items(random, "2pl")
    groups = answer(random, bank, random.normal(size=1000)), shifted(random, bank, random.normal(mean, 1, 1000), count)
    checks = check(fitted(np.vstack(groups), "2pl", bank), by(["a"] * 1000 + ["b"] * 1000))
    return outcome(flagged(checks, "dif"), bank, count)


def drift(seed, count=1, estimated=True):
    random = np.random.default_rng(seed)
    bank = items(random, "2pl")
    anchors = with_errors(fitted(answer(random, bank, random.normal(size=1000)), "2pl", bank)) if estimated else bank
    later = shifted(random, bank, random.normal(0.5, 1, 1000), count)
    return outcome(drifted(fitted(later, "2pl", bank, anchors)), bank, count)


def misfit(seed, design, people=3000):
    """The first item's curve dips in the middle, as when a distractor attracts able people."""
    random = np.random.default_rng(seed)
    bank, thetas = items(random, "2pl"), random.normal(size=people)
    full = answer(random, bank, thetas)
    full[:, 0] = random.random(people) < 1 / (1 + np.exp(-1.5 * thetas + 2.5 * np.sin(2 * thetas.clip(-1.5, 1.5))))
    return outcome(flagged(check(fitted(given(random, bank, full, design), "2pl", bank)), "fit"), bank, 1)


def dependent_pair(seed, design, people=3000):
    """Two items are alike, and 40% of people repeat their answer to the one for the other."""
    random = np.random.default_rng(seed)
    bank = items(random, "2pl")
    bank = Bank(bank.parameters[[0, 0, *range(2, 30)]].with_columns(id=pl.Series(bank.ids)))
    full, repeats = answer(random, bank, random.normal(size=people)), random.random(people) < 0.4
    full[repeats, 1] = full[repeats, 0]
    return outcome(flagged(check(fitted(given(random, bank, full, design), "2pl", bank)), "dependence"), bank, 2)


def second_dimension(seed, design, people=3000):
    """Half of the items measure a second trait, which correlates .6 with the first."""
    random = np.random.default_rng(seed)
    bank, thetas = items(random, "2pl"), random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], people)
    full = np.where(np.arange(30) < 15, answer(random, bank, thetas[:, 0]), answer(random, bank, thetas[:, 1]))
    return float(check(fitted(given(random, bank, full, design), "2pl", bank)).dimension["flagged"][0]), np.nan


def percent(share):
    return "" if np.isnan(share) else f"{share:.1%}"


def false_alarms():
    """Each cell is the highest of the four models' rates."""
    heading("Answers", "Items", "People", "Runs", "Fit", "Dependence", "Dimension", "DIF", "Drift")
    usual = [(design, 30 if design == "complete" else 45, people) for design in DESIGNS for people in (300, 5000)]
    for design, size, people in [("complete", 6, 1000), ("complete", 100, 200), *usual]:
        runs = 20 if design == "complete" else 5
        shares = [pl.DataFrame([sound(seed, each, design, people, size) for seed in range(runs)]) for each in MODELS]
        row(design, size, people, runs, *map(percent, pl.concat(each.mean() for each in shares).max().row(0)))


def anchor_errors(runs=10):
    heading("People behind the anchors", "Standard errors", "Drift", "Fit")
    for people, errors in ((250, True), (250, False), (1000, True), (1000, False)):
        shares = [[imprecise_anchors(seed, model, people, errors) for seed in range(runs)] for model in MODELS]
        row(people, "given" if errors else "none", *map(percent, np.mean(shares, axis=1).max(axis=0)))


def power():
    heading("Fault", "Runs", "Found", "Other items flagged")
    faults = [
        ("DIF in one item", dif, 200),
        ("DIF in 9 items", partial(dif, count=9), 20),
        ("Drift in one anchor, from a bank of 1,000 people", drift, 200),
        ("Drift in one anchor, from exact parameters", partial(drift, estimated=False), 200),
        ("Drift in 9 anchors, from a bank of 1,000 people", partial(drift, count=9), 20),
    ]
    for name, fault in {"Misfit": misfit, "A dependent pair": dependent_pair, "Two traits": second_dimension}.items():
        faults += [(f"{name}, {design}", partial(fault, design=design), 20) for design in DESIGNS]
    for name, fault, runs in faults:
        row(name, runs, *map(percent, np.mean([fault(seed) for seed in range(runs)], axis=0)))


def cost():
    heading("People", "Items", "Answers each", "Groups", "CPU seconds", "Peak MB")
    random = np.random.default_rng(0)
    for people, size, length, model in ((5000, 14, 14, "graded"), (100_000, 1000, 30, "2pl")):
        bank = items(random, model, size)
        blocks = [answer(random, bank, random.normal(size=1000)) for _ in range(people // 1000)]
        seen = [np.where(random.random(each.shape).argsort(axis=1) < length, each, np.int8(-1)) for each in blocks]
        trait = fitted(np.vstack(seen), model, bank)
        for groups in (None, by(np.arange(people) % 2)):
            tracemalloc.start()
            check(trait, groups)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            start = time.process_time()
            check(trait, groups)
            row(people, size, length, 1 if groups is None else 2, time.process_time() - start, peak / 1e6)


if __name__ == "__main__":
    for part in (false_alarms, anchor_errors, power, cost):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()

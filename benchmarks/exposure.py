"""How well exposure caps hold on fresh examinees, what they cost in precision, and what their fits cost.

Name sections as arguments to run only those.
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, row, seconds
from stopwise.engine.constraints.exposure import USUAL_BANDS
from stopwise.simulation.workers import Workers
from tests.engine.test_blueprints import W4
from tests.helpers import logistic_bank, take, workload

CAPS = {"overall": "eligibility(0.25)", "by band": f"eligibility(0.25, bands={list(USUAL_BANDS)})"}


def measure(label, bank, examinees, **settings):
    for kind, exposure in CAPS.items():
        design, tested = sw.Design(bank, exposure=exposure, **settings), []
        workers = Workers(1, progress=lambda done, _, tested=tested: tested.append(done))
        took, _ = seconds(lambda design=design, workers=workers: design._arm(design.stop, workers))
        study = sw.compare(design, examinees=examinees, threads=1)
        highest = study.overlap["max_exposure"][0], study.exposure_by_theta["max_exposure"].max()
        row(label, kind, examinees, *highest, *study.summary["rmse", "mean_length"].row(0), sum(tested), took)


def plain():
    bank = workload("3pl")
    sw.compare(sw.Design(bank, stop="items(5)", exposure=CAPS["overall"]), examinees=10)
    measure("W2, 20 items", bank, 100_000, stop="items(20)")
    measure("W2, `se(0.3)`", bank, 100_000, stop="se(0.3)")
    measure("W2, content shares", bank, 100_000, stop="se(0.3)", content={"AREA": {1: 4, 2: 2, 3: 2, 4: 1, 5: 1}})
    measure("100 graded items, `se(0.3)`", workload("grm"), 100_000, stop="se(0.3)", max_items=12)
    for seed in (1, 2):
        random = np.random.default_rng(seed)
        made_up = logistic_bank(random.lognormal(0.3, 0.25, 300), random.normal(0, 1.2, 300), 0.2)
        measure(f"300 made-up items, draw {seed}, 20 items", made_up, 100_000, stop="items(20)")


def blueprints():
    bank = workload("3pl")
    measure("W4", bank, 10_000, blueprint=W4)
    ranges = {"length": (20, 40), "areas": (3, 9), "levels": (5, 15)}
    varying = pl.read_csv(W4).with_columns(
        pl.col("CONSTRAINT_ID")
        .replace_strict({id: ends[end] for id, ends in ranges.items()}, default=pl.col(name))
        .alias(name)
        for end, name in enumerate(("LB", "UB"))
    )
    measure("W4 with 20 to 40 items, `se(0.3)`", bank, 10_000, blueprint=varying, stop="se(0.3)")


def live(sessions=1_500):
    """The answers come from NumPy's generator, and every session has a seed of its own."""
    bank, random = workload("3pl"), np.random.default_rng(1)
    for kind, exposure in CAPS.items():
        design, counts = sw.Design(bank, stop="items(20)", exposure=exposure), Counter()
        thetas = random.normal(size=100 * sessions)
        for seed, theta in enumerate(thetas[thetas >= USUAL_BANDS[-1]][:sessions]):
            right = dict(zip(bank.ids, random.random(len(bank)) < bank.probabilities(theta)[:, 1], strict=True))
            counts.update(take(design.start(seed=seed), lambda item, right=right: int(right[item.id])).items)
        row("W2, live sessions in the top band", kind, sessions, None, max(counts.values()) / sessions, *[None] * 4)


if __name__ == "__main__":
    heading(
        *("Design", "Cap of 0.25", "Examinees", "Highest exposure", "In any band", "RMSE", "Length"),
        *("Tests in the fit", "Its CPU seconds"),
    )
    for section in (plain, blueprints, live):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()

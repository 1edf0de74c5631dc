"""How short a test `tune` finds, and how long it takes on an exam. Name sections as arguments to run only those."""

import sys
import time

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, row, seconds
from tests.helpers import WORKLOADS, real, workload
from tests.real_scales import bias_of_unusual_profiles, three_traits

INDEPENDENT_SEED = 1_000_003
EXAM_DEMANDS = (
    {"accuracy": 0.91},
    {"false_pass": 0.03, "false_fail": 0.07, "consistency": 0.87, "max_exposure": 0.25},
    {"rmse": 0.3},
)


def shortest():
    """The least mean length at an RMSE of .319 on tcals is near 14.0. The target is 14.2."""
    design = sw.Design(sw.read_bank(real("tcals/tcals.txt"), D=1), min_items=5, max_items=40)
    heading("Seed", "Rule", "Longest", "Mean length", "RMSE on 1,000,000 others", "CPU seconds")
    for seed in range(1, 6):
        took, tuning = seconds(lambda seed=seed: sw.tune(design, rmse=0.319, seed=seed, threads=1))
        again = sw.compare(tuning.design, examinees=1_000_000, seed=INDEPENDENT_SEED, threads=1).summary
        length, rmse = f"{again['mean_length'][0]:.2f}", f"{again['rmse'][0]:.4f} ±{again['rmse_error'][0]:.4f}"
        row(seed, tuning.design.stop, tuning.design.max_items, length, rmse, took)


def exam_design(**changes):
    """W4's bank and blueprint, with the counts loosened to allow 15 to 40 items."""
    blueprint = pl.read_csv(WORKLOADS / "blueprint_w4.csv")
    bounds = {"length": (15, 40), "areas": (3, 10), "levels": (4, 16), "time": (None, 2_400)}
    blueprint = blueprint.with_columns(
        pl.col("CONSTRAINT_ID")
        .replace_strict({name: pair[place] for name, pair in bounds.items()}, default=pl.col(column))
        .alias(column)
        for place, column in enumerate(("LB", "UB"))
    )
    return sw.Design(workload("3pl"), **{"blueprint": blueprint, "exposure": "eligibility(0.25)", "cuts": 0} | changes)


def exam():
    """The target is 3 minutes on two cores."""
    heading("Demands", "Rule", "Longest", "Mean length", "CPU seconds", "Wall seconds")
    for demands in EXAM_DEMANDS:
        began = time.perf_counter()
        took, tuning = seconds(lambda demands=demands: sw.tune(exam_design(), threads=2, **demands))
        found = tuning.confirmation.summary.row(0, named=True)
        rule = found["rule"] if tuning.design else "none"
        row(demands, rule, found["max_items"], found["mean_length"], took, time.perf_counter() - began)


def validity():
    """Three traits of real people, against separate tests. The target is half the items with no allowance."""
    heading("Allowance", "Rules", "Share of the items", "Validity difference", "Bias", "Separate tests' bias")
    splits = [three_traits(seed) for seed in range(5)]
    for allowance in (0.01, 0.003, 0):
        rules, figures = [], []
        for usual, answers in splits:
            tuning = sw.tune(usual.bank, responses=answers, as_valid_as=usual, allowance=allowance)
            found, length = tuning.confirmation.summary, sw.compare(usual, responses=answers).summary["mean_length"][0]
            biases = map(bias_of_unusual_profiles, (tuning.design, usual))
            figures.append([found["mean_length"][0] / length, found["validity_difference"][0], *biases])
            rules.append(found["rule"][0])
        row(allowance, " ".join(rules), *(f"{mean:.4f}" for mean in np.mean(figures, axis=0)))


if __name__ == "__main__":
    sw.tune(rmse=0.5, max_items=6, examinees=100)  # Compiling is not timed.
    for section in (shortest, exam, validity):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()

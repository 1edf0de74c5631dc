"""Whether a calibration's intervals cover the truth, and its cost beside R's mirt and Python mirt.

Run `python -m benchmarks.calibration [coverage] [peers] [whole] [joint] [large]` with OMP_NUM_THREADS=1. `peers`,
`whole` and `joint` need STOPWISE_TEST_DATA, and two of them Rscript. All other parameters are made up.
"""

import resource
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, row, seconds
from stopwise.calibration.free_items import MODELS
from stopwise.calibration.trait_correlations import correlations
from tests.calibration.simulated import answers_to, covered, covered_in_pretests, fit, true_bank
from tests.helpers import real

EQUAL = 0.1
"""A peer's log-likelihood counts as equal to ours when it is this close."""
POINTS = (21, 31, 41, 61, 81, 121)


def coverage(samples=100):
    heading("Items", "Slopes", "Locations", "Asymptotes")
    studies = {model: partial(covered, model, people=2000) for model in MODELS}
    studies |= {f"{model}, pretested": partial(covered_in_pretests, model) for model in ("2pl", "3pl", "graded")}
    for name, study in studies.items():
        hits = pl.concat(study(seed=seed) for seed in range(samples))
        shares = dict(hits.group_by("kind").agg(pl.col("covered").mean()).rows())
        row(name, *(f"{shares[kind]:.1%}" if kind in shares else None for kind in "abc"))


def fastest(call, times=5):
    """The least CPU time of several calls, and the result."""
    return min((seconds(call) for _ in range(times)), key=lambda timed: timed[0])


def categories_of(answers):
    return (answers.to_numpy() - answers.to_numpy().min()).astype(np.int8)


def with_errors(categories, model):
    estimates = fit(categories, model)
    assert estimates.standard_errors.height
    return estimates


def r_mirt(answers, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        answers.write_csv(path := Path(folder) / "answers.csv")
        command = ["Rscript", Path(__file__).with_suffix(".R"), path, *map(str, arguments)]
        return [float(word) for word in subprocess.run(command, capture_output=True, check=True).stdout.split()]


def python_mirt(categories, model, target):
    """As `calibration.R` prints it, with the fewest points that reach the target and the faster of its two searches."""
    import mirt

    call = partial(mirt.fit_mirt, categories.astype(int), {"graded": "GRM"}.get(model, model.upper()))
    for points in POINTS:
        found = call(n_quadpts=points, accelerate="squarem", compute_standard_errors=False).log_likelihood
        if abs(found - target) < EQUAL:
            break
    call = partial(call, n_quadpts=points)
    times = {
        way: fastest(partial(call, accelerate=way, compute_standard_errors=False), 2)[0] for way in ("none", "squarem")
    }
    way = min(times, key=times.get)
    return times[way], fastest(partial(call, accelerate=way), 2)[0], found, points


def peers():
    depression = pl.read_csv(real("dass/dass_responses.csv")).select("^.*_D$")
    ecpe = pl.read_csv(real("ecpe/ecpe_responses.csv"))
    heading("Answers", "", "Estimates, s", "With SEs, s", "Log-likelihood", "Points")
    for name, answers, model in (("dass", depression, "graded"), ("dass", depression, "gpcm"), ("ecpe", ecpe, "2pl")):
        categories = categories_of(answers)
        alone, estimates = fastest(partial(fit, categories, model))
        errors = fastest(partial(with_errors, categories, model))[0]
        target = estimates.expectation.log_likelihood
        row(f"{name}, {model}", "Stopwise", alone, errors, f"{target:,.2f}", len(estimates.likelihood.nodes))
        for peer, (alone, errors, found, points) in {
            "R's mirt": r_mirt(answers, model.replace("pl", "PL"), target, EQUAL),
            "Python mirt": python_mirt(categories, model, target),
        }.items():
            row("", peer, alone, errors, f"{found:,.2f}", int(points))


def whole_call():
    """Beside Python mirt's fit on its default 21 points, by its faster search."""
    import mirt

    random = np.random.default_rng(0)

    def made_up(model, size, people, each=None):
        answers = answers_to(random, true_bank(random, model, size), random.normal(size=people))
        return np.where(random.random(answers.shape).argsort(axis=1) < (each or size), answers, np.nan), model

    ecpe = pl.read_csv(real("ecpe/ecpe_responses.csv"))
    samples = {
        "ECPE": (ecpe.to_numpy(), "2pl"),
        "ECPE, as a frame": (ecpe, "2pl"),
        "500 items, 1,000 people": made_up("2pl", 500, 1000),
        "The same, 1PL": made_up("1pl", 500, 1000),
        "300 graded items, 1,000 people": made_up("graded", 300, 1000),
        "100 each of 1,000 items, 3,000 people": made_up("2pl", 1000, 3000, 100),
        "10 1PL items, 50 people": made_up("1pl", 10, 50),
        "30 items, 100,000 people": made_up("2pl", 30, 100_000),
    }
    heading("Answers", "Stopwise, s", "Peer with SEs, s", "Peer without, s")
    for name, (answers, model) in samples.items():
        categories = np.nan_to_num(np.array(answers, float), nan=-1).astype(int)
        peer = partial(mirt.fit_mirt, categories, {"graded": "GRM"}.get(model, model.upper()), accelerate="squarem")
        calls = partial(sw.calibrate, answers, model), peer, partial(peer, compute_standard_errors=False)
        row(name, *(fastest(call, 20 if categories.size < 100_000 else 2)[0] for call in calls))


def three_traits():
    """CPU seconds of the estimator and of the whole call, and the correlations D-A, D-S and A-S."""
    answers, items = pl.read_csv(real("dass/dass_responses.csv")), pl.read_csv(real("dass/dass_items.csv"))
    by_trait = [categories_of(answers.select(f"^.*_{trait}$")) for trait in "DAS"]
    alone, matrix = fastest(lambda: correlations([fit(each, "graded") for each in by_trait]))
    whole = fastest(partial(sw.calibrate, answers, "graded", items=items, traits="trait"))[0]
    return alone, whole, *matrix[np.triu_indices(3, 1)].tolist()


def joint():
    heading("Three traits", "Estimates, s", "Whole call, s", "D-A", "D-S", "A-S")
    row("Stopwise", *three_traits())
    took, _, _, *pairs = r_mirt(pl.read_csv(real("dass/dass_responses.csv")).select("^dass.*$"), "graded", "joint")
    row("R's mirt", took, None, *pairs)


def large(people=100_000, size=1000, length=30):
    heading("Long file of 3 million answers", "Items kept", "CPU seconds", "Peak MB")
    for model in ("2pl", "graded"):
        random, blocks = np.random.default_rng(0), []
        bank = true_bank(random, model, size)
        for first in range(0, people, 1000):
            given = random.random((1000, size)).argpartition(length, axis=1)[:, :length]
            scores = np.take_along_axis(answers_to(random, bank, random.normal(size=1000)), given, axis=1)
            person, item = np.repeat(first + np.arange(1000), length), pl.Series(bank.ids).gather(given.ravel())
            blocks.append(pl.DataFrame({"person": person, "item": item, "response": scores.ravel()}))
        with tempfile.TemporaryDirectory() as folder:
            pl.concat(blocks).write_csv(path := Path(folder) / "answers.csv")
            command = [sys.executable, "-m", "stopwise", "calibrate", path, "--model", model]
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run([*command, "--write-bank", Path(folder) / "bank.csv"], stdout=subprocess.DEVNULL, check=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            took = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            row(model, len(sw.read_bank(Path(folder) / "bank.csv")), took, after.ru_maxrss / 1024)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {"large": large, "coverage": coverage, "peers": peers, "whole": whole_call, "joint": joint}
    for name in sys.argv[1:] or sections:
        sections[name]()

"""Follow-ups and short forms: false findings at each level, power, agreement and speed. It needs STOPWISE_TEST_DATA.

Name sections as arguments to run only those.
"""

import sys
import warnings
from functools import partial

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, rate, row, seconds
from tests.helpers import made_up_items, real
from tests.trait_banks import dass
from tests.visit_series import verdicts

LEVELS, AT_EACH_LEVEL = 11, 10_000
# The model, the number of items, the range of slopes, and the longest test.
FRESH_BANKS = [
    ("graded", 60, (2.0, 4.0), 12),
    ("graded", 25, (0.7, 1.8), 12),
    ("gpcm", 40, (0.7, 2.5), 15),
    ("logistic", 200, (0.7, 2.5), 30),
    ("mixed", 80, (0.5, 1.8), 20),
]


def depression(**settings):
    bank = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1)
    return sw.Design(bank, min_items=4, max_items=12, **settings)


def designs():
    yield "Depression", depression()
    for seed, (model, size, slopes, longest) in enumerate(FRESH_BANKS, start=100):
        bank = sw.read_bank(made_up_items(model, size, seed, slopes))
        yield f"{size} {model}, slopes {slopes[0]} to {slopes[1]}", sw.Design(bank, max_items=longest)


def false_findings():
    """Each cell is the highest rate at any true theta, after a first visit under se(0.3) or of the full length."""
    watching = [f"reliable_change({alpha}){also}" for alpha in (0.05, 0.01) for also in ("", " | se(0.3)")]
    heading("Bank", "Estimator", *watching, "se(0.3)", "Full length")
    for name, design in designs():
        plain = ["se(0.3)", f"items({design.max_items})"]
        for estimator in ("eap", "ml", "map", "wle") if name == "Depression" else ("eap", "ml"):
            by_theta = pl.concat(
                sw.compare(
                    design.replace(stop=first_visit, estimator=estimator),
                    [*watching, *plain],
                    change=0,
                    population=f"grid(-2, 3, {LEVELS})",
                    examinees=LEVELS * AT_EACH_LEVEL,
                ).by_theta
                for first_visit in plain
            )
            highest = by_theta.group_by("rule", maintain_order=True).agg(pl.col("false_findings").max())
            row(name, estimator.upper(), *(f"{share:.1%}" for share in highest["false_findings"]))


def from_baseline():
    """People who are back at their baseline after a step. Each cell is the highest rate at any theta and step."""
    rules, levels = ["reliable_change()", "reliable_change() | se(0.3)", "se(0.3)"], np.linspace(-2, 3, LEVELS)
    thetas = np.repeat(levels, AT_EACH_LEVEL)

    def highest(design):
        longest = design.replace(stop=f"items({design.max_items})")
        found = [verdicts(design, [thetas, thetas + step, thetas], longest)[1] for step in (-1, -0.5, 0.5, 1)]
        return f"{(np.reshape(found, (-1, AT_EACH_LEVEL)) != 0).mean(axis=1).max():.1%}"

    heading("Bank", "Estimator", *rules)
    for name, design in designs():
        for estimator in ("eap", "ml"):
            row(name, estimator.upper(), *(highest(design.replace(stop=rule, estimator=estimator)) for rule in rules))
    start = np.random.default_rng(0).normal(1.5, 0.5, AT_EACH_LEVEL)
    steps, whole = verdicts(depression(stop="se(0.3)"), [start, start - 0.5, start - 1])
    heading("Two falls of 0.5, under se(0.3)", "Found at either step", "Found from the baseline")
    row("Depression", f"{(np.min(steps, axis=0) < 0).mean():.1%}", f"{(whole < 0).mean():.1%}")


def power():
    rules = ["reliable_change()", "reliable_change() | se(0.3)", "se(0.3)", "items(12)"]
    heading("First visit", "Second visit", "Items at +1", "Power", "Power at 1.96 SE", "Items if unchanged")
    for first_visit in ("se(0.3)", "items(12)"):
        study = partial(sw.compare, depression(stop=first_visit), rules, examinees=50_000)
        changed, unchanged = study(change=1, keep_tests=True), study(change=0).summary["mean_length"]
        always = changed.tests.filter(rule="items(12)")
        textbook = f"{(always['change'] >= 1.96 * always['change_se']).mean():.1%}"
        for (rule, items, found), idle in zip(
            changed.summary["rule", "mean_length", "power"].rows(), unchanged, strict=True
        ):
            row(first_visit, rule, items, f"{found:.1%}", textbook if rule == "items(12)" else None, idle)


def other_traits():
    """Correlated traits borrow from each other, so a change in one pulls at the scores of the rest."""
    heading("Rule", "Change in depression and anxiety", "False findings in stress", "Power in depression")
    bank = dass()
    for rule in ("se(0.3)", "reliable_change() | se(0.3)"):
        for change in (0, 1, 2):
            by_trait = sw.compare(sw.Design(bank, stop=rule), change=dict.fromkeys(bank.traits[:2], change)).by_trait
            found = f"{by_trait['power'][0]:.1%}" if change else None
            row(rule, change, f"{by_trait['false_findings'][2]:.1%}", found)


def short_forms():
    answers = real("promis_depression/dat_DeCESD_v2.csv")
    summary = sw.compare(depression(), "se(0.3)", responses=answers, short_forms=[4, 6, 8]).summary
    heading("Rule", "People", "Items", "RMSD from the full bank")
    for each in summary["rule", "examinees", "mean_length", "rmsd_full_bank"].rows():
        row(*each)


def speed():
    def people_per_second(first_visit, rule, **options):
        design = depression(stop=first_visit)
        return rate(lambda count: sw.compare(design, rule, examinees=count, threads=1, **options), 1_000, 10**7)[0]

    heading("First visit", "Second visit", "People per CPU second", "Of a plain study of the rule", "Of se(0.3)")
    rules = ["se(0.3)", "reliable_change() | se(0.3)", "reliable_change()"]
    plain = {rule: people_per_second(rule, rule) for rule in rules}
    for first_visit, rule in [*zip(rules, rules, strict=True), ("se(0.3)", "reliable_change()")]:
        both = people_per_second(first_visit, rule, change=0.5)
        row(first_visit, rule, both, both / plain[rule], both / plain["se(0.3)"])

    heading("Choosing 10 items from 1,000", "CPU seconds, with a study of one person")
    for model in ("logistic", "graded"):
        choose = partial(sw.compare, rules="items(10)", short_forms=10, examinees=1, threads=1)
        choose(sw.read_bank(made_up_items(model, 20)))
        row(model, seconds(partial(choose, sw.read_bank(made_up_items(model, 1_000))))[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (false_findings, from_baseline, power, other_traits, short_forms, speed):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()

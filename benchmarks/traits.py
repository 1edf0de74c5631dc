"""Several traits: speed beside the peers, coverage, and what each rule saves. It needs STOPWISE_TEST_DATA.

Name sections as arguments to run only those.
"""

import shutil
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import stopwise as sw
from benchmarks import python_mirt
from benchmarks.timing import heading, live_steps, rate, row, seconds
from tests.helpers import real
from tests.trait_banks import dass, naep, with_guessing

# Traits, their correlation, and the share of the other traits on which an item also loads.
FRESH_BANKS = [
    *[(2, 0.95, 0), (2, 0.5, 0.5), (3, 0.9, 0), (3, 0.3, 0.3), (4, 0.95, 0)],
    *[(4, 0.7, 0.2), (5, 0.8, 0), (6, 0.6, 0.1), (8, 0.85, 0), (10, 0.7, 0)],
]


def bifactor():
    return sw.read_bank(real("dass/dass_bifactor_mirt.csv"))


def ours(design):
    def run(count):
        return sw.compare(design, design._own_arm.stopping.rule, examinees=count, threads=1).summary

    speed, summary = rate(run, 100, 10**7, budget=4)
    return speed, *summary["mean_length", "rmse"].row(0), 1000 * live_steps(design).mean()


def speed():
    bank = dass()
    peers = {"Python mirt": python_mirt.several_traits(bank, target=0.3, most=36, examinees=10)}
    if shutil.which("Rscript"):
        files = real("dass/dass_3d_mirt.csv"), real("dass/dass_3d_mirt_cov.csv")
        printed = subprocess.check_output(["Rscript", Path(__file__).with_name("mirtcat_traits.R"), *files, "40"])
        peers["mirtCAT"] = tuple(map(float, printed.split()))
    heading("", "Tests per CPU second", "Mean length", "RMSE", "Live step, ms", "Against the faster peer")
    figures = ours(sw.Design(bank, stop="each(se(0.3))"))
    row("W5", *figures, f"{figures[0] / max(each[0] for each in peers.values()):,.0f}x")
    for peer, figures in peers.items():
        row(peer, *figures, None, None)
    general = bifactor()
    for label, design in {
        "W5 with `curtail`": sw.Design(bank, stop="each(se(0.3) | curtail(0.3))"),
        "Bifactor, the general trait": sw.Design(general, stop="se(0.3)", measure=general.traits[0], max_items=12),
        "Ten traits, 300 3PL items": sw.Design(with_guessing(10, 0.7), stop="se(0.4)"),
    }.items():
        row(label, *ours(design), None)


def curtailing():
    heading("Bank", "Examinees", "Tests per CPU second", "Saved on unreachable", "False alarms")
    for label, bank, count in (("NAEP", naep(), 1_000), ("DASS", dass(), 10_000)):
        study = partial(sw.compare, sw.Design(bank), "each(se(0.3) | curtail(0.3))", threads=1)
        study(examinees=2)
        took, done = seconds(partial(study, examinees=count))
        shares = done.summary["saved_on_unreachable", "false_alarms"].row(0)
        row(label, count, count / took, *(f"{share:.1%}" for share in shares))


def coverage():
    spi = real("spi/three_traits_mirt_slope_intercept.csv"), real("spi/three_traits_mirt_cov.csv")
    banks = {
        "dass": dass(),
        "dass, bifactor": bifactor(),
        "spi": sw.read_bank(spi[0], correlations=spi[1]),
        "m3pl": sw.read_bank(real("m3pl/sample_ipar.csv"), D=1),
    }
    for seed, (traits, correlation, crossing) in enumerate(FRESH_BANKS, 100):
        label = f"{traits} traits, r = {correlation}, {crossing:.0%} cross-loadings"
        banks[label] = with_guessing(traits, correlation, crossing, seed)
    heading("Bank", "Lowest coverage", "Highest")
    for label, bank in banks.items():
        design = sw.Design(bank, measure=bank.traits, items_per_trait=(1, 12))
        covered = sw.compare(design, "se(0.3)", examinees=6_000).by_trait["coverage"]
        row(label, f"{np.min(covered.to_numpy()):.1%}", f"{np.max(covered.to_numpy()):.1%}")


def savings():
    rules = ["separately(se(0.3))", "each(se(0.3))", "each(se(0.3) | curtail(0.3))", "each(pser(0.3))"]
    rules += ["ellipse(0.27)", "ellipse(0.27) | curtail_ellipse(0.27)"]
    shares = ["reached_target", "wrongly_stopped", "false_alarms", "saved_on_unreachable"]
    for people in ({"examinees": 5_000}, {"responses": real("dass/dass_responses.csv")}):
        heading("Rule", "Items", "RMSE", *shares)
        for each in sw.compare(sw.Design(dass()), rules, target=0.3, **people).summary.to_dicts():
            percentages = (None if each[name] is None else f"{each[name]:.1%}" for name in shares)
            row(each["rule"], each["mean_length"], each["rmse"], *percentages)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (speed, curtailing, coverage, savings):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()

"""The large checks behind the validation page and "Choosing a stopping rule". They need STOPWISE_TEST_DATA."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import stopwise as sw
from benchmarks.timing import heading, row
from stopwise.replications import babcock_weiss, tai
from stopwise.rules import curtail, curtail_decision, se, sprt
from tests.engine.test_blueprints import W4_ATTRIBUTES, checked_study, pool, table
from tests.helpers import MODELS, made_up_bank, real, take, workload

SET_UPS = [("high", 0.26, 20), ("low", 0.33, 20), ("low", 0.27, 40)]
SHARES = ("wrongly_stopped", "false_alarms", "saved_on_unreachable")
PICTURES = Path(__file__).parent.parent / "docs" / "pictures"


def percent(share):
    return "" if share is None else f"{share:.1%}"


def depression():
    bank = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1)
    return sw.Design(bank, max_items=12), real("promis_depression/dat_DeCESD_v2.csv")


def curtailment():
    heading("Bank, target, longest test", "Estimator", "Wrongly stopped", "False alarms", "Saved on unreachable")
    for name, target, longest in SET_UPS:
        for estimator in ("eap", "ml"):
            design = sw.Design(workload(f"{name}_information"), estimator=estimator, min_items=5, max_items=longest)
            summary = sw.compare(design, se(target) | curtail(target), examinees=10_000).summary
            row(f"{name}, {target}, {longest}", estimator.upper(), *map(percent, summary[list(SHARES)].row(0)))
    design, answers = depression()
    summary = sw.compare(design, se(0.3) | curtail(0.3), responses=answers).summary
    row("747 real people, 0.3, 12", "EAP", *map(percent, summary[list(SHARES)].row(0)))

    alarms = []
    for seed in range(100, 110):
        for bank in (*(made_up_bank(model, 60, seed) for model in MODELS), tai.draw_bank("high", seed)):
            design = sw.Design(bank, estimator=("eap", "ml")[seed % 2], min_items=4, max_items=12)
            target = round(sw.compare(design, "items(12)", keep_tests=True, examinees=500).tests["se"].median(), 3)
            alarms.append(sw.compare(design, se(target) | curtail(target), examinees=2_000).summary["false_alarms"][0])
    print(f"\nFalse alarms on {len(alarms)} fresh banks: mean {np.mean(alarms):.1%}, highest {max(alarms):.1%}")
    design = sw.Design(workload("high_information"), min_items=5, max_items=20)
    judged = sw.evaluate_forecasts(design, 0.26, methods="curtail", examinees=10_000)
    judged.figure("calibration").savefig(PICTURES / "calibration.png", dpi=110)
    gaps = judged.calibration["observed"] - judged.calibration["forecast"]
    print(f"Largest gap in calibration: {gaps.abs().max():.3f}")


def head_to_head():
    def show(label, design, target, **options):
        study = sw.compare(design, target=target, **options)
        rows = {each["rule"]: each for each in study.summary.to_dicts()}
        error = "rmse" if "responses" not in options else "mean_se"
        print(f"\n{label}", end="")
        heading("Rule", "Items", error, "Fixed twin", "Reached", "Wrongly stopped", "Saved")
        for rule, twin in study.twins.items():
            own = rows[rule]
            shares = (percent(own[name]) for name in ("reached_target", "wrongly_stopped", "saved_on_unreachable"))
            row(f"`{rule}`", f"{own['mean_length']:.1f}", f"{own[error]:.3f}", f"{rows[twin][error]:.3f}", *shares)
        return study

    for name, target, longest in [*SET_UPS[:2], (tai.STAND_IN, 0.4, 20)]:
        bank = tai.draw_bank(name, 1) if name == tai.STAND_IN else workload(f"{name}_information")
        show(f"2025 {name}, EAP, 5 to {longest}", sw.Design(bank, min_items=5, max_items=longest), target)
    show("2025 high, ML", tai.design_for(workload("high_information"), 20), 0.26)
    for name in babcock_weiss.BANKS:
        show(
            f"2012 bank {name}, EAP, 5 to 40",
            sw.Design(babcock_weiss.draw_bank(name, 1), min_items=5, max_items=40),
            0.315,
            examinees=5_000,
        )
    design, answers = depression()
    show("Depression", design, 0.3, responses=answers)
    sw.compare().figure("frontier").savefig(PICTURES / "frontier.png", dpi=110)


def operational():
    heading("Check", "Result")
    for name in ("science", "reading"):
        bank, attributes, constraints = pool(name)
        checked_study(sw.Design(bank, blueprint=constraints), attributes, 1_000)
        row(f"1,000 tests on `{name}`", "no constraint broken")
    bank = workload("3pl")
    with tempfile.TemporaryDirectory() as folder:
        blueprint, free = (
            table(Path(folder), "C1,Number,Item,AREA,2,,"),
            sw.Design(bank, stop="se(0.33)", min_items=10, max_items=30),
        )
        lengths = [
            study.summary["mean_length"][0]
            for study in (
                checked_study(free.replace(blueprint=blueprint), W4_ATTRIBUTES, 1_000),
                sw.compare(free, examinees=1_000),
            )
        ]
        row("Two items per area, `se(0.33)`", "{:.2f} items against {:.2f} unconstrained".format(*lengths))
        tight = free.replace(blueprint=blueprint, stop="se(0.27) | curtail(0.27)", max_items=18)
        summary = checked_study(tight, W4_ATTRIBUTES, 1_000).summary
        row("The same under `curtail`", f"none broken; false alarms {percent(summary['false_alarms'][0])}")
    for exposure in ("randomesque(5)", "sympson_hetter(0.25)"):
        design = sw.Design(bank, stop="se(0.28) | curtail(0.28)", max_items=18, exposure=exposure)
        row(f"False alarms under `{exposure}`", percent(sw.compare(design, examinees=5_000).summary["false_alarms"][0]))

    design, random, counts = (
        sw.Design(bank, exposure="sympson_hetter(0.25)", stop="items(30)"),
        np.random.default_rng(1),
        Counter(),
    )
    for _ in range(20_000):
        right = (random.random(500) < bank.probabilities(random.normal())[:, 1]).astype(int).tolist()
        counts.update(take(design.start(), lambda item, right=right: right[int(item.id) - 1]).items)
    in_study = sw.compare(design, examinees=20_000).overlap["max_exposure"][0]
    row(
        "Highest exposure under a cap of .25",
        f"{in_study:.3f} in a study, {max(counts.values()) / 20_000:.3f} in sessions",
    )

    edges = sw.compare(
        sw.Design(bank, selector="cut", stop=sprt(0, 0.4), min_items=1, max_items=400),
        population=[-0.4, 0.4],
        examinees=100_000,
    ).by_theta
    row("SPRT errors at the edges", f"{percent(edges['false_pass'][0])} and {percent(edges['false_fail'][1])}")
    rules = [sprt(0, 0.1), sprt(0, 0.1) | curtail_decision(0, 0.1)]
    for each in sw.compare(sw.Design(bank, selector="cut", max_items=50), rules, examinees=100_000).summary.to_dicts():
        row(f"`{each['rule']}`", f"{each['mean_length']:.1f} items, {each['accuracy']:.2%} accuracy")


if __name__ == "__main__":
    for section in (curtailment, head_to_head, operational):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()

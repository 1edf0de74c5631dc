"""The report of a comparison."""

from functools import partial

import polars as pl

from stopwise.report import comparison_figures as draw
from stopwise.report import digest, findings
from stopwise.report.bank_figures import information_against_population
from stopwise.report.document import Document, Section
from stopwise.report.methods import Methods
from stopwise.study.results import Results


def comparison_document(results: Results, methods: Methods) -> Document:
    title = f"Stopping rules for {methods.bank.name}"
    return Document(title, findings.of_comparison(results), comparison_sections(results), methods.entries())


def comparison_sections(results: Results) -> list[Section]:
    summary, plan = results.summary, results.arms[0].plan
    simulated = summary["rmse"].null_count() == 0
    overall = [
        "rule",
        "min_items",
        "max_items",
        "mean_length",
        "sd_length",
        "bias",
        "rmse",
        "coverage",
        "rmsd_full_bank",
        "mean_se",
    ]
    no_truth = (
        " Real people have no true theta. Their full-bank score contains the test's own answers, so the distance from "
        "it understates the error, and the mean standard error is the better guide."
    )
    sections = [
        Section(
            "Length against error",
            "Every rule met the same examinees and answers. In the table, ± is the Monte Carlo error; the bars are 95% "
            "intervals." + no_truth * (not simulated),
            "frontier",
            partial(draw.frontier, results),
            [digest.of(summary, overall, errors=True, most_rows=summary.height)],
        ),
        Section(
            "The bank against the population",
            "Where information falls below the target's line, no stopping rule can make up for it. A Bayesian "
            "estimator's prior adds a little to what is shown.",
            "information",
            lambda: information_against_population(
                plan.bank,
                plan.max_items,
                results.target,
                results.cohort.group(0, min(results.cohort.size, 20_000)).reference,
            ),
        ),
        Section(
            "Across the range of theta",
            "Averages hide the ends of the scale, where rules differ most. Bands with few examinees are left out.",
            "by_theta",
            partial(
                draw.by_theta,
                results,
                "bias",
                "rmse",
                "coverage",
                "rmsd_full_bank",
                "mean_length",
                "mean_se",
                "reached_target",
            ),
        ),
        Section(
            "How tests ended",
            "When several parts of a rule hold at once, the first is credited. max_items means that no part held.",
            "reasons",
            partial(draw.reasons, results),
        ),
    ]
    if results.target is not None:
        against = ["rule", "reached_target", "unreachable", "saved_on_unreachable", "wrongly_stopped", "false_alarms"]
        sections.append(
            Section(
                "What giving up early saves, and what it costs",
                f"Some examinees would never reach SE {results.target:g}; the saving is the share of the longest test "
                "that they were spared. Wrongly stopped is the share of those who would have reached it but were "
                "stopped first, and false alarms the share of those stopped short who would have reached it. "
                "Curtailment shortens the tests of the people measured worst, so it raises the error.",
                "curtailment",
                partial(draw.savings_and_cost, results),
                [digest.of(summary, against, errors=True, most_rows=summary.height)],
            )
        )
    if "passed" in summary.columns:
        decisions = [
            "rule",
            "mean_length",
            "passed",
            "accuracy",
            "consistency",
            "false_pass",
            "false_fail",
            "agreement_full_bank",
        ]
        sections.append(
            Section(
                "Decisions",
                "Accuracy is agreement with the true level, and consistency agreement between two sittings. "
                "A false pass is a level too high and a false fail one too low, as shares of all examinees.",
                "decisions",
                partial(
                    draw.by_theta, results, "passed", "accuracy", "false_pass", "false_fail", "agreement_full_bank"
                ),
                [digest.of(summary, decisions, errors=True, most_rows=summary.height)],
            )
        )
    return sections + _operational_sections(results)


def _operational_sections(results: Results) -> list[Section]:
    forced = results.exposure.filter("forced")["item"].unique(maintain_order=True)
    exempt = f" Every test holds {', '.join(forced)}, so they are exempt from the cap and the table." * bool(
        forced.len()
    )
    sections = [
        Section(
            "Exposure",
            "Overlap is the share of a test that two examinees have in common." + exempt,
            "exposure",
            partial(draw.exposure, results),
            [digest.of(results.overlap)],
        )
    ]
    if results.compliance.height:
        worst = results.compliance.group_by("constraint", maintain_order=True).agg(pl.col("met").min())
        broken = worst.filter(pl.col("met") < 1)
        text = (
            "Some tests ended early because the items left to them could not complete the blueprint."
            if broken.height
            else f"Every test, under every rule, met all {worst.height} constraints: {', '.join(worst['constraint'])}."
        )
        sections.append(Section("Blueprint compliance", text, tables=[digest.of(broken)] * bool(broken.height)))
    if results.content.height:
        sections.append(
            Section("Content", "Each area's share of the items given.", tables=[digest.of(results.content)])
        )
    text = (
        "The line is the running estimate with one standard error on each side, the dotted line the true or full-bank "
        "theta, and each marker the item at which a rule stopped."
    )
    return [*sections, Section("Example tests", text, "paths", partial(draw.paths, results))]

"""The report of a bank's inspection."""

from functools import partial

import polars as pl

from stopwise.report import bank_plots as draw
from stopwise.report import display
from stopwise.report.document import Document, Section
from stopwise.report.methods import Methods
from stopwise.simulation.results import Results


def inspection_document(
    finding: str, study: Results, methods: Methods, tables: dict[str, pl.DataFrame], problems: display.DisplayTable
) -> Document:
    bank, suspects = methods.bank, tables["suspects"]
    people = study.cohort.group(0, min(study.cohort.size, 20_000)).reference
    thetas, reached, lengths = (study.by_theta[name].to_numpy() for name in ("theta", "reached_target", "mean_length"))
    peaks = [tables["items"][name].to_numpy() for name in ("peak_theta", "peak_information")]
    sections = [
        Section(
            "How the file was read",
            f"{bank.reading}. Check the first items against your own records.",
            tables=[display.of(bank.parameters.head(5))],
        ),
        Section(
            "Information",
            "The SE in the table includes the prior, if the estimator uses one.",
            "information",
            partial(draw.information_against_population, bank, study.arms[0].plan.max_items, study.target, people),
            [display.of(tables["information"])],
        ),
        Section(
            "Who reaches the target",
            "Real tests must first find the right items, so they do a little worse than the bound above.",
            "reach",
            partial(draw.reach_by_theta, thetas, reached, lengths, study.target or 0),
        ),
        Section(
            "Items",
            "Gaps between the peaks show where new items would help.",
            "items",
            partial(draw.item_information, bank, *peaks),
        ),
        Section(
            "Suspect items",
            "These deserve a second look." if suspects.height else "There are none.",
            tables=[problems, display.of(suspects)] if suspects.height else [],
        ),
    ]
    return Document(f"The bank {bank.name}", finding, sections, methods.entries())

"""The sections of a report that a bank of several traits adds or changes."""

from dataclasses import replace
from functools import partial

import polars as pl

from stopwise.report import trait_plots as draw
from stopwise.report import trait_tables
from stopwise.report.comparison_plots import is_simulated, reference_name, well_filled
from stopwise.report.display import DisplayTable
from stopwise.report.document import Section
from stopwise.report.rule_figures import MOST_IN_PANEL, looks_of, with_figures
from stopwise.report.terms import terms_of
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.results import Results

_MOST_ROWS = 40


def table_by_trait(results: Results, columns: list[str]) -> list[DisplayTable]:
    """Nothing where one trait is measured, since the summary is then that trait's."""
    if len(trait_tables.names(results)) == 1:
        return []
    return [
        trait_tables.of_traits(
            trait_tables.rows_that_fit(results, _MOST_ROWS), columns, errors=True, terms=terms_of(results)
        )
    ]


def each_trait(results: Results) -> list[Section]:
    section = Section(
        "Each trait",
        "An item counts toward the measured trait on which its slope is steepest, so the traits' lengths add up to "
        "the whole test's. The bars are 95% intervals. Rules left out of this table are in the table by_trait.",
        "traits",
        tables=table_by_trait(results, [*about("overall"), "reached_target"]),
    )
    return with_figures(section, results, draw.overview, most=2 * MOST_IN_PANEL)


def with_figures_by_theta(section: Section, results: Results, *measures: str) -> list[Section]:
    traits = len(trait_tables.names(results))
    if traits == 1:
        return with_figures(section, results, draw.by_theta, *measures)
    if traits <= draw.MOST_ROWS_OF_PANELS:
        return with_figures(section, results, draw.by_theta, *measures, most=MOST_IN_PANEL)
    return [replace(section, draw=partial(draw.by_theta, results, looks_of(results), *measures))]


def about_information(results: Results) -> str:
    structure = results.arms[0].plan.bank.structure
    assert structure is not None
    if structure.is_battery:
        return (
            "This is the information in each trait's own items. The target's line allows for the prior. Answers about "
            "correlated traits add more, so a joint test can reach a target that these items alone cannot."
        )
    return (
        "This is a rough guide. Each item is projected on the trait toward which it counts. That leaves out what "
        "other items tell about the trait, and overstates what items that share a further trait tell together. The "
        "tests themselves use the full model. The target's line allows for the prior."
    )


def about_colours(results: Results) -> str:
    """What to add to the text of a figure by theta."""
    if len(trait_tables.names(results)) <= draw.MOST_ROWS_OF_PANELS:
        return ""
    return f" The figure is for {trait_tables.leading_rule(results)}; the table by_theta has every rule."


def why_traits_closed(results: Results) -> list[Section]:
    section = Section(
        "Why each trait closed",
        "A trait is closed, and gets no more items, while its rule holds. max_items means that it had all the items "
        "it may have, or that the whole test did. A trait that was still open has the reason of the whole test.",
        "reasons_by_trait",
    )
    return with_figures(section, results, draw.reasons, most=12)


def uneven_profiles(results: Results) -> list[Section]:
    text = (
        "A joint score leans on the answers about correlated traits. That helps most people, but shrinks an unusual "
        "profile: a trait far above the person's others is scored too low, and one far below them too high. The prior "
        "also pulls every score toward the mean, so separate tests show some of this too. The table has the bias by "
        "gap over all traits; the outer bands include all larger gaps."
    )
    if not is_simulated(results):
        text += (
            " Real people have no true theta, so gap and bias are measured from their joint full-bank scores. Those "
            "are shrunk too, which understates the shrinkage and makes separate tests seem to err the other way."
        )
    pooled = well_filled(results, trait_tables.pooled_by_gap(results))
    terms = terms_of(results)
    pooled = pooled.with_columns(pl.col("gap", "bias") * terms.scale.sd)
    table = trait_tables.side_by_side(pooled, "rule", "gap", "bias")
    if terms.scaled:
        table = replace(table, title=f"Bias by gap, both in {terms.score} points")
    return with_figures(
        Section("People whose traits differ", text, "by_gap", tables=[table]), results, draw.bias_by_gap
    )


def example_tests(results: Results) -> Section:
    chosen = ", and one whose traits differ widely" if len(trait_tables.names(results)) > 1 else " and a middling one"
    return Section(
        "Example tests",
        f"Under {trait_tables.leading_rule(results)}: a low examinee, a high one{chosen}. Each line is the running "
        f"estimate with one standard error on each side, and the dotted line the {reference_name(results)}. Markers "
        "are the trait's own items; any change between them comes from answers about other traits.",
        "paths",
        partial(draw.paths, results),
    )

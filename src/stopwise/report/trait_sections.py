"""The sections of a report that a bank of several traits adds or changes."""

from functools import partial

from stopwise.report import trait_plots as draw
from stopwise.report import trait_tables
from stopwise.report.comparison_plots import well_filled
from stopwise.report.display import DisplayTable
from stopwise.report.document import Section
from stopwise.simulation.metrics import about
from stopwise.simulation.results import Results

_MOST_ROWS = 40


def table_by_trait(results: Results, columns: list[str]) -> list[DisplayTable]:
    """Nothing where one trait is measured, since the summary is then that trait's."""
    if len(trait_tables.names(results)) == 1:
        return []
    return [trait_tables.of_traits(trait_tables.rows_that_fit(results, _MOST_ROWS), columns, errors=True)]


def each_trait(results: Results) -> Section:
    return Section(
        "Each trait",
        "An item counts toward the measured trait on which its slope is steepest, so the traits' lengths add up to "
        "the whole test's. The bars are 95% intervals. Rules left out here are in the table by_trait.",
        "traits",
        partial(draw.overview, results),
        table_by_trait(results, [*about("overall"), "reached_target"]),
    )


def about_information(results: Results) -> str:
    structure = results.arms[0].plan.bank.structure
    assert structure is not None
    if structure.is_battery:
        return (
            "This is the information in each trait's own items. The prior adds a little, and answers about correlated "
            "traits add more, so a joint test can reach a target that these items alone cannot."
        )
    return (
        "This is a rough guide. Each item is projected on the trait toward which it counts. That leaves out what "
        "other items tell about the trait, and overstates what items that share a further trait tell together. The "
        "tests themselves use the full model."
    )


def about_colours(results: Results) -> str:
    """What to add to the text of a figure by theta."""
    if len(trait_tables.names(results)) <= draw.MOST_ROWS_OF_PANELS:
        return ""
    return f" The figure is for {trait_tables.leading_rule(results)}; the table by_theta has every rule."


def why_traits_closed(results: Results) -> Section:
    return Section(
        "Why each trait closed",
        "A trait is closed, and gets no more items, while its rule holds. max_items means that it had all the items "
        "it may have, or that the whole test did. A trait that was still open has the reason of the whole test.",
        "reasons_by_trait",
        partial(draw.reasons, results),
    )


def uneven_profiles(results: Results, simulated: bool) -> Section:
    text = (
        "A joint score leans on the answers about correlated traits. That helps most people, but shrinks an unusual "
        "profile: a trait far above the person's others is scored too low, and one far below them too high. The prior "
        "also pulls every score toward the mean, so separate tests show some of this too. The table has the bias by "
        "gap over all traits; the outer bands include all larger gaps."
    )
    if not simulated:
        text += (
            " Real people have no true theta, so gap and bias are measured from their joint full-bank scores. Those "
            "are shrunk too, which understates the shrinkage and makes separate tests seem to err the other way."
        )
    pooled = well_filled(results, trait_tables.pooled_by_gap(results))
    return Section(
        "People whose traits differ",
        text,
        "by_gap",
        partial(draw.bias_by_gap, results),
        [trait_tables.side_by_side(pooled, "rule", "gap", "bias")],
    )


def example_tests(results: Results) -> Section:
    chosen = ", and one whose traits differ widely" if len(trait_tables.names(results)) > 1 else " and a middling one"
    return Section(
        "Example tests",
        f"Under {trait_tables.leading_rule(results)}: a low examinee, a high one{chosen}. Each line is the running "
        "estimate with one standard error on each side, and the dotted line the true or full-bank theta. Markers are "
        "the trait's own items; any change between them comes from answers about other traits.",
        "paths",
        partial(draw.paths, results),
    )

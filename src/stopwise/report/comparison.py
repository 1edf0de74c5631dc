"""The report of a comparison."""

from collections.abc import Sequence
from functools import partial

from stopwise.report import comparison_plots as draw
from stopwise.report import (
    display,
    evidence_sections,
    exam_sections,
    exposure,
    trait_plots,
    trait_sections,
    trait_tables,
)
from stopwise.report.bank_plots import about_prior
from stopwise.report.document import Document, Section
from stopwise.report.evidence import Topic
from stopwise.report.methods import Methods
from stopwise.report.recommendation import rules_with
from stopwise.report.rule_figures import about_figures, with_figures
from stopwise.report.terms import terms_of
from stopwise.rules.several_traits import CurtailEllipse
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.results import Results

_ALL_CLOSED = " each(...) holds once all its traits are closed, also if their limits closed them."


def comparison_document(results: Results, methods: Methods, finding: str, topics: Sequence[Topic]) -> Document:
    title = f"Stopping rules for {methods.bank.name}"
    return Document(
        title, finding, [*evidence_sections.change(results), *comparison_sections(results, topics)], methods.entries()
    )


def comparison_sections(results: Results, topics: Sequence[Topic] = ()) -> list[Section]:
    summary, several = results.summary, len(trait_tables.names(results)) > 1
    simulated, terms = draw.is_simulated(results), terms_of(results)
    overall = ["rule", "min_items", "max_items", *about("overall")]
    no_truth = (
        " Real people have no true theta. Their full-bank score contains the test's own answers, so the distance from "
        "it understates the error, and the mean standard error is the better guide."
    )
    adaptive = " items(n) is an adaptive test of fixed length, not a short form: its items depend on the answers."
    notes = [no_truth] if not simulated else []
    if any(rule.startswith("items(") for rule in results.rules):
        notes.append(adaptive)
    if several:
        notes.append(" The length is that of the whole test, and the other figures are means over the traits.")
    if several and not simulated:
        notes.append(
            " The full-bank scores use the correlations, so they lie closer to joint tests than to separate ones."
        )
    if terms.scaled:
        notes.append(f" {terms.note}")
    chance = "Monte Carlo" if simulated else "sampling"
    frontier = Section(
        "Length against error",
        f"Every rule met the same examinees and answers. In tables, ± is the {chance} error; the bars are 95% "
        "intervals. Here and below, markers differ in size only so that one shows behind another."
        + "".join(notes)
        + about_figures(results),
        "frontier",
        tables=[display.of(summary, overall, True, summary.height, terms)],
    )
    reasons = Section(
        "How tests ended",
        "When several parts of a rule hold at once, the first is credited. max_items means that no part held."
        + (_ALL_CLOSED if results.several_traits else ""),
        "reasons",
    )
    sections = [
        *with_figures(frontier, results, draw.frontier),
        *(trait_sections.each_trait(results) if several else []),
        *evidence_sections.of_topics(results, topics),
        *exam_sections.decisions(results),
        *exam_sections.blueprint(results),
        _information_section(results),
        *_theta_sections(results),
        *(trait_sections.uneven_profiles(results) if several else []),
        *with_figures(reasons, results, draw.reasons),
    ]
    if results.several_traits:
        sections += trait_sections.why_traits_closed(results)
    if results.target is not None:
        sections += _curtailment_sections(results, results.target)
    return sections + _operational_sections(results)


def _curtailment_sections(results: Results, target: float) -> list[Section]:
    section = Section(
        "What giving up early saves, and what it costs",
        f"Some examinees would never reach SE {terms_of(results).setting(target)} within a rule's limit on length; "
        "the saving is the share of "
        "that limit that they were spared. Wrongly stopped is the share of those who would have reached it but were "
        "stopped first, and false alarms the share of those stopped short who would have reached it. "
        "Curtailment shortens the tests of the people measured worst, so it raises the error."
        + _what_is_counted(results),
        "curtailment",
        tables=[display.of_rules(results.summary, about("target"), errors=True)],
    )
    return with_figures(section, results, draw.savings_and_cost)


def _information_section(results: Results) -> Section:
    heading, plan = "The bank against the population", results.arms[0].plan
    if results.several_traits:
        text = trait_sections.about_information(results)
        return Section(heading, text, "information", partial(trait_plots.information, results))
    return Section(
        heading,
        f"Where information falls below the target's line, no stopping rule can make up for it. {about_prior(plan)}"
        if results.target
        else "Where information is low, no stopping rule can make up for it.",
        "information",
        lambda: draw.information(
            results,
            plan,
            plan.max_items,
            results.cohort.group(0, min(results.cohort.size, 20_000)).reference,
        ),
    )


def _theta_sections(results: Results) -> list[Section]:
    text = (
        "Averages hide the ends of the scale, where rules differ most. Nobody is left out: a band with few examinees "
        "is joined to its neighbour, and the outer bands hold all who lie beyond them."
    )
    drawn = ["bias", "rmse", "coverage", "rmsd_full_bank", "mean_length", "mean_se", "reached_target"]
    if len(trait_tables.names(results)) > 1:
        text += " Each trait is shown by its own theta, with its own items." + trait_sections.about_colours(results)
    return trait_sections.with_figures_by_theta(Section("Across the range of theta", text, "by_theta"), results, *drawn)


def _what_is_counted(results: Results) -> str:
    text = ""
    if len(trait_tables.names(results)) > 1:
        text += " These shares count scores, one for each person and trait, and the limit is the trait's own."
    if by_ellipse := rules_with(results, CurtailEllipse):
        text += (
            f" For {', '.join(by_ellipse)}, all but the share that reached the target are about whole tests and the "
            "ellipse, which is far easier to reach than that SE on each trait."
        )
    return text


def _operational_sections(results: Results) -> list[Section]:
    sections = exposure.section(results)
    if results.content.height:
        shares = display.of(results.content, most_rows=results.content.height)
        sections.append(Section("Content", "Each area's share of the items given.", tables=[shares]))
    if results.several_traits:
        return [*sections, trait_sections.example_tests(results)]
    text = (
        "The line is the running estimate with one standard error on each side, the dotted line the "
        f"{draw.reference_name(results)}, and each marker the item at which a rule stopped. A thin line is the path "
        "under a rule that led to other items."
    )
    return sections + with_figures(Section("Example tests", text, "paths"), results, draw.paths)

"""The report's sections on change, short forms, agreement, screening and subgroups. Each opens with its finding."""

from collections.abc import Sequence
from dataclasses import replace

from stopwise.report import display, evidence_findings, evidence_plots, trait_sections
from stopwise.report.document import Section
from stopwise.report.evidence import Topic
from stopwise.report.pooled_bands import FEWEST_IN_BAND
from stopwise.report.rule_figures import with_figures
from stopwise.report.terms import terms_of
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.results import Results
from stopwise.simulation.visits import FollowUp

_MOST_TABLES_SHOWN = 5
_DEFINITIONS = {
    "short_forms": {
        "Short form": "The same items for everyone, scored as the adaptive test is. A form given by its length has "
        "the items that leave the population the least error variance, chosen without anybody's answers.",
        "Clearly": "The two errors differ by more than 1.96 standard errors of their difference, taken as if they were "
        "independent. Each subgroup and trait is judged in the same way, with no allowance for their number.",
        "Sum score": "The sum of all the form's answers, with the lowest category counted as 0 or as 1. Its score is "
        "the posterior mean given only that sum, so it is a little less precise than the figures above, which use "
        "each answer. With several traits, each is summed and scored on its own, "
        "and items that measure more than one have no such table.",
    },
    "agreement": {
        "Limits of agreement": "The mean difference, test minus full bank, plus and minus 1.96 SDs of the differences.",
        "Floor and ceiling": "The share who gave every item the answer that scores lowest, or highest.",
        "Reliability": "1 minus the mean squared SE over the estimated variance of theta among these people.",
    },
    "screening": {
        "Sensitivity": "Of the cases, the share whom the test flags.",
        "Specificity": "Of the others, the share whom it does not flag.",
        "PPV and NPV": "Of those flagged, the share who are cases; of those not flagged, the share who are not.",
        "Intervals": "Wilson's. People without a decision, or without a value of the criterion, are not counted.",
    },
}
_OF_CHANGE = {
    "Power": "Of those who truly changed, the share with a reliable change in that direction.",
    "False findings": "The share with a reliable change that did not happen, or in the wrong direction.",
    "Reliable": "Under reliable_change, beyond that rule's boundary. Under any other rule, at least 2.00 standard "
    "errors of the change (2.17 under ML or WLE), after taking off what the prior explains.",
}


def change(results: Results) -> list[Section]:
    if not isinstance(results.cohort, FollowUp):
        return []
    columns = ["mean_length", "power", "false_findings"]
    columns += [name for name in about("change") if name not in columns]
    section = Section(
        "Change between visits",
        f"Everyone took a first test under {results.cohort.first_visit.stopping.rule}, changed by "
        f"{evidence_findings.true_change(results)}, and took a second under each rule. All lengths and errors in this "
        "report are those of the second visit."
        + (trait_sections.about_colours(results) or " The bars are 95% intervals.")
        + f" {terms_of(results).note}".rstrip(),
        "change",
        tables=[
            display.of_rules(results.summary, columns, True, terms_of(results)),
            *trait_sections.table_by_trait(results, columns),
        ],
        terms=_OF_CHANGE,
    )
    return trait_sections.with_figures_by_theta(section, results, "power", "false_findings", "mean_length")


def of_topics(results: Results, topics: Sequence[Topic]) -> list[Section]:
    sections: list[Section] = []
    first_division = next((topic for topic in topics if topic.name.startswith("by_group")), None)
    for topic in topics:
        definitions = _DEFINITIONS.get(topic.name, {})
        shown, folded = topic.tables[:_MOST_TABLES_SHOWN], topic.tables[_MOST_TABLES_SHOWN:]
        section = Section(
            topic.heading,
            topic.finding,
            tables=shown,
            terms=definitions,
            folded={table.title: table for table in folded},
        )
        if topic.name == "screening":
            text = f"{topic.finding}{_about_rows(results.screening.height // len(results.rules))}"
            sections += with_figures(replace(section, text=text, name="screening"), results, evidence_plots.screening)
        elif topic is first_division:
            text = f"{topic.finding}{_about_rows(results.by_group.height // len(results.rules))}"
            if (results.by_group["examinees"] < FEWEST_IN_BAND).any():
                text += f" In the figure, subgroups of fewer than {FEWEST_IN_BAND} are too uncertain to be given bars."
            sections += with_figures(replace(section, text=text, name="by_group"), results, evidence_plots.by_group)
        else:
            sections.append(section)
    return sections


def _about_rows(count: int) -> str:
    if count <= evidence_plots.MOST_ROWS:
        return ""
    return f" The figure has the first {evidence_plots.MOST_ROWS} rows; the tables have all."

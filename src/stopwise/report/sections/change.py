"""Change between two visits. Where there is such a section, its finding is the study's."""

from stopwise.report import Comparison, Section, display, register
from stopwise.report.core import words
from stopwise.report.sections import by_theta
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.population import Population
from stopwise.simulation.visits import FollowUp, TrueChange
from stopwise.spelling import spelled

_TERMS = {
    "Power": "Of those who truly changed, the share with a reliable change in that direction.",
    "False findings": "The share with a reliable change that did not happen, or in the wrong direction.",
    "Reliable": "Under reliable_change, beyond that rule's boundary. Under any other rule, at least 2.00 standard "
    "errors of the change (2.17 under ML or WLE), after taking off what the prior explains.",
}


@register("change", lambda study: isinstance(study.cohort, FollowUp))
def change(study: Comparison) -> Section:
    assert isinstance(study.cohort, FollowUp)
    columns = list(dict.fromkeys(["mean_length", "power", "false_findings", *about("change")]))
    return Section(
        "Change between visits",
        f"Everyone took a first test under {study.cohort.first_visit.stopping.rule}, changed by {_true_change(study)}, "
        "and took a second under each rule. All lengths and errors in this report are those of the second visit. The "
        f"bars are 95% intervals. {study.terms.note}",
        figures=by_theta.figures(study, "power", "false_findings", "mean_length"),
        tables=[display.of_rules(study.summary, columns, True, study.terms)],
        terms=_TERMS,
    )


def finding(study: Comparison) -> str:
    rows, changes, whom = study.without_twins(study.summary).to_dicts(), _changes(study), study.wording.counted
    unchanged = [name for name, change in changes.items() if change == 0]
    nobody_changed = len(unchanged) == len(changes)
    sentences = ["Nobody truly changed." if nobody_changed else f"The true change is {_true_change(study)}."]
    for row in rows[: words.MOST_TOLD]:
        if row["false_findings"] is None:
            sentences.append(f"Under {row['rule']}, nobody has a complete test at both visits.")
            continue
        false = words.share_and_interval(study, row, "false_findings")
        if row["power"] is None:
            found = f"wrongly calls {false} of {whom} changed"
        else:
            found = f"finds it in {words.share_and_interval(study, row, 'power')} of "
            found += f"changed scores, and errs on {false} of all scores" if unchanged else whom
        sentences.append(f"{row['rule']} {found}, in {words.length(row)}.")
    sentences += words.rest(rows, "rules")
    if nobody_changed:
        sentences.append(f"For power, pass a change such as {spelled(change=0.5)}.")
    elif not unchanged:
        worst = max(row["false_findings"] or 0 for row in rows)
        rate = f"at most {words.share(worst)} under these rules" if worst else "and there were none"
        sentences.append(
            f"False findings here are changes in the wrong direction, {rate}; "
            f"{spelled(change=0)} gives their rate among unchanged people."
        )
    return " ".join([*sentences, words.INTERVALS, *words.side_effects(rows, [])])


def _changes(study: Comparison) -> dict[str, TrueChange]:
    assert isinstance(study.cohort, FollowUp)
    return {name: study.cohort.changes[study.cohort.truth.traits.index(name)] for name in study.traits}


def _true_change(study: Comparison) -> str:
    alike: dict[str, list[str]] = {}
    for name, change in _changes(study).items():
        if isinstance(change, Population):
            written = f"{change} in theta"
        else:
            written = study.terms.setting(change) + ("" if study.terms.scaled else " in theta") if change else "0"
        alike.setdefault(written, []).append(name)
    if len(alike) == 1:
        return written + study.wording.for_each
    return ", and ".join(f"{change} for {words.listed(names)}" for change, names in alike.items())

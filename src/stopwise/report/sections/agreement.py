"""How real people's scores agree with those from all their answers."""

from stopwise.report import Comparison, Section, display, register
from stopwise.report.core import words
from stopwise.report.sections.validity import overconfidence
from stopwise.spelling import spelled

_HEADING = "Agreement with the full bank"
_LIMITS, _ENDS = ["agreement_lower", "agreement_upper"], ["reliability", "at_floor", "at_ceiling"]
_TERMS = {
    "Limits of agreement": "The mean difference, test minus full bank, plus and minus 1.96 SDs of the differences.",
    "Floor and ceiling": "The share who gave every item the answer that scores lowest, or highest.",
    "Reliability": "1 minus the mean squared SE over the estimated variance of theta among these people.",
}


@register("agreement", lambda study: study.recorded)
def agreement(study: Comparison) -> Section:
    table = study.without_twins(study.by_trait)
    precision = ["correlation_full_bank", "rmsd_full_bank", *_ENDS]
    scores = ["mean_theta", "mean_full_bank_theta", "difference_full_bank", *_LIMITS]
    return Section(
        _HEADING,
        finding=_finding(study),
        tables=[study.display(table, columns, errors=True) for columns in (precision, scores)],
        digests=[study.cut_short(study.display(table, ["correlation_full_bank", *_LIMITS, *_ENDS], title=_HEADING))],
        terms=_TERMS,
    )


def _finding(study: Comparison) -> str:
    rows, sentences = study.judged.filter(rule=study.leading_rule).unique(maintain_order=True).to_dicts(), []
    for row in rows[: words.MOST_TOLD]:
        subject = f"Under {row['rule']}, scores{study.wording.on(row['trait'])}"
        if row["correlation_full_bank"] is None or row["reliability"] is None:
            sentences.append(f"{subject} are too few, or too much alike, to be set against the full bank's.")
            continue
        limits = f"{study.terms.number(row['agreement_lower'])} to {study.terms.distance(row['agreement_upper'])}"
        sentences.append(
            f"{subject} correlate {row['correlation_full_bank']:.3f} with the full bank's, with 95% limits of "
            f"agreement from {limits}, and have a reliability of {row['reliability']:.2f}; "
            f"{words.share(row['at_floor'])} are at the floor and {words.share(row['at_ceiling'])} at the ceiling."
        )
    sentences += [*words.rest(rows, "traits"), *overconfidence(study, study.leading_rule)]
    if not display.filled(study.by_trait, "validity"):
        sentences.append(f"That reliability trusts the model, and {spelled(withhold=3)} checks it.")
    sentences.append("The full bank contains the test's own answers, so a separate measure would agree less.")
    if getattr(study.cohort, "hybrid", False):
        sentences.append("Answers that people did not give were simulated.")
    return " ".join(sentences)

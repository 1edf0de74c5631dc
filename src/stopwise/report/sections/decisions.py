"""What an accreditor asks of an exam: the scale, the cut, the error there, and how dependable the decisions are."""

import polars as pl

from stopwise.report import Comparison, Section, register
from stopwise.report.core import words
from stopwise.report.sections import by_theta
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.metrics.moments import Z_95, mean_and_error, with_total
from stopwise.simulation.metrics.outcomes import NEAR_A_CUT

_TERMS = {
    "accuracy": "The share of decisions that put the examinee at their true level.",
    "consistency": "The share of examinees who get the same decision at two independent sittings.",
    "kappa": "Consistency beyond chance (Cohen's kappa): 0 if the sittings are unrelated, and 1 if they always agree.",
    "false_pass": "A decision above the true level, as a share of all examinees.",
    "false_fail": "A decision below the true level, as a share of all examinees.",
    "agreement_full_bank": "Real people have no true level, so each decision is set against the one from all of that "
    "person's answers. Those contain the test's own, so agreement tends to overstate accuracy.",
    "score_disagrees": "The share whose final score lies on the other side of a cut from their decision, as can "
    "happen when a rule decides by a test of its own.",
    "incomplete": "The share whose test ended short of its minimum or blueprint. They have no decision.",
}


@register("decisions", lambda study: "passed" in study.summary.columns)
def decisions(study: Comparison) -> Section:
    terms, cuts = study.terms, at_cuts(study)
    meanings = {terms.title(name): meaning for name, meaning in _TERMS.items() if name in study.summary.columns}
    meanings["SE at the cut"] = (
        f"The mean SE of the examinees whose {study.reference} is within {terms.setting(NEAR_A_CUT)} of the cut."
    )
    if not study.recorded:
        meanings["Examinees"] = "Simulated, as Methods says. A population nearer the cut gets more wrong decisions."
    columns = ["mean_length", *(name for name in about("decisions") if name != "se_at_cut"), "incomplete"]
    worded = cuts.with_columns(pl.col("cut").map_elements(terms.place, pl.String))
    return Section(
        "Decisions",
        finding=_finding(study, cuts),
        figures=by_theta.figures(study, "passed", "accuracy", "false_pass", "false_fail", "agreement_full_bank"),
        tables=[
            study.display(study.summary, columns, errors=True),
            study.display(worded, ["cut", "se_at_cut", "examinees"], True, "The standard error at each cut"),
        ],
        terms=meanings,
    )


def at_cuts(study: Comparison) -> pl.DataFrame:
    """For each rule, trait and cut: the examinees near it, and their mean SE."""
    rows = []
    for part in study.parts:
        for place, cut in enumerate(part.stopping.cuts):
            near = with_total(part.sums["se_at_cuts"])[-1, place]
            rows.append((part.rule, part.trait, float(cut), int(near[0]), *map(float, mean_and_error(near))))
    names = ["rule", "trait", "cut", "examinees", "se_at_cut", "se_at_cut_error"]
    return study.without_twins(pl.DataFrame(rows, names, orient="row").fill_nan(None))


def _finding(study: Comparison, cuts: pl.DataFrame) -> str:
    terms, rule = study.terms, study.leading_rule if study.leading_rule in cuts["rule"] else cuts["rule"][0]
    errors = [
        f"{words.error_and_interval(row, 'se_at_cut', terms) if row['examinees'] else 'unknown'} at the cut of "
        f"{terms.cut(row['cut'])}{study.wording.on(row['trait'])}"
        for row in cuts.filter(rule=rule).to_dicts()
    ]
    sentences = [
        f"The reporting scale is {terms.scale.definition}." if terms.scaled else "Scores are reported in theta.",
        f"Under {rule}, the standard error is {words.listed(errors[: words.MOST_TOLD])}.",
        *words.rest(errors, "cuts"),
    ]
    row = study.rows[rule]
    shares = [
        f"{name} is {words.share_and_interval(study, row, name)}"
        for name in ("accuracy", "consistency")
        if row.get(name) is not None
    ]
    if (kappa := row.get("kappa")) is not None:
        margin = Z_95 * row["kappa_error"]
        shares.append(f"kappa is {kappa:.2f} ({kappa - margin:.2f} to {min(kappa + margin, 1):.2f})")
    if shares:
        sentences.append(f"{study.wording.overall} decisions' {words.listed(shares)}.")
    return " ".join([*sentences, words.INTERVALS])

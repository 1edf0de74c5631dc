"""Short forms against the adaptive test, and how to score them on paper."""

import math
from dataclasses import replace

import polars as pl

from stopwise.report import Comparison, Section, display, frames, register
from stopwise.report.core import words
from stopwise.simulation.metrics.moments import Z_95
from stopwise.simulation.visits import FollowUp
from stopwise.spelling import spelled

WORSE, BETTER, CLOSE, UNFAIR = "clearly worse", "clearly better", "too close to call", "not judged"
_ANSWERED_ENOUGH, _SUMS_ACROSS, _MOST_TABLES_SHOWN = 0.98, 3, 3
_TERMS = {
    "Short form": "The same items for everyone, scored as the adaptive test is. A form given by its length has the "
    "items that leave the population the least error variance, chosen without anybody's answers.",
    "Clearly": "The two errors differ by more than 1.96 standard errors of their difference, taken as if they were "
    "independent. Each subgroup and trait is judged in the same way, with no allowance for their number.",
    "Sum score": "The sum of all the form's points, with each item's lowest counted as 0 or as 1. Its score is the "
    "posterior mean given only that sum, so it is a little less precise than the figures above, which use each answer. "
    "With several traits, each is summed and scored on its own, "
    "and items that measure more than one have no such table.",
}


@register("short_forms", lambda study: study.forms, frames("short_forms", "sum_scores"))
def short_forms(study: Comparison) -> Section:
    columns = ["mean_length", "rmse", "rmsd_full_bank", "mean_se", "reliability", "reached_target"]
    summary = study.display(study.without_twins(study.summary), [*columns, "at_floor", "at_ceiling"], errors=True)
    items = pl.DataFrame(
        {"rule": form, "trait": trait, "items": ", ".join(_items(study, form, trait)) or "none"}
        for form in study.forms
        for trait in study.traits
    )
    listing, sums = [study.display(items, ["items"], title="Short forms"), *_scoring_key(study)], _sum_scores(study)
    return Section(
        "Short forms",
        finding=_finding(study),
        tables=[summary, *listing, *sums[:_MOST_TABLES_SHOWN]],
        folded={table.title: table for table in sums[_MOST_TABLES_SHOWN:]},
        digests=[*listing, *map(_in_blocks, sums[: len(study.traits)])],
        terms=_TERMS,
    )


def _items(study: Comparison, form: str, trait: str | None) -> list[str]:
    """The form's items, or those of them that count toward a trait."""
    plan = study.forms[form]
    return [
        plan.bank.ids[item]
        for item in plan.first_items
        if trait not in study.traits or plan.traits.owner[item] == study.traits.index(trait)
    ]


def _scoring_key(study: Comparison) -> list[display.DisplayTable]:
    """Only if some item's options do not simply count upward."""
    points = pl.col("points").str.split(" ").cast(pl.List(pl.Int64))
    unusual = study.short_forms.filter(points != pl.int_ranges(points.list.len())).unique("item", maintain_order=True)
    key = unusual.group_by("points", maintain_order=True).agg(items=pl.col("item").str.join(", "))
    title = "Before adding up, score these items so. The others count 0, 1, 2 and so on"
    shown = study.display(key, key.columns, title=title)
    return [replace(shown, headings=["points, from the first option on", "items"])] if key.height else []


def _sum_scores(study: Comparison) -> list[display.DisplayTable]:
    terms, columns = study.terms, ["sum_score", "sum_score_from_1", "score", "score_se"]
    return [
        replace(
            display.of(table, columns, most_rows=table.height, terms=terms),
            headings=["sum from 0", "sum from 1", terms.score, terms.marked("SE")],
            title=f"From sum score to {terms.score}: {', '.join(labels)}",
        )
        for labels, table in study.sum_scores.partition_by(pl.selectors.string(), as_dict=True).items()
    ]


def _in_blocks(table: display.DisplayTable) -> display.DisplayTable:
    """A long, narrow table in several blocks side by side."""
    height = math.ceil(len(table.rows) / _SUMS_ACROSS)
    blocks = math.ceil(len(table.rows) / height)
    padded = table.rows + [[""] * len(table.headings)] * (blocks * height - len(table.rows))
    lines = [[table.headings] * blocks, *(padded[row::height] for row in range(height))]
    headings, *rows = ([cell for part in parts for cell in ("|", *part)][1:] for parts in lines)
    return replace(table, headings=headings, rows=rows, numeric=[True] * len(headings))


def _finding(study: Comparison) -> str:
    rows, terms = study.rows, study.terms
    name, error = ("rmsd_full_bank", "an RMSD from the full bank") if study.recorded else ("rmse", "an RMSE")
    test = rows[study.leading_rule]
    if test[name] is None:
        return "Some trait has no scores, so the forms cannot be set against the adaptive test."

    def figures(row: words.Row) -> str:
        return f"{words.error_and_interval(row, name, terms)}, in {words.length(row)}"

    sentences = [f"The adaptive test {test['rule']} has {error} of {figures(test)}."]
    for form in list(study.forms)[: words.MOST_TOLD]:
        if rows[form][name] is None:
            sentences.append(f"{form} leaves some trait without scores.")
            continue
        overall = _verdict(study, test, rows[form], name)
        hidden = told(verdicts(study, study.by_trait, "trait", form, name), {WORSE, BETTER} - {overall}, "on", "traits")
        sentences.append(f"{form} has {figures(rows[form])}: {overall}{hidden and f' overall, but {hidden}'}.")
    sentences += [*words.rest(study.forms, "forms"), *about_blanks(sentences)]
    sentences += (sentence.format(len(study.traits)) for sentence in study.wording.about_errors)
    if isinstance(study.cohort, FollowUp):
        sentences.append("These are the errors of the second visit's scores.")
    return " ".join([*sentences, words.INTERVALS])


def _verdict(study: Comparison, test: words.Row, form: words.Row, name: str) -> str:
    """On the form. Rules that meet the same people err together, so taking them as independent is cautious."""
    gap = 0.0
    if min(test["examinees"], form["examinees"]) >= words.FEWEST_TO_JUDGE:
        gap = form[name] - test[name]
        gap *= abs(gap) > Z_95 * math.hypot(test[f"{name}_error"], form[f"{name}_error"])
    if gap < 0:
        return BETTER
    # Blanks shorten a form, while an adaptive test turns to other items, so they could lose it the match.
    if form["mean_length"] < _ANSWERED_ENOUGH * len(_items(study, form["rule"], form.get("trait"))):
        return UNFAIR
    return WORSE if gap else CLOSE


def verdicts(study: Comparison, table: pl.DataFrame, by: str, form: str, name: str) -> dict[str, str]:
    """On the form, for each value of the column `by`."""
    tests, forms = (
        {row[by]: row for row in table.filter(rule=rule).drop_nulls(name).to_dicts()}
        for rule in (study.leading_rule, form)
    )
    return {key: _verdict(study, tests[key], row, name) for key, row in forms.items() if key in tests}


def told(verdicts: dict[str, str], wanted: set[str], preposition: str, plural: str) -> str:
    return "; ".join(
        f"{verdict} {preposition} {words.some(names, plural)}"
        for verdict in (WORSE, BETTER, CLOSE, UNFAIR)
        if verdict in wanted and (names := [name for name, own in verdicts.items() if own == verdict])
    )


def about_blanks(sentences: list[str]) -> list[str]:
    remark = (
        "A form is not judged where over 2% of its answers are missing, since only the adaptive test can turn to other "
        f"items; {spelled('hybrid')} fills the gaps for both."
    )
    return [remark] if UNFAIR in " ".join(sentences) else []

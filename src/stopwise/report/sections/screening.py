"""How well the decisions find the cases, overall and in each subgroup."""

from collections.abc import Iterator

import polars as pl

from stopwise.design.trait_planner import is_exam
from stopwise.report import Comparison, Section, display, frames, register
from stopwise.report.core import words
from stopwise.simulation.metrics.screening import CELLS, RATES
from stopwise.simulation.visits import FollowUp

_MOST_ROWS = 24
_RATE_NAMES = {"ppv": "positive predictive value", "npv": "negative predictive value"}
_STANDARDS = {"true theta": "the true theta", "full bank": "the score on the full bank"}
_CAUTIONS = {
    "true theta": "These simulated people follow the model; an outside criterion usually agrees less.",
    "full bank": "The full bank contains the test's own answers; an outside criterion usually agrees less.",
}
_TERMS = {
    "Sensitivity": "Of the cases, the share whom the test flags.",
    "Specificity": "Of the others, the share whom it does not flag.",
    "PPV and NPV": "Of those flagged, the share who are cases; of those not flagged, the share who are not.",
    "Intervals": "Wilson's. People without a decision, or without a value of the criterion, are not counted.",
}


@register("screening", lambda study: study.confusion.height, frames("screening"))
def screening(study: Comparison) -> Iterator[Section]:
    settings = study.design.settings
    if not (study.terms.sides or settings.screens_for or study.recorded):
        return
    table = study.by_subgroup(study.confusion).with_columns(
        pl.col("cut").map_elements(study.terms.place, pl.String),
        cases=pl.col("true_positives") + pl.col("false_negatives"),
    )
    overall = table.filter(pl.col("by").is_null())
    labels = [name for name in ("cut", "against") if table[name].n_unique() > 1]
    title = f"against {words.listed(table['against'].unique(maintain_order=True).to_list())}, with 95% intervals"
    rates = [_rates(study, overall, labels, f"Screening {title}")]
    for (by,), rows in table.drop_nulls("by").group_by("by", maintain_order=True):
        rates.append(_rates(study, rows, [*labels, "cases"], f"Screening by {by} {title}"))
    who = pl.format("{} {}", "by", "group").fill_null("everyone")
    who += pl.col("trait").map_elements(study.wording.on, pl.String)
    yield Section(
        "Screening",
        f"The figure has at most {_MOST_ROWS} rows; the tables have all.",
        finding=_finding(study),
        figures=study.dots(table.with_columns(row=pl.concat_str(who, *labels, separator=", ")), [*RATES], _MOST_ROWS),
        tables=[*rates, study.display(overall, [*labels, *reversed(CELLS)])],
        digests=[*map(study.cut_short, rates)],
        terms=_TERMS,
        shown=_has_cases(study),
    )


def _has_cases(study: Comparison) -> bool:
    """An exam has none, unless its design or a criterion says so. Unless told, it is known by its right/wrong items."""
    settings = study.design.settings
    kind = settings.delivery.kind or ("exam" if is_exam(study.design.bank) else "")
    return bool(kind != "exam" or settings.screens_for or study.sample.criteria)


def _rates(study: Comparison, table: pl.DataFrame, columns: list[str], title: str) -> display.DisplayTable:
    def cell(row: words.Row, name: str) -> str:
        if row[name] is None:
            return "-"
        return f"{row[name]:.1%} ({100 * row[f'{name}_lower']:.1f}-{100 * row[f'{name}_upper']:.1f})"

    cells = {name: [cell(row, name) for row in table.to_dicts()] for name in RATES}
    shown = study.display(table.with_columns(pl.DataFrame(cells)), [*columns, *RATES], title=title)
    return shown.aligned(*map(study.terms.label, RATES))


def _finding(study: Comparison) -> str:
    table = study.confusion.filter(pl.col("by").is_null()).unique(maintain_order=True)
    rule = study.leading_rule if study.leading_rule in table["rule"] else table["rule"][0]
    rows, sentences = table.filter(rule=rule).to_dicts(), []
    for row in rows[: words.MOST_TOLD]:
        on_trait, cases = study.wording.on(row["trait"]), row["true_positives"] + row["false_negatives"]
        sentences.append(
            f"Judged against {_STANDARDS.get(row['against'], row['against'])}, with {cases:,} cases among "
            f"{row['examinees']:,} people, {rule} screens{on_trait} for {_cases(study, row, rows)} with "
            f"{_told(row, *RATES)}."
            if row["examinees"]
            else f"Under {rule}, nobody has a decision{on_trait} to be judged."
        )
    sentences += words.rest(rows, "cuts")
    if len(rows) == 1:
        forms = table.filter(pl.col("rule").is_in(study.forms)).head(words.MOST_TOLD)
        sentences += [f"{row['rule']} has {_told(row, 'sensitivity', 'specificity')}." for row in forms.to_dicts()]
    if isinstance(study.cohort, FollowUp):
        sentences.append("These are the second visit's decisions, and the cases are those after the change.")
    sentences += [words.INTERVALS, "Predictive values hold only where cases are as common as here."]
    return " ".join(sentences + [caution for against, caution in _CAUTIONS.items() if against in table["against"]])


def _cases(study: Comparison, row: words.Row, rows: list[words.Row]) -> str:
    """The side that is looked for. `rows` has every cut of the same rule."""
    below, cut, sides = row["cases"] == "below", study.terms.cut(row["cut"]), study.terms.sides
    if not sides:
        return f"people below {cut}" if below else f"people at or above {cut}"
    place = [each["cut"] for each in rows if each["trait"] == row["trait"]].index(row["cut"]) + 1
    return " or ".join(f'"{side}"' for side in (sides[:place] if below else sides[place:])) + f", at a cut of {cut},"


def _told(row: words.Row, *names: str) -> str:
    known = [
        f"{_RATE_NAMES.get(name, name)} {words.share(row[name])} "
        f"({row[f'{name}_lower']:.1%} to {row[f'{name}_upper']:.1%})"
        for name in names
        if row[name] is not None
    ]
    return words.listed(known) or "no decisions"

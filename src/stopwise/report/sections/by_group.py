"""Whether the test serves each subgroup of real people equally well."""

from collections.abc import Iterator

import polars as pl

from stopwise.report import Comparison, Section, frames, register
from stopwise.report.core import words
from stopwise.report.core.words import FEWEST_TO_JUDGE, MOST_TOLD
from stopwise.report.sections import short_forms
from stopwise.simulation.metrics.columns import about

_MOST_ROWS, _ERROR = 24, "rmsd_full_bank"
_MAIN = ["people", "mean_length", _ERROR, "mean_se", "reliability"]


@register("by_group", lambda study: study.sample.subgroups, frames("by_group"))
def by_group(study: Comparison) -> Iterator[Section]:
    table = study.by_subgroup(study.metrics.drop_nulls("by")).with_columns(people="examinees")
    agreement = [name for name in about("agreement") if not name.startswith("mean_")]
    for (by,), rows in table.group_by("by", maintain_order=True):
        heading = f"Subgroups by {by}"
        yield Section(
            heading,
            name=f"by_group:{by}",
            finding=_finding(study, rows, by),
            tables=[study.display(rows, columns, errors=True) for columns in (_MAIN, agreement)],
            digests=[study.cut_short(study.display(rows, [*_MAIN, "at_floor"], title=heading))],
        )
    on_trait, drawn = pl.col("trait").map_elements(study.wording.on, pl.String), [_ERROR, "mean_se", "mean_length"]
    table = table.with_columns(row=pl.format("{} {} ({}){}", "by", "group", "examinees", on_trait))
    yield Section(
        "Subgroups side by side",
        f"The bars are 95% intervals, which subgroups of fewer than {FEWEST_TO_JUDGE} are too small to be given. The "
        f"figure has at most {_MOST_ROWS} rows; the tables have all.",
        figures=study.dots(words.with_intervals(table, drawn), drawn, _MOST_ROWS),
    )


def _finding(study: Comparison, table: pl.DataFrame, by: str) -> str:
    table = table.drop_nulls(_ERROR).with_columns(group=pl.format('"{}"', "group"))
    small = table.filter(pl.col("examinees") < FEWEST_TO_JUDGE)["group"].unique(maintain_order=True).to_list()
    traits, sentences = table.filter(~pl.col("group").is_in(small)).partition_by("trait"), []
    for own in traits[:MOST_TOLD]:
        if not (rows := own.filter(rule=study.leading_rule).sort(_ERROR).to_dicts()):
            continue
        least, *others = (
            f"{words.error_and_interval(row, _ERROR, study.terms)} for {by} {row['group']}" for row in rows
        )
        span = f"runs from {least} to {others[-1]}" if others else f"is {least}"
        on_trait = study.wording.on(own["trait"][0])
        sentences.append(f"Under {study.leading_rule}, the RMSD from the full bank{on_trait} {span}.")
        for form in list(study.forms)[:MOST_TOLD]:
            if verdicts := short_forms.verdicts(study, own, "group", form, _ERROR):
                sentences.append(f"{form} is {short_forms.told(verdicts, set(verdicts.values()), 'for', 'subgroups')}.")
    if sentences:
        sentences += [*words.rest(traits, "traits"), *short_forms.about_blanks(sentences), words.INTERVALS]
    if small:
        names = words.some(small, "subgroups")
        sentences.append(f"Too small to judge, with fewer than {FEWEST_TO_JUDGE} people: {names}.")
    return " ".join(sentences) or "Nobody has a score."

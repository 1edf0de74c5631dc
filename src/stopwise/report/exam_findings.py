"""What an accreditor asks of an exam: the scale, the cut, the error there, and how dependable the decisions are."""

from dataclasses import replace

import polars as pl

from stopwise.report import display, intervals, trait_tables
from stopwise.report.display import DisplayTable
from stopwise.report.evidence_findings import MOST_TOLD, listed, rest, without_twins
from stopwise.report.terms import terms_of
from stopwise.simulation.metrics.agreement import Z_95
from stopwise.simulation.metrics.columns import AT_EACH_CUT, NEAR_A_CUT, of_each_trait
from stopwise.simulation.metrics.moments import mean_and_error, with_total
from stopwise.simulation.results import Results


def at_cuts(results: Results) -> pl.DataFrame:
    """For each rule, trait and cut: the examinees near it, and their mean SE."""
    rows = []
    for rule, arm, sums in zip(results.rules, results.arms, results.sums, strict=True):
        traits = zip(arm.plan.trait_names, arm.stopping.traits or [arm.stopping], of_each_trait(sums), strict=True)
        for trait, stopping, own in traits:
            for cut, name in zip(stopping.cuts, AT_EACH_CUT, strict=False):
                near = with_total(own[name])[-1]
                rows.append((rule, trait, float(cut), int(near[0]), *map(float, mean_and_error(near))))
    names = ["rule", "trait", "cut", "examinees", "se_at_cut", "se_at_cut_error"]
    return without_twins(results, pl.DataFrame(rows, names, orient="row").fill_nan(None))


def table_of_cuts(results: Results) -> DisplayTable:
    table, terms = at_cuts(results), terms_of(results)
    table = table.with_columns(cut=pl.Series([terms.place(cut) for cut in table["cut"]], dtype=pl.String))
    labels = ["rule", "trait"] if len(trait_tables.names(results)) > 1 else ["rule"]
    shown = display.of(table, [*labels, "cut", "se_at_cut", "examinees"], True, table.height, terms)
    has_all = all(len(arm.stopping.cuts) <= len(AT_EACH_CUT) for arm in results.arms)
    title = f"The standard error at {'each cut' if has_all else f'the first {len(AT_EACH_CUT)} cuts'}"
    return replace(shown, title=title)


def of_decisions(results: Results) -> str:
    terms, cuts = terms_of(results), at_cuts(results)
    leading = trait_tables.leading_rule(results)
    rule = leading if leading in cuts["rule"] else cuts["rule"][0]
    scale = f"The reporting scale is {terms.scale.definition}." if terms.scaled else "Scores are reported in theta."
    several = len(trait_tables.names(results)) > 1
    errors = [
        f"{intervals.of_error(row, 'se_at_cut', terms) if row['examinees'] else 'unknown'} at the cut of "
        f"{terms.cut(row['cut'])}" + (f" on {row['trait']}" if several else "")
        for row in cuts.filter(rule=rule).head(MOST_TOLD).to_dicts()
    ]
    sentences = [scale, f"Under {rule}, the standard error is {listed(errors)}."]
    sentences += rest(cuts.filter(rule=rule).height, "cuts")
    row = results.summary.filter(rule=rule).row(0, named=True)
    shares = [
        f"{name} is {intervals.of_share(row[name], intervals.people_behind(results, rule, name))}"
        for name in ("accuracy", "consistency")
        if row.get(name) is not None
    ]
    if row.get("kappa") is not None:
        margin = Z_95 * row["kappa_error"]
        shares.append(
            f"kappa is {row['kappa']:.2f} ({row['kappa'] - margin:.2f} to {min(row['kappa'] + margin, 1):.2f})"
        )
    if shares:
        sentences.append(f"{'Over all traits, the' if several else 'The'} decisions' {listed(shares)}.")
    return " ".join([*sentences, intervals.NOTE])


def about_se_at_cut(results: Results, reference: str) -> str:
    return (
        f"The mean SE of the examinees whose {reference} is within {terms_of(results).setting(NEAR_A_CUT)} of the cut."
    )

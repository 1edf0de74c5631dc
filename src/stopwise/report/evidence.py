"""The evidence that a clinical paper needs, as topics that the terminal and the report both show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from stopwise.report import display, evidence_findings, trait_tables
from stopwise.report.display import DisplayTable
from stopwise.report.evidence_findings import without_twins
from stopwise.report.terms import Terms, terms_of
from stopwise.simulation.cohorts import Recorded
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.metrics.screening import CELLS, RATES
from stopwise.simulation.results import Results

_MOST_TERMINAL_ROWS, _SUMS_ACROSS = 24, 3
_AGREEMENT = ["correlation_full_bank", "agreement_lower", "agreement_upper", "reliability", "at_floor", "at_ceiling"]


@dataclass(frozen=True)
class Topic:
    """A finding with its tables: `digests` for the terminal, and the fuller `tables` for the report."""

    name: str
    heading: str
    finding: str
    digests: Sequence[DisplayTable]
    tables: Sequence[DisplayTable]


def topics(results: Results, forms: pl.DataFrame, sum_scores: pl.DataFrame, screens: bool) -> list[Topic]:
    """`screens` is whether the cuts are those of a screening, and not just of an exam."""
    found = []
    if trait_tables.short_forms(results):
        found.append(_short_forms(results, forms, sum_scores))
    if isinstance(results.cohort, Recorded):
        found.append(_agreement(results))
    if screens and results.screening.height:
        found.append(_screening(results))
    return found + [_subgroups(results, by) for by in results.sample.subgroups]


def _labels(results: Results) -> list[str]:
    return ["rule", "trait"] if len(trait_tables.names(results)) > 1 else ["rule"]


def _digest(results: Results, table: pl.DataFrame, show: Callable[[pl.DataFrame], DisplayTable]) -> DisplayTable:
    """For the terminal: all rules if they fit, and otherwise the leading one and the short forms."""
    main = table.filter(pl.col("rule").is_in([trait_tables.leading_rule(results), *trait_tables.short_forms(results)]))
    shown = show(main.head(_MOST_TERMINAL_ROWS) if table.height > _MOST_TERMINAL_ROWS and main.height else table)
    return replace(shown, hidden_rows=table.height - len(shown.rows))


def _titled(title: str, table: DisplayTable) -> DisplayTable:
    return replace(table, title=title)


def _short_forms(results: Results, forms: pl.DataFrame, sum_scores: pl.DataFrame) -> Topic:
    terms, recorded = terms_of(results), isinstance(results.cohort, Recorded)
    listing, key = _items(results), _scoring_key(forms)
    columns = ["rule", "mean_length", "rmse", "rmsd_full_bank", "mean_se", "reliability", "reached_target"]
    columns += ["at_floor", "at_ceiling"] if recorded else []
    summary = without_twins(results, results.summary)
    conversions = [
        _sum_scores(own, terms, len(trait_tables.names(results)) > 1)
        for own in (sum_scores.partition_by(_labels(results)) if sum_scores.height else [])
    ]
    return Topic(
        "short_forms",
        "Short forms",
        evidence_findings.of_short_forms(results),
        [_titled("Short forms", listing), *key, *map(_in_columns, conversions[: len(trait_tables.names(results))])],
        [display.of(summary, columns, True, summary.height, terms), listing, *key, *conversions],
    )


def _items(results: Results) -> DisplayTable:
    """With several traits, a row for each, since a trait's sum score is over its own items."""
    rows = []
    for rule, arm in zip(results.rules, results.arms, strict=True):
        plan = arm.plan
        for place, trait in enumerate(plan.trait_names if plan.fixed_form else ()):
            own = [item for item in plan.first_items if not plan.measured or plan.measured.owner[item] == place]
            rows.append((rule, trait, ", ".join(plan.bank.ids[item] for item in own) or "none"))
    table = pl.DataFrame(rows, ["rule", "trait", "items"], orient="row")
    return display.of(table, [*_labels(results), "items"], most_rows=table.height)


def _scoring_key(forms: pl.DataFrame) -> list[DisplayTable]:
    """Only if some item's options do not simply count upward."""
    points = pl.col("points").str.split(" ").cast(pl.List(pl.Int64))
    unusual = forms.filter(points != pl.int_ranges(points.list.len()))
    if not unusual.height:
        return []
    alike = unusual.unique("item", maintain_order=True).group_by("points", maintain_order=True)
    key = alike.agg(items=pl.col("item").str.join(", "))
    shown = replace(display.of(key, most_rows=key.height), headings=["points, from the first option on", "items"])
    return [_titled("Before adding up, score these items so. The others count 0, 1, 2 and so on", shown)]


def _sum_scores(table: pl.DataFrame, terms: Terms, several: bool) -> DisplayTable:
    shown = display.of(
        table, ["sum_score", "sum_score_from_1", "score", "score_se"], most_rows=table.height, terms=terms
    )
    form = table["rule"][0] + (f", {table['trait'][0]}" if several else "")
    headings = ["sum from 0", "sum from 1", terms.score, terms.marked("SE")]
    return replace(shown, headings=headings, title=f"From sum score to {terms.score}: {form}")


def _in_columns(table: DisplayTable) -> DisplayTable:
    """A long, narrow table in several blocks side by side."""
    height = math.ceil(len(table.rows) / _SUMS_ACROSS)
    blocks = math.ceil(len(table.rows) / height)
    padded = table.rows + [[""] * len(table.headings)] * (blocks * height - len(table.rows))

    def joined(parts: list[list[str]]) -> list[str]:
        return [cell for part in parts for cell in ("|", *part)][1:]

    headings = joined([table.headings] * blocks)
    rows = [joined(padded[row::height]) for row in range(height)]
    return replace(table, headings=headings, rows=rows, numeric=[True] * len(headings))


def _agreement(results: Results) -> Topic:
    terms, labels, table = terms_of(results), _labels(results), without_twins(results, results.by_trait)
    heading = "Agreement with the full bank"
    scores = ["mean_theta", "mean_full_bank_theta", "difference_full_bank", "agreement_lower", "agreement_upper"]
    precision = ["correlation_full_bank", "rmsd_full_bank", "reliability", "at_floor", "at_ceiling"]
    return Topic(
        "agreement",
        heading,
        evidence_findings.of_agreement(results),
        [_titled(heading, _digest(results, table, partial(display.of, columns=[*labels, *_AGREEMENT], terms=terms)))],
        [display.of(table, [*labels, *columns], True, table.height, terms) for columns in (precision, scores)],
    )


def with_cuts(results: Results, table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A screening table with its cuts in words, and the columns that tell a rule's rows apart."""
    terms = terms_of(results)
    cuts = [terms.place(cut) for cut in table["cut"]]
    table = table.with_columns(
        cut=pl.Series(cuts, dtype=pl.String), cases=pl.col("true_positives") + pl.col("false_negatives")
    )
    return table, [*_labels(results)[1:], *(["cut"] if table["cut"].n_unique() > 1 else [])]


def _rates(results: Results, table: pl.DataFrame, *first: str) -> DisplayTable:
    table, labels = with_cuts(results, table)
    labels += ["against"] if table["against"].n_unique() > 1 else []
    shown = display.of(table, [*first, "rule", *labels, *(["cases"] if first else [])], most_rows=table.height)
    standards = evidence_findings.listed(table["against"].unique(maintain_order=True).to_list())
    return _titled(
        f"Screening against {standards}, with 95% intervals", display.with_intervals(shown, table, list(RATES))
    )


def _screening(results: Results) -> Topic:
    table = without_twins(results, evidence_findings.overall_screening(results))
    named, labels = with_cuts(results, table)
    counts = display.of(named, ["rule", *labels, *reversed(CELLS)], most_rows=table.height)
    finding = evidence_findings.of_screening(results)
    return Topic(
        "screening",
        "Screening",
        finding,
        [_digest(results, table, partial(_rates, results))],
        [_rates(results, table), counts],
    )


def by_subgroup(results: Results, table: pl.DataFrame, by: str) -> pl.DataFrame:
    """Each subgroup's rows together."""
    table = evidence_findings.named_groups(without_twins(results, table.filter(by=by)))
    return table.sort(pl.col("group").cast(pl.Enum(table["group"].unique(maintain_order=True))), maintain_order=True)


def _subgroups(results: Results, by: str) -> Topic:
    terms, heading = terms_of(results), f"Subgroups by {by}"
    table = by_subgroup(results, results.by_group, by).rename({"examinees": "people"})
    labels = ["group", *_labels(results)]
    main = [*labels, "people", "mean_length", "rmsd_full_bank", "mean_se", "reliability"]
    digests = [_titled(heading, _digest(results, table, partial(display.of, columns=[*main, "at_floor"], terms=terms)))]
    agreement = [name for name in about("agreement") if not name.startswith("mean_")]
    tables = [display.of(table, columns, True, table.height, terms) for columns in (main, [*labels, *agreement])]
    if results.screening.height:
        screening = by_subgroup(results, results.screening, by)
        tables.append(_rates(results, screening, "group"))
        digests.append(_digest(results, screening, lambda rows: _rates(results, rows, "group")))
    return Topic(f"by_group:{by}", heading, evidence_findings.of_subgroups(results, by), digests, tables)

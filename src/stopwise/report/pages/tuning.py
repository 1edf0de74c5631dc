"""The report of a search for the shortest design."""

import math
import re
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from stopwise.report import Comparison, Document, Panels, Section
from stopwise.report.core.display import DisplayTable
from stopwise.report.core.figures import GREY, INK, look, on_scale
from stopwise.report.core.registry import sections_of
from stopwise.report.pages.tuning_tables import is_distance, name_of, of_checks, of_designs, worded, wording_of
from stopwise.simulation.demands import Demand

_LONGEST_RULE = 45
_PRINTED = ("validity", "traits", "exposure", "exposure_by_theta")


def tuning_document(
    finding: str,
    study: Comparison,
    tables: dict[str, pl.DataFrame],
    demands: tuple[Demand, ...],
    measure: Demand,
    chosen: bool,
) -> Document:
    """`study` is of the design that was `chosen`, or else came nearest, on fresh examinees."""
    subject, terms = "The chosen design" if chosen else "The nearest design", study.terms
    rule = f"A demand is met only if it holds by {measure.clear} times its error (±){wording_of(study).for_each}."
    if points := max(demand.points for demand in demands):
        rule += (
            f" The range is checked at {len(points)} evenly spaced points, from theta {points[0]:g} to {points[-1]:g}."
        )
    checks, designs = of_checks(tables["checks"], demands, terms), of_designs(tables["shortlist"], demands, study)
    overall, *details = (section for section in sections_of(study) if section.shown)
    sections = [
        Section(
            "The demands",
            f"{subject}, on examinees that the search never saw. {rule}",
            tables=[checks, designs[0]],
            digests=[checks],
        ),
        Section(
            "The search",
            f"{tables['candidates'].height:,} designs were surveyed or refined. The best of so many "
            f"look better there than they are, so do not quote these values. {terms.note}".rstrip(),
            "search",
            [partial(_search, study, tables, measure, subject)],
            designs[1:],
            digests=[*map(with_rules_broken, designs)],
        ),
        Section(subject, "Its metrics on the fresh examinees.", tables=overall.tables),
        *(replace(each, digests=[*map(_without_rule, each.digests)] * (each.name in _PRINTED)) for each in details),
    ]
    entries = {"Demands": "; ".join(worded(demand, terms) for demand in demands), **study.methods.entries()}
    return Document(f"Tuning a design for {study.design.bank.name}", finding, sections, entries)


def with_rules_broken(table: DisplayTable) -> DisplayTable:
    """For a terminal: each further part of a long rule goes on a line of its own."""
    rows = []
    for rule, *cells in table.rows:
        joint = r" (?=& |traits=)" if " & " in rule else r" (?=\| )"
        first, *rest = re.split(joint, rule) if len(rule) > _LONGEST_RULE else [rule]
        rows += [[first, *cells], *([f"  {part}", *[""] * len(cells)] for part in rest)]
    return replace(table, rows=rows)


def _without_rule(table: DisplayTable) -> DisplayTable:
    """For a table of one rule, whose text is often wider than all the rest."""
    return table.only(range(1, len(table.headings)))


def _search(study: Comparison, tables: dict[str, pl.DataFrame], demand: Demand, subject: str) -> Panels:
    title = f"{'worst ' * bool(demand.points)}{name_of(demand, study.terms)}{demand.range}"
    title += wording_of(study).by_the_worst
    figure = Panels([study.terms.marked(title) if is_distance(demand) else title], xlabel="mean length, items")
    (panel,), candidates = figure.axes, tables["candidates"]

    def draw(table: pl.DataFrame, label: str, line: str, **style: Any) -> None:
        panel.plot(*table.sort("mean_length")["mean_length", demand.metric], line, label=label, **style)

    draw(candidates, "in the search", ".", color=GREY, alpha=0.35)
    draw(candidates.filter(pl.col("rule").str.starts_with("items(")), "adaptive, fixed length", "--", color=GREY)
    draw(tables["frontier"], "frontier", ".-", color=INK)
    # As in the figures that follow, where it is the only rule.
    own = tables["shortlist"].filter(fresh=True, mean_length=study.summary["mean_length"][0]).head(1)
    draw(own, f"{subject.lower()}, on fresh examinees", " ", markersize=11, markeredgecolor="white", **look(0))
    if math.isfinite(demand.bound):
        panel.axhline(demand.bound, color=INK, linestyle=":", label="demand")
    if is_distance(demand):
        on_scale(panel.yaxis, study.terms, "distance")
    return figure

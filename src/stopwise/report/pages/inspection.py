"""The report of a bank's inspection."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from stopwise.report import Comparison, Document, Panels, Section, display
from stopwise.report.core.figures import COLOURS, on_scale, same_scale
from stopwise.report.core.terms import Terms
from stopwise.report.pages.inspection_findings import where
from stopwise.report.sections import by_theta
from stopwise.report.sections.information import information
from stopwise.report.sections.traits import OF_INFORMATION

_MOST_ITEM_CURVES = 150
_NEEDS = (
    "Each row is a range of theta, among the middle 98% of examinees, in which the best items fall short of the "
    "target. The new items are copies of a good one, the item at the upper quartile of peak information among "
    "those that are not suspect, placed where they help most. Where the design's tests are too short for any number "
    "of them, the length is the least that would do. Exposure control and constraints call for more."
)
_REACH = (
    "These are tests, and not information alone. A test must first find the right items, and its SE follows its "
    "answers, so some people miss the target where the bank allows it, and some reach it elsewhere."
)
_OWN_REACH = (
    "The range of theta in which a trait's own items allow the target, within its limit. The last three columns come "
    "from joint tests, in which every answer counts."
)


def inspection_document(finding: str, study: Comparison, tables: dict[str, pl.DataFrame]) -> Document:
    bank, suspects, needs = study.design.bank, tables["suspects"], _of_needs(tables["needs"], study.terms)
    problems = suspects.group_by(pl.exclude("id"), maintain_order=True).agg(
        items=pl.len(), examples=pl.col("id").head(4).str.join(", ")
    )
    supply, table = information(study), _of_information(tables["information"], study.terms)
    text = f"{supply.text} {study.terms.note}"
    supply = Section("Information", text, "information", supply.figures, [table], digests=[table])
    if study.several_traits:
        digest, terms = _of_traits(study), {"Information": OF_INFORMATION, "Own reach": _OWN_REACH}
        folded = {"Information by trait and theta": table}
        supply = replace(supply, tables=[digest], digests=[digest], folded=folded, terms=terms)
    sections = [
        Section(
            "How the file was read",
            f"{bank.reading}. Check the first items against your own records.",
            tables=[display.of(tables["items"].head(5).drop("categories", "peak_theta", "peak_information"))],
        ),
        supply,
        Section(
            "Who reaches the target",
            _REACH + " Each person is placed at their score on all their answers." * study.recorded,
            "reach",
            by_theta.figures(study, "reached_target", "mean_length"),
        ),
        Section("Items", "How much each item tells, and where it tells the most.", "items", [partial(_items, study)]),
        Section(
            "Where items are needed",
            _NEEDS if needs.rows else "Nowhere: across the middle 98% of examinees, the best items allow the target.",
            tables=[needs] if needs.rows else [],
            digests=[needs],
        ),
        Section(
            "Suspect items",
            "These deserve a second look." if suspects.height else "There are none.",
            tables=[display.of(problems), display.of(suspects)] if suspects.height else [],
            digests=[display.of(problems)],
        ),
    ]
    return Document(f"The bank {bank.name}", finding, sections, study.methods.entries())


def _items(study: Comparison) -> Panels:
    titles = [f"Items{study.wording.on(trait)}" for trait in study.supplies]
    figure = Panels(titles, xlabel=study.terms.score, ylabel="information")
    for panel, supply in zip(figure.axes, study.supplies.values(), strict=True):
        curves = supply.bank.information(supply.thetas)
        places, peaks = supply.thetas[curves.argmax(axis=0)], curves.max(axis=0)
        best = curves[:, np.argsort(-peaks)[:_MOST_ITEM_CURVES]]
        panel.plot(
            supply.thetas, best, color=COLOURS[0], alpha=0.3, lw=0.8, label=f"the best items, up to {_MOST_ITEM_CURVES}"
        )
        panel.plot(places, peaks, ".", color=COLOURS[1], rasterized=len(peaks) > 2000, label="each item's peak")
        panel.set_ylim(0)
        on_scale(panel.xaxis, study.terms)
    same_scale(figure.axes)
    return figure


def _of_traits(study: Comparison) -> display.DisplayTable:
    """Where each trait's own items allow the target, and how joint tests fare."""
    plan, own = study.plan, [*map(study.supplies.get, study.traits)]
    ranges = [where(each.within_reach(study.target or 0) if each else [], study.terms.scale, "") for each in own]
    table = study.by_trait.head(len(own)).select(
        "trait",
        pl.Series("own_items", [len(each.bank) if each else 0 for each in own]),
        pl.Series("limit", np.minimum(plan.traits.most, plan.max_items)),
        pl.Series("own_reach", ranges),
        "unreachable",
        "mean_length",
        "mean_se",
    )
    return display.of(table, terms=study.terms)


def _of_information(table: pl.DataFrame, terms: Terms) -> display.DisplayTable:
    """Theta stays beside the score, since information is about theta and settings are given in it."""
    if terms.scaled:
        scores = pl.Series(terms.score, [f"{terms.scale.of(theta, 'place'):zg}" for theta in table["theta"]])
        table = table.clone().insert_column(table.get_column_index("theta"), scores)
    return display.of(table, most_rows=table.height, terms=terms).aligned(terms.score)


def _of_needs(needs: pl.DataFrame, terms: Terms) -> display.DisplayTable:
    for scale, heading, written in (("theta", "theta", "{:z.1f} to {:z.1f}"), ("score", terms.score, "{:zg} to {:zg}")):
        if (start := f"from_{scale}") in needs.columns:
            ranges = [written.format(*ends) for ends in needs[start, f"to_{scale}"].rows()]
            needs = needs.with_columns(pl.Series(start, ranges, pl.String)).drop(f"to_{scale}").rename({start: heading})
    needs = needs.select(pl.exclude("like"), like_item="like")
    return display.of(needs, most_rows=needs.height, terms=terms).aligned(terms.score)

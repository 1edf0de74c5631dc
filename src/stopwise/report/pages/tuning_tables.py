"""A search's demands and tables for a reader, on the design's reporting scale and with its names for the sides."""

import polars as pl

from stopwise.report import Comparison, display
from stopwise.report.core.terms import OF_ONE_TRAIT, Terms, Wording
from stopwise.report.core.words import Row
from stopwise.simulation.demands import BOTH_SIDES, CLEAR, Demand

_ERRORS = ("false_pass", "false_fail")


def wording_of(study: Comparison) -> Wording:
    """Real people judge only the traits' mean validity, which is one figure."""
    return OF_ONE_TRAIT if study.recorded else study.wording


def is_distance(demand: Demand) -> bool:
    return demand.overall_metric == "rmse"


def name_of(demand: Demand, terms: Terms) -> str:
    return f"share {terms.label(demand.metric)}" if terms.sides and demand.metric in _ERRORS else demand.name


def worded(demand: Demand, terms: Terms) -> str:
    bound = terms.setting(demand.bound) if is_distance(demand) else f"{demand.bound:g}"
    span = demand.range
    if span and terms.scaled:
        span += f" ({terms.place(demand.points[0])} to {terms.scale.of(demand.points[-1], 'place'):g})"
    return f"{name_of(demand, terms)} at {'most' if demand.at_most else 'least'} {bound}{span}"


def value_of(demand: Demand, check: Row, terms: Terms, with_error: bool) -> str:
    """With as many decimals as it takes to show the error, and so on which side of the bound the value lies."""
    if check["found"] is None:
        return "no value"
    scaled, error = terms.scaled and is_distance(demand), check["found_error"] or 0
    sd, decimals = (terms.scale.sd, terms.decimals(3)) if scaled else (1, 3)
    decimals += 0 < sd * error < 10**-decimals
    text = f"{sd * check['found']:.{decimals}f}" + (f" ±{sd * error:.{decimals}f}" if with_error else "")
    return text + (f" {terms.score} points" if scaled else "")


def rows_of(checks: pl.DataFrame, demand: Demand) -> list[Row]:
    return checks.filter(demand=str(demand)).to_dicts()


def of_checks(checks: pl.DataFrame, demands: tuple[Demand, ...], terms: Terms) -> display.DisplayTable:
    rows = [
        {
            "demand": worded(demand, terms) if place == 0 else "",
            "trait": check["trait"] or "",
            "worst at": "" if check["theta"] is None else terms.place(round(check["theta"], 2)),
            "on fresh examinees": value_of(demand, check, terms, with_error=True),
            "met": "yes" if check["met"] else "unclear" if check["margin"] > -CLEAR else "no",
        }
        for demand in demands
        for place, check in enumerate(rows_of(checks, demand))
    ]
    headings = [name for name in rows[0] if any(row[name] for row in rows)]
    return display.of(pl.DataFrame(rows), headings, most_rows=len(rows)).aligned("on fresh examinees")


def of_designs(shortlist: pl.DataFrame, demands: tuple[Demand, ...], study: Comparison) -> list[display.DisplayTable]:
    """Those tried on fresh examinees, then the others. Unless both kinds of wrong decision are bounded, both show."""
    metrics, terms = [demand.metric for demand in demands], study.terms
    if BOTH_SIDES.metric in shortlist.columns:
        metrics += _ERRORS
        if (shortlist[BOTH_SIDES.metric] < BOTH_SIDES.bound).any():
            metrics.append(BOTH_SIDES.metric)
    columns = list(dict.fromkeys(["limits", "mean_length", *metrics, "rmse"]))
    designs = shortlist.with_columns(limits=pl.format("{}-{}", "min_items", "max_items"))
    titles = {
        True: f"Designs tried on fresh examinees{wording_of(study).by_the_worst}",
        False: "Other designs: search values, not confirmed",
    }
    tables = []
    for fresh, title in titles.items():
        if (own := designs.filter(fresh=fresh)).height:
            names = ["rule", *columns, *(["examinees", "outcome"] if fresh else [])]
            tables.append(display.of(own, names, terms=terms, title=title))
    return tables

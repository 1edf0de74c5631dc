"""The report of a search for the shortest design."""

from functools import partial

import polars as pl

from stopwise.report.comparison import comparison_sections
from stopwise.report.document import Document, Section
from stopwise.report.methods import Methods
from stopwise.report.terms import terms_of
from stopwise.report.tuning_plots import searched_frontier
from stopwise.report.tuning_tables import of_checks, of_designs, of_traits, worded
from stopwise.simulation.demands import CLEAR, Demand
from stopwise.simulation.results import Results


def tuning_document(
    finding: str,
    confirmation: Results,
    methods: Methods,
    tables: dict[str, pl.DataFrame],
    demands: tuple[Demand, ...],
    measure: Demand,
    chosen: bool,
) -> Document:
    candidates, terms = tables["candidates"], terms_of(confirmation)
    subject, several = "The chosen design" if chosen else "The nearest design", confirmation.several_traits
    own = tables["shortlist"].filter(fresh=True, mean_length=confirmation.summary["mean_length"][0])
    point = next(own.select("mean_length", measure.metric).drop_nulls().iter_rows(), None)
    rule = f"A demand is met only if it holds by {CLEAR} Monte Carlo errors (±){', for each trait' * several}."
    if points := max(demand.points for demand in demands):
        rule += (
            f" The range is checked at {len(points)} evenly spaced points, from theta {points[0]:g} to {points[-1]:g}."
        )
    designs = of_designs(tables["shortlist"], demands, confirmation)
    overall, *details = comparison_sections(confirmation)
    sections = [
        Section(
            "The demands",
            f"{subject}, on examinees that the search never saw. {rule}",
            tables=[of_checks(tables["checks"], demands, terms), *of_traits(confirmation, demands), designs[0]],
        ),
        Section(
            "The search",
            f"{candidates.height:,} designs were surveyed or refined. The best of so many "
            f"look better there than they are, so do not quote these values. {terms.note}".rstrip(),
            "search",
            partial(searched_frontier, tables, measure, point, subject, several, terms),
            designs[1:],
        ),
        Section(subject, "Its metrics on the fresh examinees.", tables=overall.tables),
        *details,
    ]
    entries = {"Demands": "; ".join(worded(demand, terms) for demand in demands), **methods.entries()}
    return Document(f"Tuning a design for {methods.bank.name}", finding, sections, entries)

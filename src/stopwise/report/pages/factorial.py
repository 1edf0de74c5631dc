"""The report of a factorial study."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import polars as pl

from stopwise.report import Document, Looks, Panels, Section, display
from stopwise.report.core.figures import dots_by_row, looks_of, of_metric
from stopwise.report.core.terms import Terms
from stopwise.report.core.words import FEWEST_TO_JUDGE
from stopwise.report.sections.by_theta import along_theta
from stopwise.report.sections.validity import ABOUT_SIMULATED_PEOPLE
from stopwise.simulation.metrics.moments import Z_95

_ROWS_IN_A_FIGURE, _MOST_FIGURES, _MOST_BANKS, _MOST_ROWS = 4, 6, 12, 200
_BY_THETA = ("mean_length", "bias", "rmse")
_TABLES = {
    "Pooled results": ("mean_length", "rmse", "bias", "coverage"),
    "Against the target": ("reached_target", "wrongly_stopped", "unreachable"),
    "Decisions": ("accuracy", "consistency", "false_pass", "false_fail"),
}


def factorial_document(
    finding: str,
    pooled: pl.DataFrame,
    by_theta: pl.DataFrame,
    varied: Sequence[str],
    methods: Mapping[str, str],
    terms: Terms,
) -> Document:
    looks = looks_of(pooled["rule"].to_list())
    digest = display.of(pooled, [*varied, "rule", "mean_length", "bias", "rmse", "accuracy"], errors=True, terms=terms)
    drawn = ["mean_length", "rmse"]
    levels = [pooled.group_by("rule", row=level(each), maintain_order=True).agg(pl.mean(*drawn)) for each in varied]
    sections = [
        Section(
            "What each factor does",
            "Each mark is a rule at one level of a factor, averaged over the levels of the others. An average can "
            "hide factors that act together, which the tables show.",
            "factors",
            [partial(dots_by_row, pl.concat(levels), drawn, looks, terms)],
            digests=[digest],
        ),
        Section(
            "Length against error",
            "Each mark is a rule in one condition, with 95% Monte Carlo intervals. Lower and further left is better.",
            "frontier",
            [partial(_frontier, pooled, looks, terms)],
        ),
        *_tables(pooled, varied, terms),
        _by_theta(by_theta, varied, looks, terms),
    ]
    return Document("A factorial study", finding, sections, methods)


def _tables(pooled: pl.DataFrame, varied: Sequence[str], terms: Terms) -> list[Section]:
    text = (
        "All replications together. After ± is the Monte Carlo standard error. Rows share their examinees, so a "
        f"difference between two is usually known better than their errors suggest. {terms.note}"
    ).rstrip()
    if pooled.height > _MOST_ROWS:
        text += f" These are the first {_MOST_ROWS} rows of the table pooled."
    named = pooled.with_columns(pl.format("{}: {}", condition(varied), "rule").alias("condition and rule"))
    return [
        Section(heading, text, tables=[display.of(named, ["condition and rule", *names], True, _MOST_ROWS, terms)])
        for heading, names in _TABLES.items()
        if display.filled(pooled, names[0])
    ]


def _by_theta(table: pl.DataFrame, varied: Sequence[str], looks: Looks, terms: Terms) -> Section:
    parts = table.with_columns(condition(display.filled(table, *varied, "trait"))).partition_by("condition")
    starts = range(0, len(parts), _ROWS_IN_A_FIGURE)[:_MOST_FIGURES]
    text = f"All replications together, in the bands of true {terms.score} with at least {FEWEST_TO_JUDGE} examinees."
    if (shown := len(starts) * _ROWS_IN_A_FIGURE) < len(parts):
        text += f" The figures show the first {shown} of {len(parts):,}; the table pooled_by_theta has them all."
    figures = [partial(_conditional, parts[start : start + _ROWS_IN_A_FIGURE], looks, terms) for start in starts]
    return Section(f"By {terms.score}", text, "by_theta", figures)


def _frontier(pooled: pl.DataFrame, looks: Looks, terms: Terms) -> Panels:
    if pooled["bank"].n_unique() > _MOST_BANKS:
        pooled = pooled.with_columns(bank=pl.lit("All banks"))
    banks = pooled["bank"].unique(maintain_order=True).to_list()
    figure = Panels(banks, looks, xlabel="mean length", ylabel=terms.label("rmse"))
    for group, axes in figure:
        for panel, bank in zip(axes, banks, strict=True):
            for rule, own in group.items():
                rows = pooled.filter(bank=bank, rule=rule)
                x, y, across, up = rows["mean_length", "rmse", "mean_length_error", "rmse_error"].to_numpy().T
                panel.errorbar(x, y, Z_95 * up, Z_95 * across, linestyle="", markersize=5, elinewidth=0.7, **own)
            of_metric(panel.yaxis, terms, "rmse")
    return figure


def _conditional(conditions: list[pl.DataFrame], looks: Looks, terms: Terms) -> Panels:
    panels = {
        f"{terms.title(metric)}: {table['condition'][0]}": (
            table.filter(pl.col("examinees") >= FEWEST_TO_JUDGE),
            metric,
        )
        for table in conditions
        for metric in _BY_THETA
    }
    return along_theta(panels, len(_BY_THETA), looks, terms, f"true {terms.score}")


def level(factor: str) -> pl.Expr:
    return pl.lit(f"{factor.replace('_', ' ')} ") + pl.col(factor).cast(pl.String)


def condition(factors: Sequence[str]) -> pl.Expr:
    return pl.concat_str(map(level, factors), separator=", ", ignore_nulls=True).alias("condition")


def of_factorial(pooled: pl.DataFrame, varied: Sequence[str], terms: Terms) -> str:
    table = pooled.with_columns(condition(varied))
    replications = table["replications"][0]
    sizes = " to ".join(f"{size:,}" for size in table["examinees"].sort()[[0, -1]].unique().sort())
    pooling = f", pooled over {replications:,} replications" if replications > 1 else ""

    def span(name: str, written: Callable[[float], str]) -> str:
        ranked = table.drop_nulls(name).sort(name, maintain_order=True)
        ends = [ranked.row(end, named=True) for end in (0, -1)]
        if (value := written(ends[0][name])) == written(ends[1][name]):
            return f"is {value}"
        low, high = (f"{written(row[name])} for {row['rule']} with {row['condition']}" for row in ends)
        return f"runs from {low}, to {high}"

    length_error, rmse_error = table.select(pl.col("mean_length_error", "rmse_error").max()).row(0)
    length, rmse = span("mean_length", "{:.1f}".format), span("rmse", terms.distance)
    decides = display.filled(table, "accuracy")
    decisions = f" The accuracy of decisions {span('accuracy', '{:.1%}'.format)}." if decides else ""
    return (
        f"In each condition, each rule was run on {sizes} examinees{pooling}. Mean length {length}. "
        f"RMSE {rmse}. Their Monte Carlo errors are at most {length_error:.2f} and "
        f"{terms.distance(rmse_error)}.{decisions}"
    ) + f" {ABOUT_SIMULATED_PEOPLE}" * ("spread" in varied)

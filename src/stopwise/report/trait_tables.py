"""What a study of several traits shows of each, cut down for reading."""

import polars as pl

from stopwise.report import display
from stopwise.report.display import DisplayTable
from stopwise.report.terms import PLAIN, Terms, terms_of
from stopwise.rules.several_traits import Separately
from stopwise.simulation.results import Results

_MOST_TERMINAL_ROWS = 12


def names(results: Results) -> list[str]:
    """The measured traits."""
    return list(results.arms[0].plan.trait_names)


def leading_rule(results: Results) -> str:
    """The rule that stands for all where there is room for only one: the first that tests the traits jointly."""
    joint = (str(arm.stopping.rule) for arm in results.arms if not isinstance(arm.stopping.rule, Separately))
    return next((rule for rule in joint if rule not in short_forms(results)), results.rules[0])


def short_forms(results: Results) -> list[str]:
    return [rule for rule, arm in zip(results.rules, results.arms, strict=True) if arm.plan.fixed_form]


def rows_that_fit(results: Results, most_rows: int) -> pl.DataFrame:
    """`by_trait` without the fixed-length twins or, if that is too long, for the leading rule and the short forms."""
    table = results.by_trait.filter(~pl.col("rule").is_in(list(results.twins.values())))
    table = table.unique(["rule", "trait"], maintain_order=True)
    return (
        table
        if table.height <= most_rows
        else table.filter(pl.col("rule").is_in([leading_rule(results), *short_forms(results)]))
    )


def of_traits(table: pl.DataFrame, columns: list[str], errors: bool = False, terms: Terms = PLAIN) -> DisplayTable:
    """Each rule is named once, beside its first trait."""
    named_once = table.with_columns(rule=pl.when(pl.col("rule").is_first_distinct()).then("rule").otherwise(pl.lit("")))
    return display.of(named_once, ["rule", "trait", *columns], errors, table.height, terms)


def digest(results: Results) -> DisplayTable:
    columns = ["mean_length", "rmse", "rmsd_full_bank", "mean_se", "reached_target"]
    if "false_findings" in results.by_trait.columns:
        columns = ["mean_length", "power", "false_findings", "change_rmse"]
    elif "passed" in results.by_trait.columns:
        columns = ["mean_length", "passed", "accuracy", "agreement_full_bank", "mean_se"]
    return of_traits(rows_that_fit(results, _MOST_TERMINAL_ROWS), columns, terms=terms_of(results))


def pooled_by_gap(results: Results) -> pl.DataFrame:
    """`by_gap` over all traits, whose `examinees` counts each person once for each trait."""
    scores = pl.col("examinees").sum()
    table = results.by_gap.unique(["rule", "trait", "gap"], maintain_order=True)
    bias = (pl.col("bias") * pl.col("examinees")).sum() / scores
    return table.group_by("rule", "gap", maintain_order=True).agg(examinees=scores, bias=bias)


def side_by_side(table: pl.DataFrame, rows: str, columns: str, values: str) -> DisplayTable:
    """A column for each value of `columns`, which are numbers."""
    labelled = table.sort(columns, maintain_order=True).with_columns(
        pl.format(f"{columns} {{}}", columns).alias(columns)
    )
    wide = labelled.pivot(columns, index=rows, values=values)
    return display.of(wide, most_rows=wide.height)

"""Which rule of a comparison to use."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from stopwise.report import Comparison, display
from stopwise.rules.curtailment import CurtailClt
from stopwise.rules.decisions import DecisionRule
from stopwise.rules.several_traits import CurtailEllipse
from stopwise.simulation.validity import AS_VALID

MOST_WRONG_STOPS, MOST_EXTRA_ERROR = 0.03, 0.05
OF_DECISIONS = ("accuracy", "agreement_full_bank")
NEVER_RECOMMENDED = {
    CurtailClt: "Wrong stops have no bound under curtail_clt, so it is never recommended.",
    CurtailEllipse: "curtail_ellipse is judged against the ellipse and not an SE on each trait, so it is left out.",
}
# Real people have no true theta, and the distance from their full-bank score flatters a long test.
_MEASURES = (*OF_DECISIONS, "rmse", "mean_se")


class Recommendation(NamedTuple):
    """Rules are named by their text.

    Attributes:
        rule: The shortest that, on every trait, stops few wrongly and errs nearly as little as the `reference`.
        reference: The target SE alone or, if that was not run, the rule that errs least.
        on_error_alone: The shortest row that errs no more than `rule`, if it is shorter.
        measure: The column from which errors are taken.
        losses: By rule, the trait on which it errs most beside the reference, where that is too much.
        as_valid_as: If items were withheld, the row whose validity a rule must match.
    """

    rule: str | None
    reference: str
    on_error_alone: str | None
    measure: str
    losses: dict[str, str]
    as_valid_as: str | None


def of_comparison(results: Comparison) -> Recommendation:
    barred = [*results.forms, *results.rules_with(tuple(NEVER_RECOMMENDED))]
    deciding = results.rules_with(DecisionRule)
    return of_tables(results.summary, results.judged, results.target, deciding, barred, results.unspread)


def of_tables(
    summary: pl.DataFrame,
    by_trait: pl.DataFrame,
    target: float | None,
    deciding: Collection[str] = (),
    barred: Collection[str] = (),
    unspread: str | None = None,
) -> Recommendation:
    """The `deciding` rules stop on a decision, so falling short of an SE is no wrong stop of theirs."""
    measure = _measure(summary)
    rows = summary.with_columns(error=_error(measure)).drop_nulls("error").filter(pl.col("rule").ne_missing(unspread))
    # Rounded as the table shows it, so that a reader of the table picks the same rules.
    hasty = by_trait.filter(pl.col("wrongly_stopped").round(3) > MOST_WRONG_STOPS, ~pl.col("rule").is_in(deciding))
    careful = rows.filter(~pl.col("rule").is_in([*hasty["rule"], *barred])).sort("error", "mean_length")
    alone = [f"se({target:g})", f"each(se({target:g}))"] if target else []
    reference = [*(rule for rule in alone if rule in rows["rule"]), *careful["rule"], *summary["rule"]][0]
    losses = _losses(by_trait, reference)
    as_valid_as = (unspread or reference) if "validity" in summary.columns else None
    if as_valid_as:
        least = pl.col("validity").filter(pl.col("rule") == as_valid_as).first() - AS_VALID
        rows = rows.join(summary.filter(pl.col("validity") < least), "rule", "anti")
    qualified = careful.filter(~pl.col("rule").is_in(losses)).join(rows, "rule", "semi", maintain_order="left")
    if not qualified.height:
        return Recommendation(None, reference, None, measure, losses, as_valid_as)
    best = qualified.sort("mean_length", pl.col("rule") != reference, "error").row(0, named=True)
    shorter = rows.filter(pl.col("error") <= best["error"], pl.col("mean_length") < best["mean_length"])
    shortest = next(iter(shorter.sort("mean_length", "error")["rule"]), None)
    return Recommendation(best["rule"], reference, shortest, measure, losses, as_valid_as)


def _losses(by_trait: pl.DataFrame, reference: str) -> dict[str, str]:
    """A trait without cuts, beside others that have them, is judged by its scores."""
    traits = [rows.with_columns(error=_error(_measure(rows))) for rows in by_trait.partition_by("trait")]
    allowed = (1 + MOST_EXTRA_ERROR) * pl.col("error").filter(pl.col("rule") == reference).first().over("trait")
    table = pl.concat(traits).with_columns(excess=pl.col("error").fill_null(float("inf")) - allowed)
    return dict(table.filter(pl.col("excess") > 1e-9).sort("excess")["rule", "trait"].rows())


def _measure(table: pl.DataFrame) -> str:
    return [*display.filled(table, *_MEASURES), _MEASURES[-1]][0]


def _error(measure: str) -> pl.Expr:
    return 1 - pl.col(measure) if measure in OF_DECISIONS else pl.col(measure)

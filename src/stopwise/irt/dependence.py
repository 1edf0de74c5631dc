"""A bank's column `depends`: how far each item's answers agree with others' beyond what the trait explains.

A cell such as `Q7=0.31 Q9=-0.08` gives residual correlations with those items, all turned to rise with the trait.
A pair may stand in the row of either item, or of both. An item that the bank lacks is passed over, as in a subset.
"""

import polars as pl

from stopwise.errors import BankError
from stopwise.irt.bank import Bank

DEPENDS = "depends"
PAIRS = pl.Schema({"id": pl.String, "other": pl.String, "correlation": pl.Float64})
_ENTRY = r"(?s)(?<other>\S.*?)\s*=\s*(?<correlation>[-+]?\d*[.,]?\d+)(?:[\s,;]+|$)"
MOST_PARTNERS, _DECIMALS = 20, 2


def has_depends(bank: Bank) -> bool:
    return DEPENDS in map(str.casefold, bank.attributes.columns)


def pairs_in(bank: Bank) -> pl.DataFrame:
    """Each pair both ways round."""
    if not has_depends(bank):
        return PAIRS.to_frame()
    cells = pl.DataFrame({"id": bank.ids, "cell": bank.attribute(DEPENDS).cast(pl.String).str.strip_chars()})
    cell, correlation = pl.col("cell"), pl.col("correlation")
    entries = cells.with_columns(entry=cell.str.extract_all(_ENTRY)).explode("entry")
    pairs = entries.with_columns(pl.col("entry").str.extract_groups(_ENTRY)).unnest("entry")
    pairs = pairs.with_columns(correlation.str.replace(",", ".").cast(pl.Float64))
    unread = cells.filter(cell.str.replace_all(_ENTRY, "") != "")
    for id, text in pl.concat([unread, pairs.filter(correlation.abs() > 1).select("id", cell)]).iter_rows():
        raise BankError(
            f"{bank.name}, item {id}: {DEPENDS} must list items with correlations from -1 to 1, as in Q7=0.31 "
            f"Q9=-0.08, but holds {text[:60]!r}. If the column is about something else, give it another name."
        )
    known = pairs.filter(pl.col("other").is_in(bank.ids), pl.col("other") != pl.col("id"))
    return _both_ways(known.select(*PAIRS))


def cells_of(pairs: pl.DataFrame) -> pl.DataFrame:
    """`id` and `depends`. Only an item's strongest partners are listed, so the column grows as the bank does."""
    correlation = pl.col("correlation")
    rounded = _both_ways(pairs).with_columns(correlation.round(_DECIMALS)).filter(correlation != 0)
    strongest = rounded.sort(-correlation.abs(), "other").group_by("id").head(MOST_PARTNERS)
    return strongest.group_by("id").agg(pl.format("{}={}", "other", correlation).str.join(" ").alias(DEPENDS))


def _both_ways(pairs: pl.DataFrame) -> pl.DataFrame:
    turned = pairs.select("correlation", id="other", other="id")
    return pl.concat([pairs, turned], how="diagonal").group_by("id", "other").mean().sort("id", "other")

"""Why tests ended, and why each trait closed. The bars' pale, hatched fills cannot be taken for a rule's colour."""

import re
from collections import Counter

import numpy as np
import polars as pl

from stopwise.report import Comparison, Looks, Panel, Panels, Section, frames, register
from stopwise.report.core.figures import INK, percentages

# Paul Tol's light colours.
_FILLS = ("#DDDDDD", "#EEDD88", "#BBCC33", "#FFAABB", "#99DDFF", "#EE8866", "#44BB99", "#77AADD", "#AAAA00")
# Dots and stars would make a page several times as large.
_HATCHES = ("", "////", "||||", "\\\\\\\\", "xxx", "---", "//", "++", "\\\\", "xx")


@register("reasons", tables=frames("reasons", "lengths"))
def reasons(study: Comparison) -> Section:
    text = "When several parts of a rule hold at once, the first is credited. max_items means that no part held."
    return Section("How tests ended", text, figures=study.in_figures(_of_tests))


@register("reasons_by_trait", lambda study: study.reasons_by_trait.height, frames("reasons_by_trait"))
def reasons_by_trait(study: Comparison) -> Section:
    return Section(
        "Why each trait closed",
        "A trait is closed, and gets no more items, while its rule holds. max_items means that it had all the items "
        "it may have, or that the whole test did. A trait that was still open has the reason of the whole test. "
        "each(...) holds once all its traits are closed, also if their limits closed them.",
        figures=study.in_figures(_of_traits, most=12),
    )


def _of_tests(study: Comparison, looks: Looks) -> Panels:
    figure, table = Panels(["Why tests ended", "Distribution of length"], rows=list(looks)), study.lengths
    shares, lengths = figure.axes
    _bars(shares, _with_kinds(study, study.reasons), "rule", list(looks))
    for place, (rule, own) in enumerate(looks.items()):
        items, share = table.filter(rule=rule)["length", "share"].to_numpy().T
        ends, foot = (items[:, None] + [-0.45, 0.45]).ravel(), place + 0.42
        heights = np.kron(0.85 * share / share.max(), [1, 0])
        lengths.fill_between(ends, foot - heights, foot, step="post", color=own["color"], linewidth=0)
    lengths.set(xlabel="items", xlim=(0, table["length"].to_numpy().max() + 1))
    lengths.locator_params("x", nbins=5, integer=True)
    return figure


def _of_traits(study: Comparison, looks: Looks) -> Panels:
    figure, table = Panels(list(looks), rows=study.traits), _with_kinds(study, study.reasons_by_trait)
    for panel, rule in zip(figure.axes, looks, strict=True):
        _bars(panel, table.filter(rule=rule), "trait", list(study.traits))
    return figure


def _with_kinds(study: Comparison, reasons: pl.DataFrame) -> pl.DataFrame:
    """Add `kind`: the reason or, where there are too many, one name for all that differ only in their numbers.

    Its `fill` depends on all of a study's reasons, so that its figures agree.
    """
    reasons = reasons.filter(pl.col("rule").is_in(study.looks)).unique(maintain_order=True)
    is_whole_rule = (pl.col("reason") == pl.col("rule")).all().over("reason")
    kinds = reasons.select(pl.when(is_whole_rule).then(pl.lit("the rule itself")).otherwise("reason")).to_series()
    bare = {name: re.sub(r"\([^()]*\)", "(…)", name) for name in kinds}
    alike = Counter(bare.values())
    kinds = kinds.replace({name: kind for name, kind in bare.items() if len(bare) > len(_FILLS) and alike[kind] > 1})
    return reasons.with_columns(kind=kinds, fill=kinds.cast(pl.Enum(kinds.unique(maintain_order=True))).to_physical())


def _bars(panel: Panel, table: pl.DataFrame, by: str, names: list[str]) -> None:
    """A bar for each of those values of `by`, divided among the kinds of reason."""
    start = np.zeros(len(names))
    for (kind, fill), rows in table.filter(pl.col(by).is_in(names)).group_by("kind", "fill", maintain_order=True):
        shares = np.bincount([*map(names.index, rows[by])], rows["share"], len(names))
        places, colour, hatch = np.flatnonzero(shares), _FILLS[fill % len(_FILLS)], _HATCHES[fill % len(_HATCHES)]
        panel.barh(places, shares[places], left=start[places], color=colour, hatch=hatch, ec=INK, lw=0.4, label=kind)
        start += shares
    panel.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    percentages(panel.xaxis)

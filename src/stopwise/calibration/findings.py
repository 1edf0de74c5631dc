"""What needs attention, apart from what the checks find: items without estimates, and doubts about categories."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from stopwise.calibration.checks import FINDINGS
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.fitting import BACKWARDS, DRIFT, FLAT, Fits
from stopwise.calibration.free_items import FEWEST_ITEMS
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

Finding = tuple[str | None, str, str]
_FEWEST_CHOOSERS = 10
_RARE_FORMAT = 0.25
_MANY_BACKWARDS = 0.3
_LEAST_SHARE_WITHIN = 0.25


def findings_of(fits: Fits, counts: pl.DataFrame, bank: Bank) -> pl.DataFrame:
    """`id`, `check` and `why`, the gravest first."""
    rows = [
        *_left_out(fits, counts),
        *(_drifted(fits, fits.anchors, bank) if fits.anchors else ()),
        *_about_the_traits(fits),
        *_weak_links(fits),
        *(finding for each in fits.traits.values() for finding in _about_the_groups(each)),
        *_unused_categories(fits, counts),
        *_odd_sizes(fits),
    ]
    return pl.DataFrame(rows, FINDINGS, orient="row")


def _left_out(fits: Fits, counts: pl.DataFrame) -> Iterator[Finding]:
    for id in filter(fits.left_out.__contains__, fits.pool):
        check, why = fits.left_out[id]
        if check in (BACKWARDS, FLAT) and id in fits.answers.instrument.keys:
            why += _about_the_key(counts.filter(id=id))
        elif check == BACKWARDS:
            why += " If it is worded the other way, reverse it; if it is scored by a key, check the key."
        yield id, check, f"Left out of the bank. {why}"


def _about_the_key(options: pl.DataFrame) -> str:
    ranked = options.filter(pl.col("count") >= _FEWEST_CHOOSERS).drop_nulls().sort("mean_theta", descending=True)
    if ranked.height > 2 and ranked["category"][0] == 0:
        return f" Check its key: the ablest people chose {ranked['option'][0]}."
    return " Check its key."


def _drifted(fits: Fits, anchors: Bank, bank: Bank) -> Iterator[Finding]:
    for id in fits.freed:
        if id not in fits.left_out:
            was, now = _described(anchors, id), _described(bank, id)
            yield id, DRIFT, f"It has drifted, so it was estimated afresh: {now}, where the anchors have {was}."


def _described(bank: Bank, id: str) -> str:
    (row,) = bank.indexes([id])
    return f"slope {bank.parameters['a'][int(row)]:.2f} and location {bank.location[row]:z.2f}"


def _about_the_traits(fits: Fits) -> Iterator[Finding]:
    backwards = Counter(fits.pool[id].trait for id, (check, _) in fits.left_out.items() if check == BACKWARDS)
    for trait, estimates in fits.traits.items():
        count, kept = backwards[trait], estimates.bank.ids
        if not fits.anchors and count > _MANY_BACKWARDS * (count + len(kept)):
            why = (
                f"So many items run against {kept[0]} and its like that either set may be the reversed one. Reverse "
                "those on which a high answer means less of the trait."
            )
            yield None, "direction", why
    attributes = fits.answers.table.attributes
    column = next((name for name in attributes.columns if name.casefold() == "trait"), None)
    if column and "" in fits.traits and attributes[column].drop_nulls().n_unique() > 1:
        why = f"The items were fitted as one trait. To fit those of the column {column}, pass {spelled(traits=column)}."
        yield None, "traits", why


def _weak_links(fits: Fits) -> Iterator[Finding]:
    for estimates in fits.traits.values():
        if (anchors := estimates.likelihood.anchors) and len(anchors) < FEWEST_ITEMS:
            why = f"Drift cannot show{estimates.on_trait}, since the scale rests on {' and '.join(anchors.ids)} alone."
            yield None, "few anchors", why
    for first, second in combinations([each.likelihood for each in fits.traits.values()], 2):
        if not (first.answered & second.answered).any():
            why = f"Nobody answered items of both {first.trait} and {second.trait}, so their correlation is unknown."
            yield None, "not linked", why


def _about_the_groups(estimates: Estimates) -> Iterator[Finding]:
    likelihood, ids, on = estimates.likelihood, estimates.bank.ids, estimates.on_trait
    if likelihood.group_count == 1:
        return
    within = np.average(estimates.populations[:, 1] ** 2, weights=likelihood.people)
    if within < _LEAST_SHARE_WITHIN * estimates.everybody[1] ** 2:
        why = (
            f"The groups hardly overlap{on}. If answers in this file decided them, as a total score or a routing test "
            f"does, the estimates are biased. Then calibrate without those groups, and with {spelled(forms='routed')}."
        )
        yield None, "groups", why
    given = likelihood.categories >= 0
    answers, is_anchor = given.sum(axis=0), np.arange(len(ids)) >= likelihood.free
    for place, name in enumerate(likelihood.group_names):
        own = given[likelihood.groups == place].sum(axis=0)
        common = np.flatnonzero((own > 0) & (is_anchor | (answers - own >= FEWEST_ANSWERS)))
        if len(common) < FEWEST_ITEMS:
            named = " and ".join(ids[item] for item in common) or "a few answers"
            why = f"The place of the group {name}{on} rests on {named} alone, so DIF cannot show."
            yield None, "few common items", why


def _unused_categories(fits: Fits, counts: pl.DataFrame) -> Iterator[Finding]:
    estimated = [id for each in fits.traits.values() for id in each.likelihood.items.ids]
    unused = counts.filter(pl.col("id").is_in(estimated), pl.col("count").sum().over("id", "category") == 0)
    for id, options in unused.group_by("id", maintain_order=True).agg("option").iter_rows():
        why = f"Nobody answered {' or '.join(options)}. Such an option keeps its place, as if one person had chosen it."
        yield id, "unused category", why


def _odd_sizes(fits: Fits) -> Iterator[Finding]:
    """Without options, an unused last category and a mistyped one show only in comparison with the other items."""
    answers, first = fits.answers, fits.answers.responses.first_category
    sizes = {id: len(fits.pool[id].counts) for id in answers.inferred if id in fits.pool and id not in fits.left_out}
    formats = Counter([*sizes.values(), *(fits.anchors.categories if fits.anchors else ())])
    for id, size in sizes.items():
        usual = formats.most_common(1)[0][0]
        if size != usual and formats[size] < _RARE_FORMAT * len(sizes):
            why = (
                f"Its highest answer is {size - 1 + first}, where most items' is {usual - 1 + first}, so the bank "
                f"gives it {size} categories. If that is wrong, list its options in the table of items."
            )
            yield id, "unused category" if size < usual else "extra category", why

"""What the fit itself flags, apart from the checks: items without estimates, and doubts about scales and categories."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Flag, table_of_flags
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.fitting import BACKWARDS, DRIFT, FLAT, Fits
from stopwise.calibration.free_items import FEWEST_ITEMS
from stopwise.calibration.linking import FEWEST_LINKING
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

_FEWEST_CHOOSERS = 10
_RARE_FORMAT = 0.25
_MANY_BACKWARDS = 0.3
_LEAST_SHARE_WITHIN = 0.25
_LEFT_OUT = {
    BACKWARDS: ("for running against the trait", "Reverse any that is worded the other way, or correct its key."),
    FLAT: ("for hardly following the trait", "Check the wording, and any key."),
    DRIFT: ("for drift", "Check whether they have been changed or have become known."),
    "copy": ("as copies", "Check that each column holds the right item."),
    "too few answers": ("for too few answers", "Collect more, or choose a model with fewer parameters."),
    "no variation": ("for lack of variation", "Try them on people of another level, or rewrite them."),
    "too few items": ("for lack of other items of their trait", "Add items to that trait."),
    "not linked": ("as not linked to the scale", f"Give both sets of items to at least {FEWEST_LINKING} people."),
    "no convergence": ("for lack of convergence", "Check that none is worked out from others, as a sum is."),
    "undetermined": ("as undetermined", "Give them to more people, together with other items."),
    "imprecise": ("as too uncertain", "Collect more answers, or choose a model with fewer parameters."),
}


def flags_of(fits: Fits, counts: pl.DataFrame, bank: Bank) -> pl.DataFrame:
    return table_of_flags([
        *_left_out(fits, counts),
        *(_drifted(fits, fits.anchors, bank) if fits.anchors else ()),
        *_about_the_traits(fits),
        *_weak_links(fits),
        *(flag for each in fits.traits.values() for flag in _about_the_groups(each)),
        *_unused_categories(fits, counts),
        *_odd_sizes(fits),
    ])  # fmt: skip


def _left_out(fits: Fits, counts: pl.DataFrame) -> Iterator[Flag]:
    for id in filter(fits.left_out.__contains__, fits.pool):
        check, detail = fits.left_out[id]
        if check in (BACKWARDS, FLAT) and id in fits.answers.instrument.keys:
            chosen = counts.filter(pl.col("count") >= _FEWEST_CHOOSERS, id=id).drop_nulls().sort("mean_theta")
            if chosen.height > 2 and chosen["category"][-1] == 0:
                detail += f"; the ablest people chose {chosen['option'][-1]}"
        why, action = _LEFT_OUT[check]
        yield Flag(check, f"Left out of the bank {why}", action, [id], detail)


def _drifted(fits: Fits, anchors: Bank, bank: Bank) -> Iterator[Flag]:
    for id in fits.freed:
        if id not in fits.left_out:
            detail = f"{_described(bank, id)}, from {_described(anchors, id)}"
            yield Flag(DRIFT, "Anchors that drifted, and were estimated afresh", _LEFT_OUT[DRIFT][1], [id], detail)


def _described(bank: Bank, id: str) -> str:
    (row,) = bank.indexes([id])
    return f"slope {bank.parameters['a'][int(row)]:.2f} and location {bank.location[row]:z.2f}"


def _about_the_traits(fits: Fits) -> Iterator[Flag]:
    backwards = Counter(fits.pool[id].trait for id, (check, _) in fits.left_out.items() if check == BACKWARDS)
    for trait, estimates in fits.traits.items():
        count, kept = backwards[trait], estimates.bank.ids
        if not fits.anchors and count > _MANY_BACKWARDS * (count + len(kept)):
            yield Flag(
                "direction",
                f"So many items run against {kept[0]} and its like that either set may be the reversed one",
                "Reverse those on which a high answer means less of the trait.",
            )
    attributes = fits.answers.table.attributes
    column = next((name for name in attributes.columns if name.casefold() == "trait"), None)
    if column and "" in fits.traits and attributes[column].drop_nulls().n_unique() > 1:
        action = f"To fit those of the column {column}, pass {spelled(traits=column)}."
        yield Flag("traits", "The items were fitted as one trait", action)


def _weak_links(fits: Fits) -> Iterator[Flag]:
    for estimates in fits.traits.values():
        if (anchors := estimates.likelihood.anchors) and len(anchors) < FEWEST_ITEMS:
            what = f"Drift cannot show{estimates.on_trait}, since the scale rests on {' and '.join(anchors.ids)} alone"
            yield Flag("few anchors", what, "Add anchors.")
    for first, second in combinations([each.likelihood for each in fits.traits.values()], 2):
        if not (first.answered & second.answered).any():
            what = f"Nobody answered items of both {first.trait} and {second.trait}, so their correlation is unknown"
            yield Flag("not linked", what, "Give items of both to some people.")


def _about_the_groups(estimates: Estimates) -> Iterator[Flag]:
    likelihood, ids, on = estimates.likelihood, estimates.bank.ids, estimates.on_trait
    if likelihood.group_count == 1:
        return
    within = np.average(estimates.populations[:, 1] ** 2, weights=likelihood.people)
    if within < _LEAST_SHARE_WITHIN * estimates.everybody[1] ** 2:
        yield Flag(
            "groups",
            f"The groups hardly overlap{on}",
            "If answers in this file decided them, as a total score or a routing test does, the estimates are biased. "
            f"Then calibrate without those groups, and with {spelled(forms='routed')}.",
        )
    given = likelihood.categories >= 0
    answers, is_anchor = given.sum(axis=0), np.arange(len(ids)) >= likelihood.free
    for place, name in enumerate(likelihood.group_names):
        own = given[likelihood.groups == place].sum(axis=0)
        common = np.flatnonzero((own > 0) & (is_anchor | (answers - own >= FEWEST_ANSWERS)))
        if len(common) < FEWEST_ITEMS:
            named = " and ".join(ids[item] for item in common) or "a few answers"
            what = f"The place of the group {name}{on} rests on {named} alone, so DIF cannot show"
            yield Flag("few common items", what, "Give the groups more items in common.")


def _unused_categories(fits: Fits, counts: pl.DataFrame) -> Iterator[Flag]:
    for id in (
        id for each in fits.traits.values() for id in each.likelihood.items.ids if not fits.pool[id].counts.all()
    ):
        options = counts.filter(id=id).filter(pl.col("count").sum().over("category") == 0)["option"]
        action = "Each keeps its place, as if one person had chosen it."
        yield Flag("unused category", "Options that nobody chose", action, [id], " and ".join(options), 0)


def _odd_sizes(fits: Fits) -> Iterator[Flag]:
    """Without options, an unused last category and a mistyped one show only in comparison with the other items."""
    answers, first = fits.answers, fits.answers.responses.first_category
    sizes = {id: len(fits.pool[id].counts) for id in answers.inferred if id in fits.pool and id not in fits.left_out}
    formats = Counter([*sizes.values(), *(fits.anchors.categories if fits.anchors else ())])
    for id, size in sizes.items():
        usual = formats.most_common(1)[0][0]
        if size != usual and formats[size] < _RARE_FORMAT * len(sizes):
            yield Flag(
                "unused category" if size < usual else "extra category",
                f"Scales that do not end at {usual - 1 + first}, as most do",
                "The bank takes them as they were answered. If that is wrong, list the options in the table of items.",
                [id],
                f"highest answer {size - 1 + first}",
                abs(size - usual) / max(size, usual),
            )

"""What needs attention, apart from what the checks find: items without estimates, and doubts about categories."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise.calibration.answers import Answers
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.fitted import FittedTrait
from stopwise.calibration.fitting import BACKWARDS, DRIFT, FEWEST_ITEMS, FLAT
from stopwise.calibration.item_pool import Fits
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

Finding = tuple[str | None, str, str]
_FEWEST_CHOOSERS = 10
_RARE_FORMAT = 0.25
_MANY_BACKWARDS = 0.3
_LEAST_SHARE_WITHIN = 0.25


def findings_of(answers: Answers, fits: Fits, counts: pl.DataFrame, anchors: Bank | None, bank: Bank) -> pl.DataFrame:
    """`id`, `check` and `why`, the gravest first."""
    rows = [
        *_left_out(answers, fits, counts),
        *(_drifted(fits, anchors, bank) if anchors else ()),
        *_about_the_traits(answers, fits),
        *_weak_links(fits),
        *(finding for trait in fits.traits for finding in _about_the_groups(trait)),
        *_unused_categories(fits, counts),
        *_odd_sizes(answers, fits),
    ]
    return pl.DataFrame(rows, dict.fromkeys(("id", "check", "why"), pl.String), orient="row")


def _left_out(answers: Answers, fits: Fits, counts: pl.DataFrame) -> Iterator[Finding]:
    for id in filter(fits.left_out.__contains__, fits.pool.ids):
        check, why = fits.left_out[id]
        if check in (BACKWARDS, FLAT) and id in answers.instrument.keys:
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


def _about_the_traits(answers: Answers, fits: Fits) -> Iterator[Finding]:
    backwards = Counter(fits.trait_of[id] for id, (check, _) in fits.left_out.items() if check == BACKWARDS)
    for trait in fits.traits:
        count, kept = backwards[trait.name], trait.bank.ids
        if not trait.estimates.likelihood.anchors and count > _MANY_BACKWARDS * (count + len(kept)):
            why = (
                f"So many items run against {kept[0]} and its like that either set may be the reversed one. Reverse "
                "those on which a high answer means less of the trait."
            )
            yield None, "direction", why
    attributes = answers.table.attributes
    column = next((name for name in attributes.columns if name.casefold() == "trait"), None)
    if column and not fits.traits[0].name and attributes[column].drop_nulls().n_unique() > 1:
        why = f"The items were fitted as one trait. To fit those of the column {column}, pass {spelled(traits=column)}."
        yield None, "traits", why


def _weak_links(fits: Fits) -> Iterator[Finding]:
    for trait in fits.traits:
        anchors, of = trait.estimates.likelihood.anchors, f" of {trait.name}" if trait.name else ""
        if anchors and len(anchors) < FEWEST_ITEMS:
            yield (
                None,
                "few anchors",
                f"The scale{of} rests on {' and '.join(anchors.ids)} alone, so drift cannot show.",
            )
    answered = [(trait.categories >= 0).any(axis=1) for trait in fits.traits]
    for first, second in zip(*np.triu_indices(len(answered), 1), strict=True):
        if not (answered[first] & answered[second]).any():
            pair = f"{fits.traits[first].name} and {fits.traits[second].name}"
            yield None, "not linked", f"Nobody answered items of both {pair}, so their correlation is unknown."


def _about_the_groups(trait: FittedTrait) -> Iterator[Finding]:
    estimates, likelihood, on = trait.estimates, trait.estimates.likelihood, f" on {trait.name}" if trait.name else ""
    if likelihood.group_count == 1:
        return
    within = np.average(estimates.populations[:, 1] ** 2, weights=likelihood.people)
    if within < _LEAST_SHARE_WITHIN * estimates.everybody[1] ** 2:
        why = (
            f"The groups hardly overlap{on}. If answers in this file decided them, as a total score or a routing test "
            f"does, the estimates are biased. Then calibrate without those groups, and with {spelled(forms='routed')}."
        )
        yield None, "groups", why
    counts = np.array(
        [(trait.categories[likelihood.groups == each] >= 0).sum(axis=0) for each in range(likelihood.group_count)]
    )
    is_anchor = np.arange(len(trait.bank)) >= likelihood.free
    for name, own in zip(trait.groups, counts, strict=True):
        common = np.flatnonzero((own > 0) & (is_anchor | (counts.sum(axis=0) - own >= FEWEST_ANSWERS)))
        if len(common) < FEWEST_ITEMS:
            ids = " and ".join(trait.bank.ids[item] for item in common) or "a few answers"
            yield (
                None,
                "few common items",
                f"The place of the group {name}{on} rests on {ids} alone, so DIF cannot show.",
            )


def _unused_categories(fits: Fits, counts: pl.DataFrame) -> Iterator[Finding]:
    estimated = [id for trait in fits.traits for id in trait.bank.ids[: trait.estimates.likelihood.free]]
    unused = counts.filter(pl.col("id").is_in(estimated), pl.col("count").sum().over("id", "category") == 0)
    for id, options in unused.group_by("id", maintain_order=True).agg("option").iter_rows():
        why = f"Nobody answered {' or '.join(options)}. Such an option keeps its place, as if one person had chosen it."
        yield id, "unused category", why


def _odd_sizes(answers: Answers, fits: Fits) -> Iterator[Finding]:
    """Without options, an unused last category and a mistyped one show only in comparison with the other items."""
    instrument, first = answers.instrument, answers.responses.first_category
    sizes = {
        id: int(instrument.categories[instrument.places[id]]) for id in answers.inferred if id not in fits.left_out
    }
    anchors = (place for id, place in instrument.places.items() if id not in answers.models)
    formats = Counter([*sizes.values(), *(int(instrument.categories[place]) for place in anchors)])
    for id, size in sizes.items():
        usual = formats.most_common(1)[0][0]
        if size != usual and formats[size] < _RARE_FORMAT * len(sizes):
            why = (
                f"Its highest answer is {size - 1 + first}, where most items' is {usual - 1 + first}, so the bank "
                f"gives it {size} categories. If that is wrong, list its options in the table of items."
            )
            yield id, "unused category" if size < usual else "extra category", why

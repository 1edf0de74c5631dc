"""What an inspection shows, in words."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from stopwise.report import Comparison
from stopwise.report.core.supply import Supply
from stopwise.report.core.words import Row, listed, share
from stopwise.scale import THETA, Scale

_MOST_RANGES = 3
_NOTABLE_GAP = 0.05
percent = partial(share, decimals=0)


def _items(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}item{'' if count == 1 else 's'}"


def _people(study: Comparison) -> str:
    return "these people" if study.recorded else "the examinees"


def where(ranges: Sequence[tuple[float, float]], scale: Scale = THETA, word: str = "theta ") -> str:
    if len(ranges) > _MOST_RANGES:
        return f"in {len(ranges)} separate ranges {where([(ranges[0][0], ranges[-1][1])], scale, word)}"
    described = []
    for low, high in ranges:
        scores = [f"{round(scale.mean + scale.sd * theta, 6):zg}" for theta in (low, high)]
        if low == high:
            thetas, on_scale = f"at {word}{low:z.1f}", f"score {scores[0]}"
        else:
            thetas, on_scale = f"from {word}{low:z.1f} to {high:z.1f}", f"scores {scores[0]} to {scores[1]}"
        described.append(thetas if scale == THETA else f"{thetas} ({on_scale})")
    return " and ".join(described) or "nowhere"


def of_inspection(study: Comparison, needs: pl.DataFrame, suspects: pl.DataFrame, length: int) -> str:
    """`length` is that of the tests for which the needs were counted."""
    count = suspects["id"].n_unique()
    found = (
        _of_traits(study, needs) if study.several_traits else f"{_of_reach(study)} {_of_needs(study, needs, length)}"
    )
    looks = {0: "No item looks", 1: "1 item looks"}.get(count, f"{count:,} items look")
    return f"{found} {looks} suspect."


def _of_reach(study: Comparison) -> str:
    """The items' information and the tests are two measures, so each is named, and a gap between them is explained."""
    target, missed = study.target or 0, study.summary["unreachable"][0]
    (supply,), (people,) = study.supplies.values(), study.thetas().values()
    ranges, scale = supply.within_reach(target), study.terms.scale
    outside = round(1 - supply.share_in(ranges, people), 12)
    items = _items(supply.length)
    means = f"With all its {items}" if supply.length == len(supply.bank) else f"With its best {items} at each theta"
    bound = f"{means}, the bank allows SE {study.terms.setting(target)} {where(ranges, scale)}"
    if ranges:
        bound += f", and {percent(outside)} of {_people(study)} lie outside that"
    kind = "replayed" if study.recorded else "simulated"
    tests = f"In {kind} tests, {percent(missed)} cannot reach it"
    if missed - outside >= _NOTABLE_GAP or outside == 0 < missed:
        tests += f": more, because {_handicaps(study, supply)}"
    elif outside - missed >= _NOTABLE_GAP or missed < outside == 1:
        tests += ": fewer, because a test's SE follows its answers, and some answers give a smaller one"
    reported = percent(round(1 - study.summary["reached_target"][0], 12))
    if not study.plan.reports_running_estimate and reported != percent(missed):
        tests += f"; that is by the running SE, and by the one reported with the score {reported} miss it"
    return f"{bound}. {tests}."


def _handicaps(study: Comparison, supply: Supply) -> str:
    plan, reasons = study.plan, ["a test's SE follows its answers"]
    if chooses := supply.length < len(supply.bank):
        reasons.append("it spends items on finding the examinee")
    if plan.constraints if chooses else plan.enemies or plan.blueprint:
        reasons.append("it must keep to the design's constraints")
    if study.recorded:
        reasons.append("people may have left items out")
    return listed(reasons, ", and ")


def _of_traits(study: Comparison, needs: pl.DataFrame) -> str:
    traits = study.by_trait.sort("unreachable", maintain_order=True)["trait", "unreachable"].rows()
    (best, least), (worst, most) = ((name, percent(value)) for name, value in (traits[0], traits[-1]))
    spread = f"{most} for {listed(study.traits)}" if most == least else f"from {least} for {best} to {most} for {worst}"
    reach = (
        f"In a joint test, {percent(study.summary['unreachable'][0])} of scores cannot reach SE "
        f"{study.terms.setting(study.target or 0)} within the limits on length: {spread}."
    )
    middle = f"the middle 98% of {_people(study)}"
    if short := ", ".join(needs["trait"].unique(maintain_order=True)):
        return f"{reach} To allow it across {middle} by their own items alone, these need more: {short}."
    return f"{reach} Each trait's own items have the information for it across {middle}."


def _of_needs(study: Comparison, needs: pl.DataFrame, length: int) -> str:
    middle, scale = f"the middle 98% of {_people(study)}", study.terms.scale
    if needs.is_empty():
        return f"The bank has enough information across {middle}."
    largest = needs.sort("share", descending=True, maintain_order=True).head(_MOST_RANGES).sort("from_theta")
    parts = [_need(row, length, scale) for row in largest.to_dicts()]
    if rest := needs.height - largest.height:
        parts.append(f"and items in {rest} more range{'s' if rest > 1 else ''}")
    like = needs["like"][0]
    tests = f", in tests of up to {_items(length)}" if needs["new_items"].count() else ""
    model = f" That is for new items as good as item {like}{tests}." if like else ""
    return f"To allow it across {middle}, the bank needs {'; '.join(parts)}.{model}"


def _need(row: Row, length: int, scale: Scale) -> str:
    place = where([(row["from_theta"], row["to_theta"])], scale)
    if row["new_items"]:
        return f"about {_items(row['new_items'], 'new ')} {place}"
    if row["like"] is None:
        return f"new items {place}"
    if row["test_length"] > length:
        return f"longer tests {place}: at least {row['test_length']:,} items, however many are added"
    return f"hundreds of new items {place}, or longer tests"

"""Checking the settings that name items: first items, content shares, enemies, spreading and pretest items."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import number, whole
from stopwise.design.left_out import whole_of
from stopwise.design.settings import Settings, listed_ids
from stopwise.engine.constraints.content import ContentShares, Enemies, Pretest
from stopwise.engine.plan import Plan
from stopwise.engine.spread import Spread
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.irt.dependence import DEPENDS, pairs_in
from stopwise.rules import Rule
from stopwise.rules.length import ceiling_of
from stopwise.spelling import spelled


def scored_always(bank: Bank, settings: Settings) -> list[int]:
    for id in settings.always:
        if id in settings.pretest or settings.always.count(id) > 1:
            raise DesignError(f"{spelled('always')} names {id} twice, or as a pretest item too.")
    unscored = whole_of(bank).uncalibrated
    return list(bank.indexes((id for id in settings.always if id not in unscored), spelled("always")).tolist())


def check_first_items(plan: Plan) -> None:
    first = set(plan.first_items)
    if len(first) < len(plan.first_items):
        raise DesignError("first_items names an item twice.")
    if plan.pretest and any(plan.bank.ids[item] in plan.pretest.items for item in first):
        raise DesignError("A pretest item cannot be one of the first_items.")
    if plan.enemies and any(len(first.intersection(group)) > 1 for group in plan.enemies.groups):
        raise DesignError("Two of the first_items or always items are enemies.")


def check_room(plan: Plan, always: list[int], rule: Rule | None) -> None:
    """Refuse limits that would keep some of the scored always items from being asked."""
    if (ceiling_of(rule) or len(always)) < len(always):
        raise DesignError(f"{rule} would end a test before the {len(always)} scored always items have been asked.")
    if measured := plan.measured:
        counts = np.bincount(measured.owner[always], minlength=len(measured.most))
        if (counts > measured.most).any() or np.maximum(counts, measured.fewest).sum() > plan.max_items:
            raise DesignError("The scored always items do not fit within the limits of the traits and of the test.")
        if measured.together and np.count_nonzero(counts) > 1:
            raise DesignError(f"With {spelled('traits_together')}, the scored always items must be of one trait.")


def content_shares(bank: Bank, content: Any, as_read: Bank) -> ContentShares | None:
    """`as_read` also has any items that are left out, which may be all of an area."""
    if content is None:
        return None
    if not isinstance(content, Mapping) or len(content) != 1 or not isinstance(next(iter(content.values())), Mapping):
        raise DesignError('content must be one attribute with its shares, such as {"area": {"A": 0.6, "B": 0.4}}.')
    ((name, wanted),) = content.items()
    values = bank.attribute(name).fill_null("").str.to_lowercase().to_list()
    shares = {str(area).lower(): number(f"The share of {area}", share, least=0) for area, share in wanted.items()}
    areas = as_read.attribute(name).fill_null("")
    if set(areas.str.to_lowercase()) != set(shares) or not sum(shares.values()):
        raise DesignError(f"content needs a share for each value of {name}: {', '.join(sorted(set(areas)))}.")
    place = {area: index for index, area in enumerate(shares)}
    return ContentShares(
        tuple(map(str, wanted)),
        tuple(share / sum(shares.values()) for share in shares.values()),
        tuple(place[value] for value in values),
    )


def check_supply(content: ContentShares, first_items: tuple[int, ...], longest: int, reduced: bool) -> None:
    schedule = content.schedule(first_items, longest)
    needed, held = (np.bincount(areas, minlength=len(content.areas)) for areas in (schedule, content.area_of_item))
    for area in np.flatnonzero(needed > held):
        raise DesignError(
            f"A test of {longest} items needs {needed[area]} from {content.areas[area]}, which has {held[area]}"
            f"{' that are not left out' if reduced else ''}. Lower its share or max_items."
        )


def enemy_groups(bank: Bank, enemies: Any, left_out: set[str]) -> Enemies | None:
    if isinstance(enemies, str):
        by_name: dict[str, list[int]] = {}
        for item, cell in enumerate(bank.attribute(enemies)):
            for name in () if cell is None else cell.split("|"):
                by_name.setdefault(name.strip(), []).append(item)
        groups = list(by_name.values())
    else:
        named = [listed_ids("enemies", group) for group in (enemies if isinstance(enemies, Iterable) else [enemies])]
        groups = [bank.indexes((id for id in group if id not in left_out), "enemies").tolist() for group in named]
        if any(len(set(group)) < 2 for group in named):
            raise DesignError('Each group of enemies needs at least two items, as in [["Q1", "Q2"]].')
        groups = [group for group in groups if len(set(group)) > 1]
    return Enemies(tuple(tuple(sorted(set(group))) for group in groups), len(bank)) if groups else None


def spread_of(bank: Bank, spread: str | None) -> Spread | None:
    """None if there is nothing to spread the items by, so that the test is exactly the plain one."""
    if spread == "no":
        return None
    pairs, facets = pairs_in(bank), np.full(len(bank), -1)
    by = [DEPENDS] if pairs.height else []
    if spread is not None and (column := bank.attribute(spread)).name.casefold() != DEPENDS:
        values = column.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
        facets = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        if not values.drop_nulls().is_duplicated().any():
            raise DesignError(f"No two items have the same {column.name}, so {spelled('spread')} cannot use it.")
        by.append(column.name)
    return Spread.of(" and ".join(by), bank, pairs, facets) if by else None


def pretest_items(bank: Bank, pretest: Any, count: int | None) -> Pretest | None:
    ids = tuple(dict.fromkeys(pretest))
    bank.indexes((id for id in ids if id not in bank.uncalibrated), "pretest")
    if count is not None and not ids:
        raise DesignError("pretest_count needs pretest items.")
    return Pretest(ids, whole("pretest_count", 1 if count is None else count, most=len(ids))) if ids else None

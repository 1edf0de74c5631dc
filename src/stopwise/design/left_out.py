"""Leaving items out of a design. The engine gets a smaller bank, and files keep the whole one with a list of ids."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.design.settings import Settings
from stopwise.design.suspects import suspects
from stopwise.engine.constraints.blueprint.requirements import Requirements
from stopwise.errors import DesignError, listed
from stopwise.files.tables.account import some
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item
from stopwise.spelling import spelled

SUSPECTS = "suspects"


class ReducedBank(Bank):
    """A bank in which some items have lost their parameters, so that they are neither given nor scored.

    Attributes:
        whole: The bank as it was read.
        left_out: The ids of those items, in its order.
        kept: The places of the others in it.
        asked: What `leave_out` named.
    """

    def __init__(self, whole: Bank, ids: Collection[str], asked: set[str]) -> None:
        self.asked = asked
        is_out = np.array([id in ids for id in whole.ids])
        self.whole, self.kept, out = whole, np.flatnonzero(~is_out), np.flatnonzero(is_out)
        if not self.kept.size:
            raise DesignError(f"{spelled('leave_out')} leaves none of the {len(whole):,} items of {whole.name}.")
        self.left_out = [whole.ids[place] for place in out]
        rows = np.concatenate([self.kept, out, np.arange(len(whole), whole.attributes.height)])
        super().__init__(
            whole.parameters[self.kept],
            attributes=whole.attributes[rows],
            passages=whole.passages,
            name=whole.name,
            layout=whole.layout,
            file_order=whole.file_order,
            structure=whole.structure and whole.structure.of_items(self.kept),
        )
        for name in ("wording", "pictures", "picture_folder", "origin", "ignored", "set_aside", "unused_columns"):
            setattr(self, name, getattr(whole, name))
        self.notes = [*whole.notes, f"{len(out):,} more left out by the design ({some(self.left_out)})"]

    def indexes(self, ids: Iterable[Any], purpose: str = "The list") -> Ints:
        names = list(map(str, ids))
        if out := sorted(set(names).intersection(self.left_out)):
            raise DesignError(f"{purpose} names item {out[0]!r}, which {spelled('leave_out')} leaves out. Change one.")
        return super().indexes(names, purpose)

    def item(self, id: str) -> Item:
        return self.whole.item(id)


def whole_of(bank: Bank) -> Bank:
    return bank.whole if isinstance(bank, ReducedBank) else bank


def left_out_of(bank: Bank) -> list[str]:
    return bank.left_out if isinstance(bank, ReducedBank) else []


def suspects_in(bank: Bank, settings: Settings) -> pl.DataFrame:
    """Those still in use. They are judged within the whole bank, so leaving them out makes no others suspect."""
    return suspects(whole_of(bank), *settings.theta_range).filter(pl.col("id").is_in(bank.ids))


def bank_in_use(bank: Bank, settings: Settings) -> Bank:
    """Without the items that `leave_out` names. The word `suspects` stands for those, unless it is an item's id."""
    names = asked = set(settings.leave_out)
    whole, pretest = whole_of(bank), set(settings.pretest)
    if both := sorted(pretest.intersection([*asked, *left_out_of(bank)])):
        raise DesignError(f"{both[0]} is in both {spelled('pretest')} and {spelled('leave_out')}. Drop it from one.")
    if not asked or (isinstance(bank, ReducedBank) and bank.asked == asked):
        return bank
    if SUSPECTS in names and SUSPECTS not in whole.file_order:
        # A pretest item's parameters are not used, so it does no harm.
        names = (names - {SUSPECTS}) | (set(suspects_in(whole, settings)["id"]) - pretest - set(settings.always))
    if both := sorted(names.intersection(settings.always)):
        raise DesignError(f"{both[0]} is in both {spelled('always')} and {spelled('leave_out')}. Drop it from one.")
    names = names - set(whole.uncalibrated)
    whole.indexes(sorted(names), spelled("leave_out"))
    return ReducedBank(whole, names.union(left_out_of(bank)), asked) if names else bank


def requirements_within(bank: Bank, asked: Requirements) -> Requirements:
    """What a blueprint asks of the whole bank, for the items that remain.

    Read against those alone it would mean something else: `INDEX` would shift, and an `Include` would lose items.
    """
    if not isinstance(bank, ReducedBank):
        return asked
    kept = np.append(bank.kept, len(bank.whole) + np.arange(asked.passages.height))
    places = np.full(len(bank.whole) + asked.passages.height, -1)
    places[kept] = np.arange(len(kept))
    within, conflicts = copy(asked), {}
    within.bank, within.items, within.rows = bank, asked.items[bank.kept], []
    for name in ("passage_of_item", "item_order", "passage_order"):
        setattr(within, name, getattr(asked, name)[bank.kept])
    for row in asked.rows:
        stays = places[row.columns] >= 0
        within.rows.append(replace(row, columns=places[row.columns[stays]], weights=row.weights[stays]))
        if row.weights[stays].clip(min=0).sum() < row.low <= row.weights.clip(min=0).sum():
            lost = some([bank.whole.ids[place] for place in row.columns[~stays]])
            conflicts[row.label] = f"The blueprint's {row.label} cannot be met without {lost}."
    if conflicts:
        raise DesignError(f"{listed(list(conflicts.values()))} Change the blueprint, or {spelled('leave_out')}.")
    return within

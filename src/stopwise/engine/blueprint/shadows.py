"""Shadow tests (van der Linden & Reese, 1998): before each item, assemble a whole test and give its best free item."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.abandoning import stop_if_abandoned
from stopwise.engine.blueprint.solver import Assembly, NotFoundError

if TYPE_CHECKING:
    from stopwise.engine.block import Block
    from stopwise.engine.blueprint.model import Blueprint

_RESTING_DISCOUNT = 1e-3


class ShadowTests:
    """The shadow tests of one block's examinees."""

    def __init__(self, blueprint: "Blueprint", block: "Block") -> None:
        self._blueprint, self._block = blueprint, block
        self._assembler = blueprint.assembler()
        size = len(block.keys)
        self._assemblies: list[Assembly | None] = [None] * size
        self._candidates: list[Ints] = [np.empty(0, np.int64)] * size
        self._length_when_solved = np.full(size, -1)

    def next_items(self, rows: Ints) -> Ints:
        self._solve(rows)
        ranks = self._block.plan.exposure.ranks(self._block, rows)
        luck = np.zeros(len(rows), np.int64) if ranks is None else ranks
        candidates = (self._candidates[row] for row in rows)
        return np.array(
            [each[rank % len(each)] if each.size else -1 for each, rank in zip(candidates, luck, strict=True)]
        )

    def reconsider(self) -> None:
        """Assemble afresh, because the eligible items have changed without an answer."""
        self._length_when_solved[:] = -1

    def satisfied(self, rows: Ints) -> Mask:
        """Whose items so far meet every requirement."""
        return np.asarray(~self._blueprint.shortfall(self._given(rows)).any(axis=1))

    def may_stop(self, rows: Ints) -> Mask:
        """Whose items meet every requirement, with no passage left half done."""
        allowed, passage_of = self.satisfied(rows), self._blueprint.passage_of_item
        passage = passage_of[self._given(rows)[:, -1]]
        unsure = np.flatnonzero(allowed & (passage >= 0))
        if unsure.size and self._block.length < self._block.plan.max_items:
            following = self.next_items(rows[unsure])
            allowed[unsure] = (following < 0) | (passage_of[following] != passage[unsure])
        return allowed

    def _given(self, rows: Ints) -> Ints:
        return self._block.plan.bank.items.item_of_code[self._block.answer_codes(rows)]

    def _solve(self, rows: Ints) -> None:
        block, selector = self._block, self._block.plan.controlled_selector
        rows = rows[self._length_when_solved[rows] != block.length]
        firsts, group = (np.arange(len(rows)),) * 2 if selector.personal else block.distinct(rows)
        for row in rows[firsts]:
            stop_if_abandoned()
            one = np.array([row])
            self._assemble(row, self._given(one)[0], selector.values(block, one)[0])
        for row, first in zip(rows, rows[firsts[group]], strict=True):
            self._assemblies[row], self._candidates[row] = self._assemblies[first], self._candidates[first]
        self._length_when_solved[rows] = block.length

    def _assemble(self, row: int, given: Ints, merit: Floats) -> None:
        blueprint, block = self._blueprint, self._block
        size = blueprint.size
        # Every item is worth something, so that the shadow test is as long as it may be.
        merit = merit - min(merit.min(), 0)
        merit = merit / (merit.max() or 1) + 1e-6
        closed = itemsets.unpacked(block.blocked[row], size) | self._passed(given)
        resting = itemsets.unpacked(block.resting[min(row, len(block.resting) - 1)], size)
        values, lower, upper = np.zeros(blueprint.columns), np.zeros(blueprint.columns), np.ones(blueprint.columns)
        first_items = [item for item in block.plan.first_items if not closed[item]]
        lower[given] = lower[first_items] = 1
        values[:size] = np.where(resting & (lower[:size] == 0), _RESTING_DISCOUNT * merit, merit)

        def best_without(held_back: Mask) -> Assembly | None:
            upper[:size] = np.maximum(~held_back, lower[:size])
            return self._assembler.best(values, lower, upper, self._assemblies[row])

        assembly = None
        # Resting items return, at a discount, only if no test is found without them.
        if resting.any():
            with suppress(NotFoundError):
                assembly = best_without(closed | resting)
        try:
            assembly = assembly or best_without(closed)
        except NotFoundError:
            raise blueprint.not_found("a test that meets the blueprint with the items left to this examinee") from None
        self._assemblies[row] = assembly
        if assembly is None:
            self._candidates[row] = np.empty(0, np.int64)
        elif first_items:
            self._candidates[row] = np.array(first_items[:1])
        else:
            self._candidates[row] = self._due(np.flatnonzero(assembly.chosen[:size] & ~closed), given, merit)

    def _passed(self, given: Ints) -> Mask:
        """Items whose turn has gone by: those of passages that have been left, and those earlier in the order."""
        blueprint, passage_of = self._blueprint, self._blueprint.passage_of_item
        if not given.size:
            return np.zeros(blueprint.size, np.bool_)
        last = given[-1]
        passed = blueprint.passage_order < blueprint.passage_order[last]
        for passage in set(passage_of[given].tolist()):
            members = passage_of == passage
            if passage in (-1, passage_of[last]):
                members &= blueprint.item_order < blueprint.item_order[given[passage_of[given] == passage][-1]]
            passed |= members
        return np.asarray(passed)

    def _due(self, free: Ints, given: Ints, merit: Floats) -> Ints:
        """The free items of the shadow test that may come next, best first."""
        blueprint, passage_of = self._blueprint, self._blueprint.passage_of_item
        if not free.size:
            return free

        def narrowed(items: Ints, preferred: Mask) -> Ints:
            return items[preferred] if preferred.any() else items

        free = free[np.argsort(-merit[free], kind="stable")]
        if given.size and passage_of[given[-1]] >= 0:
            free = narrowed(free, passage_of[free] == passage_of[given[-1]])
        free = free[blueprint.passage_order[free] == blueprint.passage_order[free].min()]
        if blueprint.item_order.any():
            same_passage = passage_of[free][:, None] == passage_of[free]
            free = free[
                ~(same_passage & (blueprint.item_order[free][:, None] > blueprint.item_order[free])).any(axis=1)
            ]
        return free if blueprint.fixed_length else narrowed(free, blueprint.serving(given, free))

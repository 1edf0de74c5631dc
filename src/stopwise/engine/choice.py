"""Choosing the next item: fixed first items, then the selector under the plan's constraints."""

import numpy as np

from stopwise._kernels import Bits, Ints
from stopwise.engine import itemsets
from stopwise.engine.block import Block
from stopwise.engine.ranking import Search


def next_items(block: Block) -> Ints:
    """An item for each active examinee, or -1 for one who has none left."""
    plan, rows = block.plan, block.active
    if block.shadows:
        return block.shadows.next_items(rows)
    items = np.full(len(rows), -1)
    if block.length < len(plan.first_items):
        for item in reversed(plan.first_items):
            items[~itemsets.holds(block.blocked, rows, item)] = item
    elif not plan.content and block.resting is plan.no_items:
        return _select(block, rows, plan.no_items)
    # Exposure control, and after it the content shares, give way only for an examinee who would have no item.
    outside = plan.content.outside_due_area(plan, block.length) if plan.content else plan.no_items
    for closed in (outside | block.resting, outside, plan.no_items):
        lacking = np.flatnonzero(items < 0)
        if lacking.size:
            items[lacking] = _select(block, rows[lacking], closed)
    return items


def _select(block: Block, rows: Ints, closed: Bits) -> Ints:
    selector = block.plan.controlled_selector
    ranks = block.plan.exposure.ranks(block, rows)
    if ranks is not None:
        best = selector.best(block, Search(rows, ranks + 1, block.blocked, closed), int(ranks.max()) + 1)
        items = best[np.arange(len(rows)), ranks]
        short = np.flatnonzero(items < 0)
        items[short] = best[short, np.maximum((best[short] >= 0).sum(axis=1) - 1, 0)]
        return items

    def first_choice(rows: Ints) -> Ints:
        return selector.best(block, Search(rows, np.ones(len(rows), np.int64), block.blocked, closed), 1)[:, 0].copy()

    return selector.for_each(block, rows, first_choice)

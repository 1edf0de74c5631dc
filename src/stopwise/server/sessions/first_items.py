"""The first items of many examinees, chosen a block at a time as a simulation chooses them."""

from collections.abc import Iterator

import numpy as np

from stopwise.design.design import Design
from stopwise.engine.block import Block, Examinees
from stopwise.engine.randomness import examinee_keys
from stopwise.errors import DesignError


def first_items(design: Design, seed: int, count: int) -> Iterator[str]:
    """What `design.start(seed, examinee)` shows to each examinee from 0 on, at a small part of its cost."""
    plan, stopping = design._own_arm.plan, design._own_arm.stopping
    for first in range(0, count, plan.block_size):
        keys = examinee_keys(seed, np.arange(first, min(first + plan.block_size, count)))
        items = Block.start(plan, Examinees(keys)).next_items()
        if items.min() < 0:
            raise DesignError(f"{design.name} has no item to begin with.")
        ids = [plan.bank.ids[item] for item in items]
        if plan.pretest:
            places, assigned = plan.pretest.places(keys, stopping.min_items), plan.pretest.assigned(keys)
            for row in np.flatnonzero((places == 0).any(axis=1)):
                ids[row] = plan.pretest.items[assigned[row, 0]]
        yield from ids

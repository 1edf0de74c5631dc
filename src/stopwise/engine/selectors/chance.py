"""Selection at random, the baseline that shows what adapting is worth."""

from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.randomness import Purpose, uniform
from stopwise.engine.selectors.base import Selector

if TYPE_CHECKING:
    from stopwise.engine.block import Block


class Chance(Selector):
    """Every eligible item is equally likely."""

    personal = True

    def values(self, block: "Block", rows: Ints) -> Floats:
        size = len(block.plan.bank)
        return uniform(block.keys[rows], Purpose.SELECTION, block.length * size + np.arange(size))

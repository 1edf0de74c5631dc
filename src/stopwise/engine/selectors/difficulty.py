"""Selection by difficulty."""

from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.selectors.base import Selector

if TYPE_CHECKING:
    from stopwise.engine.block import Block


class Difficulty(Selector):
    """The difficulty nearest the estimate (Urry, 1970). With several categories, the mean of thresholds or steps."""

    def values(self, block: "Block", rows: Ints) -> Floats:
        return np.asarray(1 / (1 + np.abs(block.estimates(rows)[:, None] - block.plan.bank.location)))

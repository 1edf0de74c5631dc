"""Selection by Fisher information at one point."""

from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.ranking import Search, most_informative
from stopwise.engine.selectors.base import Selector

if TYPE_CHECKING:
    from stopwise.engine.block import Block


class Information(Selector):
    """The most information at the estimate (Birnbaum, 1968)."""

    def aim(self, block: "Block", rows: Ints) -> Floats:
        return block.estimates(rows)

    def values(self, block: "Block", rows: Ints) -> Floats:
        return block.plan.bank.information(self.aim(block, rows))

    def best(self, block: "Block", search: Search, width: int) -> Ints:
        return most_informative(block.plan.bank, block.plan.ranking, search, self.aim(block, search.rows), width)


class InformationAtCut(Information):
    """The most information at the cut score nearest the estimate (Spray & Reckase, 1994)."""

    def aim(self, block: "Block", rows: Ints) -> Floats:
        cuts = np.array(block.plan.cuts)
        return np.asarray(cuts[np.searchsorted((cuts[:-1] + cuts[1:]) / 2, block.estimates(rows))])

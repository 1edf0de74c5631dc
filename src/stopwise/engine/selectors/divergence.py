"""Selection by Kullback-Leibler information."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stopwise._kernels import Floats, Ints
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.irt.posterior import FLAT
from stopwise.irt.quantities import Quantity, tabulate

if TYPE_CHECKING:
    from stopwise.engine.block import Block


@dataclass(frozen=True)
class Divergence(Selector):
    """The divergence of an item's probabilities at the estimate from those at theta (Chang & Ying, 1996).

    It is averaged over the likelihood or the posterior, not over a fixed interval.
    """

    uses_prior: bool

    def values(self, block: "Block", rows: Ints) -> Floats:
        here = tabulate(block.plan.bank.items, Quantity.LOG_PROBABILITY, block.estimates(rows))
        elsewhere = block.posterior(rows, None if self.uses_prior else FLAT).expectation(Quantity.LOG_PROBABILITY)
        return expected_over_answers(block, rows, here - elsewhere)

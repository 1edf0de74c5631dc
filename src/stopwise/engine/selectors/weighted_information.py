"""Selection by information averaged over the plausible values of theta."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stopwise._kernels import Floats, Ints
from stopwise.engine.selectors.base import Selector
from stopwise.irt.posterior import FLAT
from stopwise.irt.quantities import Quantity

if TYPE_CHECKING:
    from stopwise.engine.block import Block


@dataclass(frozen=True)
class WeightedInformation(Selector):
    """Weighted by the likelihood (Veerkamp & Berger, 1997) or by the posterior (van der Linden, 1998)."""

    uses_prior: bool

    def values(self, block: "Block", rows: Ints) -> Floats:
        return block.posterior(rows, None if self.uses_prior else FLAT).expectation(Quantity.INFORMATION)

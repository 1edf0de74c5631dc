"""Selection by information averaged over the plausible values of theta."""

from dataclasses import dataclass

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View
from stopwise.irt.posterior import FLAT
from stopwise.irt.quantities import Quantity


@dataclass(frozen=True)
class WeightedInformation(Selector):
    """Weighted by the likelihood (Veerkamp & Berger, 1997) or by the posterior (van der Linden, 1998)."""

    uses_prior: bool

    def values(self, view: View) -> Floats:
        return view.posterior(None if self.uses_prior else FLAT).expectation(Quantity.INFORMATION)

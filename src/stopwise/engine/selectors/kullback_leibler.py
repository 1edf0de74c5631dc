"""Selection by Kullback-Leibler information."""

from dataclasses import dataclass

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.engine.view import View
from stopwise.irt.posterior import FLAT
from stopwise.irt.quantities import Quantity, tabulate


@dataclass(frozen=True)
class KullbackLeibler(Selector):
    """The divergence of an item's probabilities at the estimate from those at theta (Chang & Ying, 1996).

    It is averaged over the likelihood or the posterior, not over a fixed interval.
    """

    uses_prior: bool

    def values(self, view: View) -> Floats:
        here = tabulate(view.bank.items, Quantity.LOG_PROBABILITY, view.theta)
        elsewhere = view.posterior(None if self.uses_prior else FLAT).expectation(Quantity.LOG_PROBABILITY)
        return expected_over_answers(view, here - elsewhere)

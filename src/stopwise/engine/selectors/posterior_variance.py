"""Selection by the posterior variance that is expected after the answer."""

from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.irt.quantities import Quantity

if TYPE_CHECKING:
    from stopwise.engine.block import Block


class PosteriorVariance(Selector):
    """The least expected posterior variance (Owen, 1975). The value is the gain in precision, its reciprocal.

    As in catR, the answers are weighted by their probabilities at the estimate.
    """

    def values(self, block: "Block", rows: Ints) -> Floats:
        posterior = block.posterior(rows)
        mass, first, second = (posterior.expectation(Quantity.PROBABILITY, posterior.nodes**k) for k in range(3))
        after = expected_over_answers(block, rows, second / mass - (first / mass) ** 2)
        return np.asarray(1 / np.maximum(after, 1e-12) - 1 / np.maximum(posterior.variance, 1e-12)[:, None])

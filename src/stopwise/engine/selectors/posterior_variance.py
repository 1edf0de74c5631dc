"""Selection by the posterior variance that is expected after the answer."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.engine.view import View
from stopwise.irt.quantities import Quantity


class PosteriorVariance(Selector):
    """The least expected posterior variance (Owen, 1975). The value is the gain in precision, its reciprocal.

    As in catR, the answers are weighted by their probabilities at the estimate.
    """

    def values(self, view: View) -> Floats:
        posterior = view.posterior()
        mass, first, second = (posterior.expectation(Quantity.PROBABILITY, posterior.nodes**k) for k in range(3))
        after = expected_over_answers(view, second / mass - (first / mass) ** 2)
        return np.asarray(1 / np.maximum(after, 1e-12) - 1 / np.maximum(posterior.variance, 1e-12)[:, None])

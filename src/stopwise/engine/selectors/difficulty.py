"""Selection by difficulty."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View


class Difficulty(Selector):
    """The difficulty nearest the estimate (Urry, 1970). With several categories, the mean of thresholds or steps."""

    def values(self, view: View) -> Floats:
        return np.asarray(1 / (1 + np.abs(view.theta[:, None] - view.bank.location)))

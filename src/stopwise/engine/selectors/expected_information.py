"""Selection by the information that an item is expected to have once its answer has moved the estimate."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.engine.view import View
from stopwise.irt.quantities import Quantity, sum_over_answers


class ExpectedInformation(Selector):
    """The item's own information at the posterior mode after each answer, averaged (van der Linden, 1998).

    The information is expected or observed, following the design's `standard_error`.
    """

    def values(self, view: View) -> Floats:
        tests, items = view.histories, view.bank.items
        finder, every_code = tests.setup.mode_finder, np.arange(len(items.item_of_code))
        so_far = zip(tests.states(finder, view.rows), tests.answer_codes(view.rows), strict=True)
        modes = np.concatenate([finder.after_each(state, codes, every_code) for state, codes in so_far])
        observed = tests.setup.estimator.standard_error == "observed"
        quantity = Quantity.OBSERVED_INFORMATION if observed else Quantity.INFORMATION
        after = sum_over_answers(items, quantity, np.tile(every_code, len(view))[:, None], modes)
        return expected_over_answers(view, after.reshape(len(view), -1))

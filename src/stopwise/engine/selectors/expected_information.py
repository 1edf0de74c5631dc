"""Selection by the information that an item is expected to have once its answer has moved the estimate."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.selectors.base import Selector, expected_over_answers
from stopwise.irt.quantities import Quantity, sum_over_answers

if TYPE_CHECKING:
    from stopwise.engine.block import Block


class ExpectedInformation(Selector):
    """The item's own information at the posterior mode after each answer, averaged (van der Linden, 1998).

    The information is expected or observed, following the design's `standard_error`.
    """

    def values(self, block: "Block", rows: Ints) -> Floats:
        estimator, items = block.plan.estimator, block.plan.bank.items
        every_code = np.arange(len(items.item_of_code))
        codes = np.vstack(
            [np.repeat(block.answer_codes(rows).T, len(every_code), axis=1), np.tile(every_code, len(rows))]
        )
        modes, _ = replace(estimator, method="map").score(codes)
        quantity = Quantity.OBSERVED_INFORMATION if estimator.standard_error == "observed" else Quantity.INFORMATION
        after = sum_over_answers(items, quantity, codes[-1][:, None], modes)
        return expected_over_answers(block, rows, after.reshape(len(rows), -1))

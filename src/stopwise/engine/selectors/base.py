"""What a selector provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.histories import A, Histories
from stopwise.engine.ranking import ItemQuery, highest_valued
from stopwise.engine.view import View
from stopwise.irt.quantities import Quantity, tabulate


@dataclass(frozen=True)
class Selector:
    """A way to value items. The eligible item of highest value is given; ties go to the first in the bank."""

    personal: ClassVar[bool] = False
    """Whether values can differ between examinees who have given the same answers."""

    several_traits: ClassVar[bool] = False
    """Whether it can serve a bank of several traits."""

    def values(self, view: View) -> Floats:
        """A row per examinee and a column per item."""
        raise NotImplementedError

    def for_each(self, tests: Histories, rows: Ints, compute: Callable[[Ints], A]) -> A:
        """`compute(rows)` for something that reads this selector: once for each history, unless it is personal."""
        return compute(rows) if self.personal else tests.per_history(rows, compute)

    def best(self, tests: Histories, query: ItemQuery, width: int) -> Ints:
        """Each examinee's best items, the last of them in its exact rank, padded with -1 to `width`."""

        def best_of(part: slice) -> Ints:
            some = query._replace(rows=query.rows[part], counts=query.counts[part])
            return highest_valued(self.values(View(tests, some.rows)), some, width)

        return tests.in_parts(len(query.rows), best_of)


def expected_over_answers(view: View, by_code: Floats) -> Floats:
    """For each item, the mean of a value per answer, weighted by the answers' probabilities at the estimate."""
    items = view.bank.items
    weighted = tabulate(items, Quantity.PROBABILITY, view.theta) * by_code
    return np.asarray(np.add.reduceat(weighted, items.first_code, axis=1))

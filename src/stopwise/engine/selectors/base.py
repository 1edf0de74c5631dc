"""What a selector provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.histories import A, Histories
from stopwise.engine.ranking import ItemQuery, highest_valued
from stopwise.engine.selectors.search import Search, for_best, for_values, in_batches
from stopwise.engine.spread import weigh_values
from stopwise.engine.view import View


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

    def merit(self, view: View) -> Floats:
        """The values by which it selects: in a test that spreads its items, they are weighted."""
        tests, values = view.histories, self.values(view)
        if tests.setup.spread:
            values = np.array(values, order="C")
            weigh_values(tests.weights(), view.rows, tests.blocked, values)
        return values

    def for_each(self, tests: Histories, rows: Ints, compute: Callable[[Ints], A]) -> A:
        """`compute(rows)` for something that reads this selector: once for each history, unless it is personal."""
        return compute(rows) if self.personal else tests.per_history(rows, compute)

    def best(self, tests: Histories, query: ItemQuery, width: int) -> Ints:
        """Each examinee's best items, the last of them in its exact rank, padded with -1 to `width`."""

        def best_of(part: slice) -> Ints:
            some = query.part(part)
            return highest_valued(self.merit(View(tests, some.rows)), some, width)

        return tests.in_parts(len(query.rows), best_of)


class BoundedSelector(Selector):
    """A selector with a ceiling on its values, so that finding the best items takes the values of only a few."""

    def run(self, view: View, search: Search) -> None:
        """Call `search_row` for each of the view's examinees."""
        raise NotImplementedError

    def values(self, view: View) -> Floats:
        search = for_values(view.histories, view.rows)
        self.run(view, search)
        return search.values

    def best(self, tests: Histories, query: ItemQuery, width: int) -> Ints:
        return self.best_blended(tests, query, width, 1.0)

    def best_blended(self, tests: Histories, query: ItemQuery, width: int, progress: float) -> Ints:
        """`best`, with the weight `progress` on merit and the rest on luck."""

        def best_of(part: slice) -> Ints:
            search = for_best(tests, query.part(part), width, progress)
            self.run(View(tests, search.query.rows), search)
            return search.chosen[:, :width]

        return in_batches(len(query.rows), best_of)

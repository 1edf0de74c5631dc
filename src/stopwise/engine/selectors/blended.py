"""The selector behind progressive exposure control."""

from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.histories import Histories
from stopwise.engine.randomness import Purpose
from stopwise.engine.ranking import ItemQuery
from stopwise.engine.selectors.base import BoundedSelector, Selector
from stopwise.engine.selectors.search import blend
from stopwise.engine.view import View


@dataclass(frozen=True)
class Blended(Selector):
    personal = True
    inner: Selector

    def merit(self, view: View) -> Floats:
        tests = view.histories
        merit = self.inner.for_each(tests, view.rows, lambda rows: self.inner.merit(View(tests, rows)))
        best = np.where(view.eligible, merit, 0).max(axis=1, keepdims=True)
        return np.asarray(blend(view.length / view.max_items, best, view.luck(Purpose.EXPOSURE), merit))

    def best(self, tests: Histories, query: ItemQuery, width: int) -> Ints:
        if isinstance(self.inner, BoundedSelector):
            return self.inner.best_blended(tests, query, width, tests.length / tests.setup.max_items)
        return super().best(tests, query, width)

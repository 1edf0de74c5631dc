"""Selection by Fisher information at one point."""

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.histories import Histories
from stopwise.engine.ranking import ItemQuery, most_informative
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View


class Information(Selector):
    """The most information at the estimate (Birnbaum, 1968)."""

    def aim(self, tests: Histories, rows: Ints) -> Floats:
        return tests.estimates(rows)

    def values(self, view: View) -> Floats:
        return view.bank.information(self.aim(view.histories, view.rows))

    def best(self, tests: Histories, query: ItemQuery, width: int) -> Ints:
        return most_informative(tests.setup.bank, tests.setup.ranking, query, self.aim(tests, query.rows), width)


class Determinant(Information):
    """The largest determinant of information plus prior precision (Segall, 1996). With one trait that is `info`."""


class InformationAtCut(Information):
    """The most information at the cut score nearest the estimate (Spray & Reckase, 1994)."""

    def aim(self, tests: Histories, rows: Ints) -> Floats:
        cuts = np.array(tests.setup.cuts)
        return np.asarray(cuts[np.searchsorted((cuts[:-1] + cuts[1:]) / 2, tests.estimates(rows))])

"""Following a stored test between items of equal value, which another version's rounding may have ranked otherwise."""

import math
from dataclasses import dataclass

from stopwise._kernels import Ints
from stopwise.engine.constraints.base import Constraint, Precedent
from stopwise.engine.histories import Histories
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ties(Constraint):
    selector: Selector
    precedent: Precedent

    def overrule(self, tests: Histories, rows: Ints, items: Ints) -> None:
        wanted = self.precedent.next_item(tests)
        if wanted is not None and items[0] not in (wanted, -1):
            (values,) = self.selector.merit(View(tests, rows))
            if math.isclose(values[wanted], values[items[0]], rel_tol=_ROUNDING):
                items[0] = wanted

"""Everything that decides the path of a test. Stopping is not part of it: rules only cut the path short."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Bits, Codes, Floats, Ints
from stopwise.engine import itemsets
from stopwise.engine.content import ContentShares, Enemies, Pretest
from stopwise.engine.exposure import Exposure
from stopwise.engine.ranking import Ranking, ranking
from stopwise.engine.selectors import Selector
from stopwise.irt.bank import Bank
from stopwise.irt.estimator import Estimator, truncated
from stopwise.irt.grid import Grid, integration_grid

if TYPE_CHECKING:
    from stopwise.engine.blueprint import Blueprint

_BLOCK_BYTES = 48_000_000
LARGEST_BLOCK = 16_384


@dataclass(frozen=True)
class Plan:
    """A bank, an estimator, a selector, constraints and a length limit.

    Attributes:
        quadrature: The number of points for selectors' and forecasts' integrals, if not chosen to suit the bank.
        cuts: The cut scores, for a selector that aims at them.
    """

    estimator: Estimator
    selector: Selector
    max_items: int
    final_estimator: Estimator | None = None
    first_items: tuple[int, ...] = ()
    quadrature: int | None = None
    cuts: tuple[float, ...] = ()
    exposure: Exposure = field(default_factory=Exposure)
    content: ContentShares | None = None
    enemies: Enemies | None = None
    pretest: Pretest | None = None
    blueprint: "Blueprint | None" = None

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def bank(self) -> Bank:
        return self.estimator.bank

    @cached_property
    def grid(self) -> Grid:
        """The grid for integrals over the posterior."""
        estimator = self.estimator
        return integration_grid(self.bank, *estimator.theta_range, *estimator.prior, self.max_items, self.quadrature)

    @cached_property
    def ranking(self) -> Ranking:
        return ranking(self.bank, *self.estimator.theta_range)

    @cached_property
    def best_measured_theta(self) -> float:
        thetas = np.linspace(*self.estimator.theta_range, 49)
        return float(thetas[self.bank.best_information(thetas, self.max_items).argmax()])

    @cached_property
    def controlled_selector(self) -> Selector:
        return self.exposure.around(self.selector)

    @cached_property
    def no_items(self) -> Bits:
        return itemsets.empty(1, len(self.bank))

    @cached_property
    def withheld(self) -> Bits:
        """Items that are never scored, because they are being pretested."""
        pretested = set(self.pretest.items if self.pretest else ()).intersection(self.bank.ids)
        return itemsets.of(self.bank.indexes(pretested), len(self.bank))

    @cached_property
    def for_forecasts(self) -> "Plan":
        """The plan that forecasts play forward. Dropping the costly blueprint errs toward going on."""
        return replace(self, blueprint=None)

    @cached_property
    def block_size(self) -> int:
        """Large enough for many examinees to share their early answers, within a fixed budget of memory."""
        each = self.estimator.empty_curves.nbytes + 20 * self.max_items + self.no_items.nbytes
        return 64 if self.blueprint else int(np.clip(_BLOCK_BYTES // each, 256, LARGEST_BLOCK))

    def final_scores(self, codes: Codes, lengths: Ints, theta: Floats, se: Floats) -> tuple[Floats, Floats]:
        """The scores to report for columns of answers, given their lengths and last running estimates."""
        estimator = self.final_estimator or self.estimator
        if self.final_estimator:
            theta, se = estimator.score(truncated(codes, lengths))
        if estimator.method == "ml":
            theta, se = estimator.keep_extremes_outermost(codes, lengths, theta, se)
        return theta, se

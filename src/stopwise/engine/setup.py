"""The part of a plan that selectors and constraints may read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from stopwise._kernels import Bits, Floats
from stopwise.engine import itemsets
from stopwise.engine.measured import Measured
from stopwise.engine.ranking import Ranking, ranking
from stopwise.engine.spread import Spread
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A bank, its estimator and a length limit.

    Attributes:
        quadrature: The number of points for selectors' and forecasts' integrals, if not chosen to suit the bank.
        cuts: The cut scores, for a selector that aims at them.
        measured: The traits, if the bank has several.
        spread: What keeps dependent items apart, if anything does.
    """

    estimator: Estimator
    max_items: int
    quadrature: int | None = None
    cuts: tuple[float, ...] = ()
    measured: Measured | None = None
    spread: Spread | None = None

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def bank(self) -> Bank:
        return self.estimator.bank

    @cached_property
    def traits(self) -> Measured:
        """The measured traits, of which a bank's only one is the simplest case."""
        return self.measured or Measured(self.bank, (0,), (0,), (self.max_items,))

    @property
    def trait_names(self) -> tuple[str, ...]:
        return self.traits.names

    @cached_property
    def scores(self) -> dict[str, int]:
        """Those that a test reports, and their columns in an estimate: the measured traits, and then any overall."""
        names = self.estimator.names
        return {names[column]: column for column in (*self.traits.traits, *range(len(self.bank.traits), len(names)))}

    @property
    def judged(self) -> slice:
        """The `scores` by which a whole test is judged: the overall one, or else all."""
        return slice(-1 if self.estimator.overall else 0, None)

    @property
    def leading_trait(self) -> int:
        return self.traits.traits[0]

    @cached_property
    def integrator(self) -> Estimator:
        """The estimator whose state serves integrals over the posterior. Under EAP it is the design's own."""
        wanted = replace(self.estimator, method="eap", points=self.quadrature)
        return self.estimator if wanted == self.estimator else wanted

    @cached_property
    def change_of_prior(self) -> Callable[[tuple[float, float]], Floats]:
        """What to add to the integrator's log posterior for that under another prior."""
        return lru_cache(8)(partial(self.integrator.log_posterior, np.zeros_like(self.integrator.empty_state)[None]))

    @cached_property
    def mode_finder(self) -> Estimator:
        return replace(self.estimator, method="map", standard_error="observed")

    @cached_property
    def ranking(self) -> Ranking:
        return ranking(self.bank, *self.estimator.theta_range)

    def table(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(bank, *arguments)`, kept with the setup. A server of many designs would outrun any shared cache."""
        if (make, arguments) not in self._tables:
            self._tables[make, arguments] = make(self.bank, *arguments)
        return self._tables[make, arguments]

    @cached_property
    def _tables(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def best_measured_theta(self) -> float:
        thetas = np.linspace(*self.estimator.theta_range, 49)
        return float(thetas[self.bank.best_information(thetas, self.max_items).argmax()])

    @cached_property
    def no_items(self) -> Bits:
        return itemsets.empty(1, len(self.bank))

"""Everything that decides the path of a test. Stopping is not part of it: rules only cut the path short."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from stopwise._kernels import Bits, Codes, Floats, Ints
from stopwise.engine import itemsets
from stopwise.engine.constraints.base import Constraint
from stopwise.engine.constraints.content import ContentShares, Enemies, FirstItems, Pretest
from stopwise.engine.constraints.exposure import Exposure
from stopwise.engine.constraints.trait_limits import OpenTraits
from stopwise.engine.selectors.base import Selector
from stopwise.engine.selectors.information import Information
from stopwise.engine.setup import Setup
from stopwise.irt.estimators.base import Estimator, truncated

if TYPE_CHECKING:
    from stopwise.engine.constraints.blueprint.model import Blueprint

_BLOCK_BYTES = 48_000_000
LARGEST_BLOCK = 16_384


@dataclass(frozen=True, kw_only=True)
class Plan(Setup):
    """A setup with its selector and constraints.

    Attributes:
        always: The ids of those that everyone is asked first. The scored ones also lead the `first_items`.
        fixed_form: Whether the `first_items` are the only ones that may be given.
    """

    selector: Selector
    final_estimator: Estimator | None = None
    first_items: tuple[int, ...] = ()
    always: tuple[str, ...] = ()
    fixed_form: bool = False
    exposure: Exposure = field(default_factory=Exposure)
    content: ContentShares | None = None
    enemies: Enemies | None = None
    pretest: Pretest | None = None
    blueprint: "Blueprint | None" = None

    @cached_property
    def constraints(self) -> tuple[Constraint, ...]:
        """Those in force. Where an examinee would have no item, the last is the first to give way."""
        leading: Constraint | None = FirstItems(self.first_items) if self.first_items else None
        traits = OpenTraits(self.measured) if self.measured else None
        if self.blueprint:
            from stopwise.engine.constraints.blueprint.shadows import ShadowTests  # It loads the solver.

            leading = ShadowTests(self.blueprint, self.controlled_selector, self.exposure, self.first_items, traits)
        content = self.content and replace(self.content, first_items=self.first_items)
        exposure = None if self.exposure == Exposure() else self.exposure
        return tuple(each for each in (leading, content, traits, self.enemies, exposure) if each)

    @cached_property
    def controlled_selector(self) -> Selector:
        return self.exposure.around(self.selector)

    @cached_property
    def withheld(self) -> Bits:
        """Items that are never selected: pretest items, and those that measure no trait that matters."""
        if self.fixed_form:
            return itemsets.packed(~np.isin(np.arange(len(self.bank)), self.first_items)[None])
        return self.unscored | itemsets.packed(self.traits.owner[None] < 0)

    @cached_property
    def unscored(self) -> Bits:
        """Items that are never scored, because they are being pretested."""
        pretested = set(self.pretest.items if self.pretest else ()).intersection(self.bank.ids)
        return itemsets.of(self.bank.indexes(pretested), len(self.bank))

    @cached_property
    def unscored_always(self) -> tuple[str, ...]:
        return tuple(id for id in self.always if id in self.bank.uncalibrated)

    @property
    def scored_always(self) -> int:
        return len(self.always) - len(self.unscored_always)

    @cached_property
    def unscored_ids(self) -> frozenset[str]:
        """Those that are given but not scored."""
        return frozenset(self.unscored_always).union(self.pretest.items if self.pretest else ())

    @cached_property
    def for_forecasts(self) -> Callable[[float], "Plan"]:
        """The plan that forecasts play forward, for which standard errors above some size may be rough.

        Dropping the costly blueprint errs toward going on.
        """
        return lru_cache(8)(lambda se: replace(self, blueprint=None, estimator=self.estimator.rough_above(se)))

    def for_trait(self, place: int) -> "Plan":
        """A plain plan on a measured trait's own items. Rules look ahead under it."""
        measured = self.measured
        if measured is None:
            return self
        if place not in self._for_traits:
            most = measured.most[place]
            estimator = self.estimator.for_trait(measured.traits[place], measured.own_items(place), most)
            always = tuple(id for id in self.always if id in estimator.bank.ids)
            self._for_traits[place] = Plan(
                estimator=estimator, selector=Information(), max_items=most, quadrature=self.quadrature, always=always
            )
        return self._for_traits[place]

    @cached_property
    def _for_traits(self) -> dict[int, "Plan"]:
        return {}

    @cached_property
    def block_size(self) -> int:
        """Large enough for many examinees to share their early answers, within a fixed budget of memory."""
        each = (
            self.estimator.empty_state.nbytes + (4 + 16 * len(self.bank.traits)) * self.max_items + self.no_items.nbytes
        )
        each += 2 * len(self.bank) if self.spread else 0
        return 256 if self.blueprint else int(np.clip(_BLOCK_BYTES // each, 256, LARGEST_BLOCK))

    @property
    def reports_running_estimate(self) -> bool:
        return self.final_estimator is None and self.estimator.method != "ml"

    def shrinkage(self, trait: int) -> tuple[float, float]:
        """The mean and precision of the prior in a trait's reported scores."""
        estimator = self.final_estimator or self.estimator
        return estimator.prior[0], estimator.precision / estimator.variances[trait]

    @cached_property
    def for_intervals(self) -> Estimator | None:
        """The EAP that the reported scores' intervals must allow for, unless they are EAP's own."""
        reporting = self.final_estimator or self.estimator
        return None if reporting.method == "eap" else replace(reporting, method="eap")

    def final_scores(self, codes: Codes, lengths: Ints, theta: Floats, se: Floats) -> tuple[Floats, Floats]:
        """The scores to report for columns of answers, given their lengths and last running estimates."""
        estimator = self.final_estimator or self.estimator
        if self.final_estimator:
            theta, se = estimator.score(truncated(codes, lengths))
        if estimator.method == "ml":
            theta, se = estimator.keep_extremes_outermost(codes, lengths, theta, se)
        return theta, se

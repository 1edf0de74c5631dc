"""What rules see of a test of several traits: the whole, and each trait as if it were a test of its own."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine import forecast, itemsets
from stopwise.engine.block import Block
from stopwise.engine.histories import Scores
from stopwise.engine.measured import Measured
from stopwise.engine.own_evidence import on_own_evidence
from stopwise.engine.trace import Trace
from stopwise.errors import RuleError
from stopwise.irt.posterior import Posterior


def _columns(scores: Scores, traits: int | tuple[int, ...]) -> Scores:
    return Scores(scores.theta[:, traits], scores.se[:, traits])


class JointTrace(Trace):
    """The whole test. `theta`, `se` and the chances have a column for each measured trait.

    If the design has an overall score they are that score's instead, so a rule for one trait can read them.
    """

    __slots__ = ()

    @property
    def measured(self) -> Measured:
        return self._block.plan.traits

    @property
    def _shown(self) -> int | tuple[int, ...]:
        return -1 if self._block.plan.estimator.overall else self.measured.traits

    @property
    def theta(self) -> Floats:
        return super().theta[:, self._shown]

    @property
    def se(self) -> Floats:
        return super().se[:, self._shown]

    @property
    def previous(self) -> Scores:
        return _columns(super().previous, self._shown)

    @property
    def reported(self) -> Scores:
        return _columns(super().reported, self._shown)

    def recent(self, count: int) -> tuple[Floats, Floats]:
        theta, se = super().recent(count)
        return theta[self._shown,], se[self._shown,]

    def _chances(self, target: float, size: forecast.Size | None, *more: Any) -> Floats:
        return super()._chances(target, size or (forecast.overall_errors if self._shown == -1 else None), *more)

    def _of_one_trait(self, *_: Any, **__: Any) -> Any:
        raise RuleError("The rule reads what only one trait's own items give. Put it inside each(...).")

    posterior = log_likelihood = highest_log_likelihood = _of_one_trait
    final_information = remaining_likelihood_ratio = _of_one_trait
    best_remaining_information = predicted_se_reduction = property(_of_one_trait)

    @property
    def closed(self) -> Mask:
        return np.asarray(self._block.closed[self.rows, None] & self.measured.bits != 0)

    @property
    def ellipse(self) -> Floats:
        return self._shared(forecast.ellipse_sizes)

    def of_trait(self, place: int) -> Iterator[tuple[Ints, Trace]]:
        """Those who have answered equally many of the trait's items, as places in this trace, and theirs."""
        counts = self._block.counts[self.rows if self.measured.most[place] else self.rows[:0], place]
        for length in np.bincount(counts).nonzero()[0].tolist():
            (which,) = (counts == length).nonzero()
            yield which, TraitTrace(self, place, self.rows[which], length)


class TraitTrace(Trace):
    """One trait's estimate, standard error and items. Its histories hold the estimate after each of those items.

    The estimate and the forecasts draw on every answer. Likelihoods and look-aheads come from a block of the
    trait's own items, which is made only if a rule asks.
    """

    def __init__(self, whole_test: JointTrace, place: int, joint_rows: Ints, length: int) -> None:
        self._whole, self._place, self._joint_rows = whole_test, place, joint_rows
        self._joint, self._trait = whole_test._block, whole_test.measured.traits[place]
        self._all_traits = Trace(self._joint, joint_rows, whole_test.min_items)
        self.length = length
        self.min_items, self.max_items = whole_test.measured.fewest[place], whole_test.measured.most[place]

    def __len__(self) -> int:
        return len(self._joint_rows)

    def only(self, which: Mask) -> "TraitTrace":
        return TraitTrace(self._whole, self._place, self._joint_rows.compress(which), self.length)

    @property
    def theta(self) -> Floats:
        return self._all_traits.theta[:, self._trait]

    @property
    def se(self) -> Floats:
        return self._all_traits.se[:, self._trait]

    @property
    def previous(self) -> Scores:
        return _columns(self._all_traits.previous, self._trait)

    @property
    def reported(self) -> Scores:
        return _columns(self._all_traits.reported, self._trait)

    @property
    def own_evidence(self) -> tuple[Scores, Scores]:
        return on_own_evidence(self._joint.plan, self._trait, *self._all_traits.own_evidence)

    @property
    def shrinkage(self) -> tuple[float, float]:
        return self._joint.plan.shrinkage(self._trait)

    def recent(self, count: int) -> tuple[Floats, Floats]:
        steps = 1 + self._positions(self._joint_rows)[:, max(self.length - count, 0) :]
        cells = steps, self._joint_rows[:, None], self._trait
        return self._joint.theta[cells], self._joint.se[cells]

    def _chances(self, *asked: Any) -> Floats:
        # Forecasts are made for everybody at once, since the other traits will ask for theirs too.
        return Trace._chances(self._whole, *asked)[np.searchsorted(self._whole.rows, self._joint_rows), self._place]

    def latch(self, key: Hashable, condition: Callable[[Trace], Mask]) -> Mask:
        def on_own_trait(waiting: Trace) -> Mask:
            return condition(TraitTrace(self._whole, self._place, waiting.rows, self.length))

        return self._all_traits.latch((key, self._place), on_own_trait)

    def _positions(self, joint_rows: Ints) -> Ints:
        """Where in the whole test the trait's items came."""
        own = self._whole.measured.owner[self._joint.given(joint_rows)] == self._place
        return np.nonzero(own)[1].reshape(len(joint_rows), self.length)

    @cached_property
    def _own(self) -> tuple["_TraitBlock", Ints]:
        """The block, with a row for each different history, and each examinee's row in it."""
        joint, plan = self._joint, self._joint.plan.for_trait(self._place)
        firsts, group = joint.distinct(self._joint_rows)
        rows, own_items = self._joint_rows[firsts], self._whole.measured.own_items(self._place)
        codes = joint.codes[self._positions(rows).T, rows]
        given = joint.plan.bank.items.item_of_code[codes]
        categories = codes - joint.plan.bank.items.first_code[given]
        own_codes = plan.bank.items.first_code[np.searchsorted(own_items, given)] + categories
        block = _TraitBlock.after(
            replace(plan, max_items=self.length) if self.length > plan.max_items else plan, own_codes
        )
        block.lean_on(self.theta[firsts], self.se[firsts])
        unavailable = joint.blocked[rows] | joint.held_back.take(rows, axis=0, mode="clip")
        block.blocked = itemsets.packed(itemsets.unpacked(unavailable, len(joint.plan.bank))[:, own_items])
        return block, group

    def __getattr__(self, name: str) -> Any:
        """Reached for the slots that a plain trace fills at once."""
        if name not in ("histories", "_block", "rows"):
            raise AttributeError(f"A trace has no attribute {name!r}.")
        return self._own[name == "rows"]


class _TraitBlock(Block):
    """A trait's own answers. All that the others say of it counts as a normal addition to its prior."""

    def lean_on(self, theta: Floats, se: Floats) -> None:
        own_theta, own_se = self.theta[self.length], self.se[self.length]
        self._precision = np.maximum(se**-2 - own_se**-2, -self.plan.estimator.precision)
        self._shift = theta * (own_se**-2 + self._precision) - own_theta / own_se**2
        own_theta[:], own_se[:] = theta, se

    def prior_precision(self, rows: Ints) -> Floats:
        return np.asarray(self.plan.estimator.precision + self._precision[rows])

    def posterior(self, rows: Ints, prior: tuple[float, float] | None = None) -> Posterior:
        if prior is not None:
            return super().posterior(rows, prior)
        integrator = self.plan.integrator
        nodes, curves = integrator.grid.nodes, integrator.log_posterior(self.states(integrator, rows), integrator.prior)
        curves += (self._shift[rows, None] - self._precision[rows, None] / 2 * nodes) * nodes
        return Posterior.of(self.plan.bank, nodes, curves)

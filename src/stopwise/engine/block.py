"""A block of examinees under a plan, and the step that every simulation, replay, forecast and live test takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from stopwise._kernels import Bits, Codes, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.cancellation import stop_if_cancelled
from stopwise.engine.constraints.base import Precedent
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.constraints.ties import Ties
from stopwise.engine.histories import Histories, Scores
from stopwise.engine.plan import Plan
from stopwise.engine.ranking import ItemQuery

Answer = Callable[[Ints, Ints], Ints]
"""The categories that some rows choose on the items given."""


@dataclass(frozen=True)
class Examinees:
    """All that differs between examinees before their first answer.

    Attributes:
        keys: The source of each one's random numbers.
        excluded: The items that each must not get.
        previous: At a follow-up, each one's earlier scores, or NaN. They aim the first item, and enter no estimate.
        precedent: When one examinee's stored test is audited, what it showed.
        seen: At one examinee's retake, the items to repeat only where the constraints leave no other.
    """

    keys: Bits
    excluded: Bits | None = None
    previous: Scores | None = None
    precedent: Precedent | None = None
    seen: Bits | None = None


class Watcher(Protocol):
    """Whatever ends tests. A block goes on for as long as any watcher has an examinee `running`."""

    running: Ints

    def check(self) -> None:
        """Called after every answer. At `max_items` it must end every test."""

    def end_for_lack_of_items(self, rows: Ints) -> None: ...


class Block(Histories):
    def __init__(self, plan: Plan, keys: Bits, seen: Bits | None = None) -> None:
        super().__init__(plan, keys)
        self.plan, self.seen = plan, seen
        self._constraints = [constraint.following(self) for constraint in plan.constraints]

    @classmethod
    def start(cls, plan: Plan, examinees: Examinees) -> "Block":
        block, excluded = cls(plan, examinees.keys, examinees.seen), examinees.excluded
        block.theta[0], block.se[0] = plan.estimator.start, np.inf
        if (previous := examinees.previous) is not None:
            aim = previous.theta.clip(*plan.estimator.theta_range)
            block.previous, block.theta[0] = previous, np.where(np.isnan(aim), block.theta[0], aim)
        block.blocked |= plan.withheld
        if excluded is not None:
            block.blocked |= excluded
            special = excluded.any(axis=1)
            block.leader = np.where(special, block.active, special.argmin())
        if examinees.precedent:
            block._constraints.insert(0, Ties(plan.controlled_selector, examinees.precedent))
        for constraint in block._constraints:
            if examinees.precedent:
                constraint.follow_precedent(examinees.precedent)
            if examinees.seen is not None:
                constraint.avoid_repeats(examinees.seen)
            constraint.begin(block)
        block.state[block.leader == block.active] = plan.estimator.empty_state
        return block

    @classmethod
    def after(cls, plan: Plan, codes: Codes) -> Self:
        """The state after whole tests of one length, a column of answers each. Earlier estimates are not made."""
        length, size = codes.shape
        block = cls(plan, np.zeros(size, np.uint64))
        block.length, block.leader, block.codes[:length] = length, np.arange(size), codes
        block.theta[:length] = block.se[:length] = np.nan
        block.state[:] = plan.estimator.empty_state
        estimates = block.theta[length], block.se[length]
        plan.estimator.absorb(block.codes[:length], 0, block.active, block.state_parts, *estimates, block._scratch)
        given = np.zeros((size, len(plan.bank)), np.bool_)
        given[block.active, plan.bank.items.item_of_code[codes]] = True
        block.blocked = itemsets.packed(given) | plan.withheld
        if plan.measured:
            block.counts[:] = itemsets.common(itemsets.packed(given), plan.measured.item_sets)
        return block

    def fork(self, plan: Plan, rows: Ints, keys: Bits) -> "Block":
        """Copies of those examinees' present state, to be played on in a forecast with other random numbers."""
        fork, now = Block(plan, keys, self.seen), self.length
        firsts, group = self.distinct(rows)
        fork.length, fork.leader = now, firsts[group]
        np.take(self.codes[:now], rows, axis=1, out=fork.codes[:now], mode="clip")
        fork.theta[now], fork.se[now] = self.theta[now][rows], self.se[now][rows]
        fork.state[firsts] = self.state[self.leader[rows[firsts]]]
        fork.counts, fork.closed = self.counts.take(rows, axis=0), self.closed[rows]
        fork.blocked = self.blocked.take(rows, axis=0)
        fork.held_back = self.held_back.take(rows, axis=0) if len(self.held_back) > 1 else self.held_back
        return fork

    def play(self, answer: Answer, watchers: Sequence[Watcher]) -> None:
        """Take steps until every watcher has ended every test."""
        while watchers:
            items = self.offer(watchers)
            self.take(items, answer(self.active, items), watchers)
            watchers = [watcher for watcher in watchers if watcher.running.size]
            self.active = _union([watcher.running for watcher in watchers], self.active)

    def offer(self, watchers: Sequence[Watcher]) -> Ints:
        """The step's first half: an item for each active examinee, once the tests of those who have none are ended."""
        items = self.next_items()
        if items.min() < 0:
            for watcher in watchers:
                watcher.end_for_lack_of_items(self.active[items < 0])
            self.active, items = self.active[items >= 0], items[items >= 0]
        return items

    def take(self, items: Ints, categories: Ints, watchers: Sequence[Watcher] = ()) -> None:
        """The step's second half: record the answers, and let the watchers see them."""
        stop_if_cancelled()
        self.record(items, categories)
        for constraint in self._constraints:
            constraint.after(self, items)
        for watcher in watchers:
            if watcher.running.size:
                watcher.check()

    def exclude(self, items: Ints) -> None:
        """Take items away from everyone, without an answer."""
        self.blocked |= itemsets.of(items, len(self.plan.bank))
        self.this_step.clear()
        for constraint in self._constraints:
            constraint.reconsider()

    def keep_up(self) -> None:
        """Stands in for `offer` when the items are already known."""
        for constraint in self._constraints:
            constraint.keep_up(self)

    def may_stop(self, rows: Ints) -> Mask | None:
        """Whose tests the constraints allow to end; None for everyone's."""
        return _all([constraint.may_stop(self, rows) for constraint in self._constraints])

    def fulfilled(self, rows: Ints) -> Mask | None:
        """Whose items meet what the constraints ask of a finished test; None if they ask nothing."""
        return _all([constraint.fulfilled(self, rows) for constraint in self._constraints])

    def next_items(self) -> Ints:
        """An item for each active examinee, or -1 for one who has none left."""
        rows, avoided = self.active, [self.plan.no_items]
        for constraint in self._constraints:
            if (items := constraint.choose(self, rows)) is not None:
                return items
            if (more := constraint.avoided(self)) is not None:
                avoided.append(avoided[-1] | more)
        if self.seen is not None:
            # An exposure cap gives way before an item is repeated, but holds again among the repeats.
            firm = avoided[:-1] if isinstance(self.plan.exposure, ExposureCap) else avoided
            with_seen = [items for each in firm for items in (each, each | self.seen)]
            avoided = [items for each in with_seen for items in (each, each | self.held_back)]
        items = self._select(rows, avoided.pop())
        while avoided and (lacking := np.flatnonzero(items < 0)).size:
            items[lacking] = self._select(rows[lacking], avoided.pop())
        for constraint in self._constraints:
            constraint.overrule(self, rows, items)
        return items

    def _select(self, rows: Ints, closed: Bits) -> Ints:
        selector, ranks = self.plan.controlled_selector, self.plan.exposure.ranks(self, rows)
        if ranks is not None:
            query = ItemQuery(rows, ranks + 1, self.blocked, closed, self.weights())
            best = selector.best(self, query, int(ranks.max()) + 1)
            items = best[np.arange(len(rows)), ranks]
            short = np.flatnonzero(items < 0)
            items[short] = best[short, np.maximum((best[short] >= 0).sum(axis=1) - 1, 0)]
            return items

        def first_choice(rows: Ints) -> Ints:
            query = ItemQuery(rows, np.ones(len(rows), np.int64), self.blocked, closed, self.weights())
            return selector.best(self, query, 1)[:, 0].copy()

        return selector.for_each(self, rows, first_choice)


def _all(verdicts: list[Mask | None]) -> Mask | None:
    given = [verdict for verdict in verdicts if verdict is not None]
    return np.logical_and.reduce(given) if given else None


def _union(subsets: list[Ints], whole: Ints) -> Ints:
    if len(subsets) == 1:
        return subsets[0]
    if not subsets or any(len(subset) == len(whole) for subset in subsets):
        return whole
    present = np.zeros(whole[-1] + 1, np.bool_)
    for subset in subsets:
        present[subset] = True
    return np.flatnonzero(present)

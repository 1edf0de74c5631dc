"""A block of examinees who advance together, one item at a time.

Examinees who have given the same answers are in the same state, so only one of them, their *leader*, has it computed.
Early in a test that spares nearly all the work. It changes no result, because a state depends on nothing but answers.
"""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Bits, Codes, Floats, Ints, kernel
from stopwise.engine import itemsets
from stopwise.engine.ranking import Search
from stopwise.irt.posterior import Posterior

if TYPE_CHECKING:
    from stopwise.engine.plan import Plan

A = TypeVar("A", bound=NDArray[Any])

_MOST_CELLS_AT_ONCE = 200_000


class Block:
    """The tests of some examinees. Histories have a row per position and a column per examinee.

    Attributes:
        active: The examinees whose tests go on, in rising order. They have all answered `length` items.
        codes: The answers.
        theta: The estimate before any item, and after each.
        blocked: The items that each examinee cannot be given.
        resting: The items that exposure control holds back for as long as there are others.
        this_step: Costly columns of the trace, dropped at the next answer.
        latches: For each rule that must be remembered, whose tests it has held for.
    """

    def __init__(self, plan: "Plan", keys: Bits) -> None:
        size, longest = len(keys), plan.max_items
        self.plan, self.keys = plan, keys
        self.length = 0
        self.active = np.arange(size)
        self.leader = np.zeros(size, np.int64)
        self.codes = np.empty((longest, size), np.int32)
        self.theta, self.se = np.empty((longest + 1, size)), np.empty((longest + 1, size))
        self.curves = np.empty((size, *plan.estimator.empty_curves.shape))
        self.blocked = itemsets.empty(size, len(plan.bank))
        self.resting = plan.no_items
        self.shadows = plan.blueprint.shadow_tests(self) if plan.blueprint else None
        self.this_step: dict[Hashable, Floats] = {}
        self.latches: dict[Hashable, NDArray[np.bool_]] = {}
        self._links = np.full((2, size), -1)
        self._scratch = plan.estimator.scratch()

    @classmethod
    def start(cls, plan: "Plan", keys: Bits, excluded: Bits | None = None) -> "Block":
        """Begin a test for each key, without the items that are `excluded` for each."""
        block = cls(plan, keys)
        block.theta[0], block.se[0] = plan.estimator.start, np.inf
        block.blocked |= plan.withheld if excluded is None else plan.withheld | excluded
        resting = plan.exposure.resting(plan, keys)
        if resting is not None:
            block.resting, block.leader = resting, np.arange(len(keys))
        elif excluded is not None:
            special = excluded.any(axis=1)
            block.leader = np.where(special, block.active, special.argmin())
        block.curves[block.leader == block.active] = plan.estimator.empty_curves
        return block

    @classmethod
    def after(cls, plan: "Plan", codes: Codes) -> "Block":
        """The state after whole tests of one length, a column of answers each. Earlier estimates are not made."""
        length, size = codes.shape
        block = cls(plan, np.zeros(size, np.uint64))
        block.length, block.leader, block.codes[:length] = length, np.arange(size), codes
        block.theta[:length] = block.se[:length] = np.nan
        block.theta[length], block.se[length] = plan.estimator.score(codes)
        given = np.zeros((size, len(plan.bank)), np.bool_)
        given[block.active, plan.bank.items.item_of_code[codes]] = True
        block.blocked = itemsets.packed(given) | plan.withheld
        return block

    def fork(self, plan: "Plan", rows: Ints, keys: Bits) -> "Block":
        """Copies of those examinees' present state, to be played on under `plan` with other random numbers."""
        fork, now = Block(plan, keys), self.length
        firsts, group = self.distinct(rows)
        fork.length, fork.leader = now, firsts[group]
        np.take(self.codes[:now], rows, axis=1, out=fork.codes[:now], mode="clip")
        fork.theta[now], fork.se[now] = self.theta[now][rows], self.se[now][rows]
        fork.curves[firsts] = self.curves[self.leader[rows[firsts]]]
        fork.blocked = self.blocked.take(rows, axis=0)
        fork.resting = self.resting.take(rows, axis=0, mode="clip") if len(self.resting) > 1 else self.resting
        return fork

    def record(self, items: Ints, categories: Ints) -> None:
        """Take one answer from each active examinee, and update the estimates."""
        plan, now = self.plan, self.length
        leaders = np.empty(len(self.active), np.int64)
        count = _branch(
            self.active, items, categories, plan.bank.items.first_code,
            self.codes[now], self.blocked, self.leader, self._links, self.curves.reshape(len(self.keys), -1), leaders,
        )  # fmt: skip
        self.length = now + 1
        theta, se = self.theta[now + 1], self.se[now + 1]
        plan.estimator.absorb(self.codes[: now + 1], now, leaders[:count], self.curves, theta, se, self._scratch)
        if count < len(self.active):
            _follow(self.active, self.leader, theta, se)
        if plan.enemies:
            plan.enemies.block(self.blocked, self.active, items)
        self.this_step.clear()

    def exclude(self, items: Ints) -> None:
        """Take items away from everyone, without an answer."""
        self.blocked |= itemsets.of(items, len(self.plan.bank))
        self.this_step.clear()
        if self.shadows:
            self.shadows.reconsider()

    def distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where in `rows` each different history first occurs, and which of those each row has."""
        firsts, group = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        return firsts[: _group(rows, self.leader, self._links[0], firsts, group)], group

    def per_history(self, rows: Ints, compute: Callable[[Ints], A]) -> A:
        """`compute(rows)` for something that depends only on an examinee's answers and eligible items."""
        if len(rows) > 1:
            firsts, group = self.distinct(rows)
            if len(firsts) < len(rows):
                return compute(rows[firsts]).take(group, axis=0)  # type: ignore[return-value]
        return compute(rows)

    def in_parts(self, count: int, compute: Callable[[slice], A]) -> A:
        """Join `compute` over slices of `count` rows, each small enough to hold a value per row and answer code."""
        size = max(1, _MOST_CELLS_AT_ONCE // len(self.plan.bank.items.item_of_code))
        if count <= size:
            return compute(slice(None))
        return np.concatenate([compute(slice(at, at + size)) for at in range(0, count, size)])  # type: ignore[return-value]

    def search(self, rows: Ints, count: int = 1) -> Search:
        """A search for `count` of each examinee's eligible items."""
        return Search(rows, np.full(len(rows), count), self.blocked, self.resting)

    def estimates(self, rows: Ints) -> Floats:
        return self.theta[self.length][rows]

    def answer_codes(self, rows: Ints) -> Codes:
        """A row per examinee."""
        return self.codes[: self.length].take(rows, axis=1).T

    def posterior(self, rows: Ints, prior: tuple[float, float] | None = None) -> Posterior:
        """The posteriors under the design's prior, or under another."""
        plan = self.plan
        return Posterior.after(plan.bank, plan.grid, prior or plan.estimator.prior, self.codes[: self.length], rows)


@kernel
def _branch(
    active: Ints, items: Ints, categories: Ints, first_code: Ints,
    codes: Codes, blocked: Bits, leader: Ints, links: Ints, curves: Floats, leaders: Ints,
) -> int:  # fmt: skip
    """Split each leader's group by the new answer. The first of each new group leads it, from the old one's curves."""
    newest_branch, earlier_branch = links[0], links[1]
    count = 0
    for index in range(len(active)):
        row, parent = active[index], leader[active[index]]
        codes[row] = first_code[items[index]] + categories[index]
        itemsets.add(blocked[row], items[index])
        branch = newest_branch[parent]
        while branch >= 0 and codes[branch] != codes[row]:
            branch = earlier_branch[branch]
        if branch < 0:
            branch = leaders[count] = row
            count += 1
            earlier_branch[row], newest_branch[parent] = newest_branch[parent], row
            if row != parent:
                source, copy = curves[parent], curves[row]
                for cell in range(len(copy)):
                    copy[cell] = source[cell]
        leader[row] = branch
    for row in range(len(newest_branch)):
        newest_branch[row] = -1
    return count


@kernel
def _follow(active: Ints, leader: Ints, theta: Floats, se: Floats) -> None:
    for row in active:
        theta[row], se[row] = theta[leader[row]], se[leader[row]]


@kernel
def _group(rows: Ints, leader: Ints, group_of_leader: Ints, firsts: Ints, group: Ints) -> int:
    count = 0
    for index in range(len(rows)):
        head = leader[rows[index]]
        if group_of_leader[head] < 0:
            group_of_leader[head], firsts[count] = count, index
            count += 1
        group[index] = group_of_leader[head]
    for index in range(count):
        group_of_leader[leader[rows[firsts[index]]]] = -1
    return count

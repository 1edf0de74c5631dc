"""The tests so far of some examinees who advance together.

Examinees who have given the same answers are in the same state, so only one of them, their *leader*, has it computed.
Early in a test that spares nearly all the work. It changes no result, because a state depends on nothing but answers.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Bits, Codes, Floats, Ints, Mask, kernel
from stopwise.engine import itemsets
from stopwise.engine.ranking import ItemQuery
from stopwise.engine.setup import Setup
from stopwise.engine.spread import UNSPREAD, Weights
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.estimators.exact import LOG_LIKELIHOOD
from stopwise.irt.posterior import Posterior

A = TypeVar("A", bound=NDArray[Any])
_MOST_CELLS_AT_ONCE = 200_000


class Scores(NamedTuple):
    """A row per examinee, and a column per trait if the bank has several."""

    theta: Floats
    se: Floats


class Histories:
    """Histories have a row per position and a column per examinee.

    Attributes:
        active: The examinees whose tests go on, in rising order. They have all answered `length` items.
        codes: The answers.
        theta: The estimate before any item, and after each.
        state: The estimator's own row for each leader.
        blocked: The items that each examinee cannot be given.
        held_back: The items that exposure control withholds for as long as there are others.
        counts: With several traits, how many items of each an examinee has answered.
        closed: The set of traits that need no more items for now.
        previous: At a follow-up, the scores at the earlier visit.
        this_step: Costly columns of the trace, dropped at the next answer.
        latches: For each rule that must be remembered, whose tests it has held for.
    """

    def __init__(self, setup: Setup, keys: Bits) -> None:
        size, longest = len(keys), setup.max_items
        self.setup, self.keys = setup, keys
        self.length = 0
        self.active = np.arange(size)
        self.leader = np.zeros(size, np.int64)
        self.codes = np.empty((longest, size), np.int32)
        self.theta, self.se = np.empty((2, longest + 1, size, *setup.estimator.shape))
        # The parts of a lone row would be contiguous, and so get a kernel of their own, which can round otherwise.
        room = np.empty((max(size, 2), *setup.estimator.empty_state.shape))
        self.state, self.state_parts = room[:size], setup.estimator.parts(room)
        self.blocked = itemsets.empty(size, len(setup.bank))
        self.held_back = setup.no_items
        self.counts = np.zeros((size, len(setup.measured.traits) if setup.measured else 0), np.int64)
        self.closed = np.zeros(size, np.int64)
        self.previous: Scores | None = None
        self.this_step: dict[Hashable, Floats] = {}
        self.latches: dict[Hashable, Mask] = {}
        self._other_states: dict[int, tuple[Floats, Ints]] = {}
        self._links = np.full((2, size), -1)
        self._weights = setup.spread.weights(self.codes) if setup.spread else UNSPREAD
        self._scratch = setup.estimator.scratch()

    def record(self, items: Ints, categories: Ints) -> None:
        """Take one answer from each active examinee, and update the estimates."""
        setup, now = self.setup, self.length
        leaders = np.empty(len(self.active), np.int64)
        count = _branch(
            self.active, items, categories, setup.bank.items.first_code,
            self.codes[now], self.blocked, self.leader, self._links, self.state.reshape(len(self.keys), -1), leaders,
        )  # fmt: skip
        self.length = now + 1
        theta, se = self.theta[now + 1], self.se[now + 1]
        setup.estimator.absorb(self.codes[: now + 1], now, leaders[:count], self.state_parts, theta, se, self._scratch)
        if count < len(self.active):
            _follow(self.active, self.leader, theta.reshape(len(theta), -1), se.reshape(len(se), -1))
        self.this_step.clear()

    def states(self, estimator: Estimator, rows: Ints) -> Floats:
        """Those examinees' states under any of the setup's estimators. Others than its own catch up when asked."""
        if estimator is self.setup.estimator:
            return self.state.take(self.leader[rows], axis=0)
        if id(estimator) not in self._other_states:
            size = len(self.keys)
            self._other_states[id(estimator)] = np.empty((size, *estimator.empty_state.shape)), np.zeros(size, np.int64)
        states, absorbed = self._other_states[id(estimator)]
        estimator.catch_up(self.codes[: self.length], rows, states, absorbed)
        return states.take(rows, axis=0)

    def distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where in `rows` each different history first occurs, and which of those each row has."""
        if self.previous is not None and not self.length:
            return np.arange(len(rows)), np.arange(len(rows))  # Each starts somewhere else.
        firsts, group = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        return firsts[: _group(rows, self.leader, self.closed, self._links[0], firsts, group)], group

    def per_history(self, rows: Ints, compute: Callable[[Ints], A]) -> A:
        """`compute(rows)` for something that depends only on an examinee's answers and eligible items."""
        if len(rows) > 1:
            firsts, group = self.distinct(rows)
            if len(firsts) < len(rows):
                return compute(rows[firsts]).take(group, axis=0)  # type: ignore[return-value]
        return compute(rows)

    def in_parts(self, count: int, compute: Callable[[slice], A]) -> A:
        """Join `compute` over slices of `count` rows, each small enough to hold a value per row and answer code."""
        size = max(1, _MOST_CELLS_AT_ONCE // len(self.setup.bank.items.item_of_code))
        if count <= size:
            return compute(slice(None))
        return np.concatenate([compute(slice(at, at + size)) for at in range(0, count, size)])  # type: ignore[return-value]

    def query(self, rows: Ints, count: int = 1) -> ItemQuery:
        """For `count` of each examinee's eligible items."""
        return ItemQuery(rows, np.full(len(rows), count), self.blocked, self.held_back)

    def weights(self) -> Weights:
        """By which selection spreads the items."""
        return self._weights._replace(codes=self.codes[: self.length])

    def estimates(self, rows: Ints) -> Floats:
        return self.theta[self.length][rows]

    def covariances(self, rows: Ints) -> Floats:
        """Of the errors of several traits' estimates."""
        return np.asarray(self.state_parts.reported[self.leader[rows]])

    def prior_precision(self, rows: Ints) -> Floats | float:
        """The precision that does not come from the answers."""
        return self.setup.estimator.precision

    def answer_codes(self, rows: Ints) -> Codes:
        """A row per examinee."""
        return self.codes[: self.length].take(rows, axis=1).T

    def given(self, rows: Ints) -> Ints:
        """The items answered, a row per examinee."""
        return self.setup.bank.items.item_of_code[self.answer_codes(rows)]

    def posterior(self, rows: Ints, prior: tuple[float, float] | None = None) -> Posterior:
        """The posteriors under the design's prior, or under another."""
        integrator = self.setup.integrator
        curves = self.states(integrator, rows)[:, LOG_LIKELIHOOD]
        if prior is not None:
            curves += self.setup.change_of_prior((prior[0], prior[1]))
        return Posterior.of(self.setup.bank, integrator.grid.nodes, curves)


@kernel
def _branch(
    active: Ints, items: Ints, categories: Ints, first_code: Ints,
    codes: Codes, blocked: Bits, leader: Ints, links: Ints, state: Floats, leaders: Ints,
) -> int:  # fmt: skip
    """Split each leader's group by the new answer. The first of each new group leads it, from the old one's state."""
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
                source, copy = state[parent], state[row]
                for cell in range(len(copy)):
                    copy[cell] = source[cell]
        leader[row] = branch
    for row in range(len(newest_branch)):
        newest_branch[row] = -1
    return count


@kernel
def _follow(active: Ints, leader: Ints, theta: Floats, se: Floats) -> None:
    for row in active:
        for trait in range(theta.shape[1]):
            theta[row, trait], se[row, trait] = theta[leader[row], trait], se[leader[row], trait]


@kernel
def _group(rows: Ints, leader: Ints, closed: Ints, group_of_leader: Ints, firsts: Ints, group: Ints) -> int:
    count = 0
    for index in range(len(rows)):
        head = leader[rows[index]]
        # A forecast draws on an examinee's own luck, so the same answers can leave different traits closed.
        if group_of_leader[head] < 0 or closed[rows[firsts[group_of_leader[head]]]] != closed[rows[index]]:
            group_of_leader[head], firsts[count] = count, index
            count += 1
        group[index] = group_of_leader[head]
    for index in range(count):
        group_of_leader[leader[rows[firsts[index]]]] = -1
    return count

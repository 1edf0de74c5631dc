"""Shadow tests (van der Linden & Reese, 1998): before each item, assemble a whole test and give its best free item."""

from collections.abc import Callable
from copy import copy

import numpy as np

from stopwise._kernels import Bits, Floats, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.constraints.base import Constraint, Precedent
from stopwise.engine.constraints.blueprint import order
from stopwise.engine.constraints.blueprint.branching import Assemblies, Problems
from stopwise.engine.constraints.blueprint.model import Blueprint
from stopwise.engine.constraints.blueprint.precedents import steer
from stopwise.engine.constraints.blueprint.solver import Assembler
from stopwise.engine.constraints.exposure import Exposure
from stopwise.engine.histories import Histories
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View

_DISCOUNT = 1e-3


class ShadowTests(Constraint):
    """The copy that follows a block remembers each examinee's latest shadow test."""

    _assembler: Assembler
    _assemblies: Assemblies
    _candidates: Ints
    _length_when_solved: Ints
    _precedent: Precedent | None = None
    _seen: Ints | None = None

    def __init__(
        self,
        blueprint: Blueprint,
        selector: Selector,
        exposure: Exposure,
        first_items: tuple[int, ...],
        traits: Constraint | None,
    ) -> None:
        self._blueprint, self._selector, self._exposure, self._first_items = blueprint, selector, exposure, first_items
        self._traits = traits

    def following(self, tests: Histories) -> "ShadowTests":
        size, own = len(tests.keys), copy(self)
        own._assembler = self._blueprint.assembler()
        own._assemblies, own._candidates = own._assembler.empty(size), np.full((size, tests.setup.max_items), -1)
        own._length_when_solved = np.full(size, -1)
        return own

    def follow_precedent(self, precedent: Precedent) -> None:
        self._precedent = precedent

    def avoid_repeats(self, seen: Bits) -> None:
        self._seen = np.flatnonzero(itemsets.unpacked(seen[0], self._blueprint.size))

    def begin(self, tests: Histories) -> None:
        if tests.previous is not None:
            # A shadow test remembers where it started, so the same answers do not make two examinees alike.
            tests.leader = np.arange(len(tests.keys))

    def choose(self, tests: Histories, rows: Ints) -> Ints:
        self._solve(tests, rows)
        ranks = self._exposure.ranks(tests, rows)
        counts = np.maximum((self._candidates[rows] >= 0).sum(axis=1), 1)
        return self._candidates[rows, 0 if ranks is None else ranks % counts]

    def reconsider(self) -> None:
        self._length_when_solved[:] = -1

    def keep_up(self, tests: Histories) -> None:
        """Each shadow test starts from the one before."""
        self._solve(tests, tests.active)

    def fulfilled(self, tests: Histories, rows: Ints) -> Mask:
        return np.asarray(~self._blueprint.shortfall(tests.given(rows)).any(axis=1))

    def may_stop(self, tests: Histories, rows: Ints) -> Mask:
        """Whose items meet every requirement, with no passage left half done."""
        allowed, passage_of = self.fulfilled(tests, rows), self._blueprint.passage_of_item
        passage = passage_of[tests.given(rows)[:, -1]]
        unsure = np.flatnonzero(allowed & (passage >= 0))
        if unsure.size and tests.length < tests.setup.max_items:
            following = self.choose(tests, rows[unsure])
            allowed[unsure] = (following < 0) | (passage_of[following] != passage[unsure])
        return allowed

    def _solve(self, tests: Histories, rows: Ints) -> None:
        rows = rows[self._length_when_solved[rows] != tests.length]
        if not rows.size:
            return
        firsts, group = (np.arange(len(rows)),) * 2 if self._selector.personal else tests.distinct(rows)
        leaders = rows[firsts]
        self._candidates[leaders] = tests.in_parts(len(leaders), lambda part: self._assemble(tests, leaders[part]))
        if len(leaders) < len(rows):
            for remembered in (*self._assemblies, self._candidates):
                remembered[rows] = remembered[leaders[group]]
        self._length_when_solved[rows] = tests.length

    def _assemble(self, tests: Histories, rows: Ints) -> Ints:
        """Renew those examinees' shadow tests, and return the items that may come next."""
        size, given, merit = self._blueprint.size, tests.given(rows), self._merit(tests, rows)
        closed = itemsets.unpacked(tests.blocked[rows], size) | order.passed(self._blueprint, given)
        problems = self._problems(given, closed, merit)
        if self._seen is not None:
            self._limit_repeats(self._seen, problems.of(0), tests.length)
        assemblies = self._assemblies
        held_back = itemsets.unpacked(tests.held_back.take(rows, axis=0, mode="clip"), size)
        held_back &= problems.allowed[:, :size] & ~problems.required[:, :size]
        problems.allowed[:, :size] &= ~held_back
        self._assembler.improve(problems, rows, assemblies)
        # Held-back items return, at a discount, only if no test is found without them.
        if (again := ~assemblies.found[rows] & held_back.any(axis=1)).any():
            held_back &= again[:, None]
            problems.allowed[:, :size] |= held_back
            problems.values[:, :size][held_back] *= _DISCOUNT
            self._assembler.improve(problems.of(again), rows[again], assemblies)
        if not (assemblies.found[rows] | assemblies.settled[rows]).all():
            raise self._blueprint.not_found("a test that meets the blueprint with the items left to this examinee")

        def due_in(assemblies: Assemblies) -> Ints:
            free = assemblies.chosen[rows, :size] & ~closed & assemblies.found[rows, None]
            return order.due(self._blueprint, free, given, merit, self._first_items, tests.setup.max_items)

        if self._precedent:
            return self._as_stored(tests, self._precedent, problems, due_in)
        return due_in(assemblies)

    def _limit_repeats(self, seen: Ints, problem: Problems, length: int) -> None:
        """Work out how many repeats are needed, at the start and whenever the shadow test can no longer go on.

        Only their number is limited, so which they are still depends on the answers.
        """
        chosen = self._assemblies.chosen[0]
        is_valid = ((problem.required <= chosen) & (chosen <= problem.allowed)).all()
        if is_valid and chosen[: self._blueprint.size].sum() > length:
            return
        if assembler := self._blueprint.assembler_with_fewest(seen, problem, length + 1):
            self._assembler, self._assemblies = assembler, assembler.empty(1)

    def _problems(self, given: Ints, closed: Mask, merit: Floats) -> Problems:
        shape, size = (len(given), self._blueprint.columns), self._blueprint.size
        values, required, allowed = np.zeros(shape), np.zeros(shape, np.bool_), np.ones(shape, np.bool_)
        for item in self._first_items:
            required[:, item] = ~closed[:, item]
        required[np.arange(len(given))[:, None], given] = True
        values[:, :size], allowed[:, :size] = merit, ~closed | required[:, :size]
        return Problems(values, required, allowed)

    def _as_stored(
        self, tests: Histories, precedent: Precedent, problem: Problems, due_in: Callable[[Assemblies], Ints]
    ) -> Ints:
        """The only examinee's candidates, from a shadow test that does what the stored test did if a good one does."""
        passage_of, wanted = self._blueprint.passage_of_item, precedent.next_item(tests)
        present_passage = passage_of[tests.given(tests.active)[0, -1]] if tests.length else -1
        any_will_do = self._exposure.ranks(tests, tests.active) is not None

        def in_the_way(assemblies: Assemblies) -> Ints:
            (due,) = due_in(assemblies)
            due = due[due >= 0]
            if wanted is None:
                return np.asarray(due[passage_of[due] == present_passage])  # A test cannot end inside a passage.
            return due if wanted not in due else due[: 0 if any_will_do else due.tolist().index(wanted)]

        if wanted is not None or (precedent.stopped and present_passage >= 0):
            is_steered = steer(self._assembler, problem, self._assemblies, wanted, in_the_way)
            if is_steered and wanted is not None:
                return np.array([[wanted] + [-1] * (tests.setup.max_items - 1)])
        return due_in(self._assemblies)

    def _merit(self, tests: Histories, rows: Ints) -> Floats:
        merit = self._selector.merit(View(tests, rows))
        if self._traits and (unwanted := self._traits.avoided(tests)) is not None:
            # A closed trait's items stay in the shadow test, since the blueprint may need them, but come last.
            merit = np.where(itemsets.unpacked(unwanted[rows], merit.shape[1]), _DISCOUNT**2 * merit, merit)
        merit = merit - merit.min(axis=1, keepdims=True).clip(max=0)
        highest = merit.max(axis=1, keepdims=True)
        # Every item is worth something, so that the shadow test is as long as it may be.
        return np.asarray(merit / np.where(highest > 0, highest, 1) + 1e-6)

"""A blueprint: linear requirements on a test, checked to be possible."""

import hashlib
from functools import cached_property

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, Mask
from stopwise.engine.constraints.blueprint.basis import Matrix, matrix_of
from stopwise.engine.constraints.blueprint.branching import Problems
from stopwise.engine.constraints.blueprint.highs import solve_in_integers
from stopwise.engine.constraints.blueprint.requirements import Requirement, Requirements
from stopwise.engine.constraints.blueprint.solver import Assembler
from stopwise.engine.measured import Measured
from stopwise.errors import DesignError

SLACK = 1e-6


class Blueprint:
    """Requirements that every finished test meets, within limits on its length.

    Attributes:
        rows: The user's requirements.
        fixed_length: Whether the table itself fixes the number of items.
        has_sequence: Whether passages or an order limit which item may follow which.
    """

    def __init__(
        self, asked: Requirements, shortest: int, longest: int, withheld: Ints, measured: Measured | None = None
    ) -> None:
        self.rows = asked.rows
        self.size = len(asked.bank)
        self.passage_of_item = asked.passage_of_item
        self.item_order, self.passage_order = asked.item_order, asked.passage_order
        self.columns = self.size + asked.passages.height
        self.fixed_length = asked.length[0] == asked.length[1]
        self.has_sequence = bool(asked.passages.height or asked.order_labels)
        self.labels = list(dict.fromkeys([*(row.label for row in self.rows), *asked.order_labels]))
        self._order_labels = asked.order_labels
        self._per_passage = int(asked.per_passage[0]), int(min(asked.per_passage[1], longest))
        self._limits = [
            asked.count(f"the length limits ({shortest} to {longest} items)", np.arange(self.size), shortest, longest)
        ]
        if withheld.size:
            self._limits.append(asked.count("the pretest items", withheld, 0, 0))
        for place, name in enumerate(measured.names) if measured else ():
            assert measured is not None
            limits = measured.fewest[place], measured.most[place]
            self._limits.append(asked.count(f"the limits of {name}", measured.own_items(place), *limits))
        self._known_test = self._test_or_refusal()

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Blueprint) and other.fingerprint == self.fingerprint

    def __repr__(self) -> str:
        return f"Blueprint({self.fingerprint})"

    @cached_property
    def fingerprint(self) -> str:
        arrays = [self.passage_of_item, self.item_order, self.passage_order]
        for row in self.rows + self._limits:
            arrays += [row.columns, row.weights, np.array([row.low, row.high])]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def assembler(self) -> Assembler:
        return Assembler(self._matrix, self._known_test)

    def assembler_with_fewest(self, items: Ints, problem: Problems, shortest: int) -> Assembler | None:
        """One for tests with as few of those items as any of at least that length has, if there is such a test."""
        rows, cost = self.rows + self._limits, np.zeros(self.columns)
        cost[items] = 1
        long_enough = Requirement("", np.arange(self.size), np.ones(self.size), shortest, np.inf)
        test, _ = solve_in_integers(self._matrix_of([*rows, long_enough]), problem._replace(values=-cost), None)
        if test is None:
            return None
        limit = Requirement("", items, cost[items], 0, test[items].sum())
        return Assembler(self._matrix_of([*rows, limit]), test)

    @cached_property
    def _matrix(self) -> Matrix:
        return self._matrix_of(self.rows + self._limits)

    def _matrix_of(self, rows: list[Requirement]) -> Matrix:
        return matrix_of(rows + self._links, self.size, self.columns, self._per_passage)

    def not_found(self, sought: str) -> DesignError:
        """The error for a search that gave up, naming the rows that most often make one hard."""
        exact_sums = dict.fromkeys(
            row.label for row in self.rows if row.low == row.high and (np.abs(row.weights) != 1).any()
        )
        advice = (
            f"Exact sums are the hardest to meet: set LB and UB further apart in {', '.join(exact_sums)}."
            if exact_sums
            else "Set LB and UB further apart in the blueprint's narrowest rows, or add items to the bank."
        )
        return DesignError(f"The search for {sought} reached its limit without finding one. One may exist. {advice}")

    @cached_property
    def _links(self) -> list[Requirement]:
        """A passage is in the test if and only if one of its items is. The search needs the sums to come last."""
        links, sums = [], []
        for passage in range(self.columns - self.size):
            members, column = np.flatnonzero(self.passage_of_item == passage), self.size + passage
            sums.append(Requirement("", np.append(members, column), np.append(np.ones(len(members)), -1), 0, np.inf))
            links += [Requirement("", np.array([item, column]), np.array([1.0, -1.0]), -np.inf, 0) for item in members]
        return links + sums

    @cached_property
    def weights(self) -> Floats:
        """A row per column of the problem, then a row of zeros for "nothing"; a column per requirement."""
        matrix = np.zeros((self.columns + 1, len(self.rows)))
        for index, row in enumerate(self.rows):
            matrix[row.columns, index] = row.weights
        return matrix

    @cached_property
    def _bounds(self) -> Floats:
        return np.array([(row.low - SLACK, row.high + SLACK) for row in self.rows]).reshape(-1, 2).T

    def shortfall(self, tests: Ints) -> Ints:
        """For each test, a row of items padded with -1, and each requirement: 1 if too low, -1 if too high, else 0."""
        passages = np.sort(np.where(tests >= 0, self.passage_of_item[tests], -1), axis=1)
        passages[:, 1:][passages[:, 1:] == passages[:, :-1]] = -1
        columns = np.hstack([tests, np.where(passages >= 0, passages + self.size, -1)])
        totals = self.weights[columns].sum(axis=1)
        return np.asarray((totals < self._bounds[0]).astype(np.int64) - (totals > self._bounds[1]))

    def serving(self, given: Ints, candidates: Ints) -> Mask:
        """For each examinee, which candidates help a requirement that is not yet met, other than by the length."""
        needs = self.shortfall(given) * self._tell_items_apart
        unmet = np.flatnonzero(needs.any(axis=0))
        passages = self.passage_of_item[candidates]
        opens = (passages >= 0) & (passages[:, :, None] != self.passage_of_item[given][:, None]).all(axis=2)
        passage_columns = np.where(opens, passages + self.size, -1)
        gains = self.weights[candidates[:, :, None], unmet] + self.weights[passage_columns[:, :, None], unmet]
        return np.asarray((gains * needs[:, None, unmet] > 0).any(axis=2))

    @cached_property
    def _tell_items_apart(self) -> Mask:
        return np.array([len(row.columns) != self.size or row.weights.std() > 0 for row in self.rows], np.bool_)

    def tests_meeting_each_label(self, codes: Codes, item_of_code: Ints) -> Ints:
        tests = np.where(codes >= 0, item_of_code[codes], -1).T
        before, after = tests[:, :-1], np.where(tests[:, 1:] >= 0, tests[:, 1:], tests[:, :-1])
        same_passage = self.passage_of_item[before] == self.passage_of_item[after]
        backward = same_passage & (self.item_order[after] < self.item_order[before])
        backward |= self.passage_order[after] < self.passage_order[before]
        met = np.column_stack([self.shortfall(tests) == 0, *[~backward.any(axis=1)] * len(self._order_labels)])
        labels = np.array([*(row.label for row in self.rows), *self._order_labels])
        return np.array([met[:, labels == label].all(axis=1).sum() for label in self.labels], np.int64)

    def _any_test(self, rows: list[Requirement]) -> tuple[Mask | None, bool]:
        """A test that meets those rows or None, and whether the search ran to its end."""
        anything = Problems(np.zeros(self.columns), np.zeros(self.columns, np.bool_), np.ones(self.columns, np.bool_))
        return solve_in_integers(self._matrix_of(rows), anything, None)

    def _test_or_refusal(self) -> Mask:
        rows = self.rows + self._limits
        test, settled = self._any_test(rows)
        if test is not None:
            return test
        if not settled:
            raise self.not_found("a test that meets the blueprint")
        # Drop every row without which the rest are provably impossible. Those that remain conflict with each other.
        for label in dict.fromkeys(row.label for row in reversed(rows)):
            others = [row for row in rows if row.label != label]
            if others:
                test, settled = self._any_test(others)
                rows = others if test is None and settled else rows
        *rest, last = dict.fromkeys(row.label for row in rows)
        conflict = f"{', '.join(rest)} and {last} together" if rest else last
        raise DesignError(f"No test from this bank can meet {conflict}. Loosen {'one of them' if rest else 'it'}.")

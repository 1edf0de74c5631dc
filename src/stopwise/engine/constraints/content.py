"""Light constraints that need no solver: first items, content shares, enemy items and pretest items."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stopwise._kernels import Bits, Ints
from stopwise.engine import itemsets
from stopwise.engine.constraints.base import Constraint
from stopwise.engine.histories import Histories
from stopwise.engine.randomness import Purpose, uniform


@dataclass(frozen=True)
class FirstItems(Constraint):
    """The items that open every test, as far as the examinee may get them."""

    items: tuple[int, ...]

    def overrule(self, tests: Histories, rows: Ints, items: Ints) -> None:
        if tests.length < len(self.items):
            for item in reversed(self.items):
                items[~itemsets.holds(tests.blocked, rows, item)] = item


@dataclass(frozen=True)
class ContentShares(Constraint):
    """Each item comes from the area that is furthest behind its share (Kingsbury & Zara, 1989).

    Attributes:
        area_of_item: For each item, an index into `areas`.
    """

    areas: tuple[str, ...]
    shares: tuple[float, ...]
    area_of_item: tuple[int, ...]
    first_items: tuple[int, ...] = ()

    def __hash__(self) -> int:
        return hash((self.areas, self.shares))

    @cached_property
    def _outside(self) -> Bits:
        return itemsets.packed(np.array(self.area_of_item) != np.arange(len(self.areas))[:, None])

    def schedule(self, first_items: tuple[int, ...], length: int) -> tuple[int, ...]:
        """The area due at each position."""
        return _schedule(self.shares, tuple(self.area_of_item[item] for item in first_items), length)

    def avoided(self, tests: Histories) -> Bits:
        due = self.schedule(self.first_items, tests.setup.max_items)[tests.length]
        return self._outside[due : due + 1]


@lru_cache(maxsize=32)
def _schedule(shares: tuple[float, ...], first_areas: tuple[int, ...], length: int) -> tuple[int, ...]:
    areas = list(first_areas)
    counts = np.bincount(np.array(areas, np.int64), minlength=len(shares))
    while len(areas) < length:
        areas.append(int(np.argmax(np.round(np.array(shares) * (len(areas) + 1) - counts, 9))))
        counts[areas[-1]] += 1
    return tuple(areas)


@dataclass(frozen=True)
class Enemies(Constraint):
    """Groups of items of which a test may hold only one."""

    groups: tuple[tuple[int, ...], ...]
    bank_size: int

    @cached_property
    def _sets(self) -> tuple[Ints, Bits]:
        members = sorted({item for group in self.groups for item in group})
        set_of_item = np.full(self.bank_size, -1)
        set_of_item[members] = np.arange(len(members))
        sets = itemsets.empty(len(members), self.bank_size)
        for group in self.groups:
            sets[set_of_item[list(group)]] |= itemsets.of(np.array(group), self.bank_size)
        return set_of_item, sets

    def after(self, tests: Histories, items: Ints) -> None:
        set_of_item, sets = self._sets
        affected = np.flatnonzero(set_of_item[items] >= 0)
        tests.blocked[tests.active[affected]] |= sets[set_of_item[items[affected]]]


@dataclass(frozen=True)
class Pretest:
    """Unscored items, `count` of them for each examinee. They change neither the path nor the length of a test."""

    items: tuple[str, ...]
    count: int

    def assigned(self, keys: Bits) -> Ints:
        """For each examinee, indexes into `items`."""
        return np.argsort(uniform(keys, Purpose.PRETEST, np.arange(len(self.items))), axis=1)[:, : self.count]

    def places(self, keys: Bits, min_items: int) -> Ints:
        """How many scored items precede each. All come before the test can end, so everyone sees as many."""
        places = uniform(keys, Purpose.PRETEST, len(self.items) + np.arange(self.count)) * min_items
        return np.sort(places.astype(np.int64), axis=1)

"""Exposure control. No state passes between examinees, so a live test obeys the same cap as a study."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stopwise import _calls
from stopwise._checks import number, whole
from stopwise._kernels import Bits, Floats, Ints, kernel
from stopwise.engine import itemsets
from stopwise.engine.randomness import Purpose, draw, uniform
from stopwise.engine.selectors import Selector

if TYPE_CHECKING:
    from stopwise.engine.block import Block
    from stopwise.engine.plan import Plan


@dataclass(frozen=True)
class Exposure:
    """No control. A method overrides one of the three hooks."""

    name: ClassVar[str] = "none"

    def __str__(self) -> str:
        return _calls.written(self.name, self).removesuffix("()")

    def around(self, selector: Selector) -> Selector:
        return selector

    def ranks(self, block: "Block", rows: Ints) -> Ints | None:
        """Which choice each examinee gets, the best being 0."""
        return None

    def resting(self, plan: "Plan", keys: Bits) -> Bits | None:
        """The items held back from each examinee."""
        return None


@dataclass(frozen=True)
class Randomesque(Exposure):
    """Give one of the `size` best items at random (Kingsbury & Zara, 1989)."""

    name = "randomesque"
    size: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole("randomesque's size", self.size, most=1000))

    def ranks(self, block: "Block", rows: Ints) -> Ints:
        return (uniform(block.keys[rows], Purpose.EXPOSURE, block.length) * self.size).astype(np.int64)


@dataclass(frozen=True)
class Progressive(Exposure):
    """Blend chance with merit, whose weight grows from 0 toward 1 at `max_items` (Revuelta & Ponsoda, 1998)."""

    name = "progressive"

    def around(self, selector: Selector) -> Selector:
        return _Blended(selector)


@dataclass(frozen=True)
class _Blended(Selector):
    personal = True
    inner: Selector

    def values(self, block: "Block", rows: Ints) -> Floats:
        size = len(block.plan.bank)
        merit = self.inner.for_each(block, rows, lambda rows: self.inner.values(block, rows))
        best = np.where(itemsets.unpacked(block.blocked[rows], size), 0, merit).max(axis=1, keepdims=True)
        luck = uniform(block.keys[rows], Purpose.EXPOSURE, block.length * size + np.arange(size))
        progress = block.length / block.plan.max_items
        return np.asarray((1 - progress) * best * luck + progress * merit)


@dataclass(frozen=True)
class Lottery(Exposure):
    """Each item is open to an examinee with a probability of its own, fitted so that no exposure exceeds `cap`."""

    cap: float
    admission: tuple[tuple[int, float], ...] = field(default=(), repr=False, kw_only=True)
    """The items whose probability is below 1, with that probability."""

    def __post_init__(self) -> None:
        number(f"{self.name}'s cap", self.cap, above=0, most=1)

    def __str__(self) -> str:
        return f"{self.name}({self.cap:g})"

    def resting(self, plan: "Plan", keys: Bits) -> Bits:
        sets = itemsets.empty(len(keys), len(plan.bank))
        items = np.array([item for item, _ in self.admission], np.int64)
        _draw_lots(keys, items, np.array([chance for _, chance in self.admission], float), sets)
        return sets


class SympsonHetter(Lottery):
    """Sympson and Hetter (1985). An item that is refused stays out, so its lot may as well be drawn at the start."""

    name = "sympson_hetter"


class Eligibility(Lottery):
    """Van der Linden and Veldkamp (2004), with the probabilities frozen at the point to which they converge."""

    name = "eligibility"


@kernel
def _draw_lots(keys: Bits, items: Ints, chances: Floats, sets: Bits) -> None:
    for row in range(len(keys)):
        for index in range(len(items)):
            if draw(keys[row], Purpose.EXPOSURE.value, items[index]) >= chances[index]:
                itemsets.add(sets[row], items[index])


EXPOSURE_CONTROLS: dict[str, Callable[..., Exposure]] = {
    "none": Exposure,
    "randomesque": lambda size=5: Randomesque(size),
    "progressive": Progressive,
    "sympson_hetter": lambda cap: SympsonHetter(cap),
    "eligibility": lambda cap: Eligibility(cap),
}


def parse_exposure(text: str | None) -> Exposure:
    return _calls.parse((text or "none").lower(), "exposure control", EXPOSURE_CONTROLS, "sympson_hetter(0.25)")

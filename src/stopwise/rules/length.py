"""Rules that count items."""

from dataclasses import dataclass

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import MOST_ITEMS, whole
from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.text import register


@dataclass(frozen=True)
class _Counting(Rule):
    n: int = parameter(whole, called="n of {0.name}", most=MOST_ITEMS)

    @property
    def named_length(self) -> int:
        return self.n


@register("items")
class Items(_Counting):
    """Stop when `n` items have been answered."""

    def stops(self, trace: Trace) -> Mask:
        return np.full(len(trace), trace.length >= self.n)


@register("all_lowest")
class AllLowest(_Counting):
    """Stop when the first `n` answers were all the lowest: on an item with a negative slope, its last category."""

    extreme = -1

    def stops(self, trace: Trace) -> Mask:
        # Most people deny a safety item, so its answer cannot stand in for one that was chosen to screen them.
        count = self.n + trace.always_items
        return np.asarray(trace.extremes[:, :count].sum(axis=1) == self.extreme * count)


@register("all_highest")
class AllHighest(AllLowest):
    """Stop when the first `n` answers were all the highest."""

    extreme = 1


def ceiling_of(rule: Rule | None) -> int | None:
    """The length by which the rule itself ends every test."""
    return min((part.n for part in (() if rule is None else rule.reasons) if isinstance(part, Items)), default=None)

"""Selection at random, the baseline that shows what adapting is worth."""

import math
from typing import NamedTuple

import numpy as np

from stopwise._kernels import inline, kernel
from stopwise.engine.randomness import Purpose, draw
from stopwise.engine.selectors.base import BoundedSelector
from stopwise.engine.selectors.search import EVERY_GROUP, GROUP, Groups, Search, Singles, search_row
from stopwise.engine.view import View
from stopwise.irt.bank import Bank


class AtRandom(BoundedSelector):
    """Every eligible item is equally likely. Its value is the examinee's `luck`.

    In a test that spreads its items it is the odds of that luck, so that an item's chance follows its weight.
    """

    personal = several_traits = True

    def run(self, view: View, search: Search) -> None:
        setup = view.histories.setup
        _search(search, setup.table(_dealt), setup.spread is not None)


def _dealt(bank: Bank) -> Groups:
    """No item can be ruled out without its draw. Dealt to the groups in turn, they can be drawn side by side."""
    count = math.ceil(len(bank) / GROUP)
    items = np.arange(count * GROUP).reshape(GROUP, count).T.copy()
    items[items >= len(bank)] = -1
    return Groups(items, np.empty((count, 0, GROUP), np.float32), np.empty((0, count), np.float32))


class _Examinee(NamedTuple):
    key: np.uint64
    first_draw: int
    groups: int
    as_odds: bool


@inline
def _value(examinee: _Examinee, item: int) -> float:
    luck = draw(examinee.key, Purpose.SELECTION.value, examinee.first_draw + item)
    return luck / (1 - luck) if examinee.as_odds else luck


@inline
def _bound(examinee: _Examinee, features: Singles, group: int, out: Singles) -> None:
    if group != EVERY_GROUP:
        for place in range(len(out)):
            out[place] = _value(examinee, place * examinee.groups + group)
        return
    for each in range(len(out)):
        out[each] = 0.0
    for place in range(GROUP):
        for each in range(len(out)):
            out[each] = max(out[each], np.float32(_value(examinee, place * len(out) + each)))


@kernel
def _search(search: Search, groups: Groups, as_odds: bool) -> None:
    for index in range(len(search.query.rows)):
        examinee = _Examinee(search.keys[search.query.rows[index]], search.first_draw, len(groups.items), as_odds)
        search_row(search, index, groups, examinee, _bound, _value)

"""Scoring recorded answers a few items at a time, so that one row of a table stands for several answers.

The bank and the grid alone fix the bundles, so no digit of a score depends on who else is scored.
"""

from functools import lru_cache, reduce

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, kernel
from stopwise.irt.categories import Categories, answer_codes
from stopwise.irt.estimators.base import Estimator, add_rows
from stopwise.irt.estimators.exact import LOG_LIKELIHOOD

_MOST_PATTERNS, _MOST_CELLS = 81, 2_000_000
# Everybody gets so many bundles' rows before the next ones, which keeps those in the processor's cache.
_AT_ONCE = 16


def score_rows(estimator: Estimator, categories: Categories) -> tuple[Floats, Floats]:
    """Theta and SE for each person. Only the EAP of one trait spends its time on adding rows, and gains by bundles."""
    codes, people = answer_codes(estimator.bank, categories), len(categories)
    if estimator.shape or estimator.method != "eap":
        return estimator.score(codes)
    (first_row, table), states = _bundles(estimator), np.tile(estimator.empty_state, (people, 1, 1))
    rows = np.zeros((people, len(first_row)), np.int32)
    _add_patterns(table, first_row, estimator.bank.categories, categories, rows, states)
    theta, se = np.empty((2, people))
    estimator.absorb(codes, len(codes), np.arange(people), states, theta, se, estimator.scratch())
    return theta, se


@lru_cache(maxsize=8)
def _bundles(estimator: Estimator) -> tuple[Ints, Floats]:
    """Each bundle's first row, and the log probabilities of its patterns from 1 on.

    Items are dealt to the bundles in turn. A pattern is a number with a digit for each item, in which 0 is no answer.
    """
    items, table = estimator.bank.items, estimator.grid.log_probability
    for width in (4, 3, 2):
        digits = np.append(items.categories + 1, np.ones(-len(items.categories) % width, int)).reshape(width, -1)
        rows = digits.prod(axis=0) - 1
        if rows.max() < _MOST_PATTERNS and rows.sum() * table.shape[1] <= _MOST_CELLS:
            by_item = np.split(table, items.first_code[1:])
            joined = [reduce(_joined, by_item[bundle :: len(rows)]) for bundle in range(len(rows))]
            return np.cumsum(rows) - rows, np.vstack(joined)
    return items.first_code, table


def _joined(patterns: Floats, item: Floats) -> Floats:
    """The rows of patterns with one more digit."""
    none = np.zeros_like(item[:1])
    return (np.vstack([none, patterns])[:, None] + np.vstack([none, item])).reshape(-1, item.shape[1])[1:]


@kernel
def _add_patterns(
    table: Floats, first_row: Ints, sizes: Ints, categories: Categories, rows: Codes, states: Floats
) -> None:
    count = len(first_row)
    for person, own in enumerate(rows):
        for first in range(0, len(sizes), count):
            given, their_sizes = categories[person, first : first + count], sizes[first:]
            for bundle in range(len(given)):
                own[bundle] = own[bundle] * (their_sizes[bundle] + 1) + given[bundle] + 1
        for bundle in range(count):
            own[bundle] = first_row[bundle] + own[bundle] - 1 if own[bundle] else -1
    for first in range(0, count, _AT_ONCE):
        for person in range(len(rows)):
            add_rows(states[person, LOG_LIKELIHOOD], table, rows[person, first : first + _AT_ONCE])

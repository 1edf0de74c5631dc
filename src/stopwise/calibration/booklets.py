"""Which form of a test each person was given, as far as the blanks show it.

People are split in two, again and again, by a block of items that some were given and the others were not. Skipped
items, tests that were broken off and items drawn at random leave no such block.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.linking import likeness
from stopwise.files.answers.groups import Groups

_SMALLEST_BLOCK, _BLOCKS_TRIED, _PEOPLE_SAMPLED = 2, 8, 3_000
_ALIKE, _STRAY, _IN_BETWEEN = 0.75, 0.1, 0.3
_MOST_RUNS_NAMED = 3


def forms_in(answered: Mask, ids: Sequence[str]) -> Groups:
    """From a row per person and a column per item. The forms are numbered in the order of their first people."""
    found, waiting = [], [np.flatnonzero(answered.any(axis=1))]
    while waiting:
        people = waiting.pop()
        given = _given_a_block(answered, people)
        if given is None:
            found.append(people)
        else:
            waiting += [people[given], people[~given]]
    names: list[str | None] = []
    places = np.zeros(len(answered), np.int64)
    for place, people in enumerate(sorted(found, key=lambda people: people[0])):
        places[people] = place
        names.append(f"{place + 1} ({_in_runs(answered[people].mean(axis=0), ids)})")
    return Groups(names, places)


def _given_a_block(answered: Mask, people: Ints) -> Mask | None:
    """Who of these people was given some block that the others were not."""
    answered = answered[people]
    counts = answered.sum(axis=0)
    answered = answered[:, (counts >= FEWEST_ANSWERS) & (counts <= len(people) - FEWEST_ANSWERS)]
    for block in _likely_blocks(answered):
        answers = answered[:, block].sum(axis=1)
        usual = np.median(answers[answers > 0])
        given = answers > usual / 4
        smaller = min(given.sum(), (~given).sum())
        # Between those with none of the block and those with the usual number, there must be next to nobody.
        between = np.count_nonzero((answers > 0) & (answers <= usual / 2))
        if usual >= _SMALLEST_BLOCK and smaller >= FEWEST_ANSWERS and between < _IN_BETWEEN * smaller:
            return given
    return None


def _likely_blocks(answered: Mask) -> Iterator[Mask]:
    """Sets of items that go to the same people, the plainest first."""
    if answered.shape[1] < _SMALLEST_BLOCK:
        return
    rows = np.random.default_rng(0).permutation(len(answered))[:_PEOPLE_SAMPLED]
    together = likeness(answered[rows].view(np.int8))
    np.fill_diagonal(together, 0)
    closest = together.max(axis=1)
    counts = answered.sum(axis=0)
    for _ in range(_BLOCKS_TRIED):
        item = closest.argmax()
        if closest[item] <= 0:
            return
        block = together[item] >= _ALIKE * closest[item]
        block[item] = True
        closest[block] = 0
        # Any other item belongs to it if next to nobody answered that without answering some of these.
        yield counts - answered[answered[:, block].any(axis=1)].sum(axis=0) < _STRAY * counts


def _in_runs(shares: Floats, ids: Sequence[str]) -> str:
    """Such as "Q1 to Q5, Q11 to Q15"."""
    edges = np.flatnonzero(np.diff(shares > _STRAY * shares.max(), prepend=False, append=False)).reshape(-1, 2)
    runs = [ids[first] if end - first == 1 else f"{ids[first]} to {ids[end - 1]}" for first, end in edges]
    return ", ".join(runs[:_MOST_RUNS_NAMED] + ["..."] * (len(runs) > _MOST_RUNS_NAMED))

"""People's recorded answers: a row of categories for each, counted from 0, with -1 for no answer."""

import math

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Codes, Ints, kernel
from stopwise.irt.bank import Bank

Categories = NDArray[np.int8]
_PATTERNS_PER_PERSON = 10


def distinct_rows(categories: Categories, sizes: Ints) -> tuple[Categories, Ints | slice]:
    """The rows to score, and each person's among them. On a short form most people share theirs with others."""
    shape = (sizes + 1).tolist()
    if len(shape) > 30 or math.prod(shape) > _PATTERNS_PER_PERSON * len(categories):
        return categories, slice(None)
    # No answer, -1, wraps around to the last digit.
    numbers, seen = np.ravel_multi_index(tuple(categories.T), shape, mode="wrap"), np.zeros(math.prod(shape), np.bool_)
    seen[numbers] = True
    rows = np.column_stack(np.unravel_index(np.flatnonzero(seen), shape))
    return np.where(rows < sizes, rows, -1).astype(np.int8), (np.cumsum(seen) - 1)[numbers]


def answer_codes(bank: Bank, categories: Categories) -> Codes:
    """A column of answer codes per person."""
    codes = np.empty(categories.shape[::-1], np.int32)
    _encode(categories, bank.items.first_code, codes)
    return codes


@kernel
def _encode(categories: Categories, first_code: Ints, codes: Codes) -> None:
    for item in range(len(codes)):
        for person in range(len(categories)):
            codes[item, person] = first_code[item] + categories[person, item] if categories[person, item] >= 0 else -1

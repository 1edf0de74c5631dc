"""Simulated answers. Each depends on the examinee and the item alone, so every rule and pass meets the same ones."""

import numpy as np

from stopwise._kernels import Bits, Floats, Ints, kernel
from stopwise.engine.randomness import Purpose, draw
from stopwise.irt.models import ItemArrays, evaluate
from stopwise.irt.models.base import PROBABILITY
from stopwise.irt.quantities import scratch


def simulated_answers(items: ItemArrays, thetas: Floats, keys: Bits, rows: Ints, given: Ints) -> Ints:
    """The category that each of `rows` chooses on the item given."""
    out = np.empty(len(rows), np.int64)
    _simulate(items, thetas.reshape(len(thetas), -1), keys, rows, given, scratch(items), out)
    return out


@kernel
def _simulate(
    items: ItemArrays, thetas: Floats, keys: Bits, rows: Ints, given: Ints, evaluated: Floats, out: Ints
) -> None:
    for index in range(len(rows)):
        position = 0.0
        for trait in range(thetas.shape[1]):
            position += items.directions[given[index], trait] * thetas[rows[index], trait]
        categories = evaluate(items, given[index], position, evaluated)
        level = draw(keys[rows[index]], Purpose.ANSWER.value, given[index])
        category = 0
        for k in range(categories - 1):
            level -= evaluated[PROBABILITY, k]
            category += level > 0
        out[index] = category

"""Few combinations of features that hold every pair of their values."""

import random
from itertools import combinations


def covering(features, works=lambda row: True):
    """Rows of one value for each feature, among which any two values of different features meet.

    A row that is refused shows nothing about its other pairs. So a pair is covered only by a row that `works`, unless
    it is refused even beside the other features' first values, which must be their plainest.
    """
    draw, rows = random.Random(0), []
    sizes = [len(values) for values in features.values()]
    cells = [(feature, place) for feature, size in enumerate(sizes) for place in range(size)]
    waiting = {pair for pair in combinations(cells, 2) if pair[0][0] != pair[1][0]}

    def named(chosen):
        return {name: values[chosen.get(feature, 0)] for feature, (name, values) in enumerate(features.items())}

    def new_pairs(chosen):
        return waiting.intersection(combinations(sorted(chosen.items()), 2))

    def completed(chosen):
        """Each further feature takes the value that meets most of the others for the first time."""
        for feature in draw.sample(range(len(sizes)), len(sizes)):
            if feature not in chosen:
                options = [chosen | {feature: place} for place in draw.sample(range(sizes[feature]), sizes[feature])]
                options.sort(key=lambda option: -len(new_pairs(option)))
                chosen = next(option for option in options if works(named(option)))
        return chosen

    while waiting:
        chosen = dict(min(waiting))
        if works(named(chosen)):
            chosen = max((completed(chosen) for _ in range(3)), key=lambda each: len(new_pairs(each)))
        waiting -= new_pairs(chosen)
        rows.append(named(chosen))
    return rows

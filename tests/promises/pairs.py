"""Few combinations of features that hold every pair of their values."""

import random
from itertools import combinations


def covering(features, works=lambda row: True):
    """Rows of one value for each feature, among which any two values of different features meet.

    A row that is refused shows nothing about its other pairs. So a pair is covered only by a row that `works`, and one
    for which no such row is found gets a row of its own, to show the refusal.
    """
    draw, rows = random.Random(0), []
    sizes = [len(values) for values in features.values()]
    waiting = {pair for pair in combinations(_cells(sizes), 2) if pair[0][0] != pair[1][0]}

    def named(places):
        return {name: values[place] for (name, values), place in zip(features.items(), places, strict=True)}

    while waiting:
        pair = min(waiting)
        candidates = [_greedy(pair, sizes, waiting, draw) for _ in range(8)]
        candidates.sort(key=lambda places: -len(_pairs_in(places) & waiting))
        candidates += [_near_first_values(pair, sizes, draw, share) for share in (0.5, 0.7, 0.9) for _ in range(30)]
        chosen = next((places for places in candidates if works(named(places))), None)
        if chosen is None:
            chosen = _near_first_values(pair, sizes, draw, 1)
            waiting.remove(pair)
        else:
            waiting -= _pairs_in(chosen)
        rows.append(named(chosen))
    return rows


def _cells(sizes):
    return [(feature, place) for feature, size in enumerate(sizes) for place in range(size)]


def _pairs_in(places):
    return set(combinations(enumerate(places), 2))


def _greedy(pair, sizes, waiting, draw):
    """Each further feature takes the value that meets most of the others for the first time."""
    chosen = dict(pair)
    for feature in draw.sample(range(len(sizes)), len(sizes)):
        if feature not in chosen:
            places = draw.sample(range(sizes[feature]), sizes[feature])
            new = [sum(tuple(sorted([cell, (feature, at)])) in waiting for cell in chosen.items()) for at in places]
            chosen[feature] = places[new.index(max(new))]
    return [chosen[feature] for feature in range(len(sizes))]


def _near_first_values(pair, sizes, draw, share):
    """A feature's first value is its plainest, and so the least likely to be refused."""
    places = [0 if draw.random() < share else draw.randrange(size) for size in sizes]
    return [dict(pair).get(feature, place) for feature, place in enumerate(places)]

from itertools import combinations, product

from tests.promises.pairs import covering

FEATURES = {"a": [0, 1, 2, 3], "b": [0, 1, 2], "c": [0, 1, 2], "d": [0, 1], "e": [0, 1]}


def pairs_in(rows):
    return {pair for row in rows for pair in combinations(row.items(), 2)}


def test_every_pair_is_in_a_row_that_works_or_else_has_a_row_of_its_own():
    def works(row):
        return not (row["a"] == 3 and row["d"] == 1)

    everything = [dict(zip(FEATURES, values, strict=True)) for values in product(*FEATURES.values())]
    rows = covering(FEATURES, works)
    assert pairs_in(rows) == pairs_in(everything)
    assert pairs_in(filter(works, rows)) == pairs_in(filter(works, everything))
    assert len(rows) < len(everything) / 6

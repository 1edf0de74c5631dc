"""How often a score report calls a content area below or above the cut, rightly and wrongly. The banks are made up."""

import sys
from itertools import count, product
from pathlib import Path

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, row
from tests.area_profiles import shares_of_verdicts

WORKLOADS = Path(__file__).parent / "workloads"
SPRT = "sprt(0.3, 0.2) | curtail_decision(0.3, 0.2)"


def shares(*each):
    return {"AREA": {str(number): share for number, share in enumerate(each, start=1)}}


def designs():
    random = np.random.default_rng(1)
    items = pl.DataFrame({"D": 1.0, "b": random.normal(0, 1.2, 450), "AREA": ["1", "2", "3"] * 150})
    rasch, two = (sw.read_bank(items.with_columns(a=a)) for a in (1.0, random.lognormal(0.5, 0.2, 450)))
    three = sw.read_bank(WORKLOADS / "bank_3pl.csv", attributes=WORKLOADS / "bank_3pl_attributes.csv", D=1.7)
    even, lengths = shares(0.34, 0.33, 0.33), {"min_items": 12, "max_items": 60}
    return {
        "2PL, `sprt`, 12 to 60 items, 3 areas": sw.Design(two, stop=SPRT, content=even, **lengths),
        "2PL, `interval`, 12 to 60 items, the area is 70%": sw.Design(
            two, stop="interval(0.3)", content=shares(0.7, 0.15, 0.15), **lengths
        ),
        "2PL, 30 items aimed at the cut, 3 areas": sw.Design(two, selector="cut", cuts=0.3, content=even),
        "Rasch, `se(0.25)`, 3 areas": sw.Design(rasch, stop="se(0.25)", max_items=90, cuts=0.3, content=even),
        "3PL, 30 items, a blueprint of 5 areas": sw.Design(three, cuts=0.3, blueprint=WORKLOADS / "blueprint_w4.csv"),
    }


def main(people):
    heading(
        "Design",
        "Items in the area",
        "Worst wrong",
        "In any area",
        "Found 1 below",
        "1.5 below",
        "2 below",
        "1.5 above",
    )
    seeds = count()
    for name, design in designs().items():
        size = people // 4 if design.blueprint else people

        def found(level, rest, design=design, size=size):
            return shares_of_verdicts(design, "1", level, rest, size, next(seeds))

        wrong = []
        for level, rest in product((-0.5, -0.1, 0, 0.1, 0.5), (-1.5, None, 1.5)):
            each = found(level, level if rest is None else rest)
            wrong.append(each["below"] * (level >= 0) + each["above"] * (level <= 0))
        weak = [found(level, 0) for level in (-1, -1.5, -2)]
        rates = max(wrong), found(0, 0)["any"], *(each["below"] for each in weak), found(1.5, 0)["above"]
        row(name, weak[1]["items"], *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4_000)

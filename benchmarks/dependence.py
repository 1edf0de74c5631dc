"""What spreading saves real people, and what it costs in speed. It needs STOPWISE_TEST_DATA."""

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, row, seconds
from tests.helpers import made_up_depends, workload
from tests.real_scales import DASS, SPI, halves, items_needed

SPLITS = range(2, 7)


def savings():
    heading("Scale", "Items", "Needed", "Least", "Most", "With facet", "Longer at se(0.35)")
    for name in (*SPI, *DASS, "npi", "depression", "ecpe"):
        samples = [halves(name, seed) for seed in SPLITS]
        needed = [items_needed(*sample) for sample in samples]
        by_facet = np.mean([items_needed(*sample, "facet") for sample in samples]) if name in SPI else None
        bank, answers = samples[0]
        plain, spread = (
            sw.compare(sw.Design(bank, spread=spread), "se(0.35)", responses=answers).summary["mean_length"][0]
            for spread in ("no", None)
        )
        row(name, len(bank), np.mean(needed), min(needed), max(needed), by_facet, f"{spread / plain - 1:.0%}")


def speed():
    heading("Bank", "Items", "CPU time, default comparison", "CPU time, 100,000 tests of se(0.3)")
    large = workload("3pl")
    depends = pl.Series(made_up_depends(large.ids, partners=10))
    banks = {name: halves(name, 0)[0] for name in ("Extra", "dass D", "npi", "depression")}
    banks["made up"] = sw.Bank(large.parameters, attributes=large.attributes.with_columns(depends=depends))
    for name, bank in banks.items():
        designs = [sw.Design(bank, spread=spread) for spread in (None, "no")]
        ratios = []
        for settings in ({}, {"rules": "se(0.3)", "examinees": 100_000}):
            spread, plain = (fastest(design, settings) for design in designs)
            ratios.append(spread / plain)
        row(name, len(bank), *ratios)


def fastest(design, settings):
    return min(seconds(lambda: sw.compare(design, threads=1, **settings))[0] for _ in range(3))


if __name__ == "__main__":
    savings()
    speed()

"""Studies that the tests of several sections share."""

from functools import cache

import polars as pl
from scipy.stats import binomtest

import stopwise as sw
from tests.helpers import made_up_bank, real

BANK, RULE, FORM = made_up_bank("graded", 20), "se(0.3)", "short_form(6)"


@cache
def patients():
    """The criterion is a CES-D sum of 16. The sites are made up."""
    table = pl.read_csv(real("promis_depression/dat_DeCESD_v2.csv"))
    site = pl.Series(["west"] * 5 + ["north", "south"] * 371)
    table = table.with_columns(site=site, case=sum(pl.col(f"CESD{number}") - 1 for number in range(1, 21)) >= 16)
    bank = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1)
    design = sw.Design(bank, max_items=12, cuts=0.5, sides=["well", "depressed"], scale=(50, 10))
    return sw.compare(design, RULE, responses=table, by="site", criterion="case", short_forms=6, keep_tests=True)


def everything_written(study):
    document = study.document()
    parts = [repr(study), document.finding, *document.methods, *document.methods.values()]
    for each in document.sections:
        parts += [each.heading, each.finding, each.text, *(table.text() for table in each.tables)]
    return " ".join(parts)


def wilson(successes, people):
    interval = binomtest(successes, people).proportion_ci(method="wilson")
    return f"{successes / people:.1%} ({interval.low:.1%} to {interval.high:.1%})"


SIZE = 600


@cache
def exam(*cuts):
    design = sw.Design(BANK, cuts=cuts, max_items=6, scale=(500, 100))
    return sw.compare(design, "se(0.45)", examinees=SIZE, keep_tests=True)

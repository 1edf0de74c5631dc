"""Made-up banks of several traits, and the reference and real ones."""

from functools import cache

import numpy as np
import polars as pl

import stopwise as sw
from stopwise.irt.traits import Traits, slopes_and_directions
from tests.helpers import REFERENCE, ROOT, made_up_items, real

NAMES = ("x", "y", "z")


def equal_correlations(traits, correlation):
    return np.full((traits, traits), correlation) + (1 - correlation) * np.eye(traits)


@cache
def battery(model="graded", correlation=0.7, size=36):
    """Items go to x, y and z in turn, as they do to the areas A, B and C."""
    one = sw.read_bank(made_up_items(model, size, negative=0.1))
    structure = Traits(NAMES, np.eye(3)[np.arange(size) % 3], equal_correlations(3, correlation))
    return sw.Bank(one.parameters, attributes=one.attributes, structure=structure)


@cache
def with_guessing(traits, correlation, crossing=0.0, seed=0, each=30):
    """Steep 3PL items, each with a further slope on that share of the other traits."""
    random, size = np.random.default_rng(seed), each * traits
    slopes = (random.random((size, traits)) < crossing) * random.uniform(0.2, 1, (size, traits))
    slopes[np.arange(size), np.arange(size) % traits] = random.uniform(1.2, 3.5, size)
    a, directions = slopes_and_directions(slopes)
    columns = {"a": a, "b": random.normal(size=size), "c": random.uniform(0.1, 0.3, size)}
    names = (*NAMES, *map(str, range(3, traits)))[:traits]
    structure = Traits(names, directions, equal_correlations(traits, correlation))
    return sw.Bank(sw.read_bank(pl.DataFrame(columns), D=1).parameters, structure=structure)


@cache
def reference(name):
    return sw.read_bank(REFERENCE / f"{name}_bank.csv", correlations=REFERENCE / f"{name}_prior_cov.csv")


@cache
def dass():
    return sw.read_bank(real("dass/dass_3d_mirt.csv"), correlations=real("dass/dass_3d_mirt_cov.csv"))


@cache
def naep():
    """Real items, with made-up correlations."""
    correlations = ROOT / "tests" / "data" / "cases" / "naep_correlations.csv"
    return sw.read_bank(real("naep/naep_2015_math_grade8.csv"), D=1.7, traits="subtest", correlations=correlations)

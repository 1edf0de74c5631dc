"""Drift: anchors that these people answer otherwise than their parameters say. The bank serves as the other group."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import polars as pl
from scipy import special

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, USELESS_ERROR, Evidence, Flag
from stopwise.calibration.checks.invariance import NO_COMPARISON, GroupScores, compare, described, table_of
from stopwise.calibration.estimation import Estimates
from stopwise.irt.bank import Bank

_SAMPLES = (1e8, *np.geomspace(12_800, 100, 15))
"""How many people may be behind anchors that have no standard errors. The first is as good as exact."""
_NO_ANCHORS = NO_COMPARISON.with_columns(freed=False, people=0.0)
_MEDIAN_X2, _FEWEST_TO_JUDGE = 2 * np.log(2), 3


def drifted(estimates: Estimates) -> list[str]:
    """The anchors to estimate afresh. They are always fewer than half, since it is the majority that sets the scale."""
    table, _ = check(Evidence(estimates))
    return table.filter("flagged", "freed")["id"].to_list()


def check(evidence: Evidence) -> tuple[pl.DataFrame, list[Flag]]:
    """A row per anchor, in which `people` is how many standard normal people would give the anchor its error.

    Anchors without standard errors get the least error under which the middle one fits as a sound one would.
    """
    anchors = evidence.estimates.likelihood.anchors
    if not anchors:
        return _NO_ANCHORS, []
    now = GroupScores(*(each[-len(anchors) :] for each in GroupScores.of(evidence)))
    stated, information = _original_samples(anchors, evidence)
    flagged = []
    for sample in _SAMPLES:
        people = np.where(np.isnan(stated), sample, stated)
        before = GroupScores(
            np.full(len(people), FEWEST_ANSWERS), 0 * now.gradient, people[:, None, None] * information, now.impact
        )
        result = compare([before, now])
        flagged.append(result["flagged"].sum())
        x2 = result["x2"][~np.isnan(result["x2"])]
        if not np.isnan(stated).any() or len(x2) < _FEWEST_TO_JUDGE:
            break
        # The middle one of a few may fit well by luck, so it must fit that much better.
        if np.median(x2) <= _MEDIAN_X2 * (1 - 0.8 / np.sqrt(len(x2))):
            break
    table = table_of(anchors.ids, result | {"people": people})
    return table, list(_flags(table.filter("flagged"), flagged[0] > flagged[-1]))


def _flags(flagged: pl.DataFrame, more_if_exact: bool) -> Iterator[Flag]:
    if not flagged["freed"].all():
        yield Flag(
            "drift",
            "Too many of the anchors disagree to tell which have drifted, so the scale is in doubt",
            "Check their keys and their bank's D, or add anchors.",
        )
    for id, shift, ratio, effect in flagged["id", "shift", "slope_ratio", "effect"].rows():
        yield Flag(
            "drift",
            "Anchors that seem to have drifted, but keep their parameters",
            "Check whether they have been changed or have become known, and do not use them as anchors.",
            [id],
            described(shift, ratio),
            effect / USELESS_ERROR,
        )
    if more_if_exact:
        yield Flag(
            "drift",
            "Anchors without standard errors differ from these answers as much as estimates from a small sample would, "
            "so only drift beyond that can show",
            "If their sample was large, many have drifted: give their bank b_se.",
            doubt=0,
        )


def _original_samples(anchors: Bank, evidence: Evidence) -> tuple[Floats, Floats]:
    """How many standard normal people would give each anchor its standard errors, or NaN, and one's information."""
    weights = special.softmax(-0.5 * evidence.nodes**2)
    one_person = copy(evidence)
    one_person.counts = evidence.probabilities * weights
    information = GroupScores.of(one_person).information[-len(anchors) :]
    at_location = np.vander(anchors.location, 2, increasing=True)
    variance = np.einsum("is,ist,it->i", at_location, np.linalg.pinv(information), at_location)
    smallest = pl.min_horizontal(None, pl.col(r"^b\d*_se$").cast(pl.Float64, strict=False))
    errors = anchors.attributes.with_columns(smallest=smallest)["smallest"][: len(anchors)].cast(float).to_numpy()
    return np.minimum(variance / np.where(errors > 0, errors, np.nan) ** 2, _SAMPLES[0]), information

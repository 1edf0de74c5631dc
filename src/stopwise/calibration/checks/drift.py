"""Drift: anchors that these people answer otherwise than their parameters say. The bank serves as the other group."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import Evidence, Findings
from stopwise.calibration.checks.invariance import Comparison, GroupScores, compare, described
from stopwise.calibration.fitted import FittedTrait
from stopwise.irt.bank import Bank

_SAMPLES = (1e8, *np.geomspace(12_800, 100, 15))
"""How many people may be behind anchors that have no standard errors. The first is as good as exact."""
_MEDIAN_X2, _FEWEST_TO_JUDGE = 2 * np.log(2), 3


class Drift(NamedTuple):
    """The anchors set against these people.

    Attributes:
        people: How many standard normal people would give each anchor its error.
        excused: How many anchors would be flagged too if those without standard errors were exact.
    """

    result: Comparison
    people: Floats
    excused: int


def drifted(trait: FittedTrait) -> list[str]:
    """The anchors to estimate afresh. They are always fewer than half, since it is the majority that sets the scale."""
    if not trait.estimates.likelihood.anchors:
        return []
    result = compared(trait, Evidence.of(trait.bank, trait.estimates)).result
    ids = trait.bank.ids[trait.estimates.likelihood.free :]
    return [ids[anchor] for anchor in np.flatnonzero(result.flagged[1] & result.freed[1])]


def check(trait: FittedTrait, drift: Drift) -> tuple[pl.DataFrame, Findings]:
    """A row per anchor."""
    result = drift.result
    table = result.table(trait.bank.ids[trait.estimates.likelihood.free :], 1)
    findings: Findings = [
        (
            id,
            f"It is {described(shift, ratio)} than its parameters say, judged by the other anchors. Check whether it "
            "has been changed or has become known, and do not use it as an anchor.",
        )
        for id, shift, ratio in table.filter("flagged").select("id", "shift", "slope_ratio").rows()
    ]
    if (result.flagged & ~result.freed).any():
        why = (
            "Too many of the anchors disagree to tell which have drifted, so the scale is in doubt. Check their keys "
            "and their bank's D, or add anchors."
        )
        findings.insert(0, (None, why))
    if drift.excused:
        why = (
            "Anchors without standard errors differ from these answers as much as estimates from a small sample would, "
            "so only drift beyond that can show. If their sample was large, many have drifted: give their bank b_se."
        )
        findings.append((None, why))
    return table, findings


def compared(trait: FittedTrait, evidence: Evidence) -> Drift:
    """Anchors without standard errors get the least error under which the middle one fits as a sound one would."""
    likelihood = trait.estimates.likelihood
    now = GroupScores(*(each[likelihood.free :] for each in GroupScores.of(evidence)))
    if not likelihood.anchors:
        return Drift(compare([now, now]), np.empty(0), 0)
    stated, information = _original_samples(likelihood.anchors, evidence)
    flagged = []
    for sample in _SAMPLES:
        people = np.where(np.isnan(stated), sample, stated)
        before = GroupScores(
            np.full(len(people), np.inf), 0 * now.gradient, people[:, None, None] * information, now.impact
        )
        result = compare([before, now])
        flagged.append(int(result.flagged.sum()))
        x2 = result.x2[1, ~np.isnan(result.x2[1])]
        if not np.isnan(stated).any() or len(x2) < _FEWEST_TO_JUDGE:
            break
        # The middle one of a few may fit well by luck, so it must fit that much better.
        if np.median(x2) <= _MEDIAN_X2 * (1 - 0.8 / np.sqrt(len(x2))):
            break
    return Drift(result, people, max(flagged[0] - flagged[-1], 0))


def _original_samples(anchors: Bank, evidence: Evidence) -> tuple[Floats, Floats]:
    """How many standard normal people would give each anchor its standard errors, or NaN, and one's information."""
    weights = np.exp(-0.5 * evidence.nodes**2)
    weights /= weights.sum()
    one_person = replace(evidence, counts=evidence.probabilities * weights)
    information = GroupScores.of(one_person).information[-len(anchors) :]
    at_location = np.vander(anchors.location, 2, increasing=True)
    variance = np.einsum("is,ist,it->i", at_location, np.linalg.pinv(information), at_location)
    return np.minimum(variance / _location_errors(anchors) ** 2, _SAMPLES[0]), information


def _location_errors(anchors: Bank) -> Floats:
    """The smallest of each item's `b_se`, `b1_se`, ..., or NaN."""
    errors = anchors.attributes[: len(anchors)].select(pl.col(r"^b\d*_se$").cast(pl.Float64, strict=False))
    if not errors.width:
        return np.full(len(anchors), np.nan)
    smallest = errors.min_horizontal().to_numpy()
    return np.where(smallest > 0, smallest, np.nan)

"""Drift: anchors that these people answer otherwise than their parameters say. The bank serves as the other group."""

from dataclasses import replace

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import Evidence, Findings
from stopwise.calibration.checks.invariance import Comparison, Sample, compare, described
from stopwise.calibration.fitted import FittedTrait
from stopwise.irt.bank import Bank

_AS_IF_EXACT = 1e8
"""The number of people behind an anchor that has no standard errors."""


def drifted(trait: FittedTrait) -> list[str]:
    """The anchors to estimate afresh. They are always fewer than half, since it is the majority that sets the scale."""
    if not trait.estimates.problem.anchors:
        return []
    result = _compared(trait, Evidence.of(trait.bank, trait.estimates))
    ids = trait.bank.ids[trait.estimates.problem.free :]
    return [ids[anchor] for anchor in np.flatnonzero(result.flagged[1] & result.freed[1])]


def check(trait: FittedTrait, evidence: Evidence) -> tuple[pl.DataFrame, Findings]:
    """A row per anchor."""
    result = _compared(trait, evidence)
    table = result.table(trait.bank.ids[trait.estimates.problem.free :], 1)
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
    return table, findings


def _compared(trait: FittedTrait, evidence: Evidence) -> Comparison:
    problem = trait.estimates.problem
    now = Sample(*(each[problem.free :] for each in Sample.of(evidence)))
    if not problem.anchors:
        return compare([now, now])
    people, information = original_samples(problem.anchors, evidence)
    before = Sample(np.full(len(people), np.inf), 0 * now.gradient, information, now.impact)
    return compare([before, now])


def original_samples(anchors: Bank, evidence: Evidence) -> tuple[Floats, Floats]:
    """How many standard normal people would give each anchor its standard errors, and their information."""
    weights = np.exp(-0.5 * evidence.nodes**2)
    weights /= weights.sum()
    one_person = replace(evidence, counts=evidence.probabilities * weights)
    information = Sample.of(one_person).information[-len(anchors) :]
    at_location = np.vander(anchors.location, 2, increasing=True)
    variance = np.einsum("is,ist,it->i", at_location, np.linalg.pinv(information), at_location)
    people = np.fmin(variance / _location_errors(anchors) ** 2, _AS_IF_EXACT)
    return people, people[:, None, None] * information


def _location_errors(anchors: Bank) -> Floats:
    """The smallest of each item's `b_se`, `b1_se`, ..., or NaN."""
    errors = anchors.attributes[: len(anchors)].select(pl.col(r"^b\d*_se$").cast(pl.Float64, strict=False))
    if not errors.width:
        return np.full(len(anchors), np.nan)
    smallest = errors.min_horizontal().to_numpy()
    return np.where(smallest > 0, smallest, np.nan)

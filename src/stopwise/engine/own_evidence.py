"""A trait's scores at two visits, less what correlated traits lent them.

Without this, a trait seems to change whenever the others do.
"""

import numpy as np

from stopwise.engine.histories import Scores
from stopwise.engine.plan import Plan
from stopwise.irt.estimators.joint import JointEstimator


def on_own_evidence(plan: Plan, trait: int, earlier: Scores, present: Scores) -> tuple[Scores, Scores]:
    """From the scores of all traits. Another trait that has no earlier score counts as unchanged."""
    if plan.measured is None:
        return earlier, present
    unknown = np.isnan(earlier.theta)
    unknown[:, trait] = False
    earlier = Scores(*(np.where(unknown, now, before) for before, now in zip(earlier, present, strict=True)))
    return _alone(plan, trait, earlier), _alone(plan, trait, present)


def _alone(plan: Plan, trait: int, scores: Scores) -> Scores:
    """Swap the prior that the other measured traits imply for the trait's own, taking the posterior as normal."""
    assert isinstance(plan.estimator, JointEstimator)
    theta, se = scores.theta[:, trait], scores.se[:, trait]
    others, (mean, precision) = [each for each in plan.traits.traits if each != trait], plan.shrinkage(trait)
    if not others or trait not in plan.traits.traits:  # Nothing lends to an overall score.
        return Scores(theta, se)
    covariance = plan.estimator.prior_covariance
    slopes = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, trait])
    residual = covariance[trait, trait] - slopes @ covariance[others, trait]
    predicted = mean + ((scores.theta[:, others] - mean) * slopes).sum(axis=1)
    lent = 1 / (residual + ((scores.se[:, others] * slopes) ** 2).sum(axis=1))
    information = np.maximum(se**-2 - lent, 0)
    weighted = information * theta + (theta - predicted) / residual + precision * mean
    return Scores(weighted / (information + precision), (information + precision) ** -0.5)

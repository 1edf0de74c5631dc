"""How long a questionnaire is. It is simulated once for a design, so it tells nothing of anybody's answers."""

from functools import lru_cache

import numpy as np

from stopwise.design.design import Design
from stopwise.errors import StopwiseError
from stopwise.server.sessions.fields import Body
from stopwise.server.sessions.marking import kind_of
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.run import administer

_PEOPLE = 200


class Length(Body):
    usual: list[int]
    """The 10th and 90th percentiles of the number of questions."""
    progress: list[float]
    """The share to show as done, by the state's `answered`. Past its end, the last holds."""


@lru_cache(maxsize=256)
def expected_length(design: Design) -> Length | None:
    if kind_of(design) != "questionnaire":
        return None
    arm, people = design._own_arm, Simulated(design.bank, design.population, _PEOPLE, seed=0)
    try:
        (monitor,) = administer(arm.plan, [arm.stopping], people.group(0, _PEOPLE))
    except StopwiseError:  # A user's rule that fails on somebody must not keep everybody else out.
        return None
    lengths = monitor.length + len(arm.plan.unscored_always) + (arm.plan.pretest.count if arm.plan.pretest else 0)
    # Each answer covers its share of what is left for those who get that far, so each moves the bar on.
    left = np.cumprod([1, *(1 - 1 / (lengths[lengths > done] - done).mean() for done in range(lengths.max() - 1))])
    return Length(usual=np.quantile(lengths, [0.1, 0.9], method="nearest").tolist(), progress=(1 - left).tolist())

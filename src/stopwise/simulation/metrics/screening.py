"""How well decisions find the cases: sensitivity, specificity and predictive values."""

from statistics import NormalDist

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.simulation.metrics.outcomes import Outcomes

CELLS = ("true_negatives", "false_positives", "false_negatives", "true_positives")
_TRUE_NEGATIVES, _FALSE_POSITIVES, _FALSE_NEGATIVES, _TRUE_POSITIVES = range(4)
RATES = {
    "sensitivity": (_TRUE_POSITIVES, _FALSE_NEGATIVES),
    "specificity": (_TRUE_NEGATIVES, _FALSE_POSITIVES),
    "ppv": (_TRUE_POSITIVES, _FALSE_POSITIVES),
    "npv": (_TRUE_NEGATIVES, _FALSE_NEGATIVES),
}
"""Each is the first cell's share of the two."""

_Z = NormalDist().inv_cdf(0.975)


def confusion(tests: Outcomes, group: Ints, groups: int) -> Ints:
    """For each group and cut, how many people are in each of the `CELLS`. Those without a decision are in none."""
    counted = tests.complete if tests.criterion is None else tests.complete & (tests.criterion >= 0)
    counts = np.zeros((groups, len(tests.stopping.cuts), len(CELLS)), np.int64)
    for cut in range(counts.shape[1]):
        flagged = (tests.level > cut) != tests.cases_below
        case = (tests.deserved > cut) != tests.cases_below if tests.criterion is None else tests.criterion == 1
        cells = (group * len(CELLS) + 2 * case + flagged)[counted]
        counts[:, cut] = np.bincount(cells, minlength=groups * len(CELLS)).reshape(groups, -1)
    return counts


def rates(counts: Ints) -> dict[str, Floats]:
    """From rows of `CELLS`, each rate with its standard error and its 95% interval (Wilson, 1927)."""
    columns: dict[str, Floats] = {}
    for name, (right, wrong) in RATES.items():
        size = (counts[:, right] + counts[:, wrong]).astype(float)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = counts[:, right] / size
            error, pull = np.sqrt(share * (1 - share) / size), _Z**2 / size
            centre, margin = (share + pull / 2) / (1 + pull), np.hypot(_Z * error, pull / 2) / (1 + pull)
        lower, upper = np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)
        columns |= {name: share, f"{name}_error": error, f"{name}_lower": lower, f"{name}_upper": upper}
    return columns

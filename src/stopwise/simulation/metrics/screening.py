"""How well decisions find the cases: sensitivity, specificity and predictive values."""

from typing import Any

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.simulation.metrics.moments import Z_95, cross_counts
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


def confusion(tests: Outcomes, group: Ints, groups: int) -> Ints:
    """For each group and cut, how many people are in each of the `CELLS`. Those without a decision are in none."""
    counted = tests.complete if tests.criterion is None else tests.complete & (tests.criterion >= 0)
    cuts = np.arange(len(tests.stopping.cuts))[:, None]
    flagged = (tests.level > cuts) != tests.cases_below
    case = (tests.deserved > cuts) != tests.cases_below if tests.criterion is None else tests.criterion == 1
    return cross_counts((groups, len(cuts), len(CELLS)), group[counted], cuts, (2 * case + flagged)[:, counted])


@np.errstate(invalid="ignore")
def rates(counts: Ints | Floats) -> dict[str, Floats]:
    """From rows of `CELLS`, each rate with its standard error and its 95% interval."""
    columns: dict[str, Floats] = {}
    for name, (right, wrong) in RATES.items():
        size = counts[:, right] + counts[:, wrong]
        share = counts[:, right] / size
        columns[name], columns[f"{name}_error"] = share, np.sqrt(share * (1 - share) / size)
        columns[f"{name}_lower"], columns[f"{name}_upper"] = wilson(share, size)
    return columns


@np.errstate(invalid="ignore", divide="ignore")
def wilson(share: Any, size: Any) -> tuple[Floats, Floats]:
    """The ends of the 95% interval of Wilson (1927), which is honest about a share of nobody."""
    pull = Z_95**2 / size
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.maximum((middle - margin) / (1 + pull), 0), np.minimum((middle + margin) / (1 + pull), 1)

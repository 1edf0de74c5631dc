"""What the estimators share: their settings, and curves computed afresh where the tables are too coarse."""

from typing import NamedTuple

from stopwise._kernels import Codes, Floats, inline, subroutine
from stopwise.irt.models import ItemArrays
from stopwise.irt.quantities import Quantity, derived, evaluate_rarely

# Rows of an examinee's curves. EAP keeps only the first.
LOG_LIKELIHOOD, INFORMATION, WARM = 0, 1, 2


class EstimatorOptions(NamedTuple):
    """An estimator as kernels see it."""

    prior_mean: float
    prior_precision: float
    uses_prior: bool
    warm: bool
    observed: bool
    falls_back: bool
    """Whether ML gives way while the answers are unmixed."""
    step: float
    """How far each unmixed answer moves the estimate; 0 uses MAP instead."""
    start: float


class Scratch(NamedTuple):
    evaluated: Floats
    objective: Floats
    fine: Floats
    """Curves on a finer grid, and a last row for their objective."""


@inline
def log_prior(settings: EstimatorOptions, theta: float) -> float:
    return -0.5 * settings.prior_precision * (theta - settings.prior_mean) ** 2


@subroutine
def fill_exactly(
    items: ItemArrays, codes: Codes, low: float, spacing: float, count: int, depth: int, scratch: Scratch
) -> None:
    """Compute the first `depth` curves of the answers `codes` at `count` nodes from `low`, into `scratch.fine`."""
    for node in range(count):
        log_likelihood = information = warm = 0.0
        for code in codes:
            if code >= 0:
                item = items.item_of_code[code]
                category = code - items.first_code[item]
                size = evaluate_rarely(items, item, low + spacing * node, scratch.evaluated)
                log_likelihood += derived(Quantity.LOG_PROBABILITY.value, scratch.evaluated, size, category)
                if depth > INFORMATION:
                    information += derived(Quantity.INFORMATION.value, scratch.evaluated, size, category)
                if depth > WARM:
                    warm += derived(Quantity.WARM.value, scratch.evaluated, size, category)
        scratch.fine[LOG_LIKELIHOOD, node] = log_likelihood
        scratch.fine[INFORMATION, node] = information
        scratch.fine[WARM, node] = warm

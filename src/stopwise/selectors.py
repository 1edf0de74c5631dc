"""Writing an item selector of your own.

List `selector`: Of the eligible items, each selector gives the one with the following. Several traits allow `info`,
        `determinant` and `random`.
    info: The most Fisher information at the estimate. With several traits, the greatest expected fall in the open
        traits' summed variance.
    mlwi, mpwi: The most information averaged over the likelihood, or over the posterior.
    kl, klp: The most Kullback-Leibler divergence from the estimate, averaged likewise.
    mei: The most information of its own at the posterior mode after the answer. It is expected or observed, following
        `standard_error`.
    mepv: The least expected posterior variance.
    difficulty: The nearest difficulty, or mean of thresholds.
    a_stratified(strata=4): The nearest difficulty within a stratum of slopes, from the flattest to the steepest over
        `max_items`.
    determinant: The most effect on the error ellipsoid of several traits. With one trait it is `info`.
    cut: The most information at the nearest cut score.
    random: The luck of the draw, in which all have an equal chance.
"""

from stopwise.engine.selectors.registry import register
from stopwise.engine.view import View

__all__ = ["View", "register"]

"""How a calibration was made, in words that can go into a paper. Only what was done is mentioned."""

import polars as pl

from stopwise.calibration.checks import Checks
from stopwise.calibration.checks.evidence import ALPHA
from stopwise.calibration.free_items import (
    DEFAULT_GUESSING,
    GUESSING_SD,
    INTERCEPT_PRIOR,
    SLOPE_PRIOR,
    WITH_COMMON_SLOPE,
)

_MODELS = {
    "1pl": "one-parameter logistic",
    "2pl": "two-parameter logistic",
    "3pl": "three-parameter logistic",
    "graded": "graded response",
    "gpcm": "generalised partial credit",
    "pcm": "partial credit",
}
PAPERS = {
    "Aitkin": "Bock, R. D., & Aitkin, M. (1981). Marginal maximum likelihood estimation of item parameters: "
    "Application of an EM algorithm. Psychometrika, 46(4), 443-459.",
    "Zimowski": "Bock, R. D., & Zimowski, M. F. (1997). Multiple group IRT. In W. J. van der Linden & R. K. "
    "Hambleton (Eds.), Handbook of modern item response theory (pp. 433-448). Springer.",
    "Orlando": "Orlando, M., & Thissen, D. (2000). Likelihood-based item-fit indices for dichotomous item "
    "response theory models. Applied Psychological Measurement, 24(1), 50-64.",
    "Yen": "Yen, W. M. (1984). Effects of local item dependence on the fit and equating performance of the "
    "three-parameter logistic model. Applied Psychological Measurement, 8(2), 125-145.",
}


def summary(items: pl.DataFrame, checks: Checks, grouped: bool) -> str:
    models = items.filter(pl.col("status").is_in(["estimated", "freed"]))["model"].unique(maintain_order=True)
    sentences = []
    if len(models):
        sentences.append(
            f"Items were calibrated under the {' model and the '.join(_MODELS[each] for each in models)} model by "
            "marginal maximum likelihood (Bock & Aitkin, 1981), with standard errors from the observed information."
        )
    if set(models) & set(WITH_COMMON_SLOPE):
        sentences.append("One-parameter and partial credit items of a trait shared one slope.")
    if "3pl" in models:
        sentences.append(
            "Three-parameter items had normal priors, with D = 1: mean {:g} and SD {:g} for the slope, mean {:g} and "
            "SD {:g} for the intercept, and SD {:g} for the logit of the asymptote, centred on the chance of a blind "
            "guess or else on {:g}.".format(*SLOPE_PRIOR, *INTERCEPT_PRIOR, GUESSING_SD, DEFAULT_GUESSING)
        )
    if grouped:
        sentences.append("Theta was normal in each group, with its own mean and SD (Bock & Zimowski, 1997).")
    else:
        sentences.append("Theta was taken to be normal.")
    if "anchor" in items["status"]:
        sentences.append(
            f"The scale was set by holding {items.filter(status='anchor').height:,} anchors at their parameters, and "
            "the standard errors take them as exact."
        )
    else:
        sentences.append("The scale was set by giving the whole sample a mean of 0 and an SD of 1.")
    return " ".join([*sentences, "Missing answers were taken to be missing at random.", *_checks(checks)])


def _checks(checks: Checks) -> list[str]:
    made = {
        "item fit by S-X² (Orlando & Thissen, 2000)": checks.item_fit["s_x2"].count(),
        "item fit by a score test of each item's curves along theta": checks.item_fit["curve_x2"].count(),
        "local dependence by Q3 (Yen, 1984), adjusted for its bias": checks.dependence.height,
        "dimensionality by the first principal component of the residuals": checks.dimension["eigenvalue"].count(),
        "DIF by a score test of each item's location and slope": checks.dif["p"].count(),
        "drift by a score test of each anchor's location and slope": checks.drift["p"].count(),
    }
    if not any(made.values()):
        return []
    return [
        f"The checks were of {'; '.join(name for name, count in made.items() if count)}.",
        f"An item or pair was flagged if significant at {ALPHA:g} after Bonferroni's correction within its check and "
        "trait, and if its effect reached the size given in that section.",
    ]

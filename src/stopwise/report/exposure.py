"""What a comparison shows of exposure, overall and by ability.

A report takes `section(study)`, and a terminal `digests(study)`. Only the first loads Matplotlib.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from stopwise.engine.constraints.exposure import USUAL_BANDS, ExposureCap
from stopwise.report import display
from stopwise.report.display import DisplayTable
from stopwise.report.terms import terms_of
from stopwise.simulation.cohorts import Recorded
from stopwise.simulation.exposure.counts import band_name
from stopwise.simulation.results import Results

if TYPE_CHECKING:
    from stopwise.report.document import Section

FEWEST_IN_BAND = 20
_ERROR_OF_A_FIT, _FALSE_ALARMS = 0.01, 0.05
_MOST_RULES_IN_FULL = 3
_IS_OVER = pl.col("max_exposure") > pl.col("ceiling")


def section(study: Results) -> list["Section"]:
    """The report's sections on exposure, to be put in as they are.

    The first has the figure `exposure`. If the design controls exposure, a second has `exposure_by_theta`.
    """
    from stopwise.report import comparison_plots, exposure_plots
    from stopwise.report.document import Section
    from stopwise.report.rule_figures import with_figures

    text = (
        "Exposure is the share of examinees who get an item, and overlap the share of a test that two have in common."
    )
    if exempt := _exempt(study)["exempt"].unique(maintain_order=True).to_list():
        text += f" Every adaptive test holds {', '.join(exempt)}, so they are exempt from the cap and the table."
    overall = Section("Exposure", text, "exposure", tables=[_shown(_overall(study))])
    sections = with_figures(overall, study, comparison_plots.exposure)
    if not _is_controlled(study):
        return sections
    text = (
        f"{finding(study)} People of like ability get the same items, and are the likeliest to pass them on. The bars "
        "are 95% intervals for that one item. The highest of many shares is somewhat too high by chance, most of all "
        f"in a small band; those with fewer than {FEWEST_IN_BAND} examinees are not drawn."
    )
    by_band = Section("Exposure by ability", text, "exposure_by_theta", tables=[_shown(_named_bands(study))])
    return sections + with_figures(by_band, study, exposure_plots.by_theta, _judged_bands(study), _reference(study))


def digests(study: Results) -> list[DisplayTable]:
    """For a terminal: exposure overall, and then the finding above exposure by band. None without exposure control.

    With many rules or several traits, only each rule's worst band is shown.
    """
    if not _is_controlled(study):
        return []
    exempt = _exempt(study).group_by("rule").agg(pl.col("exempt").str.join(", "))
    overall = _overall(study).join(exempt, on="rule", how="left", maintain_order="left")
    bands = _named_bands(study)
    if bands["rule"].n_unique() > _MOST_RULES_IN_FULL or study.several_traits:
        bands = bands.filter(_lower_limit() == _lower_limit().max().over("rule")).unique("rule", maintain_order=True)
    return [_shown(overall), replace(_shown(bands.drop("items_used")), preface=finding(study))]


def finding(study: Results) -> str:
    """A few plain sentences on the rule and band in which an item is most surely overexposed."""
    bands = _judged_bands(study).drop_nulls("item")
    if bands.is_empty():
        return "There are too few examinees, or items that are not forced, to show exposure by ability."
    worst = bands.sort(_IS_OVER, _lower_limit(), descending=True, maintain_order=True).row(0, named=True)
    overall = study.overlap.filter(rule=worst["rule"]).row(0, named=True)["max_exposure"]
    opening = f"Under {worst['rule']}, the" if len(study.rules) > 1 else "The"
    opening += f" highest exposure is {overall:.0%} overall"
    share = "all" if worst["max_exposure"] == 1 else f"{min(worst['max_exposure'], 0.99):.0%} of the"
    who = f"{worst['examinees']:,} examinees whose {_reference(study)}"
    who += f" on {worst['trait']}" if "trait" in worst else ""
    seen = f"item {worst['item']} is given to {share} {who} is {worst['band']}"
    if (control := _cap(study)) is None:
        return f"{opening}, and {seen}."
    cap = f"the cap of {100 * control.cap:g}%"
    unlike = f"These examinees are unlike those to whom {cap} was fitted, and it does not hold"
    if _overall(study)["max_exposure"].to_numpy().max() > _ceiling(study, control.cap, study.cohort.size):
        return f"{opening}, and {seen}. {unlike} for them."
    if bands.filter(_IS_OVER).is_empty():
        return f"{opening}, and no band is over {cap} by more than chance explains. At the highest, {seen}."
    if control.bands:
        return f"{opening}, but {seen}. {unlike} in every band."
    if study.several_traits:
        return f"{opening}, but {seen}. The cap is on overall exposure only."
    return f"{opening}, but {seen}. To hold the cap in each band, use {replace(control, bands=USUAL_BANDS)}."


def _cap(study: Results) -> ExposureCap | None:
    control = study.arms[0].plan.exposure
    return control if isinstance(control, ExposureCap) else None


def _judged_bands(study: Results) -> pl.DataFrame:
    """Those that are large enough, with their names in `band` and the `ceiling` of a cap that holds."""
    bands, control = _named_bands(study, "band").filter(pl.col("examinees") >= FEWEST_IN_BAND), _cap(study)
    ceilings = [_ceiling(study, control.cap, size) if control else 1 for size in bands["examinees"]]
    return bands.with_columns(ceiling=pl.Series(ceilings, dtype=pl.Float64))


def _ceiling(study: Results, cap: float, examinees: int) -> float:
    """The highest exposure that chance gives under a cap that holds, by Chernoff's bound on a binomial tail."""
    most = cap + _ERROR_OF_A_FIT
    if most >= 1:
        return 1
    # In each band about so many items can be at the cap at once, and any of them may seem to be over it.
    looks = study.exposure_by_theta.height * study.arms[0].plan.max_items / cap
    shares = np.linspace(most, 1, 1_000, endpoint=False)
    divergence = shares * np.log(shares / most) + (1 - shares) * np.log((1 - shares) / (1 - most))
    return float(np.interp(np.log(looks / _FALSE_ALARMS) / examinees, divergence, shares, right=1))


def _overall(study: Results) -> pl.DataFrame:
    return study.overlap.filter(pl.col("rule").is_in(_adaptive(study)))


def _lower_limit() -> pl.Expr:
    """Ranks bands so that a small one does not come first by luck."""
    return pl.col("max_exposure") - pl.col("examinees") ** -0.5


def _is_controlled(study: Results) -> bool:
    return study.arms[0].plan.exposure.name != "none"


def _adaptive(study: Results) -> list[str]:
    """All items of a short form are forced, so it has no exposure to speak of."""
    return [rule for rule, arm in zip(study.rules, study.arms, strict=True) if not arm.plan.fixed_form]


def _exempt(study: Results) -> pl.DataFrame:
    return study.exposure.filter("forced", pl.col("rule").is_in(_adaptive(study))).select("rule", exempt="item")


def _reference(study: Results) -> str:
    return f"{'full-bank' if isinstance(study.cohort, Recorded) else 'true'} {terms_of(study).score}"


def _named_bands(study: Results, heading: str | None = None) -> pl.DataFrame:
    """`exposure_by_theta` of the adaptive rules, with each band's name on the reporting scale under `heading`."""
    table = study.exposure_by_theta.filter(pl.col("rule").is_in(_adaptive(study)))
    names = [band_name(low, high, terms_of(study).scale) for low, high in table["low", "high"].rows()]
    return table.insert_column(table.get_column_index("low"), pl.Series(heading or _reference(study), names, pl.String))


def _shown(table: pl.DataFrame) -> DisplayTable:
    return display.of(table.drop("low", "high", strict=False), errors=True, most_rows=table.height)

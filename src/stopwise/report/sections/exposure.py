"""How often items are seen, overall and by ability."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise.engine.constraints.exposure import USUAL_BANDS, ExposureCap
from stopwise.report import Comparison, Looks, Panels, Section, display, frames, register
from stopwise.report.core.figures import GREY, dots_by_row, percentages, same_scale
from stopwise.report.core.words import FEWEST_TO_JUDGE, with_intervals
from stopwise.simulation.exposure.counts import band_name

_ERROR_OF_A_FIT, _FALSE_ALARMS = 0.01, 0.05
_MOST_TERMINAL_ROWS = 15
_IS_OVER = pl.col("max_exposure") > pl.col("ceiling")
# Ranks bands so that a small one does not come first by luck.
_LOWER_LIMIT = pl.col("max_exposure") - pl.col("examinees") ** -0.5


@register("exposure", tables=frames("exposure", "overlap", "exposure_by_theta"))
def exposure(study: Comparison) -> Iterator[Section]:
    is_controlled = study.plan.exposure.name != "none"
    forced = _adaptive(study, study.exposure.filter("forced"))
    exempt = forced.group_by("rule").agg(exempt=pl.col("item").str.join(", "))
    overall = _adaptive(study, study.overlap).join(exempt, on="rule", how="left", maintain_order="left")
    table = display.of(overall, errors=True, most_rows=overall.height)
    yield Section(
        "Exposure",
        "Exposure is the share of examinees who get an item, and overlap the share of a test that two have in common."
        + " Items that every test holds are exempt from the cap and the table." * bool(forced.height),
        figures=study.in_figures(_of_items),
        tables=[table],
        digests=[table] * is_controlled,
    )
    if not is_controlled:
        return
    bands, found = _bands(study).rename({"band": study.reference}), finding(study)
    columns = [study.reference, "examinees", "max_exposure", "item", "overlap"]
    worst = bands.filter(_LOWER_LIMIT.eq(_LOWER_LIMIT.max().over("rule"))).unique("rule", maintain_order=True)
    digest = study.display(worst if bands.height > _MOST_TERMINAL_ROWS else bands, columns, errors=True)
    yield Section(
        "Exposure by ability",
        f"{found} People of like ability get the same items, and are the likeliest to pass them on. The bars are 95% "
        "intervals for that one item. The highest of many shares is somewhat too high by chance, most of all in a "
        f"small band; those with fewer than {FEWEST_TO_JUDGE} examinees are not drawn.",
        "exposure_by_theta",
        study.in_figures(_by_theta),
        [study.display(bands, [*columns, "items_used"], errors=True)],
        digests=[replace(digest, preface=found)],
    )


def finding(study: Comparison) -> str:
    """A few plain sentences on the rule and band in which an item is most surely overexposed."""
    bands = _judged_bands(study).drop_nulls("item")
    if bands.is_empty():
        return "There are too few examinees, or items that are not forced, to show exposure by ability."
    worst = bands.sort(_IS_OVER, _LOWER_LIMIT, descending=True, maintain_order=True).row(0, named=True)
    opening = f"Under {worst['rule']}, the" if len(study.rules) > 1 else "The"
    opening += f" highest exposure is {study.overlap.filter(rule=worst['rule'])['max_exposure'][0]:.0%} overall"
    share = "all" if worst["max_exposure"] == 1 else f"{min(worst['max_exposure'], 0.99):.0%} of the"
    who = f"{worst['examinees']:,} examinees whose {study.reference}{study.wording.on(worst['trait'])}"
    seen = f"item {worst['item']} is given to {share} {who} is {worst['band']}"
    if (control := _cap(study)) is None:
        return f"{opening}, and {seen}."
    cap = f"the cap of {100 * control.cap:g}%"
    unlike = f"These examinees are unlike those to whom {cap} was fitted, and it does not hold"
    if _adaptive(study, study.overlap)["max_exposure"].to_numpy().max() > _ceiling(study, study.cohort.size):
        return f"{opening}, and {seen}. {unlike} for them."
    if bands.filter(_IS_OVER).is_empty():
        return f"{opening}, and no band is over {cap} by more than chance explains. At the highest, {seen}."
    if control.bands:
        return f"{opening}, but {seen}. {unlike} in every band."
    if study.several_traits:
        return f"{opening}, but {seen}. The cap is on overall exposure only."
    return f"{opening}, but {seen}. To hold the cap in each band, use {replace(control, bands=USUAL_BANDS)}."


def _cap(study: Comparison) -> ExposureCap | None:
    control = study.plan.exposure
    return control if isinstance(control, ExposureCap) else None


def _adaptive(study: Comparison, table: pl.DataFrame) -> pl.DataFrame:
    """All items of a short form are forced, so it has no exposure to speak of."""
    return table.filter(~pl.col("rule").is_in(study.forms))


def _bands(study: Comparison) -> pl.DataFrame:
    table = _adaptive(study, study.exposure_in_bands)
    names = [band_name(low, high, study.terms.scale) for low, high in table["low", "high"].rows()]
    return table.with_columns(band=pl.Series(names, dtype=pl.String))


def _judged_bands(study: Comparison) -> pl.DataFrame:
    """Those that are large enough, with the `ceiling` of a cap that holds."""
    bands = _bands(study).filter(pl.col("examinees") >= FEWEST_TO_JUDGE)
    return bands.with_columns(ceiling=pl.col("examinees").map_elements(lambda size: _ceiling(study, size), pl.Float64))


def _ceiling(study: Comparison, examinees: int) -> float:
    """The highest exposure that chance gives under a cap that holds, by Chernoff's bound on a binomial tail."""
    control = _cap(study)
    if control is None or (most := control.cap + _ERROR_OF_A_FIT) >= 1:
        return 1.0
    # In each band about so many items can be at the cap at once, and any of them may seem to be over it.
    looks = study.exposure_in_bands.height * study.plan.max_items / control.cap
    shares = np.linspace(most, 1, 1_000, endpoint=False)
    divergence = shares * np.log(shares / most) + (1 - shares) * np.log((1 - shares) / (1 - most))
    return float(np.interp(np.log(looks / _FALSE_ALARMS) / examinees, divergence, shares, right=1))


def _of_items(study: Comparison, looks: Looks) -> Panels:
    figure = Panels(["Share of examinees who get each item"], looks, xlabel="items, from the most used on")
    for group, (panel,) in figure:
        for place, (rule, own) in enumerate(group.items()):
            rates = np.sort(study.exposure.filter(rule=rule).unique("item")["exposure"].to_numpy())[::-1]
            rates = rates[: np.count_nonzero(rates) + 1]
            panel.plot(np.arange(len(rates)) + 1, rates, markevery=(place / 80, 0.1), **own)
        if control := _cap(study):
            panel.axhline(control.cap, color=GREY, linestyle=":", label=f"cap, {control.cap:.0%}")
        panel.set_ylim(0)
        percentages(panel.yaxis)
    return figure


def _by_theta(study: Comparison, looks: Looks) -> Panels:
    """Of several traits, the worst is drawn."""
    bands = _judged_bands(study).sort("max_exposure", descending=True, maintain_order=True)
    bands = bands.unique(["rule", "band"], keep="first", maintain_order=True).sort("low")
    table = with_intervals(bands, ["max_exposure"]).rename({"band": "row"})
    figure = dots_by_row(table, ["max_exposure", "overlap"], looks, study.terms)
    for _, axes in figure:
        if control := _cap(study):
            label = f"cap, {100 * control.cap:g}% {'in each band' if control.bands else 'overall'}"
            axes[0].axvline(control.cap, color=GREY, linestyle=":", label=label)
            for place, own in enumerate(bands.partition_by("band")):
                room = own["ceiling"][0] - control.cap
                axes[0].barh(place, room, 1, control.cap, color=GREY, alpha=0.18, label="over it only by chance")
        axes[0].set(xlim=0, ylabel=study.reference, xlabel="share" + study.wording.by_the_worst)
        same_scale(axes, "xlim")
    return figure

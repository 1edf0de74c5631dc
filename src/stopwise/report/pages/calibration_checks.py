"""The sections of a calibration's report that give its checks. In each, what is flagged comes first."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from stopwise.calibration.checks import Checks
from stopwise.calibration.checks.dependence import LARGE_Q3
from stopwise.calibration.checks.dimension import LARGE_CORRELATION, LARGE_EIGENVALUE
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.checks.invariance import LARGE_EFFECT
from stopwise.calibration.checks.item_fit import LARGE_RMSD
from stopwise.report import Panels, Section, display
from stopwise.report.core.figures import COLOURS, GREY, wrapped

MOST_ROWS = 1_000
_MOST_PANELS, _MOST_LABELS, _OTHERS_LISTED, _OTHER_FITS_LISTED = 24, 15, 10, 50
_HEADINGS = {
    "id": "item",
    "other": "with",
    "s x2": "S-X²",
    "s x2 df": "df",
    "curve x2": "curve X²",
    "curve x2 df": "df",
    "sd": "SD",
    "x2": "X²",
    "rmsd": "RMSD",
    "q3": "Q3",
    "adjusted q3": "adjusted Q3",
}
_INVARIANCE = {
    "dif": (
        "Differences between groups (DIF)",
        "items",
        "harder for the group",
        "A positive shift means that the item is harder for the group, or less often endorsed, at the same theta.",
    ),
    "drift": (
        "Drift of the anchors",
        "anchors",
        "harder than in the bank",
        "A positive shift means that the anchor is harder, or less often endorsed, than its bank says. Anchors that "
        "were estimated afresh are named among the findings, and not here.",
    ),
}
_EFFECT = (
    "The effect is the typical change in the expected answer, as a share of the item's range. It is flagged if "
    f"significant and at least {LARGE_EFFECT:g}."
)


def shown(table: pl.DataFrame, most_rows: int = MOST_ROWS) -> display.DisplayTable:
    """With statistics under their usual symbols, and no p of zero."""
    plain = display.of(table, errors=True, most_rows=most_rows)
    for row in plain.rows if "p" in plain.headings else ():
        place = plain.headings.index("p")
        row[place] = row[place].replace("0.000", "<0.001")
    return replace(plain, headings=[_HEADINGS.get(heading, heading) for heading in plain.headings])


def _worst(table: pl.DataFrame, size: str, others: int = _OTHERS_LISTED) -> display.DisplayTable:
    """The flagged rows, and the largest of the others."""
    ordered = table.sort("flagged", size, descending=True, nulls_last=True, maintain_order=True)
    # The verdict follows the names, where a phone shows it.
    names = list(takewhile(lambda name: table[name].dtype == pl.String, table.columns))
    ordered = ordered.select(*names, "flagged", pl.exclude(*names, "flagged"))
    return shown(ordered, min(int(table["flagged"].sum()) + others, MOST_ROWS))


def _tally(table: pl.DataFrame, things: str) -> str:
    tested, flagged = table.drop_nulls("p")["id"].n_unique(), table.filter("flagged")["id"].n_unique()
    untested = table["id"].n_unique() - tested
    rest = f" Another {untested:,} had too few answers for a test." if untested else ""
    return f"Flagged: {flagged:,} of {tested:,} {things}.{rest}"


def item_fit(checks: Checks, anchors: pl.Series) -> Section:
    fit = checks.item_fit
    text = (
        f"{_tally(fit, 'items')} RMSD is the typical gap between the observed and the expected share of people at or "
        f"below a category. An item is flagged if its test is significant and its RMSD is at least {LARGE_RMSD:g}."
    )
    if len(anchors):
        text += f" An anchor needs {LARGE_EFFECT:g}, or more if its own parameters are uncertain."
    # A small sample has a large RMSD by chance, so the rest are ranked by their tests.
    order = ~pl.col("flagged"), pl.col("id").is_in(anchors.implode()), "p"
    ranked = fit.drop_nulls("rmsd").sort(order, nulls_last=True, maintain_order=True)
    if not ranked.height:
        return Section("Item fit", text)
    if ranked.height > _MOST_PANELS:
        rest = "the new items and the anchors, each with the lowest p first" if len(anchors) else "those of lowest p"
        text += f" The plots show {_MOST_PANELS} items: any that are flagged, and then {rest}."
    text += " Each point is a band of people, and should lie near the line."
    figure = partial(_curves, checks.curves, ranked.head(_MOST_PANELS))
    return Section("Item fit", text, "item_fit", [figure], [_worst(fit, "rmsd", _OTHER_FITS_LISTED)])


def dependence(checks: Checks) -> Section:
    pairs = checks.dependence
    if not pairs.height:
        return Section("Local dependence", f"Not checked: no two items were both answered by {FEWEST_ANSWERS} people.")
    text = (
        f"Flagged pairs: {pairs['flagged'].sum():,}. Q3 is the correlation of two items' residuals, and adjusted Q3 is "
        f"centred on 0 when the model holds. A pair is flagged if that is significant and at least {LARGE_Q3:g}."
    )
    return Section("Local dependence", text, tables=[_worst(pairs, "adjusted_q3")])


def dimension(checks: Checks) -> Section:
    table = checks.dimension.with_columns(pl.col("trait").replace("", None))
    if table["eigenvalue"].is_null().all():
        return Section("One dimension", "Not checked: too few pairs of items were answered together.")
    verdict = "A second dimension shows" if table["flagged"].any() else "No large second dimension shows"
    text = (
        f"{verdict} in the residuals. Their first principal component is flagged if it is beyond chance, with an "
        f"eigenvalue of at least {LARGE_EIGENVALUE:g} and a correlation of at least {LARGE_CORRELATION:g} among "
        "its items."
    )
    return Section("One dimension", text, tables=[shown(table)])


def invariance(checks: Checks) -> Iterator[Section]:
    for name, (heading, things, harder, text) in _INVARIANCE.items():
        table = getattr(checks, name)
        if (tested := table.drop_nulls(["shift", "effect"])).height:
            figure = partial(_shifts, tested, f"shift in theta (to the right, {harder})")
            text = f"{_tally(table, things)} {text} {_EFFECT}"
            yield Section(heading, text, name, [figure], [_worst(tested, "effect")])
        elif table.height:
            yield Section(heading, f"Not checked: too few {things} have {FEWEST_ANSWERS} answers to compare.")


def _curves(curves: pl.DataFrame, items: pl.DataFrame) -> Panels:
    """Observed against expected, for each of `items`, which are rows of the table of item fit."""
    figure = Panels(items["id"].to_list(), columns=4, ylabel="mean score")
    for panel, (id, rmsd, flagged) in zip(figure.axes, items["id", "rmsd", "flagged"].rows(), strict=True):
        bands = curves.filter(id=id)
        highest = np.ceil(bands["observed", "expected"].to_numpy().max())
        panel.plot(bands["theta"], bands["expected"], "_-", color=GREY, label="expected")
        marker, label = ("D", "observed, for an item that misfits") if flagged else ("o", "observed")
        panel.plot(bands["theta"], bands["observed"], marker, color=COLOURS[flagged], label=label)
        panel.set(xlabel=f"theta; RMSD {rmsd:.3f}", ylim=(-0.05 * highest, 1.05 * highest))
        panel.locator_params(nbins=4)
    return figure


def _shifts(table: pl.DataFrame, label: str) -> Panels:
    """Each tested row's shift against its effect, with the largest of the flagged ones named."""
    reach = 1.25 * table["shift"].abs().to_numpy().max(initial=0.4)
    top = 1.15 * table["effect"].to_numpy().max(initial=LARGE_EFFECT)
    figure, named = Panels(["Effect"], xlabel=label, xlim=(-reach, reach), ylim=(0, top)), list[tuple[float, float]]()
    (panel,) = figure.axes
    for (flagged,), rows in table.sort("flagged").group_by("flagged", maintain_order=True):
        marker, name = ("D", "flagged") if flagged else ("o", "not flagged")
        panel.plot(rows["shift"], rows["effect"], marker, color=COLOURS[flagged], alpha=0.7, label=name)
    panel.axhline(LARGE_EFFECT, color=GREY, linestyle=":", label="large enough to matter")
    for id, x, y in (
        table.filter("flagged").sort("effect", descending=True)[:_MOST_LABELS, ["id", "shift", "effect"]].rows()
    ):
        # A name that would cover an earlier one is left to the table.
        if all(abs(x - other_x) > reach / 3 or abs(y - other_y) > top / 14 for other_x, other_y in named):
            panel.annotate(wrapped(id, 16), (x, y), (0, 4), textcoords="offset points", ha="center")
            named.append((x, y))
    return figure

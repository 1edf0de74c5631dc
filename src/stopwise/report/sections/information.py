"""What the bank can tell at each theta, beside where the examinees are."""

from functools import partial

import numpy as np

from stopwise.report import Comparison, Panels, Section, register
from stopwise.report.core.figures import COLOURS, GREY, on_scale, same_scale
from stopwise.report.core.words import listed


@register("information")
def information(study: Comparison) -> Section:
    method, priors = study.plan.estimator.method.upper(), {f"{each.prior:.3g}" for each in study.supplies.values()}
    low = "falls below the target's line" if study.target else "is low"
    text = f"Where information {low}, no stopping rule can make up for it. " + (
        f"The standard error includes the prior, as {method} does. It adds {listed(sorted(priors), ' or ')} to the "
        "information, so the items need that much less to reach the target."
        if priors - {"0"}
        else f"No prior is included in the standard error: here {method} takes no information from one."
    )
    return Section("The bank against the population", text, figures=[partial(_figure, study)])


def _figure(study: Comparison) -> Panels:
    terms, target, people = study.terms, study.target, study.thetas()
    low, high = np.quantile(list(people.values()), [0.001, 0.999])
    thetas = np.linspace(min(low, -3) - 0.5, max(high, 3) + 0.5, 141)
    panels = study.for_each_trait(["Information about theta", terms.marked("SE that it allows")])
    figure = Panels(list(panels), columns=2 if len(panels) <= 10 else 4, xlabel=terms.score, xlim=thetas[[0, -1]])
    for panel, (trait, is_se) in zip(figure.axes, panels.values(), strict=True):
        on_scale(panel.xaxis, terms)
        if not (supply := study.supplies.get(trait)):
            panel.text(0.5, 0.5, "no items of its own", ha="center", transform=panel.transAxes)
            continue
        whole, best = supply.bank.information(thetas).sum(axis=1), supply.best(thetas)
        shown = supply.se if is_se else np.asarray
        panel.plot(thetas, shown(whole), "--", color=COLOURS[5], label="all items")
        panel.plot(thetas, shown(best), color=COLOURS[0], label="the best there, within the limit on length")
        if target:
            needed = target if is_se else target**-2 - supply.prior
            panel.axhline(needed, color=COLOURS[1], linestyle=":", label=f"target, SE {terms.setting(target)}")
        counts, edges = np.histogram(people[trait], thetas[::4])
        heights, behind = 0.29 * counts / max(counts.max(), 1), panel.get_xaxis_transform()
        panel.stairs(heights, edges, fill=True, transform=behind, color=GREY, alpha=0.3, label="examinees")
        if is_se:
            panel.set_ylim(0, max(1, 1.5 * supply.se(best).min()))
            on_scale(panel.yaxis, terms, "distance")
        else:
            panel.set_ylim(0, 1.08 * max(min(whole.max(), 4 * best.max()), (target or 1) ** -2))
    same_scale(figure.axes[:: len(panels) // len(study.traits)])
    return figure

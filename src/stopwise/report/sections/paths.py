"""Single tests: a few as examples, and all of them on request."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.report import Comparison, Looks, Panel, Panels, Section, frames, register
from stopwise.report.core.figures import GREY, INK, on_scale, same_scale
from stopwise.rules.monitor import Monitor
from stopwise.simulation.run import administer

_ROOM_FOR_A_MARKER = 0.05


@register("paths")
def paths(study: Comparison) -> Section:
    return Section(
        "Example tests",
        "The line is the running estimate with one standard error on each side, the dotted line the "
        f"{study.reference}, and each marker the item at which a rule stopped. A thin line is the path under a rule "
        "that led to other items.",
        figures=study.in_figures(_figure, most=max(24 // len(study.traits), 8)),
    )


@register("tests", lambda study: "tests" in study.sums[0], frames("tests"))
def tests(study: Comparison) -> Section:
    return Section("Single tests", "The table tests, which is not in this report, has every one of them.")


def _figure(study: Comparison, looks: Looks) -> Panels:
    size = min(study.cohort.size, 8 if study.plan.blueprint else 24)
    people, thetas = study.cohort.group(0, size), study.thetas(size)
    rows = _examples(np.array(list(thetas.values())))
    ids = study.sample.identities.get_column("id", default=range(size))
    names = {f"Examinee {ids[row]}": row for row in rows}
    panels = study.for_each_trait(list(names))
    figure = Panels(list(panels), looks, xlabel="items", ylabel=study.terms.score)
    for group, axes in figure:
        arms = (study.arms[study.rules.index(rule)] for rule in group)
        monitors = [administer(arm.plan, [arm.stopping], people)[0] for arm in arms]
        for panel, (trait, place) in zip(axes, panels.values(), strict=True):
            row = list(names.values())[place]
            _running_estimates(panel, monitors, row, study.design.bank.traits.index(trait))
            panel.axhline(thetas[trait][row], color=INK, linestyle=":")
            for index, own in enumerate(group.values()):
                stop = monitors[index].length[row], 0.97 - _ROOM_FOR_A_MARKER * index
                panel.plot(*stop, transform=panel.get_xaxis_transform(), markersize=5, **own)
            panel.locator_params("x", nbins=4, integer=True)
            on_scale(panel.yaxis, study.terms)
        same_scale(axes)
        low, high = axes[0].get_ylim()
        for panel in axes:
            panel.set(xlim=(0, None), ylim=(low, low + (high - low) / (1 - _ROOM_FOR_A_MARKER * len(group))))
    return figure


def _examples(profiles: Floats) -> list[int]:
    """Whoever's traits differ most or else somebody below the middle; then somebody low, high, and above the middle."""
    ranked, spread = np.argsort(profiles.mean(axis=0), kind="stable"), profiles.std(axis=0)
    uneven = max(np.roll(ranked, -len(ranked) // 3), key=spread.__getitem__)
    return [int(uneven), *ranked[(np.array([0.04, 0.97, 0.7]) * len(ranked)).astype(int)].tolist()]


def _running_estimates(panel: Panel, monitors: list[Monitor], row: int, trait: int) -> None:
    """A line for each different path, and the standard error around the longest."""
    drawn: list[Floats] = []
    for monitor in sorted(monitors, key=lambda monitor: -monitor.length[row]):
        steps, block = np.arange(1, monitor.length[row] + 1), monitor.block
        theta, se = (np.atleast_3d(values)[steps, row, trait] for values in (block.theta, np.minimum(block.se, 1.5)))
        if not drawn:
            panel.fill_between(steps, theta - se, theta + se, color=GREY, alpha=0.25, linewidth=0)
        if not any(np.allclose(path[: len(theta)], theta) for path in drawn):
            panel.plot(steps, theta, color=INK, linewidth=0.7 if drawn else 1.4)
            drawn.append(theta)

"""What giving up on the target saves, and what it costs."""

from stopwise.report import Comparison, Looks, Panels, Section, display, register
from stopwise.report.core.terms import SHARES
from stopwise.rules.several_traits import CurtailEllipse
from stopwise.simulation.metrics.columns import about


@register("curtailment", lambda study: study.target)
def curtailment(study: Comparison) -> Section:
    text = (
        f"Some examinees would never reach SE {study.terms.setting(study.target or 0)} within a rule's limit on "
        "length; the saving is the share of that limit that they were spared. Wrongly stopped is the share of those "
        "who would have reached it but were stopped first, and false alarms the share of those stopped short who would "
        "have reached it. Curtailment shortens the tests of the people measured worst, so it raises the error."
    )
    if by_ellipse := study.rules_with(CurtailEllipse):
        text += (
            f" For {', '.join(by_ellipse)}, all but the share that reached the target are about whole tests and the "
            "ellipse, which is far easier to reach than that SE on each trait."
        )
    return Section(
        "What giving up early saves, and what it costs",
        text,
        figures=study.in_figures(_figure),
        tables=[display.of_rules(study.summary, about("target"), errors=True)],
    )


def _figure(study: Comparison, looks: Looks) -> Panels:
    measures = display.filled(study.summary, "saved_on_unreachable", "wrongly_stopped", "rmse", "rmsd_full_bank")
    figure = Panels([*map(study.terms.title, measures)], rows=list(looks), xticks=[])
    for panel, measure in zip(figure.axes, measures, strict=True):
        values, colours = [study.rows[rule][measure] for rule in looks], [own["color"] for own in looks.values()]
        written = "{:.1%}".format if measure in SHARES else study.terms.number
        bars = panel.barh(range(len(looks)), [value or 0 for value in values], color=colours)
        panel.bar_label(bars, ["-" if value is None else written(value) for value in values], padding=3)
        panel.set_xlim(0, 1.4 * max(study.rows[rule][measure] or 0.01 for rule in study.looks))
        panel.grid(False)
    return figure

"""How the items given were spread over content areas, and whom the pretest items reached."""

from stopwise.report import Comparison, Section, display, frames, register


@register("content", lambda study: study.content.height, frames("content"))
def content(study: Comparison) -> Section:
    return Section(
        "Content",
        "Each area's share of the items given.",
        tables=[study.display(study.content, ["area", "target", "share"])],
        digests=[display.of(study.content.filter(rule=study.rules[0]))],
    )


@register("pretest", lambda study: study.pretest.height, frames("pretest"))
def pretest(study: Comparison) -> Section:
    return Section("Pretest items", "How many examinees each of them reached.", tables=[display.of(study.pretest)])

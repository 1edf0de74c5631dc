"""A section of one's own: how many tests run to the limit on length."""

from stopwise.report import Panels, Section, register


def at_the_limit(study):
    longest = study.lengths.join(study.summary.select("rule", length="max_items"), on=["rule", "length"])
    return longest.select("rule", "length", "share").sort("share", descending=True)


@register("long_tests", applies=lambda study: at_the_limit(study).height, tables={"long_tests": at_the_limit})
def long_tests(study):
    table = at_the_limit(study)
    shown = study.display(table, ["length", "share"])

    def figure():
        panels = Panels(["Tests at the limit"], rows=table["rule"].to_list())
        panels.axes[0].barh(range(table.height), table["share"])
        return panels

    finding = f"Under {table['rule'][0]}, {table['share'][0]:.0%} of tests run to the limit."
    yield Section("Long tests", finding=finding, tables=[shown], digests=[shown], figures=[figure])

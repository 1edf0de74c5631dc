"""The tables and figures that each command can write, so that --out is checked before the run."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stopwise.design.design import Design


class Contents(NamedTuple):
    tables: Sequence[str] = ()
    figures: Sequence[str] = ()


# As in report/rule_figures.py, which is too heavy to import before a run.
_MOST_IN_PANEL, _MOST_IN_TRAIT_REASONS, _MOST_DRAWN, _LONGEST_LINE_UP = 8, 12, 72, 7
_MEASURES = ("mae", "bias", "ppv", "tpr", "fpr")
_COMPARISON_FIGURES = (
    "frontier",
    "information",
    "by_theta",
    "reasons",
    "curtailment",
    "decisions",
    "screening",
    "exposure",
    "paths",
)

CALIBRATION = Contents(
    (
        *("items", "findings", "counts", "population", "groups", "correlations"),
        *("item_fit", "curves", "dependence", "dimension", "dif", "drift"),
    ),
    ("item_fit", "dif", "drift"),
)
FORECASTS = Contents(
    ("overall", "by_position", "se_distribution", "calibration"), ("final_se", *_MEASURES, "npv", "calibration")
)
REPLICATIONS = {
    "babcock-weiss-2012": Contents(
        ("agreement", "cells", "overall", "by_theta"), ("agreement", *(f"figure_{number}" for number in range(1, 6)))
    ),
    "tai-2025": Contents(
        ("agreement", "cells", "conditions", "reductions", "final_se"),
        ("agreement", "figure_1", "final_se", *_MEASURES),
    ),
}


def of_comparison(
    design: "Design",
    keep_tests: bool = False,
    by: bool = False,
    forms: bool = False,
    change: bool = False,
    rules: int = 1,
) -> Contents:
    """`rules` counts those that are named, short forms among them."""
    traits = design.planner.traits
    several = traits is not None and len(traits.names) > 1
    of_traits = [*(["reasons_by_trait"] if traits else []), *(["by_gap"] if several else [])]
    optional = {
        "by_trait": traits is not None,
        "compliance": design.planner.constraints is not None,
        "content": design.settings.content,
        "pretest": len(design.settings.pretest),
        "tests": keep_tests,
        "by_group": by,
        "short_forms": forms,
        "sum_scores": forms,
    }
    asked_for = {"traits": several, "by_group": by, "change": change}
    asked_for["exposure_by_theta"] = design.settings.exposure is not None
    figures = [*_COMPARISON_FIGURES, *of_traits, *filter(asked_for.get, asked_for)]
    return Contents(
        [
            "summary",
            "by_theta",
            "reasons",
            "lengths",
            "exposure",
            "overlap",
            "exposure_by_theta",
            "screening",
            *filter(optional.get, optional),
            *of_traits,
        ],
        [*figures, *_continuations(figures, rules + (_LONGEST_LINE_UP if forms else 0), several)],
    )


def _continuations(figures: list[str], rules: int, several_traits: bool) -> list[str]:
    """Every name that figures of so many rules could take. Those of several traits are continued soonest."""
    parts = math.ceil(min(rules, _MOST_DRAWN) / (_MOST_IN_PANEL if several_traits else _MOST_IN_TRAIT_REASONS))
    return [f"{name}_{number}" for name in figures if name != "information" for number in range(2, parts + 1)]


def of_tuning(design: "Design") -> Contents:
    tables, figures = of_comparison(design)
    return Contents(["checks", "frontier", "candidates", "shortlist", *tables], ["search", *figures])

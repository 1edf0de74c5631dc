"""The user's own terms for a study's numbers: the reporting scale, and the names of the sides of the cuts.

Frames stay in theta. A number is converted only as it is written for a reader, and then always with its unit.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from stopwise.engine.plan import Plan
from stopwise.scale import T_SCORE, THETA, Scale, Unit
from stopwise.simulation.metrics.columns import METRICS

SHARES = {"max_exposure", "overlap", "met", "share", "target", "within", "fpr", "tpr", "base_rate"}
SHARES |= {name for name, metric in METRICS.items() if metric.share}
_HEADINGS = {
    "se": "SE",
    "max_exposure": "highest exposure",
    "within": "within range",
    "rmse_across": "worst RMSE",
    "reliability_across": "worst reliability",
    "reachable_se": "reachable SE",
    "worst_se": "worst SE",
}
_HEADINGS |= {name: metric.label for name, metric in METRICS.items()}
_UNITS = {name: metric.unit for name, metric in METRICS.items()}
_UNITS |= dict.fromkeys(("rmse_across", "reachable_se", "worst_se"), "distance")


@dataclass(frozen=True)
class Terms:
    scale: Scale = THETA
    sides: tuple[str, ...] = ()

    @property
    def scaled(self) -> bool:
        return self.scale != THETA

    @property
    def score(self) -> str:
        """What a place on the scale is called."""
        return {THETA: "theta", T_SCORE: "T-score"}.get(self.scale, "score")

    @property
    def note(self) -> str:
        """Which numbers are in which unit, if there are two."""
        if not self.scaled:
            return ""
        return f"Numbers marked{self.marked('')} use {self.scale.definition}. Rules are written in theta."

    def marked(self, label: str) -> str:
        """The label of a column or an axis of numbers on the reporting scale."""
        if not self.scaled:
            return label
        return f"{label} ({'T' if self.scale == T_SCORE else 'points'})"

    def unit(self, name: str) -> Unit | None:
        """Of a metric that is shown on the reporting scale."""
        return _UNITS.get(name) if self.scaled else None

    def label(self, name: str) -> str:
        """A column's heading."""
        label = (_HEADINGS | self._of_decisions()).get(name, name.replace("_", " "))
        return self.marked(label) if self.unit(name) else label

    def title(self, name: str) -> str:
        label = self.label(name)
        return label[0].upper() + label[1:]

    def _of_decisions(self) -> dict[str, str]:
        if len(self.sides) < 2:
            return {}
        low, high, *more = self.sides
        if more:
            return {"passed": f"placed above {low}", "false_pass": "placed too high", "false_fail": "placed too low"}
        return {"passed": f"called {high}", "false_pass": f"wrongly {high}", "false_fail": f"wrongly {low}"}

    def decimals(self, in_theta: int) -> int:
        """As many as keep the same precision."""
        return max(in_theta - round(math.log10(self.scale.sd)), 0)

    def number(self, distance: float) -> str:
        return f"{self.scale.sd * distance:z.{self.decimals(3)}f}"

    def distance(self, distance: float) -> str:
        return self.number(distance) + (f" {self.score} points" if self.scaled else "")

    def setting(self, distance: float) -> str:
        """A distance that the user gave in theta, such as a target SE."""
        if not self.scaled:
            return f"{distance:g}"
        return f"{distance:g} in theta ({self.scale.sd * distance:g} {self.score} points)"

    def place(self, theta: float) -> str:
        return f"{self.score} {self.scale.of(theta, 'place'):g}"

    def cut(self, theta: float) -> str:
        """A place that the user gave in theta."""
        return self.place(theta) + (f" (theta {theta:g})" if self.scaled else "")


PLAIN = Terms()


class Wording(NamedTuple):
    """What a sentence says differently of several traits."""

    trait: str = ""
    counted: str = "people"
    of_scores: str = ""
    for_each: str = ""
    on_every: str = ""
    by_the_worst: str = ""
    overall: str = "The"
    limit: str = "{} items"
    errs_more: str = ""
    about_errors: tuple[str, ...] = ()

    def on(self, trait: str) -> str:
        return self.trait.format(trait)


OF_ONE_TRAIT = Wording()
OF_SEVERAL_TRAITS = Wording(
    " on {}",
    "scores",
    " of scores",
    " for each trait",
    ", on every trait,",
    ", by the worst trait",
    "Over all traits, the",
    "the limits on length",
    "errs more on {}",
    ("Errors are means over the {} traits.",),
)
OF_AN_OVERALL = Wording(" on {}", of_scores=" of overall scores", about_errors=("Errors are the overall score's.",))


def wording_for(plan: Plan) -> Wording:
    return OF_AN_OVERALL if plan.estimator.overall else OF_SEVERAL_TRAITS if len(plan.scores) > 1 else OF_ONE_TRAIT

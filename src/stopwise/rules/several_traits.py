"""Rules for several traits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Mask
from stopwise.engine.joint_trace import JointTrace
from stopwise.engine.trace import Trace
from stopwise.errors import RuleError
from stopwise.rules.base import Rule
from stopwise.rules.curtailment import Curtail, CurtailClt
from stopwise.rules.decisions import Sprt
from stopwise.rules.length import Items
from stopwise.rules.memory import Around
from stopwise.rules.precision import MinInfo, PredictedReduction, TargetRule
from stopwise.rules.text import register


@register("each")
@dataclass(frozen=True)
class Each(Around):
    """Apply a rule to each trait's own estimate, standard error and items, and hold when all are closed.

    A trait is closed while its rule holds, which is judged again after every answer, or once it has no item left.
    """

    joint = True
    traits: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(part.joint for part in self.rule.walk()):
            raise RuleError(f"{self.name} takes a rule for one trait, not {self.rule}.")
        if self.traits is not None:
            names = tuple(map(str, self.traits)) if isinstance(self.traits, list | tuple) else (str(self.traits),)
            object.__setattr__(self, "traits", names)

    def stops(self, trace: Trace) -> Mask:
        if not isinstance(trace, JointTrace):
            return self.rule.checked(trace)
        covered = [self.traits is None or name in self.traits for name in trace.measured.names]
        return np.asarray(trace.closed[:, covered].all(axis=1))


@register("separately")
class Separately(Each):
    """Like `each`, but the correlations are left out, as if each trait were a test of its own."""


class EllipseRule(TargetRule):
    """A rule that aims at an error ellipsoid of size `t`: det(V) ** (1 / 2k) over the k measured traits."""

    joint = True


@register("ellipse")
class Ellipse(EllipseRule):
    """Stop when the error ellipsoid's size is at most `t` (Wang, Weiss & Shang, 2019).

    With correlated traits that is far easier than a standard error of `t` on each.
    """

    def stops(self, trace: Trace) -> Mask:
        return trace.ellipse <= self.t


@register("curtail_ellipse")
class CurtailEllipse(Curtail, EllipseRule):
    """Stop when the chance that the ellipsoid still gets that small is below `risk`."""


def aims_at_overall(rule: Rule) -> bool:
    """Whether a rule would stop on an overall score. Counts of items do, unless they only limit a rule for traits."""
    leaves = [part for part in rule.walk(into_traits=False) if part.joint or not part.parts]
    return not any(part.joint for part in leaves) or not all(part.joint or isinstance(part, Items) for part in leaves)


def needs_own_items(rule: Rule) -> bool:
    """Whether any part outside `each` weighs the likelihood or information of one trait, which a sum has not."""
    return any(isinstance(part, Sprt | MinInfo | PredictedReduction | CurtailClt) for part in rule.walk(False))


@dataclass(frozen=True)
class Never(Rule):
    """Stands in for the rule of a trait that no `each` covers. Only its limits close it."""

    def stops(self, trace: Trace) -> Mask:
        return np.zeros(len(trace), np.bool_)

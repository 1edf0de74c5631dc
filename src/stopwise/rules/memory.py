"""Remembering that a rule has held."""

from dataclasses import dataclass

from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.text import as_rule, register


@dataclass(frozen=True)
class Around(Rule):
    """A rule that takes another, which may be given as text."""

    rule: Rule

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", as_rule(self.rule))

    @property
    def parts(self) -> tuple[Rule, ...]:
        return (self.rule,)


@register("once")
class Once(Around):
    """Holds if `rule` has held at any item so far, before `min_items` too."""

    remembers = True

    def stops(self, trace: Trace) -> Mask:
        return trace.latch(id(self), self.rule.checked)

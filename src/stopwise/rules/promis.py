"""The stopping rules that HealthMeasures uses for PROMIS. They are meant for EAP scores."""

from dataclasses import dataclass
from functools import cached_property

from stopwise._calls import parameter
from stopwise._checks import choice
from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.change import SeChange
from stopwise.rules.length import AllHighest, AllLowest, Items
from stopwise.rules.precision import StandardError
from stopwise.rules.text import register


@dataclass(frozen=True)
class Preset(Rule):
    @property
    def definition(self) -> Rule:
        raise NotImplementedError

    @property
    def parts(self) -> tuple[Rule, ...]:
        return (self.definition,)

    @property
    def reasons(self) -> tuple[Rule, ...]:
        return self.definition.reasons

    def stops(self, trace: Trace) -> Mask:
        return self.definition.stops(trace)


@register("promis_standard")
class PromisStandard(Preset):
    """Adults: 4 to 12 items, until the SE is .3."""

    definition = (Items(4) & StandardError(0.3)) | Items(12)


@register("promis_recommended")
class PromisRecommended(Preset):
    """Adults: 4 to 8 items, until the SE is .3 or changes by less than .01."""

    definition = (Items(4) & StandardError(0.3)) | (Items(4) & SeChange(0.01)) | Items(8)


@register("promis_screener")
@dataclass(frozen=True)
class PromisScreener(Preset):
    """As recommended, but a first answer at the `healthy` extreme, `lowest` or `highest`, ends the test."""

    healthy: str = parameter(choice, "lowest", choices=("lowest", "highest"))

    @cached_property
    def definition(self) -> Rule:
        return (AllLowest(1) if self.healthy == "lowest" else AllHighest(1)) | PromisRecommended()


@register("promis_pediatric")
class PromisPediatric(Preset):
    """Children: 5 to 12 items, until the SE is .4."""

    definition = (Items(5) & StandardError(0.4)) | Items(12)

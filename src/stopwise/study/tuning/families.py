"""The families of rules that `tune` searches."""

from collections.abc import Callable
from dataclasses import dataclass

from stopwise import rules
from stopwise.rules import Rule, se


@dataclass(frozen=True)
class Family:
    """Rules that differ in one threshold: a standard error, or a pass/fail rule's error rate.

    Attributes:
        step: The coarse search's spacing of thresholds, on a log scale.
    """

    rule: Callable[[float], Rule]
    step: float = 0.1


def _or_giving_up(rule: Rule) -> Family:
    return Family(lambda t: se(t) | rule)


def _predicted(hypo: float) -> Family:
    return Family(lambda t: rules.pser(t, hypo))


def _curtailed(risk: float) -> Family:
    return Family(lambda t: se(t) | rules.curtail(t, risk))


PLAIN = Family(se)
PRECISION_FAMILIES = (
    PLAIN,
    *(_or_giving_up(rules.min_info(x)) for x in (0.1, 0.3)),
    _or_giving_up(rules.theta_change(0.02, times=2)),
    *(_or_giving_up(rules.se_change(x, times=2)) for x in (0.004, 0.01)),
    *map(_predicted, (0.002, 0.005, 0.01)),
)
CURTAILED_FAMILIES = tuple(map(_curtailed, (0.05, 0.25)))


def decision_families(cuts: tuple[float, ...], curtailed: bool = True) -> list[Family]:
    def sequential(delta: float) -> list[Callable[[float], Rule]]:
        def plain(rate: float) -> Rule:
            return rules.sprt(cuts, delta, rate, rate)

        def with_curtailment(rate: float) -> Rule:
            return plain(rate) | rules.curtail_decision(cuts, delta, rate, rate)

        return [plain, with_curtailment] if curtailed else [plain]

    makers: list[Callable[[float], Rule]] = [
        lambda rate: rules.interval(cuts, round(1 - 2 * rate, 6)),
        lambda rate: rules.glr(cuts, 0.1, rate, rate),
    ]
    return [Family(rule, step=0.5) for rule in makers + sequential(0.2) + sequential(0.4)]

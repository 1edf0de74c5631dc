"""The rules that are compared when the user names none, and the tests of fixed length that they are held against."""

from contextlib import suppress

from stopwise import rules
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.irt.traits import Traits
from stopwise.rules import Rule, se
from stopwise.rules.several_traits import needs_own_items
from stopwise.simulation.metrics.columns import metrics_of
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Sums, Workers

DEFAULT_TARGET = 0.3
_DELTA = 0.2


def target_of(design: Design, given: float | str | None) -> float:
    """The target SE in theta: the one given, or else the design's own, or else the usual one."""
    return design._scale_check.distance("target", given) or design._unfitted.stopping.target or DEFAULT_TARGET


def line_up(target: float, cuts: tuple[float, ...], traits: Traits | None, overall: bool) -> list[Rule]:
    if overall:
        return [rule for rule in _for_one_trait(target, cuts) if not needs_own_items(rule)]
    if traits is None:
        return _for_one_trait(target, cuts)
    # Each rule takes a pass of its own, so there are fewer. They stand beside separate tests, where there are such.
    reached = se(target)
    joint = _for_one_trait(target, cuts)[:3] if cuts else [reached, reached | rules.curtail(target), rules.pser(target)]
    return [rules.separately(reached), *joint] if traits.is_battery else joint


def for_follow_ups(target: float) -> list[Rule]:
    return [rules.reliable_change(), rules.reliable_change() | se(target), se(target)]


def _for_one_trait(target: float, cuts: tuple[float, ...]) -> list[Rule]:
    """The target SE alone and with each way of giving up on it; with cuts, the pass/fail rules."""
    reached = se(target)
    if cuts:
        sprt = rules.sprt(cuts, _DELTA)
        return [
            reached,
            rules.interval(cuts),
            sprt,
            rules.glr(cuts, _DELTA),
            sprt | rules.curtail_decision(cuts, _DELTA),
        ]
    giving_up = [
        rules.curtail(target),
        rules.curtail_clt(target),
        rules.min_info(0.1),
        rules.theta_change(0.02, times=2),
        rules.se_change(0.01),
    ]
    return [reached, *(reached | each for each in giving_up), rules.pser(target)]


def twins_of(design: Design, arms: list[Arm], sums: list[Sums], pool: Workers) -> tuple[dict[str, str], list[Arm]]:
    """The fixed length nearest each rule's mean length, and the arms of those that are possible."""
    lengths = [typical_length(design, each) for each in sums]
    possible = {n: arm for n in sorted(set(lengths)) if (arm := of_fixed_length(design, n, pool))}
    pairs = zip(arms, lengths, strict=True)
    return {arm.name: possible[n].name for arm, n in pairs if n in possible}, list(possible.values())


def typical_length(design: Design, sums: Sums) -> int:
    """In scored items, as a rule counts them."""
    return max(1, round(metrics_of(sums, [])["mean_length"][-1]) - len(design._unfitted.plan.unscored_always))


def of_fixed_length(design: Design, length: int, pool: Workers) -> Arm | None:
    """None where the limits or the blueprint allow no test of just that length."""
    with suppress(DesignError):
        return design._arm(rules.items(length), pool)
    return None

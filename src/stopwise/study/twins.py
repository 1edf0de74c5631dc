"""The adaptive tests of fixed length that a line-up of rules is held against."""

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.rules import items
from stopwise.simulation.metrics.columns import metrics_of
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Sums, Workers


def twins_of(design: Design, arms: list[Arm], sums: list[Sums], pool: Workers) -> tuple[dict[str, str], list[Arm]]:
    """The fixed length nearest each rule's mean length, and the arms of those that are possible."""
    lengths = {
        str(arm.stopping.rule): max(1, round(metrics_of(each)["mean_length"][-1]))
        for arm, each in zip(arms, sums, strict=True)
    }
    twin_arms = {length: _twin(design, length, pool) for length in sorted(set(lengths.values()))}
    twins = {rule: str(items(length)) for rule, length in lengths.items() if twin_arms[length]}
    return twins, [arm for arm in twin_arms.values() if arm]


def _twin(design: Design, length: int, pool: Workers) -> Arm | None:
    """None where the limits or the blueprint allow no test of just that length."""
    try:
        return design._arm(items(length), pool)
    except DesignError:
        return None

"""A design's alerts: the check that each one can fire, and the rule by which it does."""

from collections.abc import Iterable, Mapping
from typing import Any

from stopwise.design.settings import Settings
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.irt.estimators.base import OVERALL
from stopwise.result import Result
from stopwise.scale import FAR_THETA, Scale
from stopwise.session import Event


class Alerts:
    def __init__(self, settings: Settings, plan: Plan, scale: Scale) -> None:
        self._alerts = settings.delivery.alerts
        self._answers: dict[str, set[tuple[str, int]]] = {}
        for alert in self._alerts:
            try:
                if "item" in alert:
                    self._answers[alert["name"]] = _answers_named(alert, plan)
                else:
                    _check_scores(alert, plan, scale)
            except DesignError as error:
                raise DesignError(f"The alert {alert['name']} {error}") from None

    def raised(self, events: Iterable[Event], result: Result | None) -> list[str]:
        """Their names, given all that ever happened. An incomplete test is judged by the score that it has."""
        given = {(event.item, event.category) for event in events if event.kind == "answer"}

        def fires(alert: Mapping[str, Any]) -> bool:
            if "item" in alert:
                return not given.isdisjoint(self._answers[alert["name"]])
            score = result and result.traits.get(alert.get("trait", ""), result).score
            return score is not None and not alert.get("score_below", score) <= score <= alert.get("score_above", score)

        return [alert["name"] for alert in self._alerts if fires(alert)]


def _answers_named(alert: Mapping[str, Any], plan: Plan) -> set[tuple[str, int]]:
    """As the item and a category, which are the same in every language."""
    if alert["item"] not in plan.always:
        raise DesignError(f"names {alert['item']}, which might not be asked. List it in always.")
    item = plan.bank.item(alert["item"])
    if item.key is not None:
        raise DesignError(f"names {item.id}, which has a key, so it would give the right answer away.")
    if unknown := [option for option in alert["options"] if option not in item.texts]:
        raise DesignError(f"names the option {unknown[0]!r}, but {item.id} has {' | '.join(item.texts)}.")
    return {(item.id, item.category(place)) for place, text in enumerate(item.texts) if text in alert["options"]}


def _check_scores(alert: Mapping[str, Any], plan: Plan, scale: Scale) -> None:
    whole_test = [None] if len(plan.scores) == 1 or OVERALL in plan.scores else []
    if alert.get("trait") not in [*plan.scores, *whole_test]:
        raise DesignError(f"needs one of these as its trait: {', '.join(plan.scores)}.")
    low, high = plan.estimator.theta_range
    for score in (alert[side] for side in ("score_above", "score_below") if side in alert):
        theta = scale.theta_of(score)
        if not low < theta < high or abs(score) < FAR_THETA < abs(theta):
            raise DesignError(f"names the score {score:g}, which is theta {theta:g}. Scores are read as {scale}.")

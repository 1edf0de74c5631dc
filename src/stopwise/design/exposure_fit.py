"""Fitted exposure parameters, and the fingerprint that ties them to the settings that they were fitted under."""

import hashlib
import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field

from stopwise.engine.selectors.registry import SELECTORS, FunctionSelector
from stopwise.engine.selectors.several_traits import SeveralTraits
from stopwise.rules import Rule
from stopwise.simulation.exposure.fitting import Admission
from stopwise.simulation.population import Population
from stopwise.simulation.run import Arm


@dataclass(frozen=True)
class Fit:
    """Parameters for one rule. Those of a design file whose settings have changed since are None."""

    rule: Rule
    admission: Admission | None
    saved: bool = False


class SavedFit(BaseModel, extra="forbid", strict=True):
    """`[exposure_fit]` in a design file. The checksum shows whether the chances, by item, have been edited since."""

    fingerprint: str
    checksum: str = ""
    admission: dict[str, Annotated[float, Field(gt=0, le=1)]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(arm: Arm, population: Population) -> str:
    """Design files hold this, so it must not change. Add a new setting only where it differs from its default."""
    plan, estimator = arm.plan, arm.plan.estimator
    settings: dict[str, Any] = {
        "bank": plan.bank.fingerprint,
        "stop": str(arm.stopping.rule),
        "min_items": arm.stopping.min_items,
        "max_items": plan.max_items,
        "estimator": estimator.method,
        "standard_error": estimator.standard_error,
        "ml_fallback": estimator.fallback,
        "prior": estimator.prior,
        "theta_range": estimator.theta_range,
        "start_theta": estimator.start,
        "selector": selector_name(arm),
        "cuts": plan.cuts,
        "first_items": plan.first_items,
        "quadrature": plan.quadrature,
        "exposure": str(plan.exposure),
        "content": plan.content and (plan.content.shares, plan.content.area_of_item),
        "enemies": plan.enemies and plan.enemies.groups,
        "pretest": plan.pretest and plan.pretest.items,
        "blueprint": plan.blueprint and plan.blueprint.fingerprint,
        "population": repr(population),
    }
    if measured := plan.measured:
        settings["traits"] = (measured.traits, measured.fewest, measured.most, measured.together)
    if plan.spread:
        settings["spread"] = plan.spread.fingerprint
    if estimator.overall:
        settings["overall"] = estimator.overall
    return digest(settings)


def selector_name(arm: Arm) -> str:
    selector = arm.plan.selector
    if isinstance(selector, SeveralTraits):
        return "determinant" if selector.determinant else "info"
    if isinstance(selector, FunctionSelector):
        return f"{selector.label}{list(selector.arguments)}"
    return next(
        name for name, maker in SELECTORS.items() if not hasattr(maker, "__signature__") and maker() == selector
    )

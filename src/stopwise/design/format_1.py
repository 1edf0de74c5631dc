"""The fingerprint under which Stopwise 0.1 saved exposure parameters. Files hold it, so this text never changes."""

import hashlib
from typing import Any

from stopwise.design.exposure_fit import selector_name
from stopwise.irt.estimators.base import Estimator
from stopwise.simulation.population import Population
from stopwise.simulation.run import Arm

_SELECTORS = {
    "info": "Information()",
    "mlwi": "WeightedInformation(uses_prior=False)",
    "mpwi": "WeightedInformation(uses_prior=True)",
    "mei": "ExpectedInformation()",
    "mepv": "PosteriorVariance()",
    "kl": "Divergence(uses_prior=False)",
    "klp": "Divergence(uses_prior=True)",
    "difficulty": "Difficulty()",
    "random": "Chance()",
    "cut": "InformationAtCut()",
}


def fingerprint_0_1(arm: Arm, population: Population) -> str:
    plan, rule = arm.plan, arm.stopping.rule
    lottery = "Eligibility" if plan.exposure.name == "eligibility" else "SympsonHetter"
    # That release had no bands, so none of its fits is one for a cap within them.
    of_cap = "cap bands" if getattr(plan.exposure, "bands", ()) else "cap"
    described = (
        f"Plan(estimator={_estimator(plan.estimator)}, selector={_SELECTORS.get(selector_name(arm))}, "
        f"max_items={plan.max_items}, final_estimator={_estimator(plan.final_estimator)}, "
        f"first_items={plan.first_items}, quadrature={plan.quadrature}, cuts={plan.cuts}, "
        f"exposure={_call(lottery, plan.exposure, of_cap)}, "
        f"content={_call('ContentShares', plan.content, 'areas shares area_of_item')}, "
        f"enemies={_call('Enemies', plan.enemies, 'groups bank_size')}, "
        f"pretest={_call('Pretest', plan.pretest, 'items count')}, "
        f"blueprint={plan.blueprint and f'Blueprint({plan.blueprint.fingerprint})'})"
    )
    identity = str(rule) + "".join(_code_of(getattr(part, "function", part.stops)) for part in rule.walk())
    text = f"(1, {plan.bank.fingerprint!r}, {described}, {identity!r}, {arm.stopping.min_items}, {population!r})"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _call(name: str, value: object, fields: str) -> str:
    if value is None:
        return "None"
    return f"{name}({', '.join(f'{field}={getattr(value, field)!r}' for field in fields.split())})"


def _estimator(estimator: Estimator | None) -> str:
    fields = "method prior theta_range standard_error fallback start length"
    return _call("Estimator", estimator, fields).replace("(", "(bank=, ", 1)


def _code_of(function: Any) -> str:
    if getattr(function, "__module__", "stopwise.").startswith("stopwise.") or not hasattr(function, "__code__"):
        return ""
    code, enclosed = function.__code__, [cell.cell_contents for cell in function.__closure__ or ()]
    values = (*code.co_consts, *enclosed, *(function.__defaults__ or ()), *map(function.__globals__.get, code.co_names))
    return repr((code.co_code, code.co_names, [value for value in values if isinstance(value, int | float | str)]))

"""Design files and snapshots of format 1, which Stopwise 0.1 and 0.2 wrote. Nothing else knows what they meant."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from stopwise.design.exposure_fit import SavedFit, digest, fingerprint, selector_name
from stopwise.design.kind import goes_back
from stopwise.design.left_out import bank_in_use
from stopwise.design.planner import Planner
from stopwise.design.settings import Settings
from stopwise.design.trait_planner import is_exam
from stopwise.errors import UnsettledError
from stopwise.files.advice import added
from stopwise.irt.bank import Bank
from stopwise.irt.dependence import has_depends
from stopwise.irt.estimators.base import Estimator
from stopwise.simulation.population import Population, as_population
from stopwise.simulation.run import Arm
from stopwise.spelling import in_python

# What a file stood for, by words of the question that its bank leaves open. A test holds each to its question.
_IMPLIED: dict[str, dict[str, Any]] = {
    "there is one within the brackets": {"bars": "separators"},
    "but also the letter of option": {"keys": "text"},
    "the slopes of nominal items' categories": {"model": "nominal"},
    "PARSCALE's model code [24],": {"form": "minus"},
    "of partial credit items without a d0": {"form": "intercept"},
    "has mirt's headings but": {"D": 1},
    "Without it the items have no": {},
    "the column (log)?S looks like the asymmetry": {"ignore": ["logS", "S"]},
}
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


def upgraded(
    read: Callable[..., Bank],
    options: dict[str, Any],
    settings: Settings,
    fit: SavedFit | None = None,
    stored: bool = False,
) -> tuple[Bank, Settings, SavedFit | None]:
    """The bank, settings and exposure fit that say the same in format 2. Tests under way depend on that meaning.

    Args:
        read: Reads the bank, with `options` and any answers that format 1 implied.
    """
    bank = bank_in_use(_bank(read, options), settings)
    stated = settings.items_per_trait if bank.structure else settings.min_items
    # Only a bank of nothing but right/wrong items had an exam's lengths. Limits by name may omit a trait.
    if (stated is None or isinstance(stated, Mapping)) and is_exam(bank, "questionnaire") != is_exam(bank):
        settings = replace(settings, mixed_bank=settings.mixed_bank or "questionnaire")
    if bank.structure and settings.sides:
        settings = replace(settings, same_direction=True)
    if has_depends(bank):  # The column was an attribute like any other.
        settings = replace(settings, spread=settings.spread or "no")
    if settings.delivery.go_back is None and goes_back(bank, settings):
        settings = replace(settings, delivery=replace(settings.delivery, go_back=False))
    if fit and not fit.checksum and not stored:
        fit.checksum = digest(fit.admission)
        arm, population = Planner(bank, settings).arm(settings.rule), as_population(settings.population)
        if fit.fingerprint == _first_fingerprint(arm, population):
            fit.fingerprint = fingerprint(arm, population)
    return bank, settings, fit


def _bank(read: Callable[..., Bank], options: dict[str, Any], answered: tuple[object, ...] = ()) -> Bank:
    try:
        return read(**options)
    except UnsettledError as question:
        known = [answer for words, answer in _IMPLIED.items() if re.search(words, str(question))]
        # Any other column that was not understood was left out.
        ignoring = [dict(each.settings) for each in question.suggestions if "ignore" in each.settings]
        answer = next(iter(known + ignoring), {})
        if not answer or answer in answered:
            raise
    options = options | {name: added(options.get(name), value) for name, value in answer.items()}
    bank = _bank(read, options, (*answered, answer))
    bank.notes.insert(0, f"format 1 implies {in_python(answer)}")
    return bank


def _first_fingerprint(arm: Arm, population: Population) -> str:
    """That of Stopwise 0.1. Files hold it, so this text never changes."""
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

"""Every setting that bears on a study's results, in words for its report."""

from collections.abc import Iterable, Sequence

from stopwise.design.design import Design
from stopwise.design.planner import cases_below
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.report.core.methods import Methods
from stopwise.report.core.terms import Terms, wording_for
from stopwise.report.sections.blueprint import sentence
from stopwise.simulation.cohorts import Cohort, Sample
from stopwise.simulation.run import Arm
from stopwise.simulation.validity import Withholding
from stopwise.simulation.visits import FollowUp


def source_of_exposure_parameters(design: Design, arms: list[Arm]) -> str:
    if not isinstance(arms[0].plan.exposure, ExposureCap):
        return ""
    saved = [arm.name for arm in arms if design.has_saved_fit(arm)]
    if len(saved) == len(arms):
        return f"; exposure parameters as saved, for {design.population}"
    others = f"as saved for {saved[0]}, and otherwise " if saved else ""
    return f"; exposure parameters {others}newly fitted to {design.population}"


def methods_of(
    design: Design, who: str, seed: int | None, arms: Sequence[Arm] = (), target: float | None = None
) -> Methods:
    """With what `design.description` leaves out. `arms` are those that were run, if not the design's own alone."""
    arms, terms = arms or [design._unfitted], Terms(design.reporting_scale)
    plan, side = arms[0].plan, "below" if cases_below(design.settings) else "at or above"
    scale = (
        f"{terms.scale.definition}, for numbers marked{terms.marked('')} or called {terms.score}; others are in theta"
    )
    entries = {
        "Rules": "; ".join(dict.fromkeys(arm.name for arm in arms)),
        "Cut scores": _cuts(terms, arms),
        "Sides of the cuts": f"{', '.join(design._common_sides)}, from the lowest up" if design._common_sides else "",
        "Cases": f"{side} the cut, for sensitivity and specificity" if design.settings.screens_for else "",
        "Scoring": _scoring(design),
        "Reporting scale": scale if terms.scaled else "",
        "Content shares": _content(design, arms[0]),
        "Blueprint": _blueprint(design),
        "Always asked": ", ".join(plan.always),
        "First items": _ids(design, plan.first_items[plan.scored_always :]),
        "Enemy items": "; ".join(_ids(design, group) for group in plan.enemies.groups) if plan.enemies else "",
        "Pretest items": f"{plan.pretest.count} of {', '.join(plan.pretest.items)}" if plan.pretest else "",
        "Exposure": f"{plan.exposure}, for {design.population}" if isinstance(plan.exposure, ExposureCap) else "",
        "Target SE": terms.setting(target) if target else "",
    }
    return Methods(design.bank, design.description, {name: text for name, text in entries.items() if text}, who, seed)


def of_evidence(
    design: Design, forms: Sequence[Arm], cohort: Cohort, sample: Sample, held: Withholding | None
) -> dict[str, str]:
    """What a comparison was asked for beyond its design and rules."""
    wording = wording_for(design._unfitted.plan)
    return {
        "Short forms": "; ".join(f"{arm.stopping.rule}: {_ids(design, arm.plan.first_items)}" for arm in forms),
        "Change": cohort.description if isinstance(cohort, FollowUp) else "",
        "Validity": f"{held.count} withheld{wording.for_each}, in {len(held.people) * held.turns:,} further tests of "
        f"{len(held.people):,} people"
        if held
        else "",
        "Subgroups": ", ".join(sample.subgroups),
        "Criterion": ", ".join(name + wording.on(trait) for trait, name in sample.criteria.items()),
    }


def _ids(design: Design, places: Iterable[int]) -> str:
    return ", ".join(design.bank.ids[place] for place in places)


def _scoring(design: Design) -> str:
    estimator = design.planner.estimator
    methods = {estimator.method, design.final_estimator or estimator.method}
    errors = {"posterior SD" if method == "eap" else f"{estimator.standard_error} information" for method in methods}
    parts = [
        f"prior: {design.prior if isinstance(design.prior, str) else 'normal({:g}, {:g})'.format(*design.prior)}",
        "theta range: {:g} to {:g}".format(*estimator.theta_range),
        f"start: {estimator.start:g}",
        f"standard error: {' and '.join(sorted(errors))}",
    ]
    if estimator.method == "ml":
        parts.append(f"until answers are mixed: {estimator.fallback}")
    if design.quadrature:
        parts.append(f"quadrature points: {design.quadrature}")
    return "; ".join(parts)


def _cuts(terms: Terms, arms: Sequence[Arm]) -> str:
    """A rule may name cuts of its own, and the others then make no decision or use the design's."""
    rules_by_cuts: dict[str, list[str]] = {}
    for arm in arms:
        each = [" and ".join(map(terms.cut, own.cuts)) for own in arm.stopping.of_each_trait]
        named = (f"{own} on {name}" for name, own in zip(arm.plan.scores, each, strict=True) if own)
        rules_by_cuts.setdefault(each[0] if len(set(each)) == 1 else ", ".join(named), []).append(arm.name)
    if len(rules_by_cuts) == 1:
        return next(iter(rules_by_cuts))
    return "; ".join(f"{cuts or 'none'} for {', '.join(rules)}" for cuts, rules in rules_by_cuts.items())


def _content(design: Design, arm: Arm) -> str:
    if not (content := arm.plan.content):
        return ""
    (attribute,) = design.content
    shares = (f"{area} {100 * share:.4g}%" for area, share in zip(content.areas, content.shares, strict=True))
    return f"{attribute}: {', '.join(shares)}"


def _blueprint(design: Design) -> str:
    rows = [] if design.planner.constraints is None else design.planner.constraints.to_dicts()
    return " ".join(f"{row['label']}: {sentence(row)}" for row in rows)

"""Every setting that bears on a study's results, in words for its report."""

from collections.abc import Iterable, Sequence

from stopwise.design.design import Design
from stopwise.design.planner import cases_below
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.report.core.methods import Methods
from stopwise.report.core.terms import Terms
from stopwise.simulation.cohorts import Cohort
from stopwise.simulation.run import Arm
from stopwise.simulation.sample import Sample
from stopwise.simulation.visits import FollowUp


def methods_of(
    design: Design, who: str, seed: int | None, arms: Sequence[Arm] = (), target: float | None = None
) -> Methods:
    """`arms` are those that were run, if not the design's own alone."""
    details = settings_in_force(design, arms or [design.planner.arm(design.stop)])
    if target is not None:
        details["Target SE"] = Terms(design.reporting_scale).setting(target)
    return Methods(design.bank, design.description, details, who, seed)


def source_of_exposure_parameters(design: Design, arms: list[Arm]) -> str:
    if not isinstance(arms[0].plan.exposure, ExposureCap):
        return ""
    saved = [str(arm.stopping.rule) for arm in arms if design.has_saved_fit(arm)]
    if len(saved) == len(arms):
        return f"; exposure parameters as saved, for {design.population}"
    others = f"as saved for {saved[0]}, and otherwise " if saved else ""
    return f"; exposure parameters {others}newly fitted to {design.population}"


def settings_in_force(design: Design, arms: Sequence[Arm]) -> dict[str, str]:
    """What `design.description` leaves out or only mentions."""
    plan = arms[0].plan
    entries = {
        "Rules": "; ".join(dict.fromkeys(str(arm.stopping.rule) for arm in arms)),
        "Cut scores": _cuts(design, arms),
        "Sides of the cuts": f"{', '.join(design.settings.sides)}, from the lowest up" if design.settings.sides else "",
        "Cases": _cases(design) if design.settings.screens_for else "",
        "Scoring": _scoring(design),
        "Reporting scale": _scale(Terms(design.reporting_scale)),
        "Content shares": _content(design, arms[0]),
        "Blueprint": _blueprint(design),
        "First items": _ids(design, plan.first_items),
        "Enemy items": "; ".join(_ids(design, group) for group in plan.enemies.groups) if plan.enemies else "",
        "Pretest items": f"{plan.pretest.count} of {', '.join(plan.pretest.items)}" if plan.pretest else "",
        "Exposure": f"{plan.exposure}, for {design.population}" if isinstance(plan.exposure, ExposureCap) else "",
    }
    return {name: text for name, text in entries.items() if text}


def of_evidence(design: Design, forms: Sequence[Arm], cohort: Cohort, sample: Sample) -> dict[str, str]:
    """What a comparison was asked for beyond its design and rules."""
    several = design.planner.traits is not None
    entries = {
        "Short forms": "; ".join(f"{arm.stopping.rule}: {_ids(design, arm.plan.first_items)}" for arm in forms),
        "Change": cohort.description if isinstance(cohort, FollowUp) else "",
        "Subgroups": ", ".join(sample.subgroups),
        "Criterion": ", ".join(f"{name} for {trait}" if several else name for trait, name in sample.criteria.items()),
    }
    return {name: text for name, text in entries.items() if text}


def _scale(terms: Terms) -> str:
    if not terms.scaled:
        return ""
    return (
        f"{terms.scale.definition}, for numbers marked{terms.marked('')} or called {terms.score}; others are in theta"
    )


def _cases(design: Design) -> str:
    return f"{'below' if cases_below(design.settings) else 'at or above'} the cut, for sensitivity and specificity"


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


def _cuts(design: Design, arms: Sequence[Arm]) -> str:
    """A rule may name cuts of its own, and the others then make no decision or use the design's."""
    rules_by_cuts: dict[str, list[str]] = {}
    for arm in arms:
        rules_by_cuts.setdefault(_cuts_of_arm(design, arm), []).append(str(arm.stopping.rule))
    if len(rules_by_cuts) == 1:
        return next(iter(rules_by_cuts))
    return "; ".join(f"{cuts or 'none'} for {', '.join(rules)}" for cuts, rules in rules_by_cuts.items())


def _cuts_of_arm(design: Design, arm: Arm) -> str:
    traits = arm.stopping.traits
    if len({own.cuts for own in traits}) <= 1:
        return _on_both_scales(design, arm.stopping.cuts)
    pairs = zip(arm.plan.trait_names, traits, strict=True)
    return ", ".join(f"{_on_both_scales(design, own.cuts)} on {name}" for name, own in pairs if own.cuts)


def _on_both_scales(design: Design, cuts: tuple[float, ...]) -> str:
    if not design.scale:
        return " and ".join(f"theta {cut:g}" for cut in cuts)
    mean, sd = design.scale
    return " and ".join(f"theta {cut:g} (score {mean + sd * cut:g})" for cut in cuts)


def _content(design: Design, arm: Arm) -> str:
    if not (content := arm.plan.content):
        return ""
    (attribute,) = design.content
    shares = (f"{area} {100 * share:.4g}%" for area, share in zip(content.areas, content.shares, strict=True))
    return f"{attribute}: {', '.join(shares)}"


def _blueprint(design: Design) -> str:
    if design.planner.constraints is None:
        return ""
    described = []
    for row in design.planner.constraints.iter_rows(named=True):
        words = [row[name] for name in ("type", "what", "condition") if row[name]]
        bounds = [
            f"{word} {row[name]:g}" for word, name in (("at least", "lb"), ("at most", "ub")) if row[name] is not None
        ]
        described.append(f"{row['label']}: {', '.join(words + bounds)}")
    return "; ".join(described)

"""From a user's settings and a rule to what the engine runs. Every conflict is refused here, before any test."""

import math
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stopwise import _calls
from stopwise._checks import number, pair
from stopwise._settings import made
from stopwise.design import item_settings
from stopwise.design.left_out import left_out_of, requirements_within, whole_of
from stopwise.design.settings import Settings
from stopwise.design.trait_planner import (
    TraitPlanner,
    default_lengths,
    for_several_traits,
    joint_rule,
    named_lengths,
    outer_parts,
    refuse_trait_settings,
)
from stopwise.design.traits import traits_of
from stopwise.engine import itemsets
from stopwise.engine.constraints.blueprint.requirements import Requirements
from stopwise.engine.constraints.exposure import parse_exposure
from stopwise.engine.measured import Measured
from stopwise.engine.plan import Plan
from stopwise.engine.selectors.information import InformationAtCut
from stopwise.engine.selectors.registry import parse_selector
from stopwise.errors import DesignError
from stopwise.files.constraints import read_constraints
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.estimators.joint import JOINT_ESTIMATORS, JointEstimator
from stopwise.rules import Rule
from stopwise.rules.decisions import DecisionRule, checked_cuts
from stopwise.rules.length import Items, ceiling_of
from stopwise.rules.monitor import Stopping
from stopwise.rules.promis import Preset
from stopwise.rules.several_traits import aims_at_overall
from stopwise.rules.text import as_rule
from stopwise.scale import THETA, Scale
from stopwise.simulation.population import DISTRIBUTIONS, FURTHEST_THETA, Normal, Uniform
from stopwise.simulation.run import Arm
from stopwise.spelling import spelled

DEFAULT_MAX_ITEMS = 30


def reporting_scale(settings: Settings) -> Scale:
    return THETA if settings.scale is None else Scale(*settings.scale)


def checked_settings(given: dict[str, Any]) -> Settings:
    """With the rule parsed, and points converted once and for all, so that another scale never moves a cut."""
    settings = made(Settings, "Design", given)
    scale, stop = reporting_scale(settings), settings.stop
    return replace(
        settings, stop=None if stop is None else as_rule(stop, scale), cuts=scale.read(settings.cuts, "place")
    )


def cases_below(settings: Settings) -> bool:
    """Whether a screening looks for those below the cut."""
    if settings.screens_for is None:
        return False
    ends = {"above": False, "below": True}
    if settings.sides:
        ends |= {settings.sides[-1].casefold(): False, settings.sides[0].casefold(): True}
    wanted = str(settings.screens_for).strip().casefold()
    if wanted not in ends:
        raise DesignError(f"{spelled('screens_for')} must be one of {', '.join(ends)}, not {settings.screens_for!r}.")
    return ends[wanted]


def named_cuts(rule: Rule | None, settings: Settings) -> set[tuple[float, ...]]:
    """Those that take the place of the setting `cuts`. Beside an overall score, no trait's own do."""
    parts = () if rule is None else rule.walk(into_traits=settings.overall is None)
    return {part.cuts for part in parts if isinstance(part, DecisionRule)}


def make_estimator(bank: Bank, settings: Settings) -> Estimator:
    low, high = settings.theta_range
    number("The low end of theta_range", low, least=-FURTHEST_THETA)
    number("The high end of theta_range", high, least=low + 0.1, most=FURTHEST_THETA)
    if isinstance(settings.prior, str):
        prior = _calls.parse(settings.prior, "prior", DISTRIBUTIONS, "normal(0, 1)")
    else:
        prior = Normal(*pair("prior", settings.prior))
    if isinstance(prior, Uniform):
        low, high = max(low, prior.low), min(high, prior.high)
    mean, precision = (float(prior.mean), prior.sd**-2.0) if isinstance(prior, Normal) else ((low + high) / 2, 0.0)
    if high - low < 0.1:
        raise DesignError(f"The prior {prior} leaves no room within theta_range.")
    start = min(max(mean, low), high) if settings.start_theta is None else settings.start_theta
    start = number("start_theta", start, least=low, most=high)
    if bank.structure and (not precision or {settings.estimator, settings.final_estimator} - {*JOINT_ESTIMATORS, None}):
        raise DesignError("Several traits are scored by eap or map, under a normal prior.")
    return (JointEstimator if bank.structure else Estimator)(
        bank,
        settings.estimator,
        (mean, precision),
        (float(low), float(high)),
        settings.standard_error,
        settings.ml_fallback,
        start,
    )


class Planner:
    """Checks the settings once, and then gives the arm for any rule.

    Attributes:
        usable: How many items can be scored.
        fixed_length: The length, if the blueprint fixes it.
    """

    def __init__(self, bank: Bank, settings: Settings, constraints: pl.DataFrame | None = None) -> None:
        self.bank, self.settings = bank, settings
        self.estimator = make_estimator(bank, settings)
        self.cuts = () if settings.cuts is None else checked_cuts(settings.cuts)
        if constraints is None and settings.blueprint is not None:
            constraints = read_constraints(settings.blueprint)
        self.constraints = constraints
        self._plans: dict[tuple[Any, ...], Plan] = {}
        selector = parse_selector(settings.selector)
        self._always = always = item_settings.scored_always(bank, settings)
        first_items = bank.indexes(settings.first_items, "first_items").tolist()
        self._template = Plan(
            estimator=self.estimator,
            selector=for_several_traits(selector, settings.selector) if bank.structure else selector,
            max_items=DEFAULT_MAX_ITEMS,
            spread=item_settings.spread_of(bank, settings.spread),
            always=tuple(settings.always),
            first_items=(*always, *(item for item in first_items if item not in always)),
            quadrature=settings.quadrature,
            exposure=parse_exposure(settings.exposure and str(settings.exposure)),
            content=item_settings.content_shares(bank, settings.content, whole_of(bank)),
            enemies=item_settings.enemy_groups(bank, settings.enemies, set(left_out_of(bank))),
            pretest=item_settings.pretest_items(bank, settings.pretest, settings.pretest_count),
        )
        self._cases_below = cases_below(settings)
        item_settings.check_first_items(self._template)
        scored = ~itemsets.unpacked(self._template.unscored, len(bank))[0]
        self.usable = int(scored.sum())
        if not self.usable:
            raise DesignError("Every item is a pretest item, so nothing could be scored.")
        self.traits = TraitPlanner(bank, settings, scored) if bank.structure else None
        if settings.traits_together and (constraints is not None or settings.content or settings.first_items):
            raise DesignError(
                f"{spelled('traits_together')} cannot be combined with a blueprint, content or first items."
            )
        self.requirements = None if constraints is None else self._requirements(constraints)
        low, high = self.requirements.length if self.requirements else (0, math.inf)
        self._blueprint_length = math.ceil(low) or None, int(high) if high < math.inf else None
        self.fixed_length = int(low) if low == high else None

    def _requirements(self, constraints: pl.DataFrame) -> Requirements:
        if self._template.content:
            raise DesignError("content cannot be combined with a blueprint. Put the shares in the blueprint as counts.")
        asked, first = Requirements(whole_of(self.bank)), np.array(self._template.first_items, np.int64)
        asked.add_table(constraints)
        asked = requirements_within(self.bank, asked)
        groups = self._template.enemies.groups if self._template.enemies else ()
        asked.rows += [asked.count("enemies", np.array(group), 0, 1) for group in groups]
        if first.size:
            has_order = asked.item_order.any() or asked.passage_order.any()
            if self.settings.first_items and (has_order or asked.passages.height):
                raise DesignError("first_items cannot be combined with a blueprint that has passages or an order.")
            is_late = any((ranks[first] > ranks.min()).any() for ranks in (asked.item_order, asked.passage_order))
            if is_late or (asked.passage_of_item[first] >= 0).any():
                raise DesignError("A scored always item must be in no passage, and first in any blueprint's order.")
        if (others := first[len(self._always) :]).size:
            asked.rows.append(asked.count("first_items", others, len(others), len(others)))
        return asked

    def arm(self, rule: Rule | None, limits: tuple[int | None, int | None] | None = None) -> Arm:
        """The plan and limits for a rule, with exposure parameters still to be fitted."""
        least, most = limits or (self.settings.min_items, self.settings.max_items)
        if self.traits:
            arm = self._joint_arm(
                self.traits, None if rule is None else joint_rule(rule, bool(self.traits.overall)), least, most
            )
        else:
            arm = self._plain_arm(rule, least, most)
        traits_of(self.settings, arm)
        if self._always:
            item_settings.check_room(arm.plan, self._always, rule)
        return replace(arm, cases_below=self._cases_below)

    def _plain_arm(self, rule: Rule | None, least: int | None, most: int | None) -> Arm:
        refuse_trait_settings(self.bank, self.settings, rule)
        shortest, longest = self._limits(rule, least, most)
        shortest = max(shortest, len(self._always))
        rule = Items(longest) if rule is None else rule
        cuts = self._cuts(rule, self.cuts)
        aims_at_cuts = isinstance(self._template.selector, InformationAtCut)
        plan = self._plan(rule, self.estimator, shortest, longest, (cuts or self.cuts) if aims_at_cuts else ())
        # A fixed length is judged against the design's longest test, as the twin of the rules beside it.
        ceiling = ceiling_of(rule) if most is None and not isinstance(rule, Items) else None
        return Arm(plan, Stopping(rule, shortest, cuts, ceiling))

    def _joint_arm(self, traits: TraitPlanner, rule: Rule | None, least: int | None, most: int | None) -> Arm:
        assert isinstance(self.estimator, JointEstimator)
        own_rules, ceiling = traits.own_rules(rule), ceiling_of(rule)
        named = [part.named_length for part in outer_parts(rule) if part.named_length]
        self._check_lengths(rule, named, least, most)
        low, high = self._blueprint_length
        least, most = least or low, ceiling or most or high
        overall = bool(traits.overall)
        aimed = overall and (rule is None or aims_at_overall(rule))
        measured = traits.measured(own_rules, max([least or 0, *named]) or None, most, aimed)
        longest = min(filter(None, [most, sum(measured.most)]))
        # A test that stops on an overall score has the minimum of a test of one trait.
        usual = min([default_lengths(self.bank, self.settings.mixed_bank)[0], *named]) if aimed else 1
        shortest = min(max(least or max(sum(measured.fewest), usual), len(self._always)), longest)
        plan = self._plan(rule, traits.estimator(self.estimator, rule), shortest, longest, measured=measured)
        own = tuple(
            Stopping(each, fewest, self._cuts(each, () if overall else self.cuts))
            for each, fewest in zip(own_rules, measured.fewest, strict=True)
        )
        whole = Items(longest) if rule is None else rule
        cuts = self._cuts(whole, self.cuts) if overall else tuple(sorted({cut for each in own for cut in each.cuts}))
        stopping = Stopping(whole, shortest, cuts, traits=own, overall=overall)
        if not isinstance(rule, Items) or self.requirements:
            return Arm(plan, stopping)
        return Arm(plan, stopping, self._joint_arm(traits, None, least, self.settings.max_items).plan)

    def _cuts(self, rule: Rule, otherwise: tuple[float, ...]) -> tuple[float, ...]:
        named = named_cuts(rule, self.settings)
        if len(named) > 1:
            raise DesignError(f"{rule} names different cuts. Give each of its parts the same ones.")
        cuts = named.pop() if named else otherwise
        low, high = self.estimator.theta_range
        for cut in cuts:
            number("A cut, as a theta,", cut, above=low, below=high)
        return cuts

    def _plan(
        self,
        rule: Rule | None,
        estimator: Estimator,
        shortest: int,
        longest: int,
        cuts: tuple[float, ...] = (),
        measured: Measured | None = None,
    ) -> Plan:
        is_preset = rule is not None and any(isinstance(part, Preset) for part in rule.walk())
        # A PROMIS rule stands for the published test, which does not spread.
        spread = None if is_preset and self.settings.spread is None else self._template.spread
        always = self._template.always
        if shortest <= len(self._always):  # The last scored one may end the test, so no unscored one can follow it.
            always = tuple(sorted(always, key=self.bank.ids.__contains__))
        key = (estimator, shortest if self.requirements else None, longest, cuts, measured, spread, always)
        if key in self._plans:
            return self._plans[key]
        template, estimator = replace(self._template, spread=spread, always=always), replace(estimator, length=longest)
        if len(template.first_items) > longest:
            kinds = "first_items and scored always items" if self._always else "first_items"
            raise DesignError(f"There are {len(template.first_items)} {kinds}, but max_items is {longest}.")
        if template.content:
            item_settings.check_supply(
                template.content, template.first_items, min(longest, self.usable), bool(left_out_of(self.bank))
            )
        method = self.settings.final_estimator
        final = replace(estimator, method=method, fallback="map") if method and method != estimator.method else None
        plan = replace(
            template, estimator=estimator, final_estimator=final, max_items=longest, cuts=cuts, measured=measured
        )
        if measured and (measured.owner[list(plan.first_items)] < 0).any():
            raise DesignError("One of the first_items or always items has no slope on a measured trait.")
        if self.requirements:
            from stopwise.engine.constraints.blueprint.model import Blueprint

            withheld = np.flatnonzero(itemsets.unpacked(plan.withheld, len(self.bank))[0])
            if always_count := len(self._always):
                # Only to refuse a conflict. As a row of the blueprint in force, it would let a skip end the test.
                strict = copy(self.requirements)
                strict.rows = [*strict.rows, strict.count("always", np.array(self._always), always_count, always_count)]
                Blueprint(strict, shortest, longest, withheld, measured)
            plan = replace(plan, blueprint=Blueprint(self.requirements, shortest, longest, withheld, measured))
        return self._plans.setdefault(key, plan)

    def _limits(self, rule: Rule | None, least: int | None, most: int | None) -> tuple[int, int]:
        """Defaults yield to the bank, the blueprint and any length that the rule names. Explicit limits never do."""
        named = named_lengths(rule)
        self._check_lengths(rule, named, least, most)
        shortest = least or min([default_lengths(self.bank, self.settings.mixed_bank)[0], *named])
        longest = most or max([min(DEFAULT_MAX_ITEMS, self.usable), least or 0, *named])
        if self.requirements:
            low, high = self._blueprint_length
            # A rule that ends every test by some length needs shadow tests of that length.
            allowed = max(high or longest, low or 0, least or 0)
            longest = ceiling_of(rule) or most or allowed
            shortest = least or low or shortest
        return min(shortest, longest, self.usable), longest

    def _check_lengths(self, rule: Rule | None, named: list[int], least: int | None, most: int | None) -> None:
        if least and most and least > most:
            raise DesignError(f"min_items ({least}) cannot be above max_items ({most}).")
        if least and least > self.usable:
            raise DesignError(f"min_items is {least}, but the bank has only {self.usable} items to give.")
        for length in named:
            if length < (least or 1) or length > (most or length):
                limit = f"min_items is {least}" if length < (least or 1) else f"max_items is {most}"
                raise DesignError(f"{rule} names {length} items, but {limit}. Change one of them.")
        if self.fixed_length and rule is not None and rule != Items(self.fixed_length):
            raise DesignError(
                f"The blueprint fixes the length at {self.fixed_length} items, so {rule} could never stop a test "
                f"early. Use items({self.fixed_length}), or give the blueprint's total a range."
            )

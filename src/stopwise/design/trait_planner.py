"""From a design's settings and a rule to the rule and the limits of each of several traits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stopwise._checks import MOST_ITEMS, number, pair, suggestion, whole
from stopwise._kernels import Ints, Mask
from stopwise.design.settings import Settings
from stopwise.engine.measured import Measured
from stopwise.engine.selectors.base import Selector
from stopwise.engine.selectors.information import Determinant, Information
from stopwise.engine.selectors.several_traits import SeveralTraits
from stopwise.errors import DesignError, RuleError
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import OVERALL
from stopwise.irt.estimators.joint import JointEstimator
from stopwise.rules.base import Rule
from stopwise.rules.decisions import DecisionRule
from stopwise.rules.follow_up import ReliableChange
from stopwise.rules.length import Items, ceiling_of
from stopwise.rules.several_traits import Each, EllipseRule, Never, Separately, needs_own_items
from stopwise.spelling import spelled


def is_exam(bank: Bank, mixed_bank: str | None = None) -> bool:
    """Whether at least half of the items are right/wrong. `mixed_bank` decides for a bank with both kinds."""
    share = (bank.categories == 2).mean()
    return mixed_bank == "exam" if mixed_bank and 0 < share < 1 else bool(share >= 0.5)


def default_lengths(bank: Bank, mixed_bank: str | None = None) -> tuple[int, int]:
    """The fewest items for a trait that stands alone or is decided on, and the most for one of several.

    An exam needs more, since each right/wrong answer tells less.
    """
    return (10, 30) if is_exam(bank, mixed_bank) else (4, 12)


def refuse_trait_settings(bank: Bank, settings: Settings, rule: Rule | None) -> None:
    """For a bank of one trait."""
    for name in ("measure", "items_per_trait", "traits_together", "overall"):
        if getattr(settings, name):
            raise DesignError(f"{spelled(name)} is for several traits, but {bank.name} has one.")
    if rule is not None and any(isinstance(part, Each) and part.traits for part in rule.walk()):
        raise DesignError(f"{rule} names traits, but {bank.name} has one.")


def for_several_traits(selector: Selector, text: str) -> Selector:
    if type(selector) in (Information, Determinant):
        return SeveralTraits(isinstance(selector, Determinant))
    if not selector.several_traits:
        raise DesignError(f"With several traits, the selector is info, determinant or random, not {text}.")
    return selector


def outer_parts(rule: Rule | None) -> list[Rule]:
    """Those that are about the whole test."""
    return [] if rule is None else list(rule.walk(into_traits=False))


def named_lengths(rule: Rule | None) -> list[int]:
    return [] if rule is None else [part.named_length for part in rule.walk() if part.named_length]


def joint_rule(rule: Rule, overall: bool) -> Rule:
    """A rule for one trait is about the overall score, if there is one, and is otherwise applied to each trait.

    Then only a count of items may stand bare beside rules for all.
    """
    outer = outer_parts(rule)
    if overall and needs_own_items(rule):
        raise RuleError(
            f"{rule} weighs one trait's own items, and an overall score has none. Stop on it with se, curtail or "
            "interval, or put the rule inside each(...) to apply it to the traits."
        )
    if overall or isinstance(rule, Items):
        return rule
    if not any(part.joint for part in outer):
        return Each(rule)
    for part in outer:
        if not (part.joint or part.parts or isinstance(part, Items)):
            raise RuleError(f"In {rule}, {part} is a rule for one trait. Put it inside each(...).")
    return rule


def _shared_out(total: int, lowest: Ints, highest: Ints) -> Ints:
    """The least equal share, kept within each trait's bounds, that adds up to the total. Failing that, the highest."""
    shares = (np.clip(share, lowest, highest) for share in range(1, total + 1))
    return next((each for each in shares if each.sum() >= total), highest)


def _place(name: Any, names: tuple[str, ...], what: str) -> int:
    if str(name) not in names:
        raise DesignError(
            f"{what} names {name!r}, but the traits are {', '.join(names)}.{suggestion(str(name), names)}"
        )
    return names.index(str(name))


def _measured_traits(bank: Bank, names: Sequence[str] | None) -> tuple[int, ...]:
    if names is not None:
        listed = [names] if isinstance(names, str) else list(names)
        if not listed:
            raise DesignError(f"{spelled('measure')} must name a trait.")
        return tuple(sorted({_place(name, bank.traits, "measure") for name in listed}))
    loads = bank.items.directions != 0
    general = np.flatnonzero(loads.all(axis=0))
    if len(general) == 1 and loads.sum(axis=1).max() == 2:
        raise DesignError(
            f"{bank.name} is a bifactor bank, and specific traits can seldom be measured well. Say which "
            f"matter, such as {spelled(measure=[bank.traits[general[0]]])} for the general trait alone."
        )
    return tuple(range(len(bank.traits)))


def _overall_weights(given: Any, bank: Bank, names: tuple[str, ...]) -> tuple[float, ...]:
    """One for each of the bank's traits. They add up to 1, so that the score is on the traits' own scale."""
    given = dict.fromkeys(names, 1) if isinstance(given, str) and given.lower() == "equal" else given
    if not isinstance(given, Mapping):
        raise DesignError(f"{spelled('overall')} takes equal, or one weight for each trait by name, not {given!r}.")
    if OVERALL in bank.traits:
        raise DesignError(f"A trait of {bank.name} is already called {OVERALL}. Rename it.")
    weights = dict.fromkeys(bank.traits, 0.0)
    for name, weight in given.items():
        weights[names[_place(name, names, "overall")]] = number(f"The weight of {name}", weight, least=0)
    if np.count_nonzero(list(weights.values())) < 2:
        raise DesignError(f"{spelled('overall')} needs a weight above 0 for at least two measured traits.")
    return tuple(weight / sum(weights.values()) for weight in weights.values())


class TraitPlanner:
    """`usable` marks the items that are not being pretested.

    Attributes:
        traits: The measured ones, as places in the bank's.
        available: How many items count toward each.
        overall: The weights of an overall score, or nothing.
    """

    def __init__(self, bank: Bank, settings: Settings, usable: Mask) -> None:
        self.bank, self.settings, self.traits = bank, settings, _measured_traits(bank, settings.measure)
        self.names = tuple(bank.traits[trait] for trait in self.traits)
        self.overall = () if settings.overall is None else _overall_weights(settings.overall, bank, self.names)
        owners = bank.owners(self.traits)[usable]
        self.available = np.bincount(owners[owners >= 0], minlength=len(self.traits))

    def own_rules(self, rule: Rule | None) -> list[Rule]:
        """The rule that closes each measured trait."""
        own: dict[int, Rule] = {}
        for part in outer_parts(rule):
            for name in (part.traits or self.names) if isinstance(part, Each) else ():
                place = _place(name, self.names, str(part))
                if place in own:
                    raise RuleError(f"In {rule}, two parts apply to {name}. Join them inside one each(...).")
                own[place] = part.parts[0]
        if self.settings.traits_together and not own and rule is not None:
            raise DesignError(f"{spelled('traits_together')} needs a rule that closes traits, unlike {rule}.")
        return [own.get(place, Never()) for place in range(len(self.names))]

    def estimator(self, joint: JointEstimator, rule: Rule | None) -> JointEstimator:
        parts = outer_parts(rule)
        kinds = {isinstance(part, Separately) for part in parts if part.joint}
        if True in kinds and (len(kinds) > 1 or not self.bank.is_battery):
            raise RuleError("separately needs items that measure one trait each, and no each or ellipse beside it.")
        if True in kinds and self.overall:
            raise RuleError("separately leaves out the correlations, which an overall score's error needs. Use each.")
        covariance = joint.prior_covariance[np.ix_(self.traits, self.traits)]
        at_start = float(np.exp(np.linalg.slogdet(covariance)[1] / (2 * len(self.traits))))
        for part in parts:
            if isinstance(part, EllipseRule) and part.t >= at_start:
                raise RuleError(f"{part} is met before any answer: the prior's ellipse has the size {at_start:.3f}.")
        return replace(joint, separately=True in kinds, overall=self.overall)

    def measured(self, own_rules: list[Rule], shortest: int | None, longest: int | None, at_overall: bool) -> Measured:
        """Default limits yield to the bank, to the rules, and to the whole test's `shortest` and `longest`.

        If selection aims `at_overall`, it aims at only those traits besides that have a rule.
        """
        stated = self._stated_limits()
        limits = [self._limits(place, rule, stated.get(place)) for place, rule in enumerate(own_rules)]
        fewest, most = (np.array(each) for each in zip(*limits, strict=True))
        free = np.array([place not in stated and not ceiling_of(rule) for place, rule in enumerate(own_rules)])
        if unstated := [place for place in range(len(most)) if place not in stated]:
            room = min(self.settings.min_items or MOST_ITEMS, longest or MOST_ITEMS)
            left = room - sum(low for low, _ in stated.values())
            fewest[unstated] = np.minimum(fewest[unstated], max(left // len(unstated), 1))
        if most.sum() < (needed := longest or shortest or 0):
            most = _shared_out(needed, most, np.where(free, self.available, most))
        elif longest and self.settings.traits_together:
            # Or the first trait would use up the others' items.
            most = _shared_out(longest, np.where(free, fewest, most), most)
        if longest and fewest.sum() > longest and not stated:
            fewest[:] = 0
        if fewest.sum() > (longest or math.inf) or most.sum() < max(shortest or 0, 1):
            raise DesignError(
                f"The traits' own limits allow {fewest.sum()} to {most.sum()} items in all, which conflicts with the "
                f"length of the whole test. Change that, or {spelled('items_per_trait')}."
            )
        aims = [*(not at_overall or rule != Never() for rule in own_rules), at_overall]
        as_set = sum(aim << place for place, aim in enumerate(aims))
        return Measured(
            self.bank, self.traits, tuple(fewest.tolist()), tuple(most.tolist()), self.settings.traits_together, as_set
        )

    def _stated_limits(self) -> dict[int, tuple[int, int]]:
        given, stated = self.settings.items_per_trait, {}
        if given is None:
            return {}
        for name, value in (given if isinstance(given, Mapping) else dict.fromkeys(self.names, given)).items():
            low, high = pair("items_per_trait", value)
            fewest = whole("The fewest items per trait", low, least=0)
            most = whole("The most items per trait", high, least=max(fewest, 1), most=MOST_ITEMS)
            stated[_place(name, self.names, "items_per_trait")] = (fewest, most)
        return stated

    def _limits(self, place: int, rule: Rule, stated: tuple[int, int] | None) -> tuple[int, int]:
        available, named = int(self.available[place]), named_lengths(rule)
        if stated is None:
            fewest, usual = default_lengths(self.bank, self.settings.mixed_bank)
            most = min(ceiling_of(rule) or max([usual, *named]), available)
            # A decision on a trait must rest on answers about it, and not only on the traits that go with it.
            decides = any(isinstance(part, DecisionRule | ReliableChange) for part in rule.walk())
            decides |= self.settings.cuts is not None and not self.overall
            return min([fewest if decides else 1, most, *named]), most
        if any(not stated[0] <= length <= stated[1] for length in named):
            raise DesignError(f"{rule} names a length outside {spelled('items_per_trait')}. Change one of them.")
        # A trait on which no item has its steepest slope is measured only along with the others.
        if 0 < available < stated[0]:
            raise DesignError(f"{self.names[place]} needs {stated[0]} items, but only {available} count toward it.")
        return min(stated[0], available), min(stated[1], available)

"""What a comparison shows, in a few sentences that are true of its summary table."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from stopwise.report import Comparison
from stopwise.report.core.terms import Terms, Wording
from stopwise.report.core.words import Row, length, listed, share, side_effects
from stopwise.report.pages.recommendation import (
    MOST_EXTRA_ERROR,
    MOST_WRONG_STOPS,
    NEVER_RECOMMENDED,
    OF_DECISIONS,
    Recommendation,
)
from stopwise.report.sections import validity
from stopwise.rules.several_traits import Each, Separately
from stopwise.spelling import spelled

_MOSTLY_UNREACHABLE = 0.9
_MOST_NAMED = 3
_ERRORS = {"rmse": "RMSE", "mean_se": "mean SE"}

_WEAKNESSES = {
    "accuracy": "of its decisions are right",
    "agreement_full_bank": "of its decisions agree with the full bank",
    "reached_target": "of its scores reach the target",
}


def of_comparison(results: Comparison, choice: Recommendation) -> str:
    sentences = Headline(
        results.rows, choice, results.target, results.twins, results.wording, results.terms
    ).sentences()
    # A reader would wonder at a rule that seems to qualify.
    seeming = results.summary.filter(
        pl.col("wrongly_stopped") <= MOST_WRONG_STOPS, ~pl.col("rule").is_in(choice.losses)
    )
    for kind, why in NEVER_RECOMMENDED.items():
        if len(results.rules) > 1 and any(rule in seeming["rule"] for rule in results.rules_with(kind)):
            sentences.append(why)
    rule = choice.rule or results.leading_rule
    sentences += [*_against_separate_tests(results), *_weakest_trait(results, rule)]
    sentences += [*validity.of_spreading(results), *validity.overconfidence(results, rule)]
    if len({arm.stopping.cuts for arm in results.arms if arm.stopping.cuts}) > 1:
        sentences.append("The rules decide at different cuts, so their results are not like for like.")
    return " ".join(sentences)


def _against_separate_tests(results: Comparison) -> list[str]:
    """For the first rule that was run both ways."""
    rows, rules = results.rows, (arm.stopping.rule for arm in results.arms)
    names = ((str(rule), str(Each(rule.rule, rule.traits))) for rule in rules if isinstance(rule, Separately))
    if not (pairs := [(rows[one], rows[other]) for one, other in names if other in rows]):
        return []
    apart, joint = pairs[0]
    saved = round(apart["mean_length"], 1) - round(joint["mean_length"], 1)
    change = f"saves {saved:.1f} of them" if saved > 0 else f"takes {-saved:.1f} more" if saved else "takes as many"
    effects, terms = [], results.terms
    if joint["rmse"] is not None:
        effects.append(f"RMSE {terms.distance(joint['rmse'])} against {terms.number(apart['rmse'])}")
    elif joint["mean_se"] is not None and apart["mean_se"] is not None:
        # The full-bank score is itself joint, so the distance from it would flatter the joint test.
        effects.append(f"mean SE {terms.distance(joint['mean_se'])} against {terms.number(apart['mean_se'])}")
    if joint["reached_target"] is not None:
        effects.append(
            f"{share(joint['reached_target'])} of scores at the target against {share(apart['reached_target'])}"
        )
    outcome = f", with {' and '.join(effects)}" if effects else ""
    return [f"Separate tests take {length(apart)}; the joint test, {joint['rule']}, {change}{outcome}."]


def _weakest_trait(results: Comparison, rule: str) -> list[str]:
    """What the mean over the traits hides."""
    rows = results.judged.filter(rule=rule).to_dicts()
    for name, what in _WEAKNESSES.items():
        if having := _having(rows, name):
            worst = min(having, key=lambda row: row[name])
            differ = any(row[name] > worst[name] for row in having)
            return [f"With {rule}, {worst['trait']} fares worst: {share(worst[name])} {what}."] if differ else []
    return [sentence.format(len(results.traits)) for sentence in results.wording.about_errors]


@dataclass(frozen=True)
class Headline:
    """The reference, the recommended rule and its rivals, by their decisions if they make any."""

    rows: Mapping[str, Row]
    choice: Recommendation
    target: float | None
    twins: Mapping[str, str]
    wording: Wording
    terms: Terms

    def sentences(self) -> list[str]:
        rows, choice = self.rows, self.choice
        reference = rows[choice.reference]
        sentences = [f"{choice.reference} {self._does(reference, in_full=True)}."]
        if choice.rule is None and self._stops_wrongly(reference):
            sentences.append(f"It {self._stops_wrongly(reference)}.")
        if sum(not rule.startswith("short_form(") for rule in rows) > 1:
            sentences.append(self._recommended())
        if choice.on_error_alone:
            sentences.append(self._on_error_alone(rows[choice.on_error_alone]))
        twin = self.twins.get(choice.rule or "")
        if twin and twin not in (choice.rule, choice.on_error_alone):
            sentences.append(f"{twin}, an adaptive test of fixed length, {self._does(rows[twin])}.")
        if self._aims_at_target:
            adaptive = _having(list(rows.values()), "unreachable")
            sentences += [*self._out_of_reach(adaptive), *_limits(adaptive)]
        if choice.measure == "agreement_full_bank":
            sentences.append("Agreement is not accuracy: the full bank errs too, and contains the test's own answers.")
        if self._decides and (undecided := [row for row in rows.values() if row[choice.measure] is None]):
            sentences.append(f"Left out for want of a decision: {_names(undecided)}.")
        named = [rows[rule] for rule in (choice.reference, choice.rule) if rule]
        return sentences + side_effects(list(rows.values()), named)

    @property
    def _decides(self) -> bool:
        return self.choice.measure in OF_DECISIONS

    @property
    def _aims_at_target(self) -> bool:
        return self.target is not None and not self._decides

    def _does(self, row: Row, in_full: bool = False) -> str:
        measure, counted = self.choice.measure, self.wording.of_scores if in_full else ""
        if measure == "accuracy":
            return f"classifies {share(row[measure])}{counted} correctly, in {length(row)}"
        if self._decides:
            return f"gives {share(row[measure])}{counted} the same decision as the full bank, in {length(row)}"
        error = "" if row[measure] is None else f", with {_ERRORS[measure]} {self.terms.distance(row[measure])}"
        if self.target is None:
            return f"takes {length(row)}{error}"
        target = f" to SE {self.terms.setting(self.target)}" if in_full else ""
        return f"takes {length(row)} and brings {share(row['reached_target'])}{counted}{target}{error}"

    def _stops_wrongly(self, row: Row) -> str:
        """Nothing if they are few."""
        wrong = (row["wrongly_stopped"] or 0) if self._aims_at_target else 0
        return f"stops {share(wrong)}{self.wording.of_scores} wrongly" if round(wrong, 3) > MOST_WRONG_STOPS else ""

    def _recommended(self) -> str:
        choice, everywhere = self.choice, self.wording.on_every
        valid = f", and is as valid as {choice.as_valid_as}" if choice.as_valid_as else ""
        careful = f"stops at most {MOST_WRONG_STOPS:.0%} wrongly"
        if choice.rule is None:
            return f"None is recommended: a rule must be one that{everywhere} {careful}{valid}."
        errors = "makes at most" if self._decides else "has at most"
        errors += f" {MOST_EXTRA_ERROR:.0%} more {'wrong decisions' if self._decides else _ERRORS[choice.measure]}"
        demands = (f"{careful} and {errors}" if self._aims_at_target else errors) + valid
        if choice.rule == choice.reference:
            return f"It is recommended: there is no shorter rule that{everywhere} {demands}."
        return (
            f"The recommended rule is {choice.rule}, the shortest that{everywhere} {demands}: "
            f"it {self._does(self.rows[choice.rule])}."
        )

    def _on_error_alone(self, row: Row) -> str:
        faults = [self._stops_wrongly(row)]
        if trait := self.choice.losses.get(row["rule"]):
            faults.append(self.wording.errs_more.format(trait))
        but = " and ".join(filter(None, faults))
        return (
            f"On error alone, {row['rule']} is the shortest that is no worse: it {self._does(row)}"
            f"{f', but {but}' if but else ''}."
        )

    def _out_of_reach(self, rows: list[Row]) -> list[str]:
        roomiest = min(rows, key=lambda row: (row["unreachable"], -row["max_items"]))
        if roomiest["unreachable"] <= _MOSTLY_UNREACHABLE:
            return []
        limit = self.wording.limit.format(roomiest["max_items"])
        return [
            f"{share(roomiest['unreachable']).capitalize()}{self.wording.of_scores} cannot reach the target within "
            f"{limit}: raise {spelled('target')}, or allow more items if the bank has them."
        ]


def _limits(rows: list[Row]) -> list[str]:
    """Whoever needs more items than a rule's limit is no wrong stop of that rule, which flatters a low limit."""
    limits = sorted({row["max_items"] for row in rows})
    if len(limits) < 2:
        return []
    lower = [f"{most} items for {_names([row for row in rows if row['max_items'] == most])}" for most in limits[:-1]]
    return [
        f"Wrong stops were judged against different limits ({'; '.join(lower)}; otherwise {limits[-1]}), which favours "
        f"a low limit. Set {spelled('max_items')} to judge all alike."
    ]


def _having(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if row.get(name) is not None]


def _names(rows: list[Row]) -> str:
    names = [row["rule"] for row in rows]
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1} other rules"
    return listed(names)

"""How a test is served."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from stopwise._checks import choice, number, one_of, short_name, whole
from stopwise._settings import Checked, setting
from stopwise.design.wording.languages import LABELS
from stopwise.errors import DesignError

_Check = Callable[[str, Any], Any]
# Or a brace without its partner.
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|[{}]")


def _tag(name: str, tag: object) -> str:
    if not isinstance(tag, str) or not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", tag):
        raise DesignError(f"{name} must be a tag such as en or pt-BR, not {tag!r}.")
    return tag


def side_names(name: str, value: Any) -> tuple[str, ...]:
    listed = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    sides = tuple(each.strip() for each in value) if listed else ("",)
    if not all(side and side.isprintable() for side in sides) or len({side.casefold() for side in sides}) < len(sides):
        raise DesignError(f'{name} must be a list of different names, such as ["well", "depressed"], not {value!r}.')
    return sides


def _table(name: str, given: Any, checks: Mapping[str, _Check]) -> dict[str, Any]:
    """Each of its parts, checked in its own way."""
    for part in _each(name, given, lambda _, value: value).keys() - checks.keys():
        raise DesignError(f"{name}.{part} is not a setting. Choose from {', '.join(checks)}.")
    return {part: checks[part](f"{name}.{part}", value) for part, value in given.items()}


def _each(name: str, given: Any, check: _Check) -> dict[str, Any]:
    """A table whose keys are the user's own."""
    if not isinstance(given, Mapping):
        raise DesignError(f"{name} must be a dictionary, or a table in a design file, not {given!r}.")
    return {key: check(f"{name}.{key}", value) for key, value in given.items()}


def _labels(name: str, given: Any) -> dict[str, str]:
    return {choice(f"A label in {name}", label, LABELS): text for label, text in _each(name, given, _text).items()}


def _traits(name: str, given: Any, **more: _Check) -> dict[str, Any]:
    return _each(name, given, partial(_table, checks={"title": _text, "about": _text, "sides": side_names, **more}))


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise DesignError(f"{name} must be text, not {value!r}.")
    return value


def _attributes(name: str, given: Any) -> list[str]:
    return [_text(name, each) for each in (given if isinstance(given, list | tuple) else [given])]


def _alert(given: Mapping[str, Any]) -> dict[str, Any]:
    name, parts = short_name("An alert's name", given.get("name")), given.keys() - {"name", "message"}
    alert = {"name": name, "message": _text(f"The message of {name}", given.get("message", ""))}
    if parts == {"item", "options"} and given["options"] and isinstance(given["options"], list | tuple):
        return alert | {"item": str(given["item"]), "options": list(map(str, given["options"]))}
    sides = sorted(parts - {"trait"})
    if sides not in (["score_above"], ["score_below"]):
        raise DesignError(
            f"The alert {name} needs an item and a list of options, or else one of score_above and score_below, with "
            f"any trait. It has {', '.join(given)}."
        )
    return {**given, **alert, sides[0]: number(f"{sides[0]} of {name}", given[sides[0]])}


def _alerts(name: str, given: Any) -> list[dict[str, Any]]:
    if not isinstance(given, list | tuple) or not all(isinstance(each, Mapping) for each in given):
        raise DesignError(f"{name} must be a list of dictionaries, not {given!r}.")
    alerts = list(map(_alert, given))
    if len({alert["name"] for alert in alerts}) < len(alerts):
        raise DesignError("Two alerts have the same name.")
    return alerts


def _languages(name: str, given: Any) -> dict[str, dict[str, Any]]:
    checks: dict[str, _Check] = {"title": _text, "instructions": _text, "labels": _labels, "traits": _traits}
    tables = _each(name, given, partial(_table, checks=checks | {"alerts": partial(_each, check=_text)}))
    return {_tag(f"Each of the {name}", tag): words for tag, words in tables.items()}


@dataclass(frozen=True, kw_only=True)
class Delivery(Checked):
    """How a test is served: `[delivery]` in a design file. It changes nothing in a study.

    Attributes:
        skip: Write `no`, `missing` or `wrong`.
        kind: A bank whose items all have a key is an exam. One without keys is a questionnaire if each item has three
            or more categories. A bank of yes/no items must say which it is.
        traits: In a test of one trait, give the table any name. A translation has `title`, `about` and `sides`.
        attempts: Every test that was begun and not cancelled counts, under any version and visit.
        wait_days: They run from the last activity in the person's latest attempt.
    """

    title: str | None = setting(None, "The page's heading; the design's name by default.")
    instructions: str | None = setting(None, "Shown above every item.")
    skip: str = setting(
        "no", "Whether skips are refused, or count as missing or wrong.", check=one_of("no", "missing", "wrong")
    )
    go_back: bool | None = setting(None, "Whether answers can be taken back. By default only in a questionnaire.")
    time_limit: float | None = setting(None, "Seconds from the first item.", check=partial(number, above=0, most=1e8))
    on_time_out: str = setting(
        "no_decision",
        "no_decision, or rest_wrong to finish an exam with wrong answers and decide.",
        check=one_of("no_decision", "rest_wrong"),
    )
    attempts: int | None = setting(None, "How often one person may take the test; by default no limit.", check=whole)
    wait_days: float | None = setting(None, "Days between attempts.", check=partial(number, least=0, most=36_500))
    repeat_items: bool | None = setting(None, "Whether a retake ignores what was seen. By default only exams avoid it.")
    show_score: bool = setting(False, "Whether the examinee sees the result.")
    kind: str | None = setting(
        None, "exam or questionnaire, if the bank does not show which.", check=one_of("exam", "questionnaire")
    )
    show_report: bool = setting(False, "Whether the end page also offers the score report, without other visits.")
    areas: Sequence[str] | None = setting(
        None, "Attributes whose values are a report's areas; by default those that are balanced.", check=_attributes
    )
    return_url: str | None = setting(None, "Where the examinee goes afterwards. {id} and {reference} are filled in.")
    fhir: bool = setting(False, "Whether the test is offered through FHIR, which lets a client explore the bank.")
    language: str = setting("en", "The page's language tag.", check=_tag)
    labels: Mapping[str, str] = setting(dict, "Replacements for the page's own words.", check=_labels)
    markup: str = setting(
        "plain", "plain, or markdown for tables, formulas and pictures.", check=one_of("plain", "markdown")
    )
    languages: Mapping[str, Any] = setting(
        dict,
        "Further languages by tag, each with its title, instructions, labels, traits and alerts.",
        check=_languages,
    )
    traits: Mapping[str, Any] = setting(
        dict,
        "For each trait by name, and for overall: a title, about, higher_is (better or worse) and sides.",
        check=partial(_traits, higher_is=one_of("better", "worse")),
    )
    alerts: Sequence[Mapping[str, Any]] = setting(
        list, "Each has a name, a message, and an item and options or a score_above or score_below.", check=_alerts
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        tags = [tag.lower() for tag in (self.language, *self.languages)]
        if repeated := [tag for tag in tags if tags.count(tag) > 1]:
            raise DesignError(
                f"The language {repeated[0]} is named twice. language is that of the bank's text and options "
                f"({self.language}), and languages holds the others."
            )
        for tag, words in self.languages.items():
            for name in words.get("alerts", {}).keys() - {alert["name"] for alert in self.alerts if alert["message"]}:
                raise DesignError(f"languages.{tag}.alerts translates {name}, but no alert of that name has a message.")
        if self.fhir and self.time_limit:
            raise DesignError("FHIR keeps no state on the server, so it cannot be combined with a time_limit.")
        if self.fhir and self.limits_retakes:
            raise DesignError("FHIR does not know who takes a test, so it cannot keep to attempts or wait_days.")
        if self.show_report and not self.show_score:
            raise DesignError("A report holds the result, so show_report needs show_score = true.")
        if self.rest_wrong and not self.time_limit:
            raise DesignError('on_time_out = "rest_wrong" needs a time_limit.')

    def _check_placeholders(self) -> None:
        """Apart from the other checks, since a design that was stored with such a slip must still open."""
        texts = [("return_url", self.return_url or "", "{id} {reference}")]
        for labels in (self.labels, *(words.get("labels", {}) for words in self.languages.values())):
            texts += [(f"The label {name}", text, LABELS[name]) for name, text in labels.items()]
        for subject, text, model in texts:
            known = _PLACEHOLDER.findall(model)
            for wrong in set(_PLACEHOLDER.findall(text)) - set(known):
                raise DesignError(
                    f"{subject} has {wrong} in {text!r}, but can hold {' and '.join(known) or 'no placeholder'}."
                )

    @property
    def limits_retakes(self) -> bool:
        return bool(self.attempts or self.wait_days)

    @property
    def rest_wrong(self) -> bool:
        return self.on_time_out == "rest_wrong"

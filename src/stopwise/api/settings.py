"""A design's settings as the user gives them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from stopwise._checks import choice, number
from stopwise.errors import DesignError
from stopwise.files.sheets import Source
from stopwise.rules.text import RuleLike

LABELS = {
    "next": "Next",
    "skip": "Skip",
    "question": "Question {position}",
    "choose": "Choose an answer first.",
    "time_left": "Time left: {time}",
    "finished": "Thank you",
    "finished_text": "You have finished. Your answers have been saved.",
    "time_up": "The time is up. Your answers have been saved.",
    "score": "Your score: {score} (standard error {se})",
    "incomplete": "The test ended before it was complete.",
    "above": "Your result: the cut score was reached.",
    "below": "Your result: the cut score was not reached.",
    "level": "Your result: {level} of the {cuts} cut scores reached.",
    "unavailable": "This test cannot be taken on this page. Please tell the person who sent you the link.",
    "continue": "Continue",
    "begin": "Begin",
    "timed": "You have {time}, counted from when you begin.",
    "offline": "The connection was lost. Trying again…",
    "invalid": "This link is not valid.",
}


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How a test is served. It changes nothing in a study.

    Attributes:
        title: The page's heading; the design's name by default.
        instructions: Shown above every item.
        skip: Whether an examinee may skip: `no`, or how it counts, `missing` or `wrong`.
        time_limit: Seconds from when the examinee first sees an item.
        show_score: Whether the examinee sees the result.
        kind: `questionnaire` if the option that a person picks is the category, or `exam` if it must be marked, by
            the bank's key or by the operator. It is needed only where the bank does not show which.
        return_url: Where the examinee goes afterwards. `{id}` and `{reference}` are filled in.
        fhir: Whether the test is offered through FHIR, which lets a client explore the bank.
        language: The page's language tag.
        labels: Replacements for the page's own words.
    """

    title: str | None = None
    instructions: str | None = None
    skip: str = "no"
    time_limit: float | None = None
    show_score: bool = False
    kind: str | None = None
    return_url: str | None = None
    fhir: bool = False
    language: str = "en"
    labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "skip", choice("skip", self.skip, ("no", "missing", "wrong")))
        if self.kind is not None:
            object.__setattr__(self, "kind", choice("kind", self.kind, ("exam", "questionnaire")))
        if self.time_limit is not None:
            number("time_limit", self.time_limit, above=0, most=1e8)
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", self.language):
            raise DesignError(f"language must be a tag such as en or pt-BR, not {self.language!r}.")
        if self.fhir and self.time_limit:
            raise DesignError("FHIR keeps no state on the server, so it cannot be combined with a time_limit.")
        for label in self.labels:
            choice("A label", label, LABELS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """The keyword arguments of `Design`.

    Attributes:
        stop: The stopping rule, or its text. Without one, a test runs to `max_items`.
        estimator: `eap`, `map`, `ml` or `wle`.
        selector: `info`, `mlwi`, `mpwi`, `mei`, `mepv`, `kl`, `klp`, `difficulty`, `random`, or `cut`.
        min_items: By default 10 for right/wrong banks and 4 otherwise.
        max_items: By default 30.
        standard_error: From `expected` or `observed` information. EAP always reports the posterior SD.
        ml_fallback: What stands in for ML until the answers are mixed: `map` or `step`.
        theta_range: The range of every estimate.
        prior: `normal(mean, sd)`, `uniform(low, high)`, or a pair of mean and SD.
        start_theta: Where the first item is aimed; the prior's mean by default.
        first_items: Ids of the items that open every test.
        final_estimator: The estimator of the reported score, if not the one that steers the test.
        quadrature: How many points the selectors' and forecasts' integrals use. Estimates choose their own.
        exposure: `randomesque(5)`, `progressive`, `sympson_hetter(0.25)` or `eligibility(0.25)`.
        population: Whom the test is for. Exposure caps are fitted to it, and studies draw from it by default.
        blueprint: A table of constraints in TestDesign's layout.
        content: An attribute and its values' target shares, such as `{"area": {"algebra": 0.6, "geometry": 0.4}}`.
        enemies: Groups of ids of which a test may hold only one, or an attribute whose values name such groups.
        pretest: Ids of unscored items.
        pretest_count: How many of those each examinee gets; one by default.
        cuts: Cut scores by which to classify, if the rule names none.
        scale: The reporting scale's mean and SD, such as `(50, 10)` for T-scores.
        name: The test's name in addresses and exports.
        delivery: How the test is served.
    """

    stop: RuleLike | None = None
    estimator: str = "eap"
    selector: str = "info"
    min_items: int | None = None
    max_items: int | None = None
    standard_error: str = "expected"
    ml_fallback: str = "map"
    theta_range: Sequence[float] = (-6.0, 6.0)
    prior: str | Sequence[float] = "normal(0, 1)"
    start_theta: float | None = None
    first_items: Sequence[Any] = ()
    final_estimator: str | None = None
    quadrature: int | None = None
    exposure: str | None = None
    population: str | ArrayLike = "normal(0, 1)"
    blueprint: Source | None = None
    content: Mapping[str, Mapping[Any, float]] | None = None
    enemies: str | Sequence[Sequence[Any]] = ()
    pretest: Sequence[Any] = ()
    pretest_count: int | None = None
    cuts: float | Sequence[float] | None = None
    scale: Sequence[float] | None = None
    name: str = "test"
    delivery: Delivery = field(default_factory=Delivery)

"""How a test is served."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from stopwise._checks import choice, number, one_of
from stopwise._settings import Checked, setting
from stopwise.errors import DesignError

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
class Delivery(Checked):
    """How a test is served: `[delivery]` in a design file. It changes nothing in a study."""

    title: str | None = setting(None, "The page's heading; the design's name by default.")
    instructions: str | None = setting(None, "Shown above every item.")
    skip: str = setting(
        "no", "Whether skips are refused, or count as missing or wrong.", check=one_of("no", "missing", "wrong")
    )
    time_limit: float | None = setting(None, "Seconds from the first item.", check=partial(number, above=0, most=1e8))
    show_score: bool = setting(False, "Whether the examinee sees the result.")
    kind: str | None = setting(
        None, "exam or questionnaire, if the bank does not show which.", check=one_of("exam", "questionnaire")
    )
    return_url: str | None = setting(None, "Where the examinee goes afterwards. {id} and {reference} are filled in.")
    fhir: bool = setting(False, "Whether the test is offered through FHIR, which lets a client explore the bank.")
    language: str = setting("en", "The page's language tag.")
    labels: Mapping[str, str] = setting(dict, "Replacements for the page's own words.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", self.language):
            raise DesignError(f"language must be a tag such as en or pt-BR, not {self.language!r}.")
        if self.fhir and self.time_limit:
            raise DesignError("FHIR keeps no state on the server, so it cannot be combined with a time_limit.")
        for label in self.labels:
            choice("A label", label, LABELS)

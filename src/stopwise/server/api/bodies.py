"""The bodies of the HTTP API."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stopwise.engine.randomness import LARGEST_SEED
from stopwise.server.sessions.fields import Body, Exact, Score
from stopwise.server.storage.indexed_columns import Status
from stopwise.server.storage.records import Shut


def _printable(text: str) -> str:
    if not text.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise ValueError("must hold no control characters")
    return text


Text = Annotated[str, Field(max_length=1_000), AfterValidator(_printable)]
ZoneOfReport = Annotated[Text, Field(description="For a report's dates, such as Europe/Paris. An unknown one is UTC.")]


class Times(Exact):
    extra_time: float = Field(0, ge=0, le=1e8)
    """Seconds added to the design's time limit, in all. Refused if it has none."""
    opens_at: Text | None = None
    """Such as `2031-03-24T09:00+01:00`, or `2031-03-24 09:00` with a `time_zone`. No item is shown before it."""
    closes_at: Text | None = None
    """No test begins after it, and an untimed one takes no more answers. A running clock keeps its time."""
    time_zone: Text | None = None
    """Such as `Europe/Paris`, for times without an offset."""


class NewSession(Times, json_schema_extra={"examples": [{"reference": "1001"}]}):
    seed: int | None = Field(None, ge=0, le=LARGEST_SEED)
    """With `examinee`, reproduces that examinee of `compare`."""
    examinee: int = Field(0, ge=0, le=2**53)
    reference: Text | None = None
    """Your own id for this person, given back in results and the return URL."""
    somebody_else: bool = False
    """Accept a new `reference` that differs from a known one only in spaces, letter case or Unicode form."""
    visit: Text | None = Field(
        None,
        description="A label such as `week 4`. The test then starts from the last complete result of this `reference`, "
        "as of when it begins, and reports the change.",
    )
    exclude: list[Text] = Field([])
    """Items that this person must not get."""
    return_url: Text | None = None
    """In place of the design's. Its origin must be on the allow-list."""
    language: Text | None = None
    """One of the design's languages, such as `fr`. By default its own."""


class Answer(Exact, json_schema_extra={"examples": [{"item": "T01", "response": 0}]}):
    item: str | int
    response: int | None = None
    """The index of the option as shown, from 0."""
    score: int | None = None
    """The score category instead. It needs the operator's key."""
    skip: bool = False
    may_end: bool = True
    """With `go_back`, false refuses an answer that would end the test with 412, so that it can be confirmed first."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.response is not None) + (self.score is not None) + self.skip != 1:
            raise ValueError("send exactly one of response, score and skip")
        return self


class ItemHtml(Body):
    text: str | None
    options: list[str]


class _Worded(Body):
    language: str
    """The session's, or the design's own where there is no translation."""
    direction: Literal["ltr", "rtl"]


class ShownPassage(_Worded):
    id: str
    text: str | None
    html: str | None
    """Null for plain text."""


class ShownItem(_Worded):
    id: str
    text: str | None
    options: list[str]
    choices: int
    html: ItemHtml | None
    """The Markdown as safe HTML, with its pictures. Null for plain text."""
    passage: ShownPassage | None
    """What is to be read with this item."""


class ShownAlert(_Worded):
    message: str
    name: str | None = None
    """For the operator only."""


class State(Body):
    id: str
    status: Status
    position: int
    """At which to answer the pending item. It starts at 1, and each answer or going back adds 1."""
    question: int
    """The pending item's number, as the examinee counts."""
    answered: int
    undos_left: int
    """How many more answers may be taken back."""
    earlier_response: int | None
    """The pending item's, if one was taken back."""
    item: ShownItem | None
    """Null when the test is over or cancelled, and while its link has not opened or has closed."""
    result: Score | None
    """A token sees it only if the design shows scores."""
    alerts: list[ShownAlert]
    """Those raised so far. Show their messages at once, and to the end."""
    time_limit: float | None
    """The seconds allowed, with any extra time."""
    seconds_left: float | None
    timed_out: bool
    finished_at: str | None
    explanation_html: str | None
    """For a token, once the test has ended: why it ended early, and any `result` in words and pictures."""
    return_url: str | None


class Created(State):
    token: str
    url: str
    other_live_links: list[str]
    """The ids of this person's other sessions, for the same visit, that can still be taken."""
    shut: Shut | None
    """Why the test cannot begin now, if it cannot. There is then no `item`."""


class Health(Body):
    status: Literal["ok"]


class Refusal(Body):
    detail: str
    """What went wrong, and what to do."""

"""The bodies of the HTTP API."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stopwise.engine.randomness import LARGEST_SEED
from stopwise.server.sessions.fields import Body, Exact, Score
from stopwise.server.storage.indexed_columns import Status


def _printable(text: str) -> str:
    if not text.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise ValueError("must hold no control characters")
    return text


Text = Annotated[str, Field(max_length=1_000), AfterValidator(_printable)]


class NewSession(Exact, json_schema_extra={"examples": [{"reference": "1001"}]}):
    seed: int | None = Field(None, ge=0, le=LARGEST_SEED)
    """With `examinee`, reproduces that examinee of `compare`."""
    examinee: int = Field(0, ge=0, le=2**53)
    reference: Text | None = None
    """Your own id for this person, given back in results and the return URL."""
    visit: Text | None = Field(
        None,
        description="A label such as `week 4`. The test then starts from the last complete result of this `reference`, "
        "as of when it begins, and reports the change.",
    )
    exclude: list[Text] = Field([])
    """Items that this person must not get."""
    extra_time: float = Field(0, ge=0, le=1e8)
    """Seconds added to the time limit."""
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


class State(Body):
    id: str
    status: Status
    position: int
    """That of the pending item, from 1."""
    item: ShownItem | None
    """Null when the test is over."""
    result: Score | None
    """A token sees it only if the design shows scores."""
    seconds_left: float | None
    timed_out: bool
    return_url: str | None


class Created(State):
    token: str
    url: str


class Health(Body):
    status: Literal["ok"]


class Refusal(Body):
    detail: str
    """What went wrong, and what to do."""

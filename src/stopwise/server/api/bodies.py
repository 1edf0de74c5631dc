"""The bodies of the HTTP API."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from stopwise.engine.randomness import LARGEST_SEED


def _printable(text: str) -> str:
    if not text.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise ValueError("must hold no control characters")
    return text


Text = Annotated[str, Field(max_length=1_000), AfterValidator(_printable)]


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewSession(_Sent):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reference": "1001"}]})

    seed: int | None = Field(
        None, ge=0, le=LARGEST_SEED, description="With `examinee`, reproduces that examinee of `compare`."
    )
    examinee: int = Field(0, ge=0, le=2**53)
    reference: Text | None = Field(
        None, description="Your own id for this person, given back in results and the return URL."
    )
    visit: Text | None = Field(
        None,
        description="A label such as `week 4`. The test then starts from the last complete result of this `reference`, "
        "as of when it begins, and reports the change.",
    )
    exclude: list[Text] = Field([], description="Items that this person must not get.")
    extra_time: float = Field(0, ge=0, le=1e8, description="Seconds added to the time limit.")
    return_url: Text | None = Field(None, description="In place of the design's. Its origin must be on the allow-list.")
    language: Text | None = Field(None, description="One of the design's languages, such as `fr`. By default its own.")


class Answer(_Sent):
    model_config = ConfigDict(json_schema_extra={"examples": [{"item": "T01", "response": 0}]})

    item: str | int
    response: int | None = Field(None, description="The index of the option as shown, from 0.")
    score: int | None = Field(None, description="The score category instead. It needs the operator's key.")
    skip: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.response is not None) + (self.score is not None) + self.skip != 1:
            raise ValueError("send exactly one of response, score and skip")
        return self


class ItemHtml(BaseModel):
    text: str | None
    options: list[str]


class _Worded(BaseModel):
    language: str = Field(description="The session's, or the design's own where there is no translation.")
    direction: Literal["ltr", "rtl"]


class ShownPassage(_Worded):
    id: str
    text: str | None
    html: str | None = Field(description="Null for plain text.")


class ShownItem(_Worded):
    id: str
    text: str | None
    options: list[str]
    choices: int
    html: ItemHtml | None = Field(description="The Markdown as safe HTML, with its pictures. Null for plain text.")
    passage: ShownPassage | None = Field(description="What is to be read with this item.")


class Change(BaseModel):
    """For the operator only. All are null unless the test was compared with an earlier one."""

    change: float | None = Field(None, description="Theta less the earlier theta. For the operator only.")
    change_se: float | None = None
    changed: Literal[-1, 0, 1] | None = Field(
        None, description="1 for a reliable rise, -1 for a reliable fall, and otherwise 0. Null if incomplete."
    )
    score_change: float | None = Field(None, description="The change on the reporting scale.")
    score_change_se: float | None = None


class Visit(BaseModel):
    """For the operator only."""

    visit: str | None = None
    previous_id: str | None = Field(None, description="The session whose result was the last when this one began.")
    previous_visit: str | None = Field(None, description="That session's visit.")
    not_compared: str | None = Field(None, description="Why no change is measured from that session, if none is.")


class TraitScore(Change):
    theta: float | None = Field(description="Null without answers, and for a token if the decision disagrees with it.")
    se: float | None
    score: float | None
    score_se: float | None
    score_lower: float | None
    score_upper: float | None
    length: int
    reason: str = Field(description="For a token, a complete follow-up has only `finished`.")
    decision: int | None = Field(description="Null without cuts, and for an incomplete test.")
    side: str | None = Field(description="The decision's name, if the design names the `sides` of its cuts.")
    score_disagrees: bool | None = Field(None, description="For the operator only.")


class Score(Visit, TraitScore):
    """Where several traits are measured, the whole test has no theta, score or decision: see `traits`."""

    scale: str | None
    items: list[str] = Field([], description="For the operator only.")
    complete: bool | None = Field(description="Null in a result that was stored without it.")
    traits: dict[str, TraitScore] = Field({}, description="Each measured trait by name, if the bank has several.")


class State(BaseModel):
    id: str
    status: Literal["waiting", "in_progress", "finished", "incomplete"]
    position: int = Field(description="That of the pending item, from 1.")
    item: ShownItem | None = Field(description="Null when the test is over.")
    result: Score | None = Field(description="A token sees it only if the design shows scores.")
    seconds_left: float | None
    timed_out: bool
    return_url: str | None


class Created(State):
    token: str
    url: str


class Health(BaseModel):
    status: Literal["ok"]


class Refusal(BaseModel):
    detail: str = Field(description="What went wrong, and what to do.")

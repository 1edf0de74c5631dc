"""The bodies of the operator's routes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from stopwise.server.api.bodies import Change, Text, TraitScore, Visit
from stopwise.server.storage.indexed_columns import Status


class _Exact(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Identity(_Exact):
    id: str
    test: str
    reference: str | None
    status: Status


class ResultRow(Change, Visit, _Identity):
    """A session. The result's fields are null until it ends, and where several traits are measured, see `traits`."""

    theta: float | None
    se: float | None
    score: float | None
    score_se: float | None
    length: int | None
    items: list[str] | None
    reason: str | None
    decision: int | None = Field(description="How many cuts the examinee was placed above.")
    side: str | None = Field(description="The decision's name, if the design names the `sides` of its cuts.")
    created_at: str
    started_at: str | None
    finished_at: str | None
    seed: int
    examinee: int
    design_id: str
    language: str | None = Field(description="Null is the design's own.")
    complete: bool | None
    score_disagrees: bool | None
    score_lower: float | None
    score_upper: float | None
    scale: str | None
    traits: dict[str, TraitScore] = Field({}, description="Each measured trait by name, if the bank has several.")


class Results(_Exact):
    results: list[ResultRow]
    next: int | None = Field(description="Pass this as `after` for the next page.")


class Place(_Exact):
    """Where a page ended."""

    active_at: float = Field(allow_inf_nan=False)
    number: int = Field(ge=0, le=2**53)


class Search(_Exact):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reference": "1001", "limit": 20}]})

    reference: Text = Field(
        "",
        description="The start of a reference, whatever its letter case and accents, or a session's id. "
        "Matches come in the order of their references, so an exact one is first.",
    )
    status: Status | None = None
    decision: int | None = Field(None, ge=0, le=1_000_000, description="With several traits, the highest of theirs.")
    after: Place | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=1_000)


class FoundRow(ResultRow):
    active_at: str = Field(description="When it was last answered, or else begun, or else made.")


class Found(_Exact):
    results: list[FoundRow]
    next: Place | None = Field(description="Pass this as `after` for the next page.")


class DecisionCount(_Exact):
    decision: int = Field(description="With several traits, the highest of theirs.")
    count: int


class Totals(_Exact):
    sessions: int
    waiting: int = Field(description="Links that nobody has begun.")
    in_progress: int
    finished: int
    incomplete: int
    decisions: list[DecisionCount]
    scale: str = Field(description="The current design's reporting scale.")
    sides: list[str] = Field(description="The current design's names for the decisions, from 0 up, if it has any.")
    languages: list[str] = Field(description="Those that the current design offers, its own first.")
    traits: list[str] = Field(description="Those that the current design measures, if its bank has several.")


class Mean(_Exact):
    live: float | None
    predicted: float | None


class Share(_Exact):
    name: str
    live: float
    predicted: float


class LengthShare(_Exact):
    name: int
    live: float
    predicted: float


class TraitOverview(_Exact):
    name: str
    mean_length: Mean
    mean_se: Mean
    reasons: list[Share]


class Overview(_Exact):
    rule: str
    description: str
    scale: str
    finished: int = Field(description="Like `incomplete` and `in_progress`, among all the test's sessions.")
    incomplete: int
    in_progress: int
    compared: int = Field(description="How many of the latest 2,000 tests to end give the live figures.")
    left_out: int = Field(description="Those of them whose design differs in something that affects the test.")
    follow_ups: int = Field(description="The rest, which started from an earlier result, as no simulated test does.")
    mean_length: Mean
    lengths: list[LengthShare]
    reasons: list[Share]
    exposure: list[Share]
    traits: list[TraitOverview]
    latest: list[ResultRow]


class Estimate(_Exact):
    theta: float
    se: float | None


class Step(_Identity):
    position: int
    kind: Literal["answer", "skip", "timeout"]
    item: str | None
    response: int | None
    category: int | None
    theta: float | None = Field(description="After this step. Null where several traits are measured.")
    se: float | None
    at: str
    seconds: float
    visit: str | None
    traits: dict[str, Estimate] = Field({}, description="Each measured trait by name, if the bank has several.")


class Path(ResultRow):
    answers: list[Step]
    visits: list[ResultRow] = Field(
        description="This person's latest 200 sessions of the test, in the order in which they were begun, and then "
        "the unused links. Empty if none has a visit."
    )

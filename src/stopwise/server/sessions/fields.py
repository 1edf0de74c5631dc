"""The fields of a result, a session and an answer, as readers get them.

This is their only list. The API's replies and its description, and the exports' columns and their order, follow it.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from stopwise.server.storage.indexed_columns import Status

_Side = Annotated[str | None, Field(description="The decision's name, if the design names the `sides` of its cuts.")]
_BY_TRAIT = "Each measured trait by name, if the bank has several."


class Body(BaseModel, use_attribute_docstrings=True):
    """The text under a field is its description in the API's schema."""


class Exact(Body, extra="forbid", strict=True):
    pass


class ChangeFields(Body):
    """For the operator only. All are null unless the test was compared with an earlier one."""

    change: float | None = None
    """Theta less the earlier theta. For the operator only."""
    change_se: float | None = None
    changed: Literal[-1, 0, 1] | None = None
    """1 for a reliable rise, -1 for a reliable fall, and otherwise 0. Null if incomplete."""
    score_change: float | None = None
    """The change on the reporting scale."""
    score_change_se: float | None = None


class BaselineFields(Body):
    """The same from the person's baseline."""

    change_from_baseline: float | None = None
    """Theta less the baseline's. For the operator only."""
    change_se_from_baseline: float | None = None
    changed_from_baseline: Literal[-1, 0, 1] | None = None
    score_change_from_baseline: float | None = None
    score_change_se_from_baseline: float | None = None


class VisitFields(Body):
    """For the operator only."""

    visit: str | None = None
    previous_id: str | None = None
    """The latest complete test of the visit before. It changes if that is cancelled or taken again."""
    previous_visit: str | None = None
    """That session's visit."""
    not_compared: str | None = None
    """Why no change is measured from that session, if none is."""
    baseline_id: str | None = None
    """The latest complete test of the first visit that has one. Null until this test ends."""
    baseline_visit: str | None = None
    not_compared_with_baseline: str | None = None
    superseded: bool | None = None
    """Whether a later complete test of the same visit counts in its place."""


class AttemptFields(Body):
    attempt: int | None = None
    """Its number among the person's tests that were begun and not cancelled."""
    repeated: int | None = None
    """At a retake that avoids what the person has seen, how many items it had to repeat."""
    forfeited: int | None = None
    """Under `rest_wrong`, how many of the last items count as wrong because the time was up."""


class SafetyFields(Body):
    """For the operator only. They are filled in as the answers arrive."""

    alerts: list[str] = []
    """The names of the alerts raised."""
    always: dict[str, str | None] = {}
    """The answer to each `always` item. Null means unanswered."""


class _ScoreFields(Body):
    length: int
    reason: str
    """For a token, a complete follow-up has only `finished`."""
    theta: float | None
    """Null without answers, and for a token if the decision disagrees with it or an exam is incomplete."""
    se: float | None
    score: float | None
    score_se: float | None
    score_lower: float | None
    score_upper: float | None
    decision: int | None
    """Null without cuts, and for an incomplete test."""
    score_disagrees: bool | None = None
    """For the operator only."""
    side: _Side


# A model has the fields of its last base first, and its own last.
class TraitScore(BaselineFields, ChangeFields, _ScoreFields):
    pass


class Score(SafetyFields, AttemptFields, VisitFields, TraitScore):
    """Where several traits are measured, the theta, score and decision are any overall score's: see `traits`."""

    scale: str | None
    items: list[str] = []
    """For the operator only."""
    complete: bool | None
    """Null in a result that was stored without it."""
    traits: dict[str, TraitScore] = Field({}, description=_BY_TRAIT)


class _Identity(Exact):
    id: str
    test: str
    reference: str | None


class _SessionFields(_Identity):
    status: Status
    theta: float | None
    se: float | None
    score: float | None
    score_se: float | None
    length: int | None
    items: list[str] | None
    reason: str | None
    decision: int | None
    """How many cuts the examinee was placed above."""
    created_at: str
    started_at: str | None
    finished_at: str | None
    seed: int
    examinee: int
    design_id: str
    complete: bool | None
    score_disagrees: bool | None
    score_lower: float | None
    score_upper: float | None
    scale: str | None
    language: str | None
    """Null is the design's own."""
    side: _Side


class _TimeFields(Body):
    time_limit: float | None
    """The seconds allowed, with the `extra_time`."""
    extra_time: float | None
    opens_at: str | None
    closes_at: str | None
    cancelled_at: str | None


class ResultRow(SafetyFields, AttemptFields, _TimeFields, BaselineFields, ChangeFields, VisitFields, _SessionFields):
    """A session. The result's fields are null until it ends, and where several traits are measured, see `traits`."""

    traits: dict[str, TraitScore] = Field({}, description=_BY_TRAIT)


class Estimate(Exact):
    theta: float
    se: float | None


class Step(_Identity):
    position: int
    kind: Literal["answer", "skip", "timeout", "forfeit", "taken_back", "undo"]
    item: str | None
    response: int | None
    category: int | None
    theta: float | None
    """After this step. Null for several traits without an overall score."""
    se: float | None
    at: str
    seconds: float
    status: Status
    visit: str | None
    traits: dict[str, Estimate] = Field({}, description=_BY_TRAIT)

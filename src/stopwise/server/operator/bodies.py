"""The bodies of the operator's routes."""

from pydantic import Field

from stopwise.server.api.bodies import Text
from stopwise.server.sessions.fields import Body, Exact, ResultRow, Step
from stopwise.server.storage.indexed_columns import Status
from stopwise.server.storage.session_search import Place


class Results(Exact):
    results: list[ResultRow]
    next: int | None
    """Pass this as `after` for the next page."""


class Search(Exact, json_schema_extra={"examples": [{"reference": "1001", "limit": 20}]}):
    reference: Text = Field(
        "",
        description="The start of a reference, whatever its letter case and accents, or a session's id or link. "
        "Matches come in the order of their references, so an exact one is first.",
    )
    status: Status | None = None
    decision: int | None = Field(None, ge=0, le=1_000_000)
    """With several traits, the overall one or else the highest of theirs."""
    after: Place | None = None
    """The `next` of the page before."""
    limit: int = Field(50, ge=1, le=1_000)


class FoundRow(ResultRow):
    active_at: str
    """When it was last answered, or else begun, or else made."""


class Found(Exact):
    results: list[FoundRow]
    next: Place | None
    """Pass this as `after` for the next page."""


class DecisionCount(Exact):
    decision: int
    """With several traits, the overall one or else the highest of theirs."""
    count: int


class Totals(Exact):
    sessions: int
    """All but the cancelled ones."""
    waiting: int
    """Links that nobody has begun."""
    in_progress: int
    finished: int
    incomplete: int
    cancelled: int
    decisions: list[DecisionCount]
    scale: str
    """The current design's reporting scale."""
    sides: list[str]
    """The current design's names for the decisions, from 0 up, if it has any."""
    languages: list[str]
    """Those that the current design offers, its own first."""
    traits: list[str]
    """Those that the current design measures, if its bank has several."""
    highest_trait: bool
    """Whether a test's decision is the highest of its traits' own."""


class Mean(Exact):
    live: float | None
    predicted: float | None


class Share(Exact):
    name: str
    live: float
    predicted: float


class LengthShare(Exact):
    name: int
    live: float
    predicted: float


class TraitOverview(Exact):
    name: str
    mean_length: Mean
    mean_se: Mean
    reasons: list[Share]


class Overview(Exact):
    rule: str
    description: str
    scale: str
    finished: int
    """Like `incomplete` and `in_progress`, among all the test's sessions."""
    incomplete: int
    in_progress: int
    compared: int
    """How many of the latest 2,000 tests to end give the live figures."""
    left_out: int
    """Those of them whose design differs in something that affects the test."""
    follow_ups: int
    """The rest, which started from an earlier result or avoided earlier items, as no simulated test does."""
    mean_length: Mean
    lengths: list[LengthShare]
    reasons: list[Share]
    exposure: list[Share]
    traits: list[TraitOverview]
    latest: list[ResultRow]


class Path(ResultRow):
    cancelled_because: str | None
    answers: list[Step]
    visits: list[ResultRow] = Field(
        description="This person's latest 200 sessions of the test, in the order in which they were begun, and then "
        "the unused links. Empty if none has a visit."
    )


class Link(Body, extra="allow"):
    """Any contact columns of the people file follow, under their own headings."""

    __pydantic_extra__: dict[str, str | None]

    reference: str | None
    id: str
    url: str
    visit: str | None = None
    """Only where the links are for visits."""


class MadeLinks(Body):
    links: list[Link]
    csv: str
    """The file that `stopwise links` writes."""
    notes: list[str]


class Suggested(Body):
    ignore: list[str] | None = None
    """The whole list, with the columns that were already ignored."""
    live_links: str | None = None
    somebody_else: bool | None = None


class AlikeRefused(Body):
    detail: str
    known: str
    """The reference that the new one is like."""


class LinksRefused(Body):
    detail: str
    suggested: Suggested | None = None
    """Parameters with which the same file reads, if there are."""

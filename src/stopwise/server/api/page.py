"""What the test page needs to know before it shows an item."""

from typing import Literal

from stopwise.design.design import Design
from stopwise.design.wording.languages import marks_of
from stopwise.server.sessions.expected_length import Length
from stopwise.server.sessions.fields import Body
from stopwise.server.sessions.views import moment
from stopwise.server.storage.records import SessionRow, Shut


class WrittenIn(Body):
    language: str
    direction: str
    """`ltr` or `rtl`."""


class Page(WrittenIn):
    title: str
    instructions: str | None
    instructions_html: str | None
    """Null for plain text."""
    labels: dict[str, str]
    borrowed_labels: dict[str, WrittenIn]
    """The labels that are left in another language."""
    borrowed_instructions: WrittenIn | None
    """Null unless they are left in another language."""
    skip: bool
    skip_counts_as: Literal["missing", "wrong"] | None
    go_back: bool
    length: Length | None
    """Only a questionnaire has one."""
    time_limit: float | None
    """In seconds, with this person's extra time."""
    started: bool
    opens_at: str | None
    closes_at: str | None
    shut: Shut | None
    """Null while the link may be used. One that is `too_soon` after an attempt opens at `opens_at`."""
    rest_wrong: bool
    """Whether what is unanswered when the time is up counts as wrong."""
    visit: str | None
    show_report: bool
    available: bool
    """False if only the operator's key can answer."""


def page_of(design: Design, row: SessionRow, available: bool, length: Length | None) -> Page:
    delivery, shown, own = design.delivery, design.presentation(row.language), design.presentation()
    translated = shown.language != own.language
    # So that a screen reader pronounces what is left in another language properly, and its full stop stays at its end.
    original = WrittenIn(language=own.language, direction=own.direction)
    return Page(
        language=shown.language,
        direction=shown.direction,
        title=shown.title,
        instructions=shown.instructions,
        instructions_html=shown.instructions_html,
        labels=shown.labels,
        borrowed_labels={
            name: WrittenIn(**marks_of(tag)) for name, tag in shown.label_languages.items() if tag != shown.language
        },
        borrowed_instructions=original if translated and shown.instructions == own.instructions else None,
        skip=delivery.skip != "no",
        skip_counts_as=None if delivery.skip == "no" else delivery.skip,
        go_back=design._goes_back,
        length=length,
        time_limit=row.time_limit,
        started=row.started_at is not None,
        opens_at=moment(row.opens_at),
        closes_at=moment(row.closes_at),
        shut=row.shut,
        rest_wrong=delivery.rest_wrong,
        visit=row.visit,
        show_report=delivery.show_report,
        available=available,
    )

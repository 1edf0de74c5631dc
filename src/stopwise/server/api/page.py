"""What the test page needs to know before it shows an item."""

from typing import Literal

from pydantic import BaseModel, Field

from stopwise.design.design import Design
from stopwise.design.wording.languages import LABELS
from stopwise.design.wording.presentation import Presentation
from stopwise.server.sessions.steps import measured_traits
from stopwise.server.storage.records import SessionRow

_DECISIONS = ("above", "below", "level")


class WrittenIn(BaseModel):
    language: str
    direction: str = Field(description="`ltr` or `rtl`.")


class Page(WrittenIn):
    title: str
    instructions: str | None
    instructions_html: str | None = Field(description="Null for plain text.")
    labels: dict[str, str]
    borrowed_labels: dict[str, WrittenIn] = Field(description="The labels that are left in another language.")
    borrowed_instructions: WrittenIn | None = Field(description="Null unless they are left in another language.")
    skip: bool
    skip_counts_as: Literal["missing", "wrong"] | None
    time_limit: float | None = Field(description="In seconds, with this person's extra time.")
    started: bool
    cuts: int = Field(description="How many cut scores there are.")
    cuts_by_trait: dict[str, int]
    names_sides: bool = Field(description="False if this language has labels that translate the decision's `side`.")
    available: bool = Field(description="False if only the operator's key can answer.")


def page_of(design: Design, row: SessionRow, available: bool) -> Page:
    delivery, shown, own = design.delivery, design.presentation(row.language), design.presentation()
    instructions_borrowed = shown.language != own.language and shown.instructions == own.instructions
    # Even the traits' names are told only to somebody who will see their scores.
    traits = measured_traits(design) if delivery.show_score else {}
    return Page(
        language=shown.language,
        direction=shown.direction,
        title=shown.title,
        instructions=shown.instructions,
        instructions_html=shown.instructions_html,
        labels=shown.labels,
        borrowed_labels=_borrowed_labels(shown, own),
        borrowed_instructions=_written_in(own) if instructions_borrowed else None,
        skip=delivery.skip != "no",
        skip_counts_as=None if delivery.skip == "no" else delivery.skip,
        time_limit=row.time_limit,
        started=row.started_at is not None,
        cuts=len(design.cuts_in_force),
        cuts_by_trait={name: len(stopping.cuts) for name, stopping in traits.items()},
        names_sides=shown.language == own.language
        or all(shown.labels[name] == own.labels[name] for name in _DECISIONS),
        available=available,
    )


def _written_in(presentation: Presentation) -> WrittenIn:
    return WrittenIn(language=presentation.language, direction=presentation.direction)


def _borrowed_labels(shown: Presentation, own: Presentation) -> dict[str, WrittenIn]:
    """So that a screen reader pronounces them properly, and their full stop stays at their end."""
    english = WrittenIn(language="en", direction="ltr")
    sources = {name: _written_in(own) for name, text in shown.labels.items() if text == own.labels[name]}
    sources |= {name: english for name, text in shown.labels.items() if text == LABELS[name]}
    return {name: source for name, source in sources.items() if source.language != shown.language}

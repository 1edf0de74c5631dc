"""The events of a longitudinal REDCap project that a test's visits belong to."""

import re
from collections import Counter

import polars as pl

from stopwise.errors import listed

_LONGEST_NAME = 18


def with_event_names(tests: pl.DataFrame, planned: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """The tests with their `event`, and notes. Those that might land in another visit's event are left out.

    REDCap tells events of one name apart by a letter, in an order that only the project knows. So a label must differ
    from all the `planned` visits, including those that nobody has finished yet.
    """
    events = {visit: _event_name(visit) for visit in tests["visit"].drop_nulls().unique(maintain_order=True)}
    claims = Counter(map(_event_name, planned.drop_nulls().unique()))
    usable = {visit: event for visit, event in events.items() if event == visit or (event and claims[event] == 1)}
    notes = []
    if unlabelled := tests["visit"].null_count():
        notes.append(f"Left out tests without a visit, and so without an event: {unlabelled:,}.")
    if unusable := [visit for visit in events if visit not in usable]:
        count = tests["visit"].is_in(unusable).sum()
        examples = ", ".join(map(repr, unusable[:5]))
        notes.append(
            f"Left out visits that give no event name of their own: {count:,} ({examples}). REDCap keeps only a "
            f"label's first {_LONGEST_NAME} letters, digits and spaces, so label visits with their unique event names."
        )
    renamed = [f"The visit {visit!r} is the event {event}." for visit, event in usable.items() if visit != event]
    event = pl.col("visit").replace_strict(usable, default=None, return_dtype=pl.String)
    return tests.with_columns(event=event).drop_nulls("event"), notes + listed(renamed).splitlines()


def _event_name(visit: str) -> str | None:
    """The label if it is a unique event name, and otherwise the name in arm 1 of an event with that label."""
    if re.fullmatch(r"[a-z0-9_]+_arm_\d+[a-z]*", visit):
        return visit
    name = re.sub("[^a-z0-9_]", "", visit.strip().lower().replace(" ", "_"))[:_LONGEST_NAME].rstrip("_")
    return f"{name}_arm_1" if name and visit.isascii() else None

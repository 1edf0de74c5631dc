"""What became of a source's rows and columns. Whatever is not read is named here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_NAMED = 6
_LONGEST_OPENING = 30


class SetAside(NamedTuple):
    """A row that did not become an item or a person.

    Attributes:
        row: Its number in the file.
        what: Its id or, if it has none, how it begins.
        why: A few words, the same for all rows of its kind, such as "title".
    """

    row: int
    what: str
    why: str


@dataclass
class Account:
    set_aside: set[SetAside] = field(default_factory=set)
    unused_columns: list[str] = field(default_factory=list)

    def leave_out(self, why: str, rows: Iterable[Sequence[Any]]) -> None:
        """Each row is given as its number and its name."""
        self.set_aside |= {SetAside(row, what or "blank", why) for row, what in rows}

    def notes(self, unused: str = "columns not used") -> list[str]:
        """For the line that says how the source was read."""
        by_reason: dict[str, list[str]] = {}
        for row, what, why in sorted(self.set_aside):
            by_reason.setdefault(why, []).append(f"row {row} ({what})")
        notes = [f"set aside, {why}: {some(rows)}" for why, rows in by_reason.items()]
        if self.unused_columns:
            notes.append(f"{unused}: {some(self.unused_columns)}")
        return notes


def opening_of(cells: Iterable[str | None]) -> str:
    """How a row begins, to name it by."""
    text = " ".join(" ".join(filter(None, cells)).split())
    return text if len(text) <= _LONGEST_OPENING else f"{text[:_LONGEST_OPENING].rstrip()}..."


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

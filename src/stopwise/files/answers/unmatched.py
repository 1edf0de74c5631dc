"""Names that match no item, and so must not hold an item's answers."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from stopwise.errors import ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.tables.account import some
from stopwise.files.tables.cells import BLANKS

# How pandas, R, readr and Polars rename a heading that recurs, and how R's merge does.
_RENAMED_COPY = re.compile(r"(\.\d|\.\.\.\d+|_duplicated_\d+|\.[xy])$")
_MOST_ADDED_PARTS = 2


def check_unmatched(
    name: str,
    unused: Mapping[str, pl.Series],
    found: Collection[int],
    instrument: Instrument,
    amid: Collection[str] | None = None,
) -> None:
    """Ask about whatever may be an item's answers under another name, since leaving those out would change scores.

    Args:
        name: The file's.
        unused: The headings, or a long table's item names, that are no ids, each with its first cells.
        found: The items that do have answers.
        instrument: The items.
        amid: The headings that stand among those of items; None in a long table, where other items are usual.
    """
    absent = [id for item, id in enumerate(instrument.ids) if item not in found]
    every_id, absent_ids = ({_parts(id): id for id in ids} for ids in (instrument.ids, absent))
    doubts, answer_like = {}, []
    for heading, cells in unused.items():
        parts, original = _parts(heading), instrument.find(_RENAMED_COPY.sub("", heading))
        words = [
            word for word in cells.drop_nulls().str.to_lowercase() if word in instrument.labels or word not in BLANKS
        ]
        nearly = [every_id.get(parts)] if parts else []
        if sum(map(instrument.could_be_answer, words)) > len(words) / 2:
            answer_like.append(heading)
            nearly.append(None if original == NO_ITEM else instrument.ids[original])
            for added in range(1, min(_MOST_ADDED_PARTS + 1, len(parts))):
                nearly += [absent_ids.get(parts[start : len(parts) - added + start]) for start in range(added + 1)]
        if id := next(filter(None, nearly), None):
            doubts[heading] = f"is nearly the id of item {id}"
    # Beside a short form of a large bank, a few such columns are more likely to be sex or site.
    could_fill_the_gap = len({*answer_like, *doubts}) >= len(absent)
    for heading in answer_like:
        if absent and amid is not None and (could_fill_the_gap or heading in amid):
            doubts.setdefault(heading, f"looks like answers, and there are none to {some(absent)}")
    if doubts:
        problems = listed([f"{name}: {heading!r} {doubt}." for heading, doubt in doubts.items()])
        raise ResponseError(
            f"{problems}\nAnswers to an item of the bank must go by its id, so rename any that are.",
            [Suggestion({"ignore": list(doubts)}, "if they are not")],
        )


def _parts(heading: str) -> tuple[str, ...]:
    """Its words and numbers, so that Q_03 and q3 are alike, but Q1_1 and Q11 are not."""
    return tuple(part.lstrip("0") for part in re.findall(r"[^\W\d_]+|\d+", heading.casefold()))

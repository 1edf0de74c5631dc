"""Which rows are people. A name only makes a row suspect: what it holds decides."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints, Mask
from stopwise.errors import ResponseError
from stopwise.files.answers.columns import REDCAP_EVENT
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import BLANKS, ROW
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Table

SUMMARY = (
    r"(?i)^((grand |sub-?)?totals?|(overall |group )?average|median|sum|mean|n|count|sd|std\.?( ?dev\.?)?|min(imum)?"
    r"|max(imum)?)\s*(\(.*\))?:?$"
)
"""What a row of statistics may be called. Some of these are people's names too."""
_KEY = r"(?i)^((scoring |item |answer )?keys?|correct( answers?)?|gabarito):?$"
_REMARK = r"(?i)^([(\[{].*[)\]}]$|(units?|labels?|response ?id)$|\w+: |(\S+ ){5})"
_NUMBERED = r"^[^\s{]*\d\S*$"
_MOST_LABEL_ROWS, _MOST_FOOTER_ROWS, _PEOPLE_SAMPLED = 3, 10, 1_000


def people_among(
    raw: RawAnswers, table: Table, person: int | None, instrument: Instrument, missing: Sequence[Any]
) -> RawAnswers:
    """Only the rows that are people. The others go into the account, unless they are mere spacing."""
    cells, id, name = raw.cells, pl.col("id"), pl.col("name")
    rows = raw.people.with_columns(name=pl.coalesce(id, "opening"))

    def where(condition: pl.Expr) -> Mask:
        return rows.with_columns(found=condition.fill_null(False))["found"].to_numpy(writable=True)

    def holding(words: Mask, among: Mask) -> Ints:
        """How many of each row's cells hold those words. Other rows are not looked at, since there can be millions."""
        counts = np.zeros(len(cells), np.int64)
        counts[among] = words[cells[among]].sum(axis=1)
        return counts

    is_filled = np.array([word.lower() not in BLANKS or word.casefold() in instrument.labels for word in raw.words])
    is_text = is_filled & np.isnan(raw.numbers)
    empty: Mask = cells.max(axis=1) == 0
    summary, key = where(name.str.contains(SUMMARY)), where(name.str.contains(_KEY))
    suspect = summary | where(name.str.contains(_REMARK) | (id.is_null() & (person is not None)))
    suspect |= (is_text & np.isin(raw.words, table.header))[cells[:, 0]]
    # The questions' texts may stand under the header.
    labels = ~empty & (np.cumsum(~empty) <= _MOST_LABEL_ROWS) & ~where(id.str.contains(_NUMBERED))
    labels[labels] = [is_text[row].all() and len(set(row)) == len(row) for row in cells[labels]]

    # A word that other people have too, such as a code for no answer, is not strange.
    is_strange = is_filled & ~np.isin(raw.words, missing) & ~np.array(list(map(instrument.could_be_answer, raw.words)))
    is_strange[cells[np.flatnonzero(~suspect & ~labels)[-_PEOPLE_SAMPLED:]]] = False
    labels &= holding(is_strange, labels) == cells.shape[1]
    filled = holding(is_filled, suspect)
    no_person = holding(is_strange, suspect) > filled / 2

    # Key is also a surname, so further down it takes capitals, a second word or the bank's own keys.
    keys = [instrument.keys.get(instrument.ids[item], "").casefold() for item in raw.items]
    is_evident = where(name.str.contains("^KEY$| ")) | (np.cumsum(~empty & ~labels) == 1)
    for row in np.flatnonzero(key & ~is_evident):
        key[row] = [raw.words[word].casefold() for word in cells[row]] == keys

    blank = empty & where(pl.col("other").is_null())
    # Without ids, an empty row between two people may be a person, so it gets named.
    spacing = blank if person is not None else _run_at_end(blank) | np.logical_and.accumulate(blank)
    unanswered = blank | (suspect & (filled == 0))
    if table.in_memory:  # A frame's rows all count, so that scores line up with them.
        spacing[:] = unanswered[:] = False
    reasons = {
        "repeated header": where(id.str.to_lowercase() == table.header[person or 0].lower()),
        "labels": labels,
        "the key": key,
        "not a person": no_person | (summary & unanswered),
        "preview or test": where(pl.col("trial")),
        "no id and no answers": unanswered,
    }
    if any(REDCAP_EVENT.fullmatch(squeezed(heading)) for heading in raw.carried):
        # REDCap writes a row for every event and repeating form, whether or not these items were part of it.
        answering = is_filled[cells].max(axis=1)
        reasons["no answers at this event"] = ~answering & where(id.is_in(rows.filter(answering)["id"].implode()))
    kept = ~spacing
    for why, applies in filter(lambda reason: reason[1].any(), reasons.items()):
        openings = rows.filter(applies & kept).select(ROW, pl.coalesce(name, "other"))
        for (row, what), held in zip(openings.iter_rows(), cells[applies & kept], strict=True):
            raw.account.leave_out(why, [(row, opening_of([what or raw.words[held.max()]]))])
        kept &= ~applies
    _check_labels(raw, labels | no_person, instrument)

    # A median or a rounded mean holds ordinary answers.
    at_foot = _run_at_end(summary | ~kept) & kept
    for place in np.flatnonzero(at_foot)[:_MOST_FOOTER_ROWS]:
        if _sums_up(raw.numbers[cells[place]], raw.numbers[cells[kept & ~at_foot]]):
            row, what = rows[ROW, "name"].row(place)
            raise ResponseError(
                f"{raw.name}, row {row}: {what!r} could be a person, or a summary of the others. Delete the row if it "
                "is a summary, and otherwise change its id."
            )
    return raw if kept.all() else replace(raw, cells=cells[kept], people=raw.people.filter(kept))


def _check_labels(raw: RawAnswers, labels: Mask, instrument: Instrument) -> None:
    """Survey platforms number questions as they are written, so their Q2 need not be the bank's."""
    for row, words in zip(raw.people[ROW].filter(labels), raw.cells[labels], strict=True):
        for word, item in zip(words, raw.items, strict=True):
            other = instrument.texts.get(raw.words[word].casefold(), NO_ITEM)
            if other not in (NO_ITEM, item):
                raise ResponseError(
                    f"{raw.name}, row {row}: the column for {instrument.ids[item]} has the text of item "
                    f"{instrument.ids[other]}. Head each column with its item's id."
                )


def _sums_up(row: Floats, people: Floats) -> bool:
    """Whether it holds one of their statistics, but for rounding. A mean may have taken blanks for 0."""
    filled = ~np.isnan(row)
    frame = pl.DataFrame(people[:, filled], nan_to_null=True, orient="row")
    statistics = (
        frame.sum(),
        frame.median(),
        frame.mean(),
        frame.fill_null(0).mean(),
        frame.min(),
        frame.max(),
        frame.std(),
    )
    return (
        frame.height > 1
        and frame.width > 0
        and any(np.allclose(each.to_numpy(), row[filled], atol=0.5) for each in statistics)
    )


def _run_at_end(rows: Mask) -> Mask:
    return np.logical_and.accumulate(rows[::-1])[::-1]

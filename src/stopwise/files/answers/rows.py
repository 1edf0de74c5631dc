"""Which rows are people. A name only makes a row suspect: what it holds decides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise._kernels import Ints, Mask
from stopwise.errors import ResponseError
from stopwise.files.answers.columns import REDCAP_EVENT
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import BLANKS, ROW, number_in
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
_MOST_LABEL_ROWS, _PEOPLE_SAMPLED = 3, 1_000


def people_among(
    raw: RawAnswers, table: Table, person: int | None, instrument: Instrument, missing: Sequence[object]
) -> RawAnswers:
    """Only the rows that are people. The others go into the account, unless they are mere spacing."""
    rows, cells, id, name = raw.people, raw.cells, pl.col("id"), pl.col("name")
    rows = rows.with_columns(name=pl.coalesce(id, "opening"))

    def where(condition: pl.Expr) -> Mask:
        return rows.with_columns(found=condition.fill_null(False))["found"].to_numpy(writable=True)

    def holding(words: Mask, among: Mask) -> Ints:
        """How many of each row's cells hold those words. Other rows are not looked at, since there can be millions."""
        counts = np.zeros(len(cells), np.int64)
        counts[among] = words[cells[among]].sum(axis=1)
        return counts

    is_filled = np.array([word.lower() not in BLANKS or word.casefold() in instrument.labels for word in raw.words])
    is_text = is_filled & np.isnan([number_in(word) for word in raw.words])
    empty = ~cells.any(axis=1)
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

    blank = empty & where(pl.col("other").is_null())
    # Without ids, an empty row between two people may be a person, so it gets named.
    spacing = blank if person is not None else _run_at_end(blank) | np.logical_and.accumulate(blank)
    unanswered = blank | (suspect & (filled == 0))
    if table.in_memory:  # A frame's rows all count, so that scores line up with them.
        spacing[:] = unanswered[:] = False
    reasons = {
        "repeated header": where(id.str.to_lowercase() == table.header[person or 0].lower()),
        "labels": labels,
        # Key is also a surname, so further down it takes capitals or a second word.
        "the key": key & (where(name.str.contains("^KEY$| ")) | (np.cumsum(~empty & ~labels) == 1)),
        "not a person": no_person | (summary & unanswered),
        "preview or test": where(pl.col("trial")),
        "no id and no answers": unanswered,
    }
    if any(REDCAP_EVENT.fullmatch(squeezed(heading)) for heading in raw.carried):
        # REDCap writes a row for every event and repeating form, whether or not these items were part of it.
        answering = is_filled[cells].any(axis=1)
        reasons["no answers at this event"] = ~answering & where(id.is_in(rows["id"].filter(answering).implode()))
    kept = ~spacing
    for why, applies in reasons.items():
        openings = rows.filter(applies & kept).select(ROW, pl.coalesce(name, "other"))
        for (row, what), held in zip(openings.iter_rows(), cells[applies & kept], strict=True):
            raw.account.leave_out(why, [(row, opening_of([what or raw.words[held.max()]]))])
        kept &= ~applies
    _check_labels(raw, labels | no_person, instrument)

    # A median, a rounded mean or the key holds ordinary answers, so at the foot it is asked about.
    at_foot = _run_at_end(key | (summary & (holding(is_text, summary) == 0)) | ~kept)
    for row, what in rows.filter(at_foot & kept & ~empty)[ROW, "name"].iter_rows():
        raise ResponseError(f"{raw.name}, row {row}: is {what!r} a person? If not, delete the row. If so, move it up.")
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


def _run_at_end(rows: Mask) -> Mask:
    return np.logical_and.accumulate(rows[::-1])[::-1]

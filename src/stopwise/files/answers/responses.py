"""Recorded answers, from a source of any shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from stopwise._kernels import Mask
from stopwise.errors import ResponseError
from stopwise.files.answers.categories import categories_of
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.long import from_long, long_columns
from stopwise.files.answers.raw import Categories, RawAnswers, from_array
from stopwise.files.answers.wide import from_wide
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.account import Account, SetAside
from stopwise.files.tables.cells import as_label, column_at
from stopwise.files.tables.sheets import Sheet, Source, open_sheet

_MOST_ANSWERS_SHOWN = 8


@dataclass(frozen=True)
class Responses:
    """People's answers to a bank's items.

    Attributes:
        categories: A row per person and a column per item, counted from 0; -1 where there is no answer.
        ids: The people's ids, if the source has them.
        reading: One line that says how the source was read.
        cut_short: Whose test the source says did not run to its end.
        carried: Columns that tell one person's rows apart, such as REDCap's event and instance.
        about: The further columns about the people that were asked for, as text.
        reversed: The ids of the items whose categories were turned around.
        set_aside: The rows that are not people, each with its `row`, `what` it is and `why`.
        unused_columns: The headings of the columns that were not read.
    """

    name: str
    categories: Categories
    ids: pl.Series | None
    first_category: int
    reading: str
    cut_short: Mask
    carried: pl.DataFrame
    reversed: list[str]
    set_aside: list[SetAside]
    unused_columns: list[str]
    about: pl.DataFrame

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def identities(self) -> pl.DataFrame:
        """The `id` and the `carried` columns, as far as the source has them."""
        return pl.DataFrame({**({} if self.ids is None else {"id": self.ids}), **self.carried.to_dict()})


def is_array(source: Source) -> bool:
    return isinstance(source, np.ndarray | list | tuple)


def open_answers(source: Source) -> Sheet:
    if isinstance(source, Sheet):
        return replace(source, account=Account())
    return open_sheet(source, "responses", most_megabytes=4_000)


def raw_answers(
    source: Source, instrument: Instrument, options: ResponseOptions, about: Sequence[str] = ()
) -> RawAnswers:
    """Read a path, a frame, or an array with a column per item and NaN where there is no answer."""
    for heading in about:
        if is_array(source):
            raise ResponseError(
                f"An array of responses has no column {heading!r}. Give a value for each person instead."
            )
        if instrument.find(heading) != NO_ITEM:
            raise ResponseError(f"{heading} is one of the items, and not a column about the people.")
    if is_array(source):
        raw = from_array(source, len(instrument))
    else:
        sheet = open_answers(source).with_labels(instrument.options_under)
        header = sheet.find_header(lambda row: len(long_columns(row, [*options.ignore, *about])))
        if header is None:
            raw = from_wide(sheet, instrument, options, about)
        else:
            raw = from_long(sheet.under(header), instrument, options, about)
    if not len(raw.cells):
        raise ResponseError("; ".join([f"{raw.name} has no people", *raw.account.notes()]) + ".")
    return raw


def responses_of(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Responses:
    categories, reading, reversed_ids = categories_of(raw, instrument, options)
    share = f"{len(raw.items):,} of the" if len(raw.items) < len(instrument) else "all"
    notes = [f"{raw.name}: {len(raw.cells):,} people, {share} {len(instrument):,} items", *raw.notes, *reading.notes]
    if reversed_ids:
        notes.append(f"{len(reversed_ids)} items reversed")
    if options.unanswered == "wrong":
        notes.append("blanks count as wrong")
    return Responses(
        name=raw.name,
        categories=categories,
        ids=raw.ids,
        first_category=reading.first,
        reading="; ".join(filter(None, notes + raw.account.notes())),
        cut_short=raw.people["cut_short"].to_numpy(),
        carried=raw.people.select(column_at(column).alias(heading) for heading, column in raw.carried.items()),
        reversed=reversed_ids,
        set_aside=sorted(raw.account.set_aside),
        unused_columns=raw.account.unused_columns,
        about=raw.people.select(as_label(column_at(column)).alias(heading) for heading, column in raw.about.items()),
    )


def first_person(responses: Responses, instrument: Instrument) -> list[str]:
    """The first answers, as categories, by which two readings can be told apart."""
    person = int((responses.categories >= 0).any(axis=1).argmax())
    answers = responses.categories[person]
    shown = [f"{instrument.ids[item]} {answers[item]}" for item in np.flatnonzero(answers >= 0)[:_MOST_ANSWERS_SHOWN]]
    name = None if responses.ids is None else responses.ids[person]
    return [f"{name or f'person {person + 1}'} the categories {', '.join(shown)}, where 0 is the lowest."]

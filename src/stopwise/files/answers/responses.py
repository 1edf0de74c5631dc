"""Recorded answers, from a source of any shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Mask
from stopwise.errors import ResponseError
from stopwise.files.answers.about_people import column_about_people
from stopwise.files.answers.categories import NO_ANSWER, categories_of
from stopwise.files.answers.columns import tells_sittings_apart
from stopwise.files.answers.export import from_export, is_export
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.long import from_long, long_columns
from stopwise.files.answers.positional import by_position
from stopwise.files.answers.raw import RawAnswers, from_array
from stopwise.files.answers.wide import from_named_columns, wide_header
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.account import SetAside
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
    categories: NDArray[np.int8]
    ids: pl.Series | None
    first_category: int
    reading: str
    cut_short: Mask | None = None
    carried: pl.DataFrame = field(default_factory=pl.DataFrame)
    reversed: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    about: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def identities(self) -> pl.DataFrame:
        """The `id` and the `carried` columns, as far as the source has them."""
        return pl.DataFrame({**({} if self.ids is None else {"id": self.ids}), **self.carried.to_dict()})


def load_responses(
    source: Source, instrument: Instrument, options: ResponseOptions, about: Sequence[str] = ()
) -> Responses:
    """Read a path, a frame, or an array with a column per item and NaN where there is no answer."""
    if not about:
        return responses_of(raw_answers(source, instrument, options.ignore), instrument, options)
    if is_array(source):
        raise ResponseError(f"An array of responses has no column {about[0]!r}. Give a value for each person instead.")
    if items := [heading for heading in about if instrument.find(heading) != NO_ITEM]:
        raise ResponseError(f"{items[0]} is one of the items, and not a column about the people.")
    ignore = [*options.ignore, *(heading for heading in about if not tells_sittings_apart(heading))]
    raw, sheet = raw_answers(source, instrument, ignore), open_answers(source)
    columns = [column_about_people(sheet, heading, raw, ignore) for heading in dict.fromkeys(about)]
    return replace(responses_of(raw, instrument, options), about=pl.DataFrame(columns))


def is_array(source: Source) -> bool:
    return isinstance(source, np.ndarray | list | tuple)


def open_answers(source: Source) -> Sheet:
    return open_sheet(source, "responses", most_megabytes=4_000)


def raw_answers(source: Source, instrument: Instrument, ignore: Sequence[str]) -> RawAnswers:
    raw = from_array(source, len(instrument)) if is_array(source) else _from_sheet(source, instrument, ignore)
    if not len(raw.cells):
        raise ResponseError("; ".join([f"{raw.name} has no people", *raw.account.notes()]) + ".")
    return raw


def responses_of(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Responses:
    scored = categories_of(raw, instrument, options)
    share = f"{len(raw.items):,} of the" if len(raw.items) < len(instrument) else "all"
    size = f"{raw.name}: {len(raw.cells):,} people, {share} {len(instrument):,} items"
    return Responses(
        name=raw.name,
        categories=scored.categories,
        ids=raw.ids,
        first_category=scored.first_category,
        reading="; ".join([size, *raw.notes, *scored.notes, *raw.account.notes()]),
        cut_short=raw.cut_short,
        carried=raw.carried,
        reversed=scored.reversed,
        set_aside=sorted(set(raw.account.set_aside)),
        unused_columns=raw.account.unused_columns,
    )


def first_person(responses: Responses, instrument: Instrument) -> list[str]:
    """The first answers, as categories, by which two readings can be told apart."""
    person = int((responses.categories != NO_ANSWER).any(axis=1).argmax())
    answers = responses.categories[person]
    shown = [f"{instrument.ids[item]} {answers[item]}" for item in np.flatnonzero(answers >= 0)[:_MOST_ANSWERS_SHOWN]]
    name = None if responses.ids is None else responses.ids[person]
    return [f"{name or f'person {person + 1}'} the categories {', '.join(shown)}, where 0 is the lowest."]


def _from_sheet(source: Source, instrument: Instrument, ignore: Sequence[str]) -> RawAnswers:
    sheet = open_answers(source).with_labels(instrument.options_under)
    if (header := sheet.find_header(is_export)) is not None:
        return from_export(sheet.under(header), instrument, ignore)
    if (header := sheet.find_header(lambda row: bool(long_columns(row, ignore)))) is not None:
        return from_long(sheet.under(header), instrument, ignore)
    if (header := wide_header(sheet, instrument)) is not None:
        return from_named_columns(sheet.under(header), instrument, ignore)
    return by_position(sheet, instrument, ignore)

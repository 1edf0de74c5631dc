"""What each column of a wide table holds: an item's answers, who answered, or nothing that is used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stopwise._kernels import Ints
from stopwise.errors import ResponseError
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.tables.headers import squeezed

PERSON = re.compile(
    r"(person|examinee|subject|respondent|participant|student|candidate|patient|user|case|record)(id|no|number|name)?"
    r"|[ps]?id|name"
)
# REDCap's export of raw data has the first of each pair, and its export of labels the second.
_REDCAP = (
    *("redcapeventname", "eventname"),
    *("redcaprepeatinstrument", "repeatinstrument"),
    *("redcaprepeatinstance", "repeatinstance"),
)
_QUALTRICS = {"status": "status", "responsetype": "status", "distributionchannel": "channel", "finished": "finished"}


@dataclass(frozen=True)
class Columns:
    """Columns are known by their places in the table.

    Attributes:
        items: For each column, the item that it answers, or `NO_ITEM`.
        person: The column of people's ids.
        guessed: Whether that is merely the first column, which holds ids only if no value recurs.
        carried: The columns that go beside the scores.
        platform: "Qualtrics" or "REDCap", if the table is its export.
        about_response: Qualtrics' "status", "channel" and "finished".
    """

    items: Ints
    person: int | None = None
    guessed: bool = False
    carried: Sequence[int] = ()
    platform: str = ""
    about_response: dict[str, int] = field(default_factory=dict)

    def unused(self, with_person: bool) -> list[int]:
        used = {*self.carried, *self.about_response.values(), None if with_person else self.person}
        return [column for column in np.flatnonzero(self.items == NO_ITEM).tolist() if column not in used]


def tells_sittings_apart(heading: str) -> bool:
    return squeezed(heading) in _REDCAP


def named_columns(name: str, header: Sequence[str], instrument: Instrument, ignored: set[int]) -> Columns:
    items = np.array([instrument.find(heading) for heading in header])
    items[list(ignored)] = NO_ITEM
    named, counts = np.unique(items[items != NO_ITEM], return_counts=True)
    if not len(named):
        raise ResponseError(f"{name}: every item's column is ignored, so there are no answers.")
    if counts.max() > 1:
        item = named[counts.argmax()]
        places = " and ".join(str(column + 1) for column in np.flatnonzero(items == item)[:2])
        raise ResponseError(
            f"{name} has more than one column for item {instrument.ids[item]}: columns {places}. Remove or rename one."
        )

    free = np.flatnonzero(items == NO_ITEM).tolist()
    others = {column: squeezed(header[column]) for column in free if column not in ignored}
    person = next((column for column, heading in others.items() if PERSON.fullmatch(heading)), None)
    first = 0 if 0 in others and header[0] not in instrument.unscored else None

    if sitting := [column for column, heading in others.items() if heading in _REDCAP]:
        # A project names its record's field as it likes, and REDCap puts it directly before these.
        record = sitting[0] - 1 if sitting[0] - 1 in others else None
        if record is not None and (person is None or (record == 0 and person > sitting[0])):
            person = record
        return Columns(items, person, carried=sitting, platform="REDCap")
    if response_id := [column for column, heading in others.items() if heading == "responseid"]:
        about = {_QUALTRICS[heading]: column for column, heading in reversed(others.items()) if heading in _QUALTRICS}
        if person is None:
            return Columns(items, response_id[0], platform="Qualtrics", about_response=about)
        return Columns(items, person, carried=response_id[:1], platform="Qualtrics", about_response=about)
    if person is None:
        return Columns(items, first, guessed=True)
    return Columns(items, person)

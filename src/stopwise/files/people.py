"""Reading a list of the people who are to take a test.

Table `people` of `links`: The file that `--people` reads, with a row per link. Only `reference` is needed.
    reference: Your own id for the person, once in the file or once for each visit. `try` is kept for trial sessions.
    visit: The visit's label, of up to 100 characters. A blank takes `--visit`. It may be headed `redcap_event_name`.
    extra_time: Seconds to add to the time limit, at least 10. Under the heading `Extra time (min)` they are minutes.
    opens_at, closes_at: When the link opens and closes, best as `2031-03-24 17:00`. A blank takes the option's value.
    time_zone: That of those times, such as `Europe/Paris`. A blank takes `--time-zone`.
    exclude: Items that the person must not get, separated by `|`.
    language: One of the design's language tags. A blank takes `--language`, or else the design's own.
    return_url: Where the person goes afterwards. A blank takes the design's.
    name, email, phone, address: These and the like are copied into the links file as text, and never stored in the
        database.

Table `links` of `links`: The file that is written, with a row per link.
    reference, visit: As they were given.
    id, url: The session, and the link to it.
"""

import re
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from stopwise.errors import FileError, Suggestion, listed
from stopwise.files.advice import advised
from stopwise.files.answers.rows import SUMMARY
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import ROW, as_number, column_at, explained, without_blanks
from stopwise.files.tables.delimited import from_text
from stopwise.files.tables.headers import heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Source, Table, open_sheet, split_worksheet

_REFERENCE = ("reference", "id", "recordid")
_ROLES = {
    "extra_time": r"extratime(in)?(s|secs?|seconds|mins?|minutes)?",
    "exclude": r"excluded?(items)?|itemstoexclude",
    "language": r"(test)?lang(uage)?(code|tag)?",
    "visit": r"visit(name|label)?|redcapeventname",
    "return_url": r"return(url|address|link)",
    "opens_at": r"opens?(at|on)?",
    "closes_at": r"closes?(at|on)?",
    "time_zone": r"timezone|tz",
}
_TEXTS = ("language", "return_url", "visit", "opens_at", "closes_at", "time_zone")
_CONTACT = re.compile(
    r"(recipient|student|candidate|participant|patient|contact)?"
    r"((first|last|full|given|family|middle|preferred|sur|fore)?name|e?mail(address)?"
    r"|(tele|mobile|cell)?phone(no|number)?|mobile|tel|address|salutation)"
)
_LONGEST_TEXT = 1_000  # As in the HTTP API.
_MOST_OTHER_ROWS = 1_000  # Comments, totals and repeated headers.
_CELLS_EACH = 1_000
_MOST_SECONDS = 1e8
_FEWEST_SECONDS = 10  # Less is a multiple of the time limit, or hours.


@dataclass(frozen=True)
class Roster:
    """The people, in the file's order.

    Attributes:
        people: For each, the `reference`, `extra_time` in seconds, and the items to `exclude`. If the file has
            such columns, also the `language`, `return_url`, `visit`, `opens_at`, `closes_at` and `time_zone`.
        contacts: Names, addresses and the like, as text. They are for the links file, and are never stored.
        notes: What was set aside or not used.
        name: The file's.
        rows: Each person's row in it.
    """

    people: list[dict[str, Any]]
    contacts: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: list[str] = field(default_factory=list)
    name: str = ""
    rows: Sequence[int] = ()


def read_roster(source: Source, ignore: Sequence[str] = (), most: int = 1_000_000) -> Roster:
    """A file with far more than the `most` people is refused before it is read whole."""
    return advised(lambda options: _read(source, options.ignore, most), ResponseOptions(ignore=ignore), lambda _: [])


def _read(source: Source, ignore: Sequence[str], most: int) -> Roster:
    sheet = open_sheet(source, "list of people")
    header_row = sheet.find_header(lambda row: any(squeezed(cell) in _REFERENCE for cell in row))
    if header_row is None:
        raise FileError(f"{sheet.name} needs a column named reference, with your own id for each person.")
    if len(sheet.head[header_row]) == 1 and sheet.text and '"' not in sheet.text:
        # In a single column, the space in "Ann Lee" separates nothing.
        sheet = replace(sheet, **vars(from_text(sheet.name, sheet.text, ",")))
    table = _within(sheet.under(header_row), most)
    cells = table.cells()
    roles, contacts = _columns(table, cells, ignore)
    cells = _without_other_rows(table, cells, roles["reference"])

    given = {role: without_blanks(column_at(column)) for role, column in roles.items()}
    time, exclude = (given.get(role, pl.lit(None, pl.String)) for role in ("extra_time", "exclude"))
    in_minutes = "extra_time" in roles and "min" in squeezed(table.header[roles["extra_time"]])
    if not in_minutes:
        # Nobody is given a second and a half, so this comma separates thousands.
        time = time.str.replace(r"^([1-9]),(\d{3})$", "${1}${2}")
    people = cells.select(
        ROW,
        reference=str(roles["reference"]),
        extra_time=as_number(time.fill_null("0")) * (60 if in_minutes else 1),
        exclude=exclude.str.extract_all(r"[^|\s]([^|]*[^|\s])?").fill_null([]),
        **{role: given[role] for role in _TEXTS if role in given},
        two_readings=time.str.contains(r"^[1-9]\d{0,2}[.,]\d{3}$"),
    )
    _check(table.name, people)
    return Roster(
        people.drop(ROW, "two_readings").to_dicts(),
        pl.DataFrame({heading: cells[str(column)] for heading, column in contacts.items()}),
        [f"{table.name}: {note}" for note in table.account.notes()],
        table.name,
        people[ROW].to_list(),
    )


def _within(table: Table, most: int) -> Table:
    filled = table.body.filter(pl.any_horizontal(pl.exclude(ROW).str.strip_chars() != ""))
    too_long = f"{table.name} has too many rows: at most {most:,} people get links at once. Split it."
    with explained(table.name):
        # Even an empty cell takes memory.
        if table.body.select(pl.len()).collect().item() * len(table.body.collect_schema()) > _CELLS_EACH * most:
            raise FileError(too_long)
        rows = filled.head(most + _MOST_OTHER_ROWS).collect(engine="streaming")
    if rows.height == most + _MOST_OTHER_ROWS:
        raise FileError(too_long)
    return replace(table, body=rows.lazy())


def _columns(table: Table, cells: pl.DataFrame, ignore: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """The place of each role, and of each contact column by its heading. Any other column is asked about."""
    ignored = ignored_columns(table.header, ignore)
    table.account.unused_columns += [heading_of(table.header, column) for column in sorted(ignored)]
    headings = {column: squeezed(heading) for column, heading in enumerate(table.header) if column not in ignored}
    references = [column for name in _REFERENCE for column, heading in headings.items() if heading == name]
    if not references:
        raise FileError(f"{table.name}: the column of references cannot be ignored.")
    roles, contacts, unknown = {"reference": references[0]}, {}, []
    for column, heading in headings.items():
        role = next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, heading)), None)
        if column == references[0] or not (table.header[column] or cells[str(column)].count()):
            continue
        if role in roles or table.header[column] in contacts:
            raise FileError(f"{table.name} has more than one column for {role or table.header[column]}. Remove one.")
        if role:
            roles[role] = column
        elif _CONTACT.fullmatch(heading):
            contacts[table.header[column]] = column
        else:
            unknown.append(heading_of(table.header, column))
    if unknown:
        problems = listed([f"{table.name}: the column {heading!r} is not understood." for heading in unknown])
        raise FileError(
            f"{problems}\nA test's settings are headed extra_time (in seconds), exclude, {', '.join(_TEXTS)}.",
            [Suggestion({"ignore": unknown}, "if nobody's test depends on that")],
        )
    return roles, contacts


def _without_other_rows(table: Table, cells: pl.DataFrame, reference_column: int) -> pl.DataFrame:
    reference = column_at(reference_column)
    # A total is at the foot, and has no name or address.
    has_words = pl.any_horizontal(False, pl.exclude(ROW, str(reference_column)).str.contains(r"\p{L}").fill_null(False))
    reasons = {
        "repeated header": reference.str.to_lowercase() == table.header[reference_column].lower(),
        "not a person": (reference.str.contains(SUMMARY) & ~has_words).fill_null(False).cum_min(reverse=True),
    }
    for why, applies in reasons.items():
        table.account.leave_out(why, cells.filter(applies).select(ROW, reference).iter_rows())
        cells = cells.remove(applies)
    return cells


def _check(name: str, people: pl.DataFrame) -> None:
    reference, seconds = pl.col("reference"), pl.col("extra_time")
    identity = [name for name in ("reference", "visit") if name in people.columns]
    repeats = reference.is_not_null() & ~pl.struct(identity).is_first_distinct()
    checks = {
        "the reference is blank.": reference.is_null(),
        f"an earlier row has this {' and '.join(identity)}.": repeats,
        f"a cell is longer than {_LONGEST_TEXT:,} characters.": pl.any_horizontal(
            pl.col(pl.String).str.len_chars() > _LONGEST_TEXT
        ),
        "extra_time must be a number of seconds.": ~seconds.is_between(0, _MOST_SECONDS).fill_null(False),
        "extra_time could have decimals or thousands. Write it without a separator.": pl.col("two_readings"),
        f"extra_time is under {_FEWEST_SECONDS} seconds. Give the seconds to add, not a multiple of the time limit.": (
            seconds.is_between(0, _FEWEST_SECONDS, closed="none")
        ),
    }
    found = [(row, problem) for problem, wrong in checks.items() for row in people.filter(wrong)[ROW]]
    if found or not people.height:
        raise FileError(
            listed([f"{name}, row {row}: {problem}" for row, problem in sorted(found)]) or f"{name} lists nobody."
        )


def read_uploaded_roster(content: bytes, filename: str, ignore: Sequence[str] = (), most: int = 1_000_000) -> Roster:
    """`filename` gives the format and any worksheet, and is what messages call the file. It is never used as a path."""
    named, worksheet = split_worksheet("upload/" + filename.replace("\\", "/"))
    suffix = named.suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", named.suffix) else ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{secrets.token_hex(8)}{suffix}"

        def as_named(message: str) -> str:
            return message.replace(str(path), path.name).replace(path.name, named.name)

        path.write_bytes(content)
        try:
            roster = read_roster(f"{path}#{worksheet}" if worksheet else path, ignore, most)
        except FileError as error:
            raise FileError(as_named(str(error)), error.suggestions) from None
        return replace(roster, name=named.name, notes=[as_named(note) for note in roster.notes])

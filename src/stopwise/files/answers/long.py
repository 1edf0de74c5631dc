"""Gathering the rows of a table that has a row per answer, as Stopwise's own answers.csv has."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.columns import PERSON, REDCAP_EVENT
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers, Vocabulary
from stopwise.files.answers.rows import people_among
from stopwise.files.answers.unmatched import check_unmatched
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import ROW, as_label, column_at
from stopwise.files.tables.headers import find, heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Table

_ITEM = ("item", "itemid", "itemname", "question", "questionid", "variable")
_ANSWER = ("response", "resp", "answer", "category", "score", "value", "correct")
_SITTING = re.compile(f"wave|visit|occasion|timepoint|sitting|attempt|{REDCAP_EVENT.pattern}")
_OF_EXPORT = ("test", "status", "kind", "response")
_MOST_CELLS = 2_000_000_000
_ANSWERS_SAMPLED = 100


def is_export(header: list[str]) -> bool:
    """In Stopwise's own, `response` is the option as shown, and only `category` is a score."""
    return {"id", "kind", "item", "response", "category"} <= set(map(squeezed, header))


def long_columns(header: list[str], ignore: Sequence[str]) -> tuple[int, ...]:
    """The places of the person, the item and the answer, if this is such a table's header."""
    ignored = ignored_columns(header, ignore)
    places = {
        squeezed(heading): column for column, heading in reversed(list(enumerate(header))) if column not in ignored
    }
    if is_export(header):
        return tuple(find(header, name, "") for name in ("id", "item", "category"))
    items, answers = ([places[name] for name in names if name in places] for names in (_ITEM, _ANSWER))
    others = [name for name in places if places[name] not in items[:1] + answers]
    if not (items and answers and others):
        return ()
    person = min(others, key=lambda name: (not PERSON.fullmatch(name), bool(_SITTING.fullmatch(name)), places[name]))
    return places[person], items[0], answers[0]


def from_long(table: Table, instrument: Instrument, options: ResponseOptions, about: Sequence[str]) -> RawAnswers:
    header, account, exported = table.header, table.account, is_export(table.header)
    person, item, answer = used = long_columns(header, [*options.ignore, *about])
    asked = {heading: find(header, heading, table.name) for heading in about}
    ignored, cells = ignored_columns(header, options.ignore), table.cells()
    named = {column: squeezed(heading) for column, heading in enumerate(header) if column not in ignored}
    # A column of occasions counts if somebody answered an item on more than one.
    sittings = [str(column) for column, name in named.items() if _SITTING.fullmatch(name) and column != person]
    pair = [str(person), str(item)]
    if sittings and cells.n_unique(pair + sittings) == cells.n_unique(pair):
        sittings = []
    places = {name: instrument.find(name) for name in cells[str(item)].drop_nulls().unique()}
    rows = cells.with_columns(
        id=str(person),
        name=str(item),
        answer=str(answer),
        item=column_at(item).replace_strict(places, default=NO_ITEM, return_dtype=pl.Int64),
        cut_short=_cut_short(table.name, cells, named) if exported else False,
    )
    if exported:
        kind = column_at(find(header, "kind", "")).str.to_lowercase()
        for name, why in (("forfeit", "counted as wrong when the time was up"), ("taken_back", "taken back")):
            account.leave_out(why, rows.filter(kind == name)[ROW, "id"].iter_rows())
        rows = rows.remove(kind.is_in(["forfeit", "taken_back", "undo"]))
    else:
        _refuse_rivals(table, cells, [each for each in named if named[each] in _ANSWER and each not in asked.values()])
    read = {
        *used,
        *asked.values(),
        *map(int, sittings),
        *(each for each in named if exported and named[each] in _OF_EXPORT),
    }
    account.unused_columns += [heading_of(header, column) for column in range(len(header)) if column not in read]

    answers, others = rows.remove(item=NO_ITEM), rows.filter(item=NO_ITEM)
    if not answers.height:
        raise ResponseError(f"{table.name}: no value in the column {header[item]} is an id of the bank.")
    items = answers["item"].unique().sort().to_numpy()
    # A file may hold millions of answers to other questionnaires, so each item is named once.
    by_name = others.group_by("name", maintain_order=True).agg(
        pl.col(ROW).first(), pl.col("answer").head(_ANSWERS_SAMPLED), pl.len()
    )
    passed = {name.strip().casefold() for name in (*options.ignore, *instrument.unscored)}
    unmatched = {
        name: held
        for name, held in zip(by_name["name"], by_name["answer"], strict=True)
        if name and name.casefold() not in passed
    }
    check_unmatched(table.name, unmatched, set(items), instrument)
    for name, row, _, count in by_name.iter_rows():
        account.leave_out(
            "not an item of the bank", [(row, f"{name or 'blank'}, in {count:,} rows" if count > 1 else name)]
        )
    if not exported:  # There, somebody who answered no item of the bank still sat the test.
        silent = others.drop_nulls("id").unique("id", keep="first").join(answers, on="id", how="anti")
        account.leave_out("no answer to an item of the bank", silent[ROW, "id"].iter_rows())
        rows = answers

    rows = rows.with_columns(first=pl.col(ROW).first().over("id", *sittings))
    answers = _without_repeats(table, rows.remove(item=NO_ITEM))
    people = _people(table, rows, sittings, asked)
    if people.height * len(items) > _MOST_CELLS:
        raise ResponseError(f"{table.name}: people times items exceeds the limit of {_MOST_CELLS:,}. Split the file.")
    vocabulary, grid = Vocabulary(table.name), np.zeros((people.height, len(items)), np.uint16)
    who, which = np.searchsorted(people[ROW], answers["first"]), np.searchsorted(items, answers["item"])
    grid[who, which] = vocabulary.numbered(answers.select("answer"))[:, 0]

    carried = {header[column]: column for column in map(int, sittings)}
    notes = ["a Stopwise export" if exported else "a row per answer"]
    if not PERSON.fullmatch(named[person]):
        notes.append(f"ids from {heading_of(header, person)}")
    if sittings:
        notes.append(f"each person counted once for each {' and '.join(carried)}")
    raw = RawAnswers(
        table.name,
        grid,
        list(vocabulary.words),
        items,
        people,
        notes,
        account,
        carried,
        asked,
        exported,
        lambda first, column: answers.filter(first=first, item=items[column])[ROW][0],
    )
    return raw if exported else people_among(raw, table, person, instrument, options.missing)


def _cut_short(name: str, cells: pl.DataFrame, headings: dict[int, str]) -> pl.Expr:
    """Whether a row of an export shows that its test did not run to its end."""
    column = {heading: column_at(place) for place, heading in headings.items()}
    tests = cells.select(column.get("test", pl.lit("")).unique(maintain_order=True)).to_series()
    if len(tests) > 1:
        raise ResponseError(f"{name} holds the tests {', '.join(tests.fill_null(''))}. Export one by its name.")
    status, kind = (column.get(each, pl.lit("finished")).str.to_lowercase() for each in ("status", "kind"))
    return (kind == "timeout") | (status != "finished")


def _refuse_rivals(table: Table, cells: pl.DataFrame, columns: list[int]) -> None:
    if all(cells[str(columns[0])].equals(cells[str(other)]) for other in columns):
        return
    headings = [table.header[column] for column in columns]
    raise ResponseError(
        f"{table.name}: the columns {' and '.join(headings)} could each hold the answers, and they differ.",
        [
            Suggestion({"ignore": [each for each in headings if each != kept]}, f"if {kept} holds them")
            for kept in headings
        ],
    )


def _without_repeats(table: Table, answers: pl.DataFrame) -> pl.DataFrame:
    is_new, differs = (pl.struct("first", "item", *more).is_first_distinct() for more in ([], ["answer"]))
    faulty = answers.filter(pl.col("id").is_null() | (differs & ~is_new))
    for row, id, name in faulty[ROW, "id", "name"].iter_rows():
        cause = f"{id} has already answered {name} differently" if id else "the person is blank"
        raise ResponseError(
            f"{table.name}, row {row}: {cause}. Give one row for each person and item, or tell their occasions "
            "apart in a column headed wave."
        )
    table.account.leave_out("repeats an earlier row", answers.remove(is_new)[ROW, "id"].iter_rows())
    return answers.filter(is_new)


def _people(table: Table, rows: pl.DataFrame, sittings: list[str], asked: dict[str, int]) -> pl.DataFrame:
    """A row for each person and occasion, with what their rows say about them."""
    about = {str(column): as_label(column_at(column)).drop_nulls() for column in asked.values()}
    for heading, column in asked.items():
        for id in rows.filter(about[str(column)].n_unique().over("first") > 1)["id"]:
            raise ResponseError(f"{table.name}: {id} has more than one {heading}. Give each person one.")
    values = {column: pl.col(column) for column in (ROW, "id", *sittings)} | about
    people = rows.group_by("first", maintain_order=True).agg(
        pl.col("cut_short").any(), *(each.first().alias(name) for name, each in values.items())
    )
    spelling = pl.col("id").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    alike = people.unique("id", keep="first", maintain_order=True).filter(spelling.is_duplicated()).sort(spelling, ROW)
    if alike.height:
        raise ResponseError(
            f"{table.name}, row {alike[ROW][1]}: is {alike['id'][1]!r} the {alike['id'][0]!r} of row "
            f"{alike[ROW][0]}? Spell one person's id the same way throughout, and two people's ids more differently."
        )
    return people.with_columns(opening="id", other="id", trial=False)

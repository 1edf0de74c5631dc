"""A table with a row per answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.columns import PERSON, tells_sittings_apart
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers, Vocabulary
from stopwise.files.answers.rows import TOTAL
from stopwise.files.answers.strays import Strays, question
from stopwise.files.tables.account import SetAside
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.headers import heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Table

_ITEM = ("item", "itemid", "itemname", "question", "questionid", "variable")
_ANSWER = ("response", "resp", "answer", "category", "score", "value", "correct")
_SITTING = ("wave", "visit", "occasion", "timepoint", "sitting", "attempt")
_MOST_CELLS = 2_000_000_000


def long_columns(header: list[str], ignore: Sequence[str]) -> tuple[int, int, int] | None:
    """The places of the person, the item and the answer, if this is such a table's header."""
    ignored = ignored_columns(header, ignore) if ignore else set()
    headings = {column: squeezed(heading) for column, heading in enumerate(header) if column not in ignored}
    places = {heading: column for column, heading in reversed(headings.items())}
    item = next((places[name] for name in _ITEM if name in places), None)
    answer = next((places[name] for name in _ANSWER if name in places), None)
    others = [column for column, heading in headings.items() if column != item and heading not in _ANSWER]
    others.sort(key=lambda column: is_sitting(headings[column]))
    if item is None or answer is None or not others:
        return None
    return next((column for column in others if PERSON.fullmatch(headings[column])), others[0]), item, answer


def is_sitting(heading: str) -> bool:
    return squeezed(heading) in _SITTING or tells_sittings_apart(heading)


def from_long(table: Table, instrument: Instrument, ignore: Sequence[str] = ()) -> RawAnswers:
    person, item, answer = used = long_columns(table.header, ignore) or (0, 1, 2)
    cells = table.cells()
    _refuse_rival_columns(table, cells, ignore)
    sittings = _sitting_columns(table, cells, used, ignore)
    table.account.unused_columns += [
        heading_of(table.header, column) for column in range(len(table.header)) if column not in (*used, *sittings)
    ]
    sitting = pl.struct(pl.lit(0), *(pl.col(str(column)).str.strip_chars() for column in sittings))
    rows = cells.select(ROW, person=str(person), name=str(item), answer=str(answer), sitting=sitting)
    places = {name: instrument.find(name) for name in rows["name"].drop_nulls().unique()}
    rows = rows.with_columns(item=pl.col("name").replace_strict(places, default=NO_ITEM, return_dtype=pl.Int64))
    if (rows["item"] == NO_ITEM).all():
        raise ResponseError(f"{table.name}: no value in the column {table.header[item]} is an id of the bank.")
    known = _answers_to_items(table, rows, instrument, ignore)
    people = known.unique(["person", "sitting"], keep="first", maintain_order=True)
    _refuse_respelled_people(table, people.unique("person", keep="first", maintain_order=True))

    places_of_people = people.select("person", "sitting").with_row_index("who")
    who = known.join(places_of_people, on=["person", "sitting"], maintain_order="left")["who"].to_numpy()
    items, which = np.unique(known["item"].to_numpy(), return_inverse=True)
    if people.height * len(items) > _MOST_CELLS:
        raise ResponseError(f"{table.name}: people times items exceeds the limit of {_MOST_CELLS:,}. Split the file.")
    vocabulary, grid = Vocabulary(table.name), np.zeros((people.height, len(items)), np.uint16)
    grid[who, which] = vocabulary.numbered(known.select("answer"))[:, 0]

    def row_of(person_index: int, column: int) -> int:
        return int(known[ROW].filter((who == person_index) & (which == column))[0])

    notes = ["a row per answer"]
    if not PERSON.fullmatch(squeezed(table.header[person])):
        notes.append(f"ids from {heading_of(table.header, person)}")
    ids = people["person"].alias("id")
    carried = pl.DataFrame({table.header[column]: people["sitting"].struct[str(column)] for column in sittings})
    notes += [f"each person counted once for each {' and '.join(carried.columns)}"] if sittings else []
    words = list(vocabulary.words)
    return RawAnswers(table.name, grid, words, items, row_of, ids, notes, table.account, carried=carried)


def _sitting_columns(table: Table, cells: pl.DataFrame, used: tuple[int, int, int], ignore: Sequence[str]) -> list[int]:
    """Those that say on which occasion an answer was given, if somebody answered an item on more than one."""
    passed = {*used, *ignored_columns(table.header, ignore)}
    found = [column for column, heading in enumerate(table.header) if is_sitting(heading) and column not in passed]
    pair = [str(column) for column in used[:2]]
    return found if found and cells.n_unique([*pair, *map(str, found)]) > cells.n_unique(pair) else []


def _refuse_rival_columns(table: Table, cells: pl.DataFrame, ignore: Sequence[str]) -> None:
    ignored = ignored_columns(table.header, ignore)
    rivals = {
        str(column): heading
        for column, heading in enumerate(table.header)
        if squeezed(heading) in _ANSWER and column not in ignored
    }
    first, *others = rivals
    if all(cells[first].equals(cells[other]) for other in others):
        return
    headings = list(rivals.values())
    raise ResponseError(
        f"{table.name}: the columns {' and '.join(headings)} could each hold the answers, and they differ.",
        [
            Suggestion({"ignore": [other for other in headings if other != kept]}, f"if {kept} holds them")
            for kept in headings
            if headings.count(kept) == 1
        ],
    )


def _answers_to_items(table: Table, rows: pl.DataFrame, instrument: Instrument, ignore: Sequence[str]) -> pl.DataFrame:
    """One row for each person and item of the bank. The rest go into the account."""

    def set_aside(found: pl.DataFrame, what: str, why: str) -> None:
        table.account.set_aside += [SetAside(row, name or "blank", why) for row, name in found[ROW, what].iter_rows()]

    names = rows["person"].drop_nulls().unique()
    totals = names.filter(names.str.contains(TOTAL)).to_list()
    if totals:
        set_aside(rows.filter(pl.col("person").is_in(totals)), "person", "not a person")
        rows = rows.filter(~pl.col("person").is_in(totals).fill_null(False))

    answers, others = rows.filter(pl.col("item") != NO_ITEM), rows.filter(item=NO_ITEM)
    if others.height:
        _ask_about_strays(table, others, Strays(instrument, answers["item"].unique().to_numpy()), ignore)
        # A file may hold millions of answers to other questionnaires, so each item is named once.
        by_name = others.group_by("name", maintain_order=True).agg(pl.col(ROW).first(), rows=pl.len())
        counted = pl.format("{} and {} more rows", pl.col("name").fill_null("blank"), pl.col("rows") - 1)
        by_name = by_name.with_columns(name=pl.when(pl.col("rows") > 1).then(counted).otherwise("name"))
        set_aside(by_name, "name", "not an item of the bank")
        left_out = others.drop_nulls("person").unique("person", keep="first").join(answers, on="person", how="anti")
        set_aside(left_out.sort(ROW), "person", "no answer to an item of the bank")

    is_first = answers.select(pl.struct("person", "sitting", "item").is_first_distinct()).to_series()
    repeats = answers.filter(~is_first)
    same = ["person", "sitting", "item", "answer"]
    differing = repeats.join(answers.filter(is_first), on=same, how="anti", nulls_equal=True)
    faulty = pl.concat([answers.filter(pl.col("person").is_null()), differing]).sort(ROW)
    if faulty.height:
        row = faulty.row(0, named=True)
        cause = f"{row['person']} has already answered {row['name']} differently"
        cause = "the person is blank" if row["person"] is None else cause
        raise ResponseError(
            f"{table.name}, row {row[ROW]}: {cause}. Give one row for each person and item, or tell their occasions "
            "apart in a column headed wave."
        )
    set_aside(repeats, "person", "repeats an earlier row")
    return answers.filter(is_first)


def _ask_about_strays(table: Table, others: pl.DataFrame, strays: Strays, ignore: Sequence[str]) -> None:
    passed = {name.strip().casefold() for name in (*ignore, *strays.instrument.unscored)}
    doubts = {}
    for row, name in others.drop_nulls("name").unique("name", keep="first").sort(ROW)[ROW, "name"].iter_rows():
        id = strays.respelled(name) or strays.resembled(name)
        if id and name.casefold() not in passed:
            doubts[name] = f"{table.name}, row {row}: {name!r} is nearly the id of item {id}."
    if doubts:
        raise question(list(doubts.values()), list(doubts))


def _refuse_respelled_people(table: Table, people: pl.DataFrame) -> None:
    spelling = pl.col("person").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    alike = people.filter(spelling.is_duplicated()).sort(spelling, maintain_order=True)
    if alike.height:
        raise ResponseError(
            f"{table.name}, row {alike[ROW][1]}: is {alike['person'][1]!r} the {alike['person'][0]!r} of row "
            f"{alike[ROW][0]}? Spell one person's id the same way throughout, and two people's ids more differently."
        )

"""The people who have sessions. Two references are never merged, however alike they are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from stopwise.errors import DesignError, listed
from stopwise.server.storage.indexed_columns import likeness
from stopwise.server.storage.records import Json, SessionRow
from stopwise.server.storage.schema import people
from stopwise.spelling import spelled

_AT_ONCE, _MOST_ALIKE = 5_000, 100
# Whoever is found cannot be erased until the transaction ends.
_KNOWN = (
    people.select()
    .where(people.c.likeness.in_(sa.bindparam("keys")))
    .order_by("likeness", "variant")
    .with_for_update(read=True, key_share=True)
)


class AlikeError(DesignError):
    """`pairs` has each new reference, and the one that it is like."""

    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        self.known = pairs[0][1]
        faults = listed(
            [
                f"{new!r} differs from the known reference {known!r} only in spaces, letter case or Unicode form."
                for new, known in pairs
            ]
        )
        super().__init__(
            f"{faults}\nFor the same person, use the known one.\n"
            f"Pass {spelled('somebody_else')} if it is somebody else."
        )


def newcomers(connection: sa.Connection, rows: Sequence[SessionRow], somebody_else: bool) -> list[Json]:
    """The people of those new sessions who are not stored yet. An earlier row's reference counts as known."""
    keys = {row.reference: likeness(row.reference) for row in rows if row.reference}
    wanted, new, pairs = list(keys.values()), [], []
    known: dict[bytes, dict[str, int]] = defaultdict(dict)
    for first in range(0, len(wanted), _AT_ONCE):
        for person in connection.execute(_KNOWN, {"keys": wanted[first : first + _AT_ONCE]}):
            known[person.likeness][person.reference] = person.variant
    for reference, key in keys.items():
        if reference not in (variants := known[key]):
            if variants and not somebody_else:
                pairs.append((reference, next(iter(variants))))
            variants[reference] = max(variants.values(), default=-1) + 1
            new.append({"likeness": key, "variant": variants[reference], "reference": reference})
    if pairs:
        raise AlikeError(pairs)
    return new


def enrol(connection: sa.Connection, rows: Sequence[SessionRow], somebody_else: bool) -> None:
    """Of two requests that race for a likeness and variant, one stores its person, and the other then finds them."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    while new := newcomers(connection, rows, somebody_else):
        # In one order, so that two files cannot wait for each other.
        new.sort(key=lambda each: each["likeness"])
        statement = insert(people).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
        if connection.execute(statement, new).rowcount == len(new):
            return


def alike(connection: sa.Connection, references: Iterable[str] = ()) -> list[list[str]]:
    """Groups of references that are alike: those of the `references`, or else the first hundred."""
    second = sa.select(people.c.likeness).where(sa.text("variant > 0")).limit(_MOST_ALIKE)
    found = connection.execute(_KNOWN, {"keys": [*map(likeness, references)] or connection.scalars(second).all()})
    groups = ([person.reference for person in group] for _, group in groupby(found, lambda person: person.likeness))
    return sorted(group for group in groups if len(group) > 1)

"""Making links, for the command and for the operator's page alike. Nothing here is stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._checks import whole
from stopwise.design.design import Design
from stopwise.engine.block import Block, Examinees
from stopwise.engine.randomness import examinee_keys
from stopwise.errors import DesignError, FileError, listed
from stopwise.files.people import Roster
from stopwise.server.sessions import marking, steps, urls
from stopwise.server.storage.records import TRIAL, Record
from stopwise.spelling import spelled

_REDCAP_SURVEY = re.compile(r"/surveys/(index\.php)?\?s=")


class Links(NamedTuple):
    """New sessions, and the table that is the only record of their tokens. `replaced` has the ids that exist."""

    table: pl.DataFrame
    rows: list[Record]
    notes: list[str]
    replaced: Sequence[str] = ()

    def under(self, design_id: str) -> Iterator[Record]:
        """What `Store.create` takes, once the design is stored under that id."""
        return (replace(row, design_id=design_id) for row in self.rows)


def people_wanted(count: int | None, roster: Roster | None, most: int) -> Roster:
    """The people of a file, or so many without a reference: by default one."""
    if roster is None:
        return Roster([{}] * whole(spelled("count"), 1 if count is None else count, most=most))
    if count is not None:
        raise DesignError(f"Give {spelled('count')} or a people file, not both.")
    if len(roster.people) > most:
        raise FileError(f"{roster.name} lists {len(roster.people):,} people, but at most {most:,} get links at once.")
    return roster


def make_links(
    design: Design,
    roster: Roster,
    base_url: str,
    language: str | None,
    sites: urls.ReturnSites,
    visit: str | None = None,
    **window: str | None,
) -> Links:
    """A link for everybody, or an error that names each row at fault. A row's own settings come first.

    `window` has any `opens_at`, `closes_at` and `time_zone`.
    """
    if why := marking.why_tokens_cannot_answer(design):
        raise DesignError(why)
    urls.origin_of(base_url)
    steps.offered_language(design, language)
    if visit is not None:
        visit = steps.visit_label(visit)
        if not roster.rows:
            raise DesignError(f"{spelled('visit')} needs a people file, since earlier results are found by reference.")
    has_visits = visit is not None or any(person.get("visit") for person in roster.people)
    seen: set[tuple[str, str]] = set()
    seed = design.start().seed
    rows, addresses, faults = [], [], defaultdict(list)
    for examinee, first_item in enumerate(first_items(design, seed, len(roster.people))):
        person = dict(roster.people[examinee])
        try:
            if person.get("reference") == TRIAL:
                raise DesignError(f"The reference {TRIAL} marks trial sessions. Give this person another.")
            sites.check(design, person.get("return_url"))
            person |= {name: person.get(name) or value for name, value in {"language": language, **window}.items()}
            if has_visits:
                person["visit"] = _new_visit(person["reference"], person.get("visit") or visit, seen)
            if person.get("exclude"):
                row, _, token = steps.begin("", design, seed, examinee, **person)
            else:
                row, token = steps.waiting("", design, seed, examinee, first_item, **person)
        except DesignError as error:
            if not roster.rows:
                raise
            faults[str(error)].append(roster.rows[examinee])
            continue
        rows.append(row)
        addresses.append(urls.link(base_url, row.id, token))
    if faults:
        raise FileError(listed([f"{roster.name}, {_named(at)}: {fault}" for fault, at in faults.items()]))
    columns = {"reference": [row.reference for row in rows], "id": [row.id for row in rows], "url": addresses}
    if has_visits:
        columns["visit"] = [row.visit for row in rows]
    table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).hstack(roster.contacts.get_columns())
    return Links(table, rows, [*roster.notes, *_shared_surveys(rows)])


def first_items(design: Design, seed: int, count: int) -> Iterator[str]:
    """What `design.start(seed, examinee)` shows to each examinee from 0 on, chosen a block at a time to cost less."""
    plan, stopping = design._own_arm.plan, design._own_arm.stopping
    for first in range(0, count, plan.block_size):
        keys = examinee_keys(seed, np.arange(first, min(first + plan.block_size, count)))
        items = Block.start(plan, Examinees(keys)).next_items()
        if items.min() < 0:
            raise DesignError(f"{design.name} has no item to begin with.")
        ids = [plan.bank.ids[item] for item in items]
        if plan.pretest:
            places, assigned = plan.pretest.places(keys, stopping.min_items), plan.pretest.assigned(keys)
            for row in np.flatnonzero((places == 0).any(axis=1)):
                ids[row] = plan.pretest.items[assigned[row, 0]]
        yield from [plan.always[0]] * len(ids) if plan.always else ids


def _new_visit(reference: str, visit: str | None, seen: set[tuple[str, str]]) -> str:
    if visit is None:
        raise DesignError(
            f"The visit is blank, so no change would be measured. Fill it in, or give {spelled('visit')}."
        )
    label = steps.visit_label(visit)
    if (reference, label) in seen:
        raise DesignError("An earlier row has this reference and visit.")
    seen.add((reference, label))
    return label


def _named(rows: list[int]) -> str:
    return f"row {rows[0]}" if len(rows) == 1 else f"row {rows[0]} and {len(rows) - 1:,} more"


def _shared_surveys(rows: list[Record]) -> list[str]:
    returns = dict.fromkeys((row.return_url, row.reference or row.id) for row in rows)
    people = Counter(url for url, _ in returns if _REDCAP_SURVEY.search(url or ""))
    shared = [
        f"{count:,} people return to {url}, which cannot lead each to their own REDCap record: a public survey link "
        "makes a new one. Put each record's own survey link in the people file's return_url column."
        for url, count in people.items()
        if count > 1
    ]
    return listed(shared).splitlines()

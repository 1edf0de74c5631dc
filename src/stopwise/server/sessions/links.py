"""Making links, for the command and for the operator's page alike. Nothing here is stored."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from stopwise._checks import whole
from stopwise.design.design import Design
from stopwise.errors import DesignError, FileError, listed
from stopwise.files.people import Roster
from stopwise.server.sessions import marking, steps
from stopwise.server.sessions.first_items import first_items
from stopwise.server.sessions.return_sites import ReturnSites
from stopwise.server.storage.store import Change, Row
from stopwise.spelling import spelled

_REDCAP_SURVEY = re.compile(r"/surveys/(index\.php)?\?s=")


@dataclass(frozen=True)
class Links:
    """New sessions, and the table that is the only record of their tokens."""

    table: pl.DataFrame
    rows: list[Row]
    notes: list[str]

    def changes(self, design_id: str) -> list[Change]:
        """What `Store.create` takes, once the design is stored under that id."""
        for row in self.rows:
            row["design_id"] = design_id
        return [Change(row) for row in self.rows]


def check_design(design: Design) -> None:
    if why := marking.why_tokens_cannot_answer(design):
        raise DesignError(why)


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
    design: Design, roster: Roster, base_url: str, language: str | None, sites: ReturnSites, visit: str | None = None
) -> Links:
    """A link for everybody, or an error that names each row at fault. A row's own language and visit come first."""
    check_design(design)
    steps.origin_of(base_url)
    steps.offered_language(design, language)
    if visit is not None:
        visit = steps.visit_label(visit)
        if not roster.rows:
            raise DesignError(f"{spelled('visit')} needs a people file, since earlier results are found by reference.")
    has_visits = visit is not None or any(person.get("visit") for person in roster.people)
    seen: set[tuple[str, str]] = set()
    seed = design.start().seed
    rows, urls, faults = [], [], defaultdict(list)
    for examinee, first_item in enumerate(first_items(design, seed, len(roster.people))):
        person = roster.people[examinee]
        try:
            _check_person(design, person, sites)
            settings: dict[str, Any] = person | {"language": person.get("language") or language}
            if has_visits:
                settings["visit"] = _new_visit(person["reference"], person.get("visit") or visit, seen)
            if person.get("exclude"):
                change, _, token = steps.begin("", design, seed, examinee, **settings)
            else:
                change, token = steps.waiting("", design, seed, examinee, first_item, **settings)
        except DesignError as error:
            faults[str(error)].append(roster.rows[examinee])
            continue
        rows.append(change.row)
        urls.append(steps.link(base_url, change.row["id"], token))
    if faults:
        raise FileError(listed([f"{roster.name}, {_named(at)}: {fault}" for fault, at in faults.items()]))
    columns = {"reference": [row["reference"] for row in rows], "id": [row["id"] for row in rows], "url": urls}
    if has_visits:
        columns["visit"] = [row["visit"] for row in rows]
    table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).hstack(roster.contacts.get_columns())
    return Links(table, rows, [*roster.notes, *_shared_surveys(rows)])


def _check_person(design: Design, person: dict[str, Any], sites: ReturnSites) -> None:
    if person.get("reference") == steps.TRIAL:
        raise DesignError(f"The reference {steps.TRIAL} marks trial sessions. Give this person another.")
    sites.check(design, person.get("return_url"))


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


def _shared_surveys(rows: list[Row]) -> list[str]:
    returns = dict.fromkeys((row["return_url"], row["reference"] or row["id"]) for row in rows)
    people = Counter(url for url, _ in returns if _REDCAP_SURVEY.search(url or ""))
    shared = [
        f"{count:,} people return to {url}, which cannot lead each to their own REDCap record: a public survey link "
        "makes a new one. Put each record's own survey link in the people file's return_url column."
        for url, count in people.items()
        if count > 1
    ]
    return listed(shared).splitlines()

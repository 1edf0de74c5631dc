"""One test's results as REDCap's Data Import Tool takes them.

Table `redcap` of `export`: With `--layout redcap`, a row per result. Each field's name begins with `sw_` and the
        test's name. With several traits, each has fields such as `lowmood_score`.
    session, status, scale, length, reason: As in `results`.
    started, finished: Times such as `2027-01-31 14:05:09`, in UTC.
    score, score_se, score_lower, score_upper, theta, se: Numbers to four decimals.
    decision, side, score_disagrees: As in a result. The last is 1 or 0.
    alerts: Their names, if the design has any. Each `always` item has a field such as `always_safe1`.
    visit, previous_visit, previous_session, not_compared: As in `results`, once any link has a visit.
    score_change, score_change_se, change, change_se, changed: Likewise, and also with `_from_baseline`.
    baseline_visit, baseline_session, not_compared_with_baseline: The same for the person's first visit.
    complete: REDCap's form status: 2 for a finished test, and 0 for an incomplete one.
"""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from stopwise.errors import DesignError, listed
from stopwise.files.tables.cells import defused
from stopwise.server.exports.tables import reported_pages, results_table
from stopwise.server.redcap.instrument import MOMENT, Instrument
from stopwise.server.storage.records import TRIAL
from stopwise.server.storage.store import Store
from stopwise.spelling import spelled

RECORD_FIELD = "record_id"
_DECIMALS = 4
_LONGEST_EVENT = 18


def records_of(
    store: Store, instrument: Instrument, record_field: str = RECORD_FIELD, repeating: bool = False, events: bool = True
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each test that has ended, and notes on what was left out. Visits become `events`."""
    if not re.fullmatch("[a-z][a-z0-9_]*", record_field) or record_field.startswith((f"{instrument.form}_", "redcap_")):
        raise DesignError(
            f"{spelled('record_field')} must be the variable name of the project's first field, such as "
            f"{RECORD_FIELD}, not {record_field!r}."
        )
    tests = pl.concat(_as_fields(results_table(page), instrument) for page in reported_pages(store, instrument.test))
    kept, notes = _importable(tests)
    keys = {record_field: pl.col("reference")}
    place = ["reference"]
    if events and any(field.column == "visit" for field in instrument.fields):
        kept, about_events = with_event_names(kept, tests.remove(status="cancelled")["visit"])
        notes += about_events
        keys["redcap_event_name"] = pl.col("event")
        place.append("event")
    # Numbered as they ended, so that a test keeps its instance from one import to the next.
    kept = kept.sort("finished_at", maintain_order=True)
    repeated = kept.filter(pl.struct(place).is_duplicated())["reference"]
    if len(repeated) and not repeating:
        where = " in one event" if "event" in place else ""
        notes.append(
            f"Some people have several tests{where} ({_examples(repeated)}), so each row is a repeat instance. "
            f"Make {instrument.form} a repeating instrument in REDCap."
        )
    if repeating or len(repeated):
        keys["redcap_repeat_instrument"] = pl.lit(instrument.form)
        keys["redcap_repeat_instance"] = pl.col("reference").cum_count().over(place)
    form_status = pl.when(pl.col("status") == "finished").then(2).otherwise(0)
    table = kept.select(
        *(key.alias(heading) for heading, key in keys.items()),
        *(field.variable for field in instrument.fields),
        form_status.alias(f"{instrument.form}_complete"),
    )
    return table, notes


def _as_fields(results: pl.DataFrame, instrument: Instrument) -> pl.DataFrame:
    values, results = {}, results.with_columns(pl.col("alerts").cast(pl.List(pl.String)).list.join("|"))
    for variable, column, _, kind in instrument.fields:
        value = pl.nth(results.columns.index(column)) if column in results.columns else pl.lit(None)
        if kind == "number":
            values[variable] = value.cast(pl.Float64).round(_DECIMALS)
        elif kind == MOMENT:
            values[variable] = value.cast(pl.String).str.head(len("YYYY-MM-DD HH:MM:SS")).str.replace("T", " ")
        else:
            values[variable] = value.cast(pl.String if kind == "text" else pl.Int64)
    return results.select(pl.col("reference", "status", "visit", "finished_at").cast(pl.String), **values)


def _importable(tests: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Any other row would make a record for nobody, or put blanks or another person's score into a real one."""
    reference = pl.col("reference")
    unnamed = {
        "trial sessions": reference == TRIAL,
        "cancelled tests": pl.col("status") == "cancelled",
        "unused links": pl.col("status") == "waiting",
        "tests in progress": pl.col("status") == "in_progress",
        "tests without a reference": reference.fill_null("").str.strip_chars() == "",
    }
    named = {
        "references that cannot name a record": reference.str.contains(r"[#'&+\t\r\n]|^\s|\s$")
        | (defused(reference) != reference),
        "references that differ only in letter case": reference.n_unique().over(reference.str.to_lowercase()) > 1,
    }
    notes = []
    for why, applies in (unnamed | named).items():
        if left_out := tests.filter(applies)["reference"].to_list():
            examples = f" ({_examples(left_out)})" if why in named else ""
            notes.append(f"Left out {why}: {len(left_out):,}{examples}.")
            tests = tests.remove(applies)
    return tests, notes


def _examples(references: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(references))
    return ", ".join([*(repr(reference[:40]) for reference in distinct[:3]), *(["..."] if distinct[3:] else [])])


def with_event_names(tests: pl.DataFrame, planned: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """The tests with their `event`, and notes. Those that might land in another visit's event are left out.

    REDCap tells events of one name apart by a letter, in an order that only the project knows. So a label must differ
    from all the `planned` visits, including those that nobody has finished yet.
    """
    events = {visit: _event_name(visit) for visit in tests["visit"].drop_nulls().unique(maintain_order=True)}
    claims = Counter(map(_event_name, planned.drop_nulls().unique()))
    usable = {visit: event for visit, event in events.items() if event == visit or (event and claims[event] == 1)}
    notes = []
    if unlabelled := tests["visit"].null_count():
        notes.append(f"Left out tests without a visit, and so without an event: {unlabelled:,}.")
    if unusable := [visit for visit in events if visit not in usable]:
        count = tests["visit"].is_in(unusable).sum()
        examples = ", ".join(map(repr, unusable[:5]))
        notes.append(
            f"Left out visits that give no event name of their own: {count:,} ({examples}). REDCap keeps only a "
            f"label's first {_LONGEST_EVENT} letters, digits and spaces, so label visits with their unique event names."
        )
    renamed = [f"The visit {visit!r} is the event {event}." for visit, event in usable.items() if visit != event]
    event = pl.col("visit").replace_strict(usable, default=None, return_dtype=pl.String)
    return tests.with_columns(event=event).drop_nulls("event"), notes + listed(renamed).splitlines()


def _event_name(visit: str) -> str | None:
    """The label if it is a unique event name, and otherwise the name in arm 1 of an event with that label."""
    if re.fullmatch(r"[a-z0-9_]+_arm_\d+[a-z]*", visit):
        return visit
    name = re.sub("[^a-z0-9_]", "", visit.strip().lower().replace(" ", "_"))[:_LONGEST_EVENT].rstrip("_")
    return f"{name}_arm_1" if name and visit.isascii() else None

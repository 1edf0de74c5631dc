"""The latest tests that ran as the current design does, beside what a simulation of it predicts."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from statistics import fmean
from typing import Any

import polars as pl

from stopwise.design.design import Design
from stopwise.design.snapshot import snapshot
from stopwise.files.banks.translations import evident_language
from stopwise.server.sessions.steps import measured_traits
from stopwise.server.sessions.views import result_row
from stopwise.server.sessions.visits import reported
from stopwise.server.storage.records import Json
from stopwise.server.storage.session_search import find, totals
from stopwise.server.storage.store import Store, UnloadableError, with_events
from stopwise.study.compare import Study, compare

_LATEST_TESTS, _MOST_ITEMS_SHOWN, _MOST_TESTS_SHOWN = 2_000, 15, 15


def predicted_for(design: Design) -> Study:
    arm = design._own_arm
    examinees = 1_000 if arm.plan.measured else 4_000
    return compare(design, [arm.stopping.rule], examinees=100 if arm.plan.blueprint else examinees, threads=1)


def overview_of(store: Store, design_id: str, predicted: Study) -> Json:
    design = predicted.design
    counts = totals(store.engine, design.name)
    begun = find(store.engine, design.name, _MOST_TESTS_SHOWN, ("in_progress", "finished", "incomplete"))
    latest = find(store.engine, design.name, _LATEST_TESTS, ("finished", "incomplete"))
    alike = [row for row in latest if same_test(store, row.design_id, design_id)]
    # The simulation is of first visits. A follow-up starts elsewhere, and may stop on a change.
    # A retake has fewer items to choose from.
    ended = [row for row in alike if not (row.earlier_estimates or row.seen)]
    results, unscored = [row.result or {} for row in ended], len(design._unfitted.plan.unscored_always)
    results = [result | {"length": result["length"] + unscored} for result in results]  # As a study counts it.
    shown = [item for result in results for item in result["items"][: -(result.get("forfeited") or 0) or None]]
    if design.delivery.skip == "missing":
        # A skipped item has been seen as much as an answered one. Pretest items have no predicted exposure.
        pretest = store.pretest_items(design_id)
        with store.engine.connect() as connection:
            answers = [answer for record in with_events(connection, ended) for answer in record.answers_in_force()]
        shown += [answer.item for answer in answers if answer.category is None and answer.item not in pretest]
    exposure = _beside(shown, len(results), predicted.exposure["item", "exposure"])
    return {
        "rule": predicted.rules[0],
        "description": design.description,
        "scale": str(design.reporting_scale),
        **{status: counts[status] for status in ("finished", "incomplete", "in_progress")},
        "compared": len(ended),
        "left_out": len(latest) - len(alike),
        "follow_ups": len(alike) - len(ended),
        "mean_length": _mean("length", results, predicted.summary),
        "lengths": sorted(_shares("length", results, predicted.lengths), key=lambda entry: entry["name"]),
        "reasons": _shares("reason", results, predicted.reasons),
        "exposure": sorted(exposure, key=lambda entry: -max(entry["live"], entry["predicted"]))[:_MOST_ITEMS_SHOWN],
        "traits": [_of_trait(trait, results, predicted) for trait in measured_traits(design)],
        "latest": [result_row(row) for row in reported(store, begun)],
    }


def _of_trait(name: str, results: list[Json], predicted: Study) -> Json:
    own = [result["traits"][name] for result in results]
    expected = predicted.by_trait.filter(trait=name)
    return {
        "name": name,
        "mean_length": _mean("length", own, expected),
        "mean_se": _mean("se", own, expected),
        "reasons": _shares("reason", own, predicted.reasons_by_trait.filter(trait=name)),
    }


def _mean(field: str, results: list[Json], expected: pl.DataFrame) -> Json:
    values = [result[field] for result in results if result[field] is not None]
    return {"live": fmean(values) if values else None, "predicted": expected[f"mean_{field}"][0]}


def _shares(field: str, results: list[Json], expected: pl.DataFrame) -> list[Json]:
    return _beside((result[field] for result in results), len(results), expected[field, "share"])


def _beside(seen: Iterable[Any], tests: int, expected: pl.DataFrame) -> list[Json]:
    """The share of tests in which each value was seen, and its share in the two columns of `expected`."""
    live, shares = Counter(seen), dict(expected.rows())
    return [
        {"name": name, "live": live[name] / max(tests, 1), "predicted": shares.get(name, 0)}
        for name in {**shares, **live}
    ]


def same_test(store: Store, design_id: str, other_id: str) -> bool:
    """Titles, instructions, labels, translations, file names and the reporting scale make no difference."""
    try:
        return design_id == other_id or _digest(store.design(design_id)) == _digest(store.design(other_id))
    except UnloadableError:
        return False  # It needs a plugin that the served designs do not.


@lru_cache(maxsize=256)
def _digest(design: Design) -> str:
    # A fresh snapshot, since another version of Stopwise may have written the stored one differently.
    tables = json.loads(snapshot(design, fitted=False))
    rules = tables.pop("design")["test"]
    for name in tables.keys() & {"attributes", "passages"}:
        tables[name] = {heading: cells for heading, cells in tables[name].items() if not evident_language(heading)}
    wording = json.dumps(tables, ensure_ascii=False)
    pictures = {name: picture.hex() for name, picture in design.bank.pictures.items() if name in wording}
    what_matters = [tables, pictures, rules, design.delivery.skip, design.delivery.time_limit]
    return hashlib.sha256(json.dumps(what_matters, sort_keys=True).encode()).hexdigest()

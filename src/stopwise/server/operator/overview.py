"""The latest tests that ran as the current design does, beside what a simulation of it predicts."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import polars as pl

from stopwise.server.operator.design_equivalence import Likeness
from stopwise.server.sessions.steps import measured_traits
from stopwise.server.sessions.views import result_row
from stopwise.server.storage import session_search
from stopwise.server.storage.store import Row, Store
from stopwise.study.compare import Study

_LATEST_TESTS, _MOST_ITEMS_SHOWN, _MOST_TESTS_SHOWN = 2_000, 15, 15


def overview_of(store: Store, likeness: Likeness, design_id: str, predicted: Study) -> Row:
    design = predicted.design
    totals = session_search.totals(store.engine, design.name)
    begun = session_search.find(store.engine, design.name, _MOST_TESTS_SHOWN, ("in_progress", "finished", "incomplete"))
    latest = session_search.find(store.engine, design.name, _LATEST_TESTS, ("finished", "incomplete"))
    alike = [row for row in latest if likeness.same_test(row["design_id"], design_id)]
    # The simulation is of first visits. A follow-up starts elsewhere, and may stop on a change.
    ended = [row for row in alike if not (row["previous"] and row["previous"]["estimates"])]
    results = [row["result"] for row in ended]
    # A skipped item has been seen as much as an answered one. Pretest items have no predicted exposure.
    pretest = design._own_arm.plan.pretest
    skipped = [item for item in store.skipped([row["id"] for row in ended]) if not (pretest and item in pretest.items)]
    shown = [*(item for result in results for item in result["items"]), *skipped]
    exposure = _beside(shown, len(results), predicted.exposure["item", "exposure"])
    lengths = _beside((result["length"] for result in results), len(results), predicted.lengths["length", "share"])
    return {
        "rule": predicted.rules[0],
        "description": design.description,
        "scale": str(design.reporting_scale),
        **{status: totals[status] for status in ("finished", "incomplete", "in_progress")},
        "compared": len(ended),
        "left_out": len(latest) - len(alike),
        "follow_ups": len(alike) - len(ended),
        "mean_length": _mean("length", results, predicted.summary),
        "lengths": sorted(lengths, key=lambda entry: entry["name"]),
        "reasons": _reasons(results, predicted.reasons),
        "exposure": sorted(exposure, key=lambda entry: -max(entry["live"], entry["predicted"]))[:_MOST_ITEMS_SHOWN],
        "traits": [_of_trait(trait, results, predicted) for trait in measured_traits(design)],
        "latest": [result_row(row) for row in begun],
    }


def _of_trait(name: str, results: list[Row], predicted: Study) -> Row:
    own = [result["traits"][name] for result in results]
    expected = predicted.by_trait.filter(trait=name)
    return {
        "name": name,
        "mean_length": _mean("length", own, expected),
        "mean_se": _mean("se", own, expected),
        "reasons": _reasons(own, predicted.reasons_by_trait.filter(trait=name)),
    }


def _mean(field: str, results: list[Row], expected: pl.DataFrame) -> Row:
    values = [result[field] for result in results if result[field] is not None]
    return {"live": fmean(values) if values else None, "predicted": expected[f"mean_{field}"][0]}


def _reasons(results: list[Row], expected: pl.DataFrame) -> list[Row]:
    return _beside((result["reason"] for result in results), len(results), expected["reason", "share"])


def _beside(seen: Iterable[Any], tests: int, expected: pl.DataFrame) -> list[Row]:
    """The share of tests in which each value was seen, and its share in the two columns of `expected`."""
    live, shares = Counter(seen), dict(expected.rows())
    return [
        {"name": name, "live": live[name] / max(tests, 1), "predicted": shares.get(name, 0)}
        for name in {**shares, **live}
    ]

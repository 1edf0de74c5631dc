"""What a comparison shows, in a sentence or two."""

from typing import Any

from stopwise.study.results import Results

_TOLERABLE_WRONG_STOPS = 0.03

Row = dict[str, Any]


def of_comparison(results: Results) -> str:
    rows = results.summary.to_dicts()
    if any(row.get("accuracy") is not None for row in rows):
        return _about_decisions([row for row in rows if row["accuracy"] is not None])
    if results.target is None:
        shortest, closest = min(rows, key=lambda row: row["mean_length"]), min(rows, key=_error)
        if shortest is closest:
            return f"{shortest['rule']} takes {_length(shortest)}, with {_described_error(shortest)}."
        return (
            f"{shortest['rule']} is the shortest, at {_length(shortest)} and {_described_error(shortest)}. "
            f"{closest['rule']} is the most precise, at {_length(closest)} and {_described_error(closest)}."
        )
    return _about_target(results, rows)


def _error(row: Row) -> float:
    return float(row["rmsd_full_bank"] if row["rmse"] is None else row["rmse"])


def _described_error(row: Row) -> str:
    return f"RMSD {_error(row):.3f} from the full-bank score" if row["rmse"] is None else f"RMSE {_error(row):.3f}"


def _length(row: Row) -> str:
    return f"{row['mean_length']:.1f} items" + " on average" * (row["sd_length"] > 0)


def _about_target(results: Results, rows: list[Row]) -> str:
    plain = next((row for row in rows if row["rule"] == f"se({results.target:g})"), rows[0])
    first = f"{plain['rule']} takes {_length(plain)} and brings {plain['reached_target']:.0%} to SE {results.target:g}"
    if twin := next((row for row in rows if row["rule"] == results.twins.get(plain["rule"])), None):
        first += f"; a fixed test of {twin['mean_length']:.0f} brings {twin['reached_target']:.0%}"
    if plain["unreachable"] > 0.9:
        return (
            f"{first}. The target is beyond this bank within {plain['max_items']} items: raise --target or --max-items."
        )
    # The published test's wrong stops have no bound, so it is shown but never recommended.
    careful = [
        row
        for row in rows
        if (row["wrongly_stopped"] or 0) <= _TOLERABLE_WRONG_STOPS and "curtail_clt" not in row["rule"]
    ]
    best = min(careful, key=lambda row: row["mean_length"], default=plain)
    if len(rows) == 1 or best is plain or 0 <= plain["mean_length"] - best["mean_length"] < 0.05:
        rivals = " No other rule is clearly shorter without stopping over 3% wrongly." * (
            len(rows) > 1 and plain in careful
        )
        return f"{first}, with {_described_error(plain)}.{rivals}" if twin is None else f"{first}.{rivals}"
    return (
        f"{first}. The shortest rule that stops at most 3% wrongly is {best['rule']}: {best['mean_length']:.1f} items, "
        f"with {_described_error(best)} against {_error(plain):.3f}."
    )


def _about_decisions(rows: list[Row]) -> str:
    surest = max(rows, key=lambda row: row["accuracy"])
    near = [row for row in rows if row["accuracy"] >= surest["accuracy"] - 0.005]
    best = min(near, key=lambda row: row["mean_length"])
    first = f"{surest['rule']} classifies {surest['accuracy']:.1%} correctly, in {_length(surest)}."
    if best is surest:
        return first + " No other rule is shorter within half a point of that accuracy." * (len(rows) > 1)
    return (
        f"{first} The shortest rule within half a point of that is {best['rule']}: "
        f"{best['accuracy']:.1%} in {best['mean_length']:.1f} items."
    )

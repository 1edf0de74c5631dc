"""The tables of a search: its checks, and how each design fared."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from stopwise.simulation.demands import CLEAR, Demand
from stopwise.study.tuning.confirming import Trial, winner
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.judging import Tried
from stopwise.study.tuning.measuring import ALWAYS_MEASURED, Measured

_FRONTIER_SHOWN = 8
_CHECKS = {
    "demand": str,
    "trait": str,
    "theta": float,
    "found": float,
    "found_error": float,
    "margin": float,
    "met": bool,
}


def checks_of(demands: tuple[Demand, ...], trial: Trial) -> pl.DataFrame:
    """A row for each demand and trait, at the worst point of any range."""
    rows, names = [], trial.study.judged["trait"]
    for demand, margins in trial.found.margins(demands).items():
        found, by_trait = trial.found.metrics[demand.metric], trial.study.several_traits
        room = (-found.values if demand.at_most else found.values) if demand.points else margins
        for row, column in enumerate(room.argmin(axis=1)):
            trait = names[row] if by_trait and len(margins) == len(names) else None
            figures = map(float, (found.values[row, column], found.errors[row, column], margins[row].min()))
            theta = demand.points[column] if demand.points else None
            rows.append((str(demand), trait, theta, *figures, bool(margins[row].min() >= demand.clear)))
    return pl.DataFrame(rows, _CHECKS, orient="row").fill_nan(None)


def tables_of(
    tried: Tried, trials: list[Trial], demands: tuple[Demand, ...], measure: Demand
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The frontier, the candidates and the shortlist."""
    chosen, best = winner(trials), _frontier(tried, measure)
    outcomes = {each: "met in search" if found.margin(demands) >= 0 else "missed" for each, found in tried.items()}
    fresh = [(each.found, _outcome(each, chosen, outcomes, demands)) for each in trials]
    outcomes |= {each.candidate: outcome for each, (_, outcome) in zip(trials, fresh, strict=True)}
    wanted = dict.fromkeys(["mean_length", *ALWAYS_MEASURED, *(each.metric for each in demands)])
    known = trials[0].found.worst
    # As in a study's summary, the first four are there even if they are empty.
    names = [name for name in wanted if name in known or name in ALWAYS_MEASURED[:4]]

    def searched(candidates: Iterable[Candidate]) -> pl.DataFrame:
        return _table([(tried[each], outcomes[each]) for each in candidates], names)

    places = np.linspace(0, len(best) - 1, min(len(best), _FRONTIER_SHOWN))
    shown = [best[round(place)] for place in places]
    others = searched(each for each in shown if each not in (trial.candidate for trial in trials))
    shortlist = pl.concat([_table(fresh, names).with_columns(fresh=True), others.with_columns(fresh=False)])
    return searched(best), searched(tried), shortlist.sort("mean_length", maintain_order=True)


def _frontier(tried: Tried, measure: Demand) -> list[Candidate]:
    """The candidates that no shorter one beats on the measure."""
    sign, best, kept = 1 if measure.at_most else -1, np.inf, []
    losses = {each: sign * found.worst[measure.metric] for each, found in tried.items()}
    for each in sorted(tried, key=lambda each: (tried[each].mean_length, losses[each])):
        if losses[each] < best:
            best = losses[each]
            kept.append(each)
    return kept


def _outcome(trial: Trial, chosen: Trial | None, in_search: dict[Candidate, str], demands: tuple[Demand, ...]) -> str:
    if not trial.failed:
        return "chosen" if trial is chosen else "confirmed"
    if trial.found.margin(demands) > -CLEAR:
        return "unclear"
    return "failed afresh" if in_search.get(trial.candidate) == "met in search" else "missed"


def _table(rows: Iterable[tuple[Measured, str]], names: list[str]) -> pl.DataFrame:
    schema = {"rule": str, "min_items": int, "max_items": int, "examinees": int}
    figures = [name + ending for name in names for ending in ("", "_error")]
    cells = []
    for found, outcome in rows:
        design = str(found.arm.stopping.rule), found.arm.stopping.min_items, found.arm.plan.max_items
        cells.append((*design, found.examinees, *map(found.worst.get, figures), outcome))
    return pl.DataFrame(cells, schema | dict.fromkeys(figures, float) | {"outcome": str}, orient="row").fill_nan(None)

"""Differential item functioning: items that people of the same theta answer differently in different groups."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence, Findings
from stopwise.calibration.checks.invariance import NO_COMPARISON, GroupScores, compare, described, table_of
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.free_items import FreeItems
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.marginal import Patterns
from stopwise.calibration.maximization import estimate
from stopwise.files.answers.groups import Groups

_NO_ITEMS = FreeItems([], np.array([], np.str_), np.array([], np.int64), np.array([]))


def check(estimates: Estimates, divisions: Mapping[str, Groups]) -> tuple[pl.DataFrame, Findings]:
    """Each division on its own. Of two groups the smaller is set against the larger; of more, each against the rest."""
    ids, tables = estimates.bank.ids, [NO_COMPARISON]
    findings: Findings = []
    for by, (names, places) in divisions.items():
        people, unchecked = Counter(places[estimates.likelihood.answered].tolist()), f"DIF by {by} was not checked"
        by_size = sorted((-count, name, place) for place, count in people.items() if (name := names[place]))
        large = {name: place for _, name, place in by_size if people[place] >= FEWEST_ANSWERS}
        if len(large) < 2:
            why = f"{unchecked}, since it needs two groups of at least {FEWEST_ANSWERS} people. Merge small groups."
            findings.append((None, why))
            continue
        against = by_size[0][1] if len(large) == 2 else "the other groups"
        table = table_of(ids, compare(_scores(estimates, places, list(large.values()))))
        groups = np.repeat(list(large), len(ids))[-table.height :]
        table = table.with_columns(by=pl.lit(by), group=groups, against=pl.lit(against))
        tables.append(table.select(NO_COMPARISON.columns))
        for (id,), rows in table.filter("flagged").sort("effect", descending=True).group_by("id", maintain_order=True):
            findings.append((id, _why(rows, by, f"{by} {against}" if len(large) == 2 else "the others")))
        if small := [name for _, name, _ in by_size[len(large) :]]:
            named = ", ".join(small) if len(small) <= 5 else f"{len(small):,} groups"
            findings.append((None, f"{unchecked} for {named}, with fewer than {FEWEST_ANSWERS} people in each."))
        if not table["p"].count():
            why = f"{unchecked}, since too few items have {FEWEST_ANSWERS} answers in each of two groups."
            findings.append((None, why))
    return pl.concat(tables), findings


def _scores(estimates: Estimates, places: Ints, groups: list[int]) -> list[GroupScores]:
    """Of the groups at those places, each under its own mean and SD within each of the groups that were fitted."""
    fitted, people = estimates.likelihood, np.isin(places, groups)
    categories, places = fitted.categories[people], places[people]
    names, cells = np.unique(places * fitted.group_count + fitted.groups[people], return_inverse=True)
    refitted = estimate(Likelihood(categories, _NO_ITEMS, estimates.bank, Groups(names.tolist(), cells)))
    patterns = (Patterns.of(categories[places == each], fitted.sizes, cells[places == each]) for each in groups)
    return [GroupScores.of(Evidence(refitted, each)) for each in patterns]


def _why(rows: pl.DataFrame, by: str, against: str) -> str:
    differences = ", and ".join(
        f"{described(shift, ratio)} for {by} {group}"
        for group, shift, ratio in rows.select("group", "shift", "slope_ratio").rows()
    )
    return (
        f"At the same theta it is {differences}, compared with {against}. Review its wording, and leave it out unless "
        "the difference belongs to the trait."
    )

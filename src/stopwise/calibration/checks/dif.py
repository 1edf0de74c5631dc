"""Differential item functioning: items that people of the same theta answer differently in different groups."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, USELESS_ERROR, Evidence, Flag
from stopwise.calibration.checks.invariance import NO_COMPARISON, GroupScores, compare, described, table_of
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.free_items import FreeItems
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.marginal import Patterns
from stopwise.calibration.maximization import estimate
from stopwise.files.answers.groups import Groups
from stopwise.files.tables.account import some

_NO_ITEMS = FreeItems([], np.array([], np.str_), np.array([], np.int64), np.array([]))


def check(estimates: Estimates, divisions: Mapping[str, Groups]) -> tuple[pl.DataFrame, list[Flag]]:
    """Each division on its own. Of two groups the smaller is set against the larger; of more, each against the rest."""
    ids, tables, flags = estimates.bank.ids, [NO_COMPARISON], []
    for by, (names, places) in divisions.items():
        people = Counter(places[estimates.likelihood.answered].tolist())
        by_size = sorted((-count, name, place) for place, count in people.items() if (name := names[place]))
        large = {name: place for _, name, place in by_size if people[place] >= FEWEST_ANSWERS}
        unchecked = [name for _, name, _ in by_size]
        if len(large) >= 2:
            against = by_size[0][1] if len(large) == 2 else "the other groups"
            table = table_of(ids, compare(_scores(estimates, places, list(large.values()))))
            groups = np.repeat(list(large), len(ids))[-table.height :]
            table = table.with_columns(by=pl.lit(by), group=groups, against=pl.lit(against))
            tables.append(table.select(NO_COMPARISON.columns))
            if table["p"].count():
                unchecked = unchecked[len(large) :]
        if unchecked or not large:
            action = f"It takes {FEWEST_ANSWERS} answers to an item in each of two groups. Merge small groups."
            flags.append(
                Flag("dif", f"DIF by {by} was not checked for {some(unchecked) or 'any group'}", action, doubt=0)
            )
    table = pl.concat(tables)
    flags += [
        Flag(
            "dif",
            f"Answers that differ by {by} at the same theta, compared with {against}",
            "Review the wording, and leave an item out unless the difference belongs to the trait.",
            [id],
            f"{described(shift, ratio)} for {group}",
            effect / USELESS_ERROR,
        )
        for id, by, group, against, _, shift, ratio, effect, _, _, flagged in table.rows()
        if flagged
    ]
    return table, flags


def _scores(estimates: Estimates, places: Ints, groups: list[int]) -> list[GroupScores]:
    """Of the groups at those places, each under its own mean and SD within each of the groups that were fitted."""
    fitted, people = estimates.likelihood, np.isin(places, groups)
    categories, places = fitted.categories[people], places[people]
    names, cells = np.unique(places * fitted.group_count + fitted.groups[people], return_inverse=True)
    refitted = estimate(Likelihood(categories, _NO_ITEMS, estimates.bank, Groups(names.tolist(), cells)))
    patterns = (Patterns.of(categories[places == each], fitted.sizes, cells[places == each]) for each in groups)
    return [GroupScores.of(Evidence(refitted, each)) for each in patterns]

"""From the many flags to the few findings that a user decides on.

A flag's cost is the share of the items' information that it puts in doubt. Information is averaged over the people, and
an item without an estimate counts as an average one.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import count

import polars as pl

from stopwise.calibration.checks.evidence import Flag
from stopwise.calibration.estimation import Estimates
from stopwise.files.tables.account import some

_MOST_FINDINGS, _CLUSTERS_APART = 10, 3
_OTHER_CLUSTERS = "Smaller clusters of items that agree more than the trait explains"
_COLUMNS = pl.Schema({"id": str, "check": str, "why": str, "action": str, "cost": float, "items": list[str]})


def findings_of(flags: pl.DataFrame, traits: Collection[Estimates], item_count: int) -> pl.DataFrame:
    """The costliest first. Each of the costliest few clusters is a finding, and the others share one."""
    worth: dict[str, float] = defaultdict(lambda: 1.0)
    for each in traits:
        information = each.expectation.posteriors.sum(axis=0) @ each.bank.information(each.likelihood.nodes)
        worth.update(zip(each.bank.ids, information / information.mean(), strict=True))

    def cost(flag: Flag) -> float:
        return min(flag.doubt, 1) * (sum(worth[id] for id in flag.items) / item_count or 1)

    groups, places = defaultdict(list), count(1)
    for flag in sorted(map(Flag._make, flags.rows()), key=cost, reverse=True):
        place = next(places) if flag.check == "dependence" else 0
        what, place = (_OTHER_CLUSTERS, 0) if place > _CLUSTERS_APART else (flag.what, place)
        groups[flag.check, what, flag.action, place].append(flag)
    rows = []
    for (check, what, action, _), group in groups.items():
        items = list(dict.fromkeys(id for flag in group for id in flag.items))
        named = some([f"{some(flag.items)} ({flag.detail})" for flag in group])
        why = f"{what}: {named}." if items else f"{what}."
        rows.append((items[0] if items else None, check, why, action, min(sum(map(cost, group)), 1), items))
    findings = pl.DataFrame(rows, _COLUMNS, orient="row")
    return findings.sort("cost", descending=True, maintain_order=True).head(_MOST_FINDINGS)

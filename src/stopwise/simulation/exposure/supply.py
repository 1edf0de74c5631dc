"""Whether a bank has enough items for an exposure cap and, if not, where it is too thin and by how many."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.plan import Plan
from stopwise.errors import DesignError
from stopwise.rules.length import Items
from stopwise.rules.monitor import Stopping
from stopwise.simulation.exposure.counts import band_name
from stopwise.simulation.exposure.trials import Trial

_MOST_NAMED, _ROW = 5, "the blueprint's row"
_ROOM_FOR_CHANCE, _ROUNDING = 1.1, 1e-9


@dataclass(frozen=True)
class _Group:
    """Items that are under the cap, of which every test takes `least` or more.

    Attributes:
        elastic: Whether a longer test must take more of them.
    """

    name: str
    items: Mask
    least: int
    elastic: bool = True

    @property
    def size(self) -> int:
        return int(self.items.sum())

    def taken(self, trial: Trial) -> Ints:
        """For each band, how many of them each test needed."""
        if not self.elastic:
            return np.array([[self.least]])
        return np.append(self.items, False)[trial.tests].sum(axis=2)


def _groups(plan: Plan, stopping: Stopping, forced: Mask) -> Iterator[_Group]:
    size = len(plan.bank)
    usable = ~itemsets.unpacked(plan.withheld, size)[0]
    rows = [row for row in (plan.blueprint.rows if plan.blueprint else ()) if (row.columns < size).all()]
    for row in rows:
        if row.high <= 0 and (row.weights > 0).all():
            usable[row.columns] = False

    def group(name: str, items: Mask, least: float, elastic: bool = True) -> _Group:
        places = min(math.ceil(least - _ROUNDING), (items & usable).sum()) - (items & forced).sum()
        return _Group(name, items & usable & ~forced, max(int(places), 0), elastic)

    # Enemies can end a test short of the length that its rule names.
    fixed = stopping.rule.n if isinstance(stopping.rule, Items) and not plan.enemies else 0
    length = min(max(stopping.min_items, fixed), plan.max_items)
    yield group("the bank", usable, length)
    if content := plan.content:
        due = content.schedule(plan.first_items, length)
        for area, name in enumerate(content.areas):
            yield group(f"the content area {name}", np.equal(content.area_of_item, area), due.count(area))
    for place, name in enumerate(plan.trait_names):
        yield group(f"the trait {name}", plan.traits.owner == place, plan.traits.fewest[place])
    for row in rows:
        # For a sum, no test can do with fewer items than it would take of the heaviest.
        if row.low > 0 and (row.weights >= 0).all() and (len(row.columns) < size or row.weights.min() == 0):
            items = np.isin(np.arange(size), row.columns[row.weights > 0])
            shared = sum(other.label == row.label for other in rows) > 1
            name = f"{_ROW} {row.label}{_which_value(plan, items) if shared else ''}"
            yield group(name, items, row.low / row.weights.max(), elastic=False)


def _which_value(plan: Plan, items: Mask) -> str:
    """For a row that counts each value of an attribute, the value that these items have and no others."""
    first = int(items.argmax())
    for column in plan.bank.attributes.head(len(items)).iter_columns():
        if column[first] is not None and np.array_equal(column.eq_missing(column[first]), items):
            return f" ({column.name} {column[first]})"
    return f" (the part with item {plan.bank.ids[first]})"


class Supply:
    """The items that are open to the tests of one rule, of which the `forced` ones are exempt from the cap."""

    def __init__(self, plan: Plan, stopping: Stopping, forced: Mask) -> None:
        assert isinstance(plan.exposure, ExposureCap)
        self.control, self.ids, self.rule, self.forced = plan.exposure, plan.bank.ids, stopping.rule, forced
        self.groups = list(_groups(plan, stopping, forced))

    def check_by_counting(self) -> None:
        """Refuse a cap that no method could meet: n items, each in a share `cap` of the tests, fill n * cap places."""
        control, thin = self.control, []
        for group in self.groups:
            needed = math.ceil(group.least / control.cap - _ROUNDING)
            if needed > group.size:
                thin.append(
                    f"{group.name} is at least {_items(needed - group.size)} short: every test takes "
                    f"{group.least} of its {group.size:,}, which needs {needed:,}, and about "
                    f"{_ample(np.array([group.least]), control):,} to leave room for chance"
                )
        if thin:
            lowest = math.ceil(100 * max(group.least / group.size for group in self.groups if group.size)) / 100
            raise self._refusal(thin, f"Raise the cap above {lowest:g}" if lowest < 1 else "Drop the cap")

    def is_hopeless(self, trial: Trial) -> bool:
        """Whether counting the items of simulated tests, whose lengths may vary, shows that the cap cannot be met."""
        return any(
            group.taken(trial).mean(axis=1).max() > _ROOM_FOR_CHANCE * self.control.cap * group.size
            for group in self.groups
        )

    def explained(self, trial: Trial) -> DesignError:
        """The error for a fit that failed in that round."""
        control, exposure = self.control, trial.exposure * ~self.forced
        ends = (None, *control.bands, None)

        def where(band: int) -> str:
            return f" in the band of theta {band_name(ends[band], ends[band + 1])}" if control.bands else ""

        thin = []
        for group in self.groups:
            taken = group.taken(trial)
            needed = [_ample(own, control) for own in taken]
            worst = int(np.argmax(needed))
            if needed[worst] > group.size:
                varies = min(needed) < needed[worst]
                thin.append(
                    f"{group.name} is about {_items(needed[worst] - group.size)} short"
                    f"{where(worst) if varies else ''}: a test takes {taken[worst].mean():.3g} of its {group.size:,}, "
                    "and too often fewer are open"
                )
        band, item = divmod(int(exposure.argmax()), exposure.shape[1])
        over = f"item {self.ids[item]} is still given to {min(exposure.max(), 1):.0%} of examinees{where(band)}"
        if not thin:
            like = max(math.ceil(min(exposure.max(), 1) / control.cap) - 1, 1)
            over += (
                f", since tests cannot be completed without it. The bank is at least {_items(like)} of its kind short"
            )
            served = [group for group in self.groups if not group.elastic and group.items[item]]
            if narrowest := sorted(served, key=lambda group: group.size)[:_MOST_NAMED]:
                rows = ", ".join(group.name.removeprefix(f"{_ROW} ") for group in narrowest)
                over += f". In the blueprint it serves {rows}; an Include row would exempt it from the cap"
        return self._refusal([*thin[:_MOST_NAMED], over], "Raise the cap")

    def _refusal(self, reasons: list[str], advice: str) -> DesignError:
        lines = [f"{reason[0].upper()}{reason[1:]}." for reason in reasons[: _MOST_NAMED + 1]]
        if len(reasons) > len(lines):
            lines.append(f"So are {len(reasons) - len(lines)} more parts of the bank.")
        heading = f"This bank cannot meet {self.control} under {self.rule}."
        return DesignError("\n".join([heading, *lines, f"{advice}, shorten the test or add items."]))


def _ample(taken: Ints, control: ExposureCap) -> int:
    """How many items it takes to supply tests that take so many.

    With bands nearly every item is the best in some band, and is open only with the chance `cap`. A test that finds
    too few open gets one that is held back, which must be rare beside the cap itself.
    """
    cap = control.cap
    least = math.ceil(_ROOM_FOR_CHANCE * taken.mean() / cap)
    if not control.bands:
        return least
    longer = 1 - np.cumsum(np.bincount(taken)) / len(taken)
    open_items, size = np.eye(1, len(longer))[0], 0
    while open_items @ longer > cap / 4:
        open_items, size = np.convolve(open_items, [1 - cap, cap])[: len(longer)], size + 1
    return max(size, least)


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count:,} items"

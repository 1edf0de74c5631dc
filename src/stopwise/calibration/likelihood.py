"""The marginal likelihood as a function of the parameters, with its first and second derivatives.

*Values* have a row for each free item and then for each group, whose slots are its mean and the log of its SD.
Derivatives are differences of the models' own curves. No two rows share a curve, so all rows are shifted at once.
"""

import math
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.calibration.free_items import WITH_COMMON_SLOPE, FreeItems
from stopwise.calibration.marginal import LANES, Patterns, expect
from stopwise.calibration.projections import projections
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank
from stopwise.irt.categories import Categories
from stopwise.irt.models.base import column
from stopwise.irt.quantities import Quantity, tabulate

STEP, _WIDE_STEP = 1e-6, 1e-4
"""For first and for second differences."""
_LARGEST_LOG_SD = 3.0
_REACH, _LEAST_REACH = 6.0, 5.5
"""In SDs either side of each population's mean: what new nodes cover, and what those in use must cover."""
_FEWEST_NODES, _MOST_NODES = 2 * LANES, 32 * LANES
_STEEPEST, _FURTHEST_INTERCEPT = 10.0, 40.0
"""Beyond these a penalty sets in. An item that gets there has no estimate."""
_NARROWEST, _WALL = 0.2, 10.0
"""A small group's SD can have its maximum at 0. So below that SD, its log meets a penalty of that precision."""
_SPARE = 1.1
"""New nodes are this much finer than they need be, so that they last while the slopes grow."""


class Evaluation(NamedTuple):
    """The E-step at some values.

    Attributes:
        objective: The log-likelihood plus the log prior, to which `gradient` belongs.
        table: The log probability of every code at each node.
        counts: The expected number of people at each node, for the codes that have parameters.
        scores: For those codes, the table's derivative by each slot at each node.
    """

    objective: float
    gradient: Floats
    table: Floats
    counts: Floats
    scores: Floats


def nudged(values: Floats) -> Floats:
    """The values as they are, and then a copy for each slot with that slot raised by `STEP`."""
    slots = values.shape[1]
    return values + STEP * np.eye(slots + 1, slots, -1)[:, None]


def _shared_slope(anchors: Bank | None) -> float | None:
    if anchors is None or len(anchors) < 2:
        return None
    slopes = column(anchors.parameters, "D") * column(anchors.parameters, "a")
    return float(slopes[0]) if np.allclose(slopes, slopes[0]) else None


class Likelihood:
    """Answers, and what is to be estimated from them.

    Args:
        categories: A row per person, with a column for each of `items` and then for each of the `anchors`; -1 for none.
        anchors: Items whose parameters are known. They set the scale, and every group's mean and SD are estimated.
            Without them, all the people together have mean 0 and SD 1.
        groups: Each has its own mean and SD.
        trait: Its name, or empty if there is only one.

    Attributes:
        places: For each row and slot of the values, its place among the `size` parameters; -1 if it is fixed.
        own: The slots that are estimated for their row alone.
        sharing: The items whose one slope is estimated together.
        lengths: How many items each person answered.
        people: How many in each group answered anything, with the stand-ins.
        largest: That group. Without anchors its row is fixed, and only `standardized` moves it.
    """

    def __init__(
        self, categories: Categories, items: FreeItems, anchors: Bank | None, groups: Groups, trait: str = ""
    ) -> None:
        self.categories, self.items, self.anchors, self.trait = categories, items, anchors, trait
        self.group_names, self.groups = groups
        self.free, self.group_count = len(items.ids), len(groups.names)
        self.sizes = np.append(items.sizes, anchors.categories if anchors else []).astype(np.int64)
        self.patterns = Patterns.of(categories, self.sizes, self.groups)
        self.lengths = np.diff(self.patterns.starts) - 1
        self.answered: Mask = self.lengths > 0
        # The codes that have parameters: the free items', and then the groups'.
        self._codes = np.append(np.arange(items.sizes.sum()), self.sizes.sum() + np.arange(self.group_count))
        self._row_sizes = np.append(items.sizes, np.ones(self.group_count, np.int64))
        self._first_codes = np.cumsum(self._row_sizes) - self._row_sizes
        self._add_stand_ins()
        self.largest = int(self.people.argmax())
        self._lay_out_parameters()
        # The search starts from a population that the anchors would suit.
        self._first_mean = float(np.median(anchors.location)) if anchors else 0.0
        unit = 1 / float(np.median(anchors.steepness)) if anchors else 1.0
        self._first_sd = max(unit, 1.0)
        self._log_narrowest = math.log(_NARROWEST * unit) if self.group_count > 1 else -_LARGEST_LOG_SD
        self._prior = items.prior(len(self.places))
        self._use_nodes(self._first_mean + self._first_sd * np.linspace(-_REACH, _REACH, _FEWEST_NODES))

    def _add_stand_ins(self) -> None:
        """An unused category has no finite estimate, so it gets one answer, from somebody who gave no other.

        That keeps each option's own category, and moves the other parameters by next to nothing. The stand-in joins
        the group that gave most answers to the item. Anchors get none, and the checks see only the real people.
        """
        (starts, codes), sizes = self.patterns, self.items.sizes
        counts = np.bincount(codes)[: sizes.sum()]
        self._counts, unused = np.maximum(counts, 1), np.flatnonzero(counts == 0)
        owners = np.repeat(np.arange(self.free), sizes)[unused]
        groups = np.array([np.bincount(self.groups[self.categories[:, item] >= 0]).argmax() for item in owners], int)
        self.people = np.bincount(np.append(self.groups[self.answered], groups), minlength=self.group_count)
        self._with_stand_ins = Patterns(
            np.append(starts, starts[-1] + 2 * np.arange(1, len(unused) + 1)),
            np.append(codes, np.column_stack([unused, self.sizes.sum() + groups]).astype(np.int32)),
        )

    def _lay_out_parameters(self) -> None:
        self._rasch = np.flatnonzero(np.isin(self.items.models, WITH_COMMON_SLOPE))
        # New items of the Rasch family take their anchors' slope, if those have one.
        self._known_slope = _shared_slope(self.anchors)
        self.sharing = self._rasch if self._known_slope is None else self._rasch[:0]

        self.own: Mask = np.zeros((self.free + self.group_count, self.items.used.shape[1]), np.bool_)
        self.own[: self.free] = self.items.used
        self.own[self._rasch, 0] = False
        self.own[self.free :, :2] = True
        self.own[self.free + self.largest, :2] = bool(self.anchors)

        self.places = np.full(self.own.shape, -1)
        self.places[self.own] = np.arange(self.own.sum())
        self.places[self.sharing, 0] = self.own.sum()
        self.size = int(self.places.max()) + 1

    def start(self) -> Floats:
        sizes = self.items.sizes
        counts = np.zeros((self.free, sizes.max(initial=2)))
        counts[np.arange(counts.shape[1]) < sizes[:, None]] = self._counts
        values = np.zeros(self.places.shape)
        values[: self.free] = self.items.start(counts)
        values[: self.free, 0] /= self._first_sd
        values[self._rasch, 0] = self._known_slope or 1 / self._first_sd
        values[: self.free] -= self._first_mean * self.items.shift(values[: self.free])
        values[self.free :, :2] = self._first_mean, math.log(self._first_sd)
        return values

    def changes_of_scale(self, values: Floats) -> Floats:
        """Two changes of the values: for a new origin and for a new unit of theta, each one standard error away.

        Only the fixed group's distribution resists these, so EM crawls along them. With anchors there are none.
        """
        if self.anchors:
            return np.empty((0, *values.shape))
        changes = self.origin_and_unit(values)
        changes[:, self.free + self.largest] = 0
        return changes / np.sqrt(max(self.people[self.largest], 1) * np.array([1, 2]))[:, None, None]

    def origin_and_unit(self, values: Floats) -> Floats:
        """The derivatives of the values by theta's origin and by the log of its unit."""
        origin, unit = changes = np.zeros((2, *values.shape))
        origin[: self.free], origin[self.free :, 0] = self.items.shift(values[: self.free]), -1
        unit[: self.free, 0] = values[: self.free, 0]
        unit[self.free :, 0], unit[self.free :, 1] = -values[self.free :, 0], -1
        return changes

    def everybody(self, values: Floats) -> tuple[float, float]:
        """The mean and SD of all the groups together."""
        means, sds = self.populations(values)
        mean = float(np.average(means, weights=self.people))
        return mean, math.sqrt(np.average(sds**2 + (means - mean) ** 2, weights=self.people))

    def standardized(self, values: Floats) -> Floats:
        """The same fit on the scale on which everybody has mean 0 and SD 1, unless anchors set the scale."""
        if self.anchors:
            return values
        mean, sd = self.everybody(values)
        values = values + mean * self.origin_and_unit(values)[0]
        values[: self.free, 0] *= sd
        values[self.free :, 0] /= sd
        values[self.free :, 1] -= math.log(sd)
        return values

    def populations(self, values: Floats) -> tuple[Floats, Floats]:
        """Each group's mean and SD. `values` may have further axes in front."""
        groups = values[..., self.free :, :]
        return groups[..., 0], np.exp(np.clip(groups[..., 1], -_LARGEST_LOG_SD, _LARGEST_LOG_SD))

    def _use_nodes(self, nodes: Floats) -> None:
        self.nodes = nodes
        self._known_table = np.zeros((self.sizes.sum() + self.group_count, len(nodes)))
        if self.anchors:
            known = tabulate(self.anchors.items, Quantity.LOG_PROBABILITY, nodes).T
            self._known_table[self.items.sizes.sum() : self.sizes.sum()] = known

    def adapt_nodes(self, values: Floats, slack: float = 1) -> bool:
        """Replace the nodes if they cut a population off or are too coarse for these items. Returns whether it did."""
        mean, sd = self.populations(values)
        spacing = self._widest_spacing(values, float(sd.min()))
        covered = self.nodes[0] <= min(mean - _LEAST_REACH * sd) and max(mean + _LEAST_REACH * sd) <= self.nodes[-1]
        if covered and (self.nodes[1] - self.nodes[0] <= slack * spacing or len(self.nodes) == _MOST_NODES):
            return False
        low, high = min(mean - _REACH * sd), max(mean + _REACH * sd)
        wanted = LANES * math.ceil((_SPARE * (high - low) / spacing + 1) / LANES)
        self._use_nodes(np.linspace(low, high, np.clip(wanted, _FEWEST_NODES, _MOST_NODES)))
        return True

    def _widest_spacing(self, values: Floats, population_sd: float) -> float:
        """That which keeps the error of a person's likelihood to a few millionths of it.

        The trapezoid rule's error is 2 exp(-2 pi^2 (sd / spacing)^2) for a normal posterior, and falls like
        exp(-2 pi^2 / (slope spacing)) for one that a steep item cuts short.
        """
        (information,) = self.items.tabulated(values[None, : self.free], Quantity.INFORMATION, self.nodes)
        if self.anchors:
            information = np.vstack([information, self.anchors.information(self.nodes).T])
        of_best_test = np.sort(information, axis=0)[-self.lengths.max() :].sum(axis=0).max()
        narrowest_sd = (of_best_test + population_sd**-2) ** -0.5
        steepest_slope = max(2 * math.sqrt(information.max()), 1e-3)
        return float(min(1.25 * narrowest_sd, 1.4 / steepest_slope))

    def _curves(self, values: Floats) -> Floats:
        """For each of several sets of values, the rows of the table that depend on them."""
        mean, sd = self.populations(values)
        log_weights = -0.5 * ((self.nodes - mean[..., None]) / sd[..., None]) ** 2
        # What lies beyond the nodes stays lost. If it were shared out, a population could run away from them.
        whole_area = np.log(sd * math.sqrt(2 * math.pi) / (self.nodes[1] - self.nodes[0]))
        log_weights -= np.maximum(np.logaddexp.reduce(log_weights, axis=2), whole_area)[..., None]
        # NumPy's logarithm is far faster than a kernel's.
        chances = self.items.tabulated(values[:, : self.free], Quantity.PROBABILITY, self.nodes)
        return np.concatenate([np.log(chances + 1e-300, order="C"), log_weights], axis=1)

    def _by_row(self, by_code: Floats) -> Floats:
        return np.add.reduceat(by_code, self._first_codes, axis=0)

    def _curves_and_scores(self, values: Floats) -> tuple[Floats, Floats]:
        curves = self._curves(nudged(values))
        return curves[0], np.ascontiguousarray((curves[1:] - curves[0]).swapaxes(0, 1)) / STEP

    def evaluate(self, values: Floats) -> Evaluation:
        table = self._known_table.copy()
        table[self._codes], scores = self._curves_and_scores(values)
        log_likelihood, all_counts, _ = expect(self._with_stand_ins, table)
        counts = all_counts[self._codes]
        gradient = self._by_row(np.einsum("cq,csq->cs", counts, scores))
        (mean, precision), (excess, wall) = self._prior, self.beyond_limits(values)
        penalty = float((precision * (values - mean) ** 2 + wall * excess**2).sum() / 2)
        gradient -= precision * (values - mean) + wall * excess
        return Evaluation(log_likelihood - penalty, gradient, table, counts, scores)

    def beyond_limits(self, values: Floats) -> tuple[Floats, Floats]:
        """How far each value is beyond its limits, and the precision of the penalty on that."""
        excess = values - np.clip(values, -_FURTHEST_INTERCEPT, _FURTHEST_INTERCEPT)
        excess[:, 0] = values[:, 0] - np.clip(values[:, 0], -_STEEPEST, _STEEPEST)
        excess[self.free :, 0], excess[self.free :, 1] = 0, np.minimum(values[self.free :, 1] - self._log_narrowest, 0)
        wall = 1.0 * (excess != 0)
        wall[self.free :] *= _WALL
        return excess, wall

    def _with_priors(self, information: Floats, values: Floats) -> Floats:
        slots = np.arange(values.shape[1])
        information[:, slots, slots] += self._prior[1] + self.beyond_limits(values)[1]
        return information

    def complete_information(self, values: Floats, at: Evaluation) -> Floats:
        """For each row, the information about its slots if everybody's theta were known. It is never negative."""
        weighted_scores = at.scores * at.counts[:, None]
        return self._with_priors(self._by_row(weighted_scores @ at.scores.transpose(0, 2, 1)), values)

    def observed_information(self, values: Floats, at: Evaluation, posteriors: Floats) -> Floats:
        """Of the `size` parameters: that of the complete data, less what is lost with theta (Louis, 1982)."""
        scores = np.zeros((len(at.table), *at.scores.shape[1:]))
        places = np.full(scores.shape[:2], -1)
        scores[self._codes], places[self._codes] = at.scores, np.repeat(self.places, self._row_sizes, axis=0)
        lost = np.zeros((self.size, self.size))
        for some in projections(self.patterns, posteriors, scores, places):
            spread = some.values[1:-1]
            some.add_products(spread, spread, lost)

        changes = [
            at.scores - self._curves_and_scores(values + each)[1] for each in _WIDE_STEP * np.eye(values.shape[1])
        ]
        curvature = self._by_row(np.einsum("tcsq,cq->cst", changes, at.counts)) / _WIDE_STEP
        information = np.pad(-lost - lost.T, (0, 1))  # A last row and column take the fixed slots.
        np.add.at(information, (self.places[:, :, None], self.places[:, None]), self._with_priors(curvature, values))
        return information[:-1, :-1]

"""Each model's parameters as numbers that may take any value, which is how they are estimated.

A row holds the slope and then the intercepts. A graded item has the logs of the gaps after its first intercept, so that
they stay in order, and a 3PL item ends with the logit of its asymptote. The curves come from the bank's own models.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask
from stopwise.irt.bank import packed
from stopwise.irt.quantities import Quantity, tabulate

MODELS = {"1pl": "logistic", "2pl": "logistic", "3pl": "logistic", "graded": "graded", "gpcm": "gpcm", "pcm": "gpcm"}
WITH_COMMON_SLOPE = ("1pl", "pcm")
STEEPEST, FURTHEST_INTERCEPT = 10.0, 40.0
"""Beyond these a penalty sets in. An item that gets there has no estimate."""

# The priors of a 3PL item: each one's mean and SD. That of the asymptote is on its logit, and centred by the caller.
SLOPE_PRIOR, INTERCEPT_PRIOR, GUESSING_SD = (1.3, 1.5), (0.0, 5.0), 0.5
DEFAULT_GUESSING = 0.2
_FLATTEST = 1e-5


@dataclass(frozen=True)
class Forms:
    """The items that are to be estimated.

    Attributes:
        models: Keys of `MODELS`.
        sizes: The numbers of categories.
        guessing: The centre of the prior for each 3PL item's asymptote.
    """

    models: NDArray[np.str_]
    sizes: Ints
    guessing: Floats

    @cached_property
    def used(self) -> Mask:
        """Which slots of its row each item has. There are at least two, which a population needs."""
        counts = self.sizes + (self.models == "3pl")
        return np.asarray(np.arange(counts.max(initial=2)) < counts[:, None])

    @cached_property
    def _kinds(self) -> pl.Series:
        """With two categories, every model is the logistic one."""
        kinds = [MODELS[model] if size > 2 else "logistic" for model, size in zip(self.models, self.sizes, strict=True)]
        return pl.Series(kinds, dtype=pl.String)

    @cached_property
    def _is(self) -> dict[str, Mask]:
        return {
            "3pl": self.models == "3pl",
            "logistic": self.sizes == 2,
            "graded": (self._kinds == "graded").to_numpy(),
        }

    def start(self, counts: Floats) -> Floats:
        """From a row of counts of each category, padded with zeros."""
        values, counts = np.zeros(self.used.shape), counts + 0.5 * (np.arange(counts.shape[1]) < self.sizes[:, None])
        with np.errstate(divide="ignore", invalid="ignore"):
            below = np.cumsum(counts, axis=1)[:, :-1]
            cumulative = 1.3 * np.log((counts.sum(axis=1, keepdims=True) - below) / below)
            gaps = np.column_stack([cumulative[:, :1], np.log(-np.diff(cumulative, axis=1))])
            steps = np.log(counts[:, 1:] / counts[:, :-1])
        values[:, 0] = np.where(self._is["graded"] | self._is["logistic"], 1.3, 0.8)
        values[:, 1 : counts.shape[1]] = np.where((self._is["graded"] | self._is["logistic"])[:, None], gaps, steps)
        if self._is["3pl"].any():
            values[self._is["3pl"], 1] -= 0.5
            values[self._is["3pl"], 2] = self._prior[0][self._is["3pl"], 2]
        return np.where(self.used, values, 0)

    def natural(self, values: Floats) -> dict[str, Floats]:
        """The columns of the plain layout, NaN where an item has none. `values` may have further axes in front."""
        slope = np.where(np.abs(values[..., 0]) < _FLATTEST, _FLATTEST, values[..., 0])
        intercepts = values[..., 1:]
        if self._is["graded"].any():
            gaps = np.exp(np.clip(values[..., 2:], -12, 6))
            in_order = np.cumsum(np.concatenate([values[..., 1:2], -gaps], axis=-1), axis=-1)
            intercepts = np.where(self._is["graded"][:, None], in_order, intercepts)
        locations, columns = -intercepts / slope[..., None], {"a": slope}
        if self._is["logistic"].any():
            columns["b"] = np.where(self._is["logistic"], locations[..., 0], np.nan)
        if self._is["3pl"].any():
            columns["c"] = np.where(self._is["3pl"], 1 / (1 + np.exp(-np.clip(values[..., 2], -12, 6))), np.nan)
        for k in range(1, 0 if self._is["logistic"].all() else self.sizes.max()):
            columns[f"b{k}"] = np.where(~self._is["logistic"] & (k < self.sizes), locations[..., k - 1], np.nan)
        return columns

    def parameters(self, values: Floats) -> pl.DataFrame:
        """In the plain layout, without ids. Further axes in front give further copies of the items."""
        columns = {name: each.ravel() for name, each in self.natural(values).items()}
        kinds = self._kinds.gather(np.tile(np.arange(len(self.sizes)), values[..., :1, 0].size))
        return pl.DataFrame({"model": kinds, "D": np.ones(len(kinds)), **columns}, nan_to_null=True)

    def tables(self, values: Floats, nodes: Floats) -> Floats:
        """For each of several sets of values, the log probabilities by code and node."""
        if not len(self.sizes):
            return np.empty((len(values), 0, len(nodes)))
        parameters = self.parameters(values)
        items = packed(parameters, np.ones((parameters.height, 1)))[0]
        return tabulate(items, Quantity.LOG_PROBABILITY, nodes).T.reshape(len(values), -1, len(nodes))

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        """Means and precisions."""
        mean, precision = np.zeros((2, *self.used.shape))
        if (rows := self._is["3pl"]).any():
            mean[rows, :2], mean[rows, 2] = (
                (SLOPE_PRIOR[0], INTERCEPT_PRIOR[0]),
                np.log(self.guessing / (1 - self.guessing))[rows],
            )
            precision[rows, :3] = np.array([SLOPE_PRIOR[1], INTERCEPT_PRIOR[1], GUESSING_SD]) ** -2.0
        return mean, precision

    @cached_property
    def limits(self) -> Floats:
        limits = np.full(self.used.shape, FURTHEST_INTERCEPT)
        limits[:, 0] = STEEPEST
        return limits

    def penalty(self, values: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log prior, with its gradient and its second derivatives."""
        mean, precision = self._prior
        excess = values - np.clip(values, -self.limits, self.limits)
        total = float((precision * (values - mean) ** 2 + excess**2).sum() / 2)
        return total, precision * (values - mean) + excess, precision + (excess != 0)

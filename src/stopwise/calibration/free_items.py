"""Each model's parameters as numbers that may take any value, which is how they are estimated.

A row holds the slope and then the intercepts. A graded item has the logs of the gaps after its first intercept, so that
they stay in order, and a 3PL item ends with the logit of its asymptote. The curves come from the bank's own models.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import logit

from stopwise._kernels import Floats, Ints, Mask
from stopwise.irt.bank import packed
from stopwise.irt.quantities import Quantity, tabulate

MODELS = {"1pl": "logistic", "2pl": "logistic", "3pl": "logistic", "graded": "graded", "gpcm": "gpcm", "pcm": "gpcm"}
WITH_COMMON_SLOPE = ("1pl", "pcm")
FEWEST_ITEMS = 3
"""That define a scale."""

# The priors of a 3PL item: each one's mean and SD. That of the asymptote is on its logit, and centred by the caller.
SLOPE_PRIOR, INTERCEPT_PRIOR, GUESSING_SD = (1.3, 1.5), (0.0, 5.0), 0.5
DEFAULT_GUESSING = 0.2
_FLATTEST = 1e-5
_LOG_RANGE = (-12, 6)
"""Of a gap between intercepts, and of the odds of guessing."""


@dataclass(frozen=True)
class FreeItems:
    """The items that are to be estimated.

    Attributes:
        models: Keys of `MODELS`.
        sizes: The numbers of categories.
        guessing: The centre of the prior for each 3PL item's asymptote.
    """

    ids: list[str]
    models: NDArray[np.str_]
    sizes: Ints
    guessing: Floats

    @cached_property
    def used(self) -> Mask:
        """Which slots of its row each item has. There are at least two, which a population needs."""
        counts = self.sizes + (self.models == "3pl")
        return np.arange(counts.max(initial=2)) < counts[:, None]

    @cached_property
    def _kinds(self) -> NDArray[np.str_]:
        """Each item's model in a bank. With two categories, every model is the logistic one."""
        return np.where(self.sizes > 2, [MODELS[model] for model in self.models], "logistic")

    def start(self, counts: Floats) -> Floats:
        """From a row of counts of each category, padded with zeros."""
        width, partial_credit, guessed = counts.shape[1], self._kinds == "gpcm", self.models == "3pl"
        counts = counts + 0.5 * (np.arange(width) < self.sizes[:, None])
        below = np.cumsum(counts, axis=1)[:, :-1]
        above = counts.sum(axis=1, keepdims=True) - below
        with np.errstate(divide="ignore", invalid="ignore"):
            # Averaging over people flattens a curve, so the intercepts lie beyond the observed log odds.
            intercepts = 1.3 * np.log(above / below)
            first_and_gaps = np.column_stack([intercepts[:, :1], np.log(-np.diff(intercepts, axis=1))])
            steps = np.log(counts[:, 1:] / counts[:, :-1])
        values = np.zeros(self.used.shape)
        values[:, 0] = np.where(partial_credit, 0.8, 1.3)
        values[:, 1:width] = np.where(partial_credit[:, None], steps, first_and_gaps)
        if guessed.any():
            values[guessed, 1] -= 0.5
            values[guessed, 2] = logit(self.guessing[guessed])
        return np.where(self.used, values, 0)

    def shift(self, values: Floats) -> Floats:
        """The change of the values that makes every item easier by one unit of theta."""
        slots = np.arange(values.shape[1])
        intercepts = (slots == 1) | ((slots > 1) & (self._kinds == "gpcm")[:, None])
        return values[:, :1] * (intercepts & self.used)

    def natural(self, values: Floats) -> dict[str, Floats]:
        """The columns of the plain layout, NaN where an item has none. `values` may have further axes in front."""
        slope = np.where(np.abs(values[..., 0]) < _FLATTEST, _FLATTEST, values[..., 0])
        gaps = np.exp(np.clip(values[..., 2:], *_LOG_RANGE))
        in_order = np.cumsum(np.concatenate([values[..., 1:2], -gaps], axis=-1), axis=-1)
        locations = -np.where((self._kinds == "graded")[:, None], in_order, values[..., 1:]) / slope[..., None]
        columns, binary, guessed = {"a": slope}, self.sizes == 2, self.models == "3pl"
        if binary.any():
            columns["b"] = np.where(binary, locations[..., 0], np.nan)
        if guessed.any():
            columns["c"] = np.where(guessed, gaps[..., 0] / (1 + gaps[..., 0]), np.nan)
        for k in range(1, self.sizes.max(where=~binary, initial=0)):
            columns[f"b{k}"] = np.where(~binary & (k < self.sizes), locations[..., k - 1], np.nan)
        return columns

    def parameters(self, values: Floats) -> pl.DataFrame:
        """In the plain layout."""
        columns = {"id": self.ids, "model": self._kinds, "D": np.ones(len(values)), **self.natural(values)}
        return pl.DataFrame(columns, nan_to_null=True)

    def tabulated(self, values: Floats, quantity: Quantity, nodes: Floats) -> Floats:
        """For each of several sets of values, a row per code or item and a column per node."""
        if not self.ids:
            return np.empty((len(values), 0, len(nodes)))
        columns = {name: each.ravel() for name, each in self.natural(values).items()}
        table = pl.DataFrame({"model": self._kinds.tolist() * len(values), "D": np.ones_like(columns["a"]), **columns})
        items, _, _ = packed(table, np.ones((table.height, 1)))
        return tabulate(items, quantity, nodes).T.reshape(len(values), -1, len(nodes))

    def prior(self, rows: int) -> tuple[Floats, Floats]:
        """The mean and the precision of each slot, in that many rows, of which the items' come first."""
        mean, precision = np.zeros((2, rows, self.used.shape[1]))
        for item in np.flatnonzero(self.models == "3pl"):
            mean[item, :3], sds = np.transpose(
                [SLOPE_PRIOR, INTERCEPT_PRIOR, (logit(self.guessing[item]), GUESSING_SD)]
            )
            precision[item, :3] = sds**-2
        return mean, precision

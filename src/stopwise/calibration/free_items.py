"""Each model's parameters as numbers that may take any value, which is how they are estimated.

A row holds the slope and then the intercepts. A graded item has the logs of the gaps after its first intercept, so that
they stay in order, and a 3PL item ends with the logit of its asymptote. The curves come from the bank's own models.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from stopwise._kernels import Floats, Ints, Mask
from stopwise.irt.models import MODELS as BANK_MODELS
from stopwise.irt.models import ItemArrays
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
        return np.asarray(np.arange(counts.max(initial=2)) < counts[:, None])

    @cached_property
    def _kinds(self) -> list[str]:
        """Each item's model in a bank. With two categories, every model is the logistic one."""
        return [MODELS[model] if size > 2 else "logistic" for model, size in zip(self.models, self.sizes, strict=True)]

    @cached_property
    def _is(self) -> dict[str, Mask]:
        kinds = np.array(self._kinds, str)
        return {"3pl": self.models == "3pl"} | {kind: kinds == kind for kind in MODELS.values()}

    def start(self, counts: Floats) -> Floats:
        """From a row of counts of each category, padded with zeros."""
        width, partial_credit, guessed = counts.shape[1], self._is["gpcm"], self._is["3pl"]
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
        intercepts = (slots == 1) | ((slots > 1) & self._is["gpcm"][:, None])
        return np.asarray(values[:, :1] * (intercepts & self.used))

    def natural(self, values: Floats) -> dict[str, Floats]:
        """The columns of the plain layout, NaN where an item has none. `values` may have further axes in front."""
        slope = np.where(np.abs(values[..., 0]) < _FLATTEST, _FLATTEST, values[..., 0])
        intercepts = values[..., 1:]
        if self._is["graded"].any():
            gaps = np.exp(np.clip(values[..., 2:], *_LOG_RANGE))
            in_order = np.cumsum(np.concatenate([values[..., 1:2], -gaps], axis=-1), axis=-1)
            intercepts = np.where(self._is["graded"][:, None], in_order, intercepts)
        locations, columns = -intercepts / slope[..., None], {"a": slope}
        if self._is["logistic"].any():
            columns["b"] = np.where(self._is["logistic"], locations[..., 0], np.nan)
        if self._is["3pl"].any():
            columns["c"] = np.where(self._is["3pl"], expit(np.clip(values[..., 2], *_LOG_RANGE)), np.nan)
        if not self._is["logistic"].all():
            for k in range(1, self.sizes.max()):
                columns[f"b{k}"] = np.where(~self._is["logistic"] & (k < self.sizes), locations[..., k - 1], np.nan)
        return columns

    def parameters(self, values: Floats) -> pl.DataFrame:
        """In the plain layout."""
        columns = {"id": self.ids, "model": self._kinds, "D": np.ones(len(values)), **self.natural(values)}
        return pl.DataFrame(columns, nan_to_null=True)

    def tables(self, values: Floats, nodes: Floats) -> Floats:
        """For each of several sets of values, the log probabilities by code and node.

        Every step of the search calls this, and going through a `Bank` would make a short test take half as long again.
        """
        natural, tables = self.natural(values), np.empty((len(values), self.sizes.sum(), len(nodes)))
        for kind in set(self._kinds):
            model, chosen = BANK_MODELS[kind], self._is[kind]
            columns = {name: each[:, chosen].ravel() for name, each in natural.items()}
            ones = np.ones_like(columns["a"])
            packed, sizes, _, _ = model.pack(pl.DataFrame({"D": ones, **columns}))
            items = ItemArrays(
                np.full(len(sizes), model.curves),
                np.ascontiguousarray(packed),
                sizes,
                np.cumsum(sizes) - sizes,
                np.repeat(np.arange(len(sizes)), sizes),
                ones.reshape(-1, 1),
            )
            by_code = tabulate(items, Quantity.LOG_PROBABILITY, nodes).T
            tables[:, np.repeat(chosen, self.sizes)] = by_code.reshape(len(values), -1, len(nodes))
        return tables

    def prior(self, rows: int) -> tuple[Floats, Floats]:
        """The mean and the precision of each slot, in that many rows, of which the items' come first."""
        mean, precision = np.zeros((2, rows, self.used.shape[1]))
        for item in np.flatnonzero(self._is["3pl"]):
            mean[item, :3], sds = np.transpose(
                [SLOPE_PRIOR, INTERCEPT_PRIOR, (logit(self.guessing[item]), GUESSING_SD)]
            )
            precision[item, :3] = sds**-2
        return mean, precision

"""Checking a bank's reading against real answers.

Each reading gets the marginal likelihood of a sample of people, under the normal population that suits it best, so
that an unusual sample is not mistaken for a misread file. With several traits, that is done for each group of
items that measure much the same, and the groups' log-likelihoods are added.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints, Mask
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.raw import Categories
from stopwise.files.answers.responses import Responses
from stopwise.irt.bank import Bank
from stopwise.irt.quantities import Quantity, tabulate
from stopwise.irt.traits import Traits
from stopwise.spelling import spelled

BANK_SETTINGS = ("D", "form", "model")
_NODES = np.linspace(-7, 7, 71)
_POPULATIONS = np.array(
    [
        np.exp(-0.5 * ((_NODES - mean) / sd) ** 2)
        for mean in np.arange(-3, 3.1, 0.25)
        for sd in (0.4, 0.55, 0.7, 0.85, 1, 1.2, 1.4, 1.7, 2, 2.5, 3)
    ]
)
_POPULATIONS /= _POPULATIONS.sum(axis=1, keepdims=True)
_MOST_PEOPLE, _MOST_ITEMS, _MOST_ANSWERS, _FEWEST_PATTERNS = 1_000, 300, 30_000, 20
# To be overwhelming, a gain must be large, and so consistent across people that chance cannot explain it.
_LEAST_GAIN, _LEAST_Z = 25.0, 5.0


@dataclass(frozen=True)
class _Group:
    """Some people's answers to items that measure much the same."""

    parameters: pl.DataFrame
    answers: Categories
    sizes: Ints
    structure: Traits | None

    def fit(self, change: pl.Expr | None = None, answers: Categories | None = None) -> Floats:
        """Each person's log marginal likelihood, perhaps with other parameters or other answers."""
        table = self._as_read if change is None else self._log_probabilities(self.parameters.with_columns(change))
        return self._posterior(table, self.answers if answers is None else answers)[0]

    def reversed(self, which: Mask) -> Categories:
        return np.where(which & (self.answers >= 0), self.sizes - 1 - self.answers, self.answers).astype(np.int8)

    def best_reversal(self) -> tuple[list[str], Floats]:
        """The ids of the items that may run the other way, and the fit if they do."""
        mirror = np.repeat(2 * self._starts + self.sizes - 1, self.sizes) - np.arange(self.sizes.sum())
        ratios = np.exp(self._as_read[:, mirror] - self._as_read)

        @cache  # The search from no item reversed and that from all of them mostly meet.
        def turned(which: tuple[bool, ...]) -> tuple[bool, ...]:
            answers = self.reversed(np.array(which))
            posterior = self._posterior(self._as_read, answers)[1]
            ratio = np.take_along_axis(posterior @ ratios, self._starts + np.maximum(answers, 0), axis=1)
            return tuple((_overwhelming(np.log(np.where(answers >= 0, ratio, 1))) ^ which).tolist())

        found = [np.array(turned(turned(turned((start,) * len(self.sizes))))) for start in (False, True)]
        fits = [self.fit(answers=self.reversed(which)) for which in found]
        gains = fits[1] - fits[0]
        best = int(gains.sum() > 0 if found[0].any() else _overwhelming(gains))
        return self.parameters["id"].filter(found[best]).to_list(), fits[best]

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _as_read(self) -> Floats:
        return self._log_probabilities(self.parameters)

    def _log_probabilities(self, parameters: pl.DataFrame) -> Floats:
        if self.structure and not self.structure.is_battery:
            parameters = _on_one_trait(parameters, self.structure)
        return np.maximum(tabulate(Bank(parameters).items, Quantity.LOG_PROBABILITY, _NODES), -30)

    def _posterior(self, table: Floats, answers: Categories) -> tuple[Floats, Floats]:
        """Each person's log marginal likelihood, and posterior."""
        categories = np.arange(self.sizes.sum()) - np.repeat(self._starts, self.sizes)
        curves = (np.repeat(answers, self.sizes, axis=1) == categories.astype(np.int8)).astype(float) @ table.T
        top = curves.max(axis=1)
        likelihood = np.exp(np.maximum(curves - top[:, None], -100))
        some = likelihood[:: 1 + len(likelihood) // 251]  # From all through the file, which may be sorted by ability.
        population = _POPULATIONS[np.log(some @ _POPULATIONS.T).sum(axis=0).argmax()]
        marginal = likelihood @ population
        return top + np.log(marginal), likelihood * population / marginal[:, None]


def _sample(bank: Bank, responses: Responses) -> list[_Group]:
    """The items that most people took, or none if there are too few different patterns to judge by."""
    answers = responses.categories[np.unique(np.linspace(0, len(responses) - 1, _MOST_PEOPLE).astype(int))]
    taken = (answers >= 0).sum(axis=0)
    items = np.sort(np.argsort(-taken, kind="stable")[: min(_MOST_ITEMS, np.count_nonzero(taken))])
    answers, structure = answers[:: max(1, int(taken[items].sum() // _MOST_ANSWERS))], bank.structure
    if len(set(map(bytes, answers[:, items]))) < _FEWEST_PATTERNS:
        return []
    return [
        _Group(bank.parameters[each], answers[:, each], bank.categories[each], structure and structure.of_items(each))
        for each in (_alike(structure, items) if structure else [items])
    ]


def _fit(sample: list[_Group], change: pl.Expr | None = None) -> Floats:
    return np.asarray(np.sum([group.fit(change) for group in sample], axis=0))


def _alike(structure: Traits, items: Ints) -> list[Ints]:
    """The items, grouped by their steepest slope. A general trait, which they all share, does not tell them apart."""
    slopes = np.abs(structure.directions[items])
    shared = (slopes != 0).all(axis=0)
    if shared.sum() == 1:
        slopes = slopes * ~shared
    owners = np.where(slopes.any(axis=1), slopes.argmax(axis=1), -1)
    return [items[owners == owner] for owner in np.unique(owners)]


def _on_one_trait(parameters: pl.DataFrame, structure: Traits) -> pl.DataFrame:
    """A group's parameters on the blend of traits that its items measure, which is scaled to an SD of 1."""
    blend = structure.directions.mean(axis=0)
    blend /= np.sqrt(blend @ structure.covariance @ blend)
    weights = np.vstack([np.eye(len(blend)), blend])
    directions = np.pad(structure.directions, ((0, 0), (0, 1)))
    with_blend = Traits((*structure.names, "blend"), directions, weights @ structure.covariance @ weights.T)
    return with_blend.projected(parameters, len(blend))


def _overwhelming(gains: Floats) -> Mask:
    """Whether the people's gains in log-likelihood, down the first axis, leave no doubt."""
    total = gains.sum(axis=0)
    return np.asarray((total > _LEAST_GAIN) & (total > _LEAST_Z * gains.std(axis=0) * np.sqrt(len(gains))))


def better_scaling_constant(bank: Bank, responses: Responses) -> float | None:
    """1 or 1.7, if the answers leave no doubt about which is the bank's D."""
    sample = _sample(bank, responses)
    if not sample:
        return None
    logistic, normal = (_fit(sample, pl.lit(D).alias("D")) for D in (1.0, 1.7))
    return 1.0 if _overwhelming(logistic - normal) else 1.7 if _overwhelming(normal - logistic) else None


def check_fit(bank: Bank, responses: Responses) -> None:
    """Stop if another reading of the bank or of the answers fits overwhelmingly better."""
    sample = _sample(bank, responses)
    if not sample:
        return
    as_read = _fit(sample)
    better = [rival for rival in _rivals(sample, bank, responses) if _overwhelming(rival[0] - as_read)]
    if not better:
        return
    fit, how, settings = max(better, key=lambda rival: rival[0].sum())
    # Answers that no reading explains better than chance, such as random ones, say nothing about the files.
    if fit.sum() <= -sum(((group.answers >= 0) * np.log(group.sizes)).sum() for group in sample):
        return
    # A bank that came from a frame cannot be read again to try a setting.
    can_try = bool(settings) and (bank.origin is not None or settings.keys().isdisjoint(BANK_SETTINGS))
    raise ResponseError(
        f"{responses.name} does not fit {bank.name} as it was read. It fits far better {how}: on a sample of "
        f"{len(as_read):,} people the log-likelihood is then {fit.sum():,.0f} instead of {as_read.sum():,.0f}.\n"
        f"If you are sure of your reading, pass {spelled(check_fit=False)}.",
        [Suggestion(settings, "for the reading that fits")] if can_try else [],
    )


def _rivals(sample: list[_Group], bank: Bank, responses: Responses) -> Iterator[tuple[Floats, str, dict[str, Any]]]:
    """Other readings: each person's log-likelihood under one, how it differs, and the settings that give it."""
    parameters, a, b = pl.concat(group.parameters for group in sample), pl.col("a"), pl.col("b")
    other = 1.7 if parameters["D"][0] < 1.35 else 1
    yield _fit(sample, pl.lit(float(other)).alias("D")), f"with D = {other}", {"D": other}
    if "b" in parameters and (bank.structure is None or bank.structure.is_battery):
        yield _fit(sample, -b / a), "if the difficulties are intercepts (logit = a * theta + d)", {"form": "intercept"}
    if "b" in parameters and "slope-intercept" in bank.layout:
        yield _fit(sample, -b * a), "if the values read as intercepts are difficulties", {"form": "difficulty"}
    for model, rival in (("graded", "gpcm"), ("gpcm", "graded")):
        if model in parameters["model"]:
            yield _fit(sample, pl.col("model").replace(model, rival)), f"as {rival} than as {model}", {"model": rival}

    first = 1 - responses.first_category
    # Categories can be counted from the other number only if nobody gave the one at the end that would fall away.
    if not any((group.answers == (0 if first else group.sizes - 1)).any() for group in sample):
        fits = [group.fit(answers=np.where(group.answers < 0, -1, group.answers + 1 - 2 * first)) for group in sample]
        yield np.sum(fits, axis=0), f"with categories counted from {first}", {"first_category": first}

    reversals = [group.best_reversal() for group in sample]
    ids, fit = [id for each, _ in reversals for id in each], np.sum([each for _, each in reversals], axis=0)
    if undone := [id for id in ids if id in responses.reversed]:
        yield fit, f"if {', '.join(undone)} are not reversed, as they may be in the source already", {}
    else:
        what = (
            "every item's categories" if len(ids) == len(parameters) else f"the categories of {len(ids)} of the items"
        )
        yield fit, f"with {what} reversed", {"reverse": ids}

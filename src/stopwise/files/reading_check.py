"""Checking a bank's reading against real answers.

Each reading gets the marginal likelihood of a sample of people, under the normal population that suits it best, so
that an unusual sample is not mistaken for a misread file. With several traits, that is done for each group of
items that measure much the same, and the groups' log-likelihoods are added.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask
from stopwise.errors import ResponseError, Suggestion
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
class Sample:
    """Some people's answers to the items that most of them took."""

    parameters: pl.DataFrame
    answers: NDArray[np.int8]
    sizes: Ints
    structure: Traits | None = None

    @classmethod
    def of(cls, bank: Bank, responses: Responses) -> "Sample | None":
        """None if there are too few different patterns to judge by."""
        answers = responses.categories[np.unique(np.linspace(0, len(responses) - 1, _MOST_PEOPLE).astype(int))]
        taken = (answers >= 0).sum(axis=0)
        items = np.sort(np.argsort(-taken, kind="stable")[: min(_MOST_ITEMS, np.count_nonzero(taken))])
        answers = answers[:: max(1, int(taken[items].sum() // _MOST_ANSWERS)), items]
        if len({row.tobytes() for row in answers}) < _FEWEST_PATTERNS:
            return None
        return cls(
            bank.parameters[items], answers, bank.categories[items], bank.structure and bank.structure.of_items(items)
        )

    @cached_property
    def _groups(self) -> list[tuple[Ints, "Sample"]]:
        """Each group's places among the items, and its own sample."""
        if self.structure is None:
            return [(np.arange(len(self.sizes)), self)]
        return [
            (
                rows,
                Sample(self.parameters[rows], self.answers[:, rows], self.sizes[rows], self.structure.of_items(rows)),
            )
            for rows in _alike(self.structure)
        ]

    def _indicators(self, answers: NDArray[np.int8]) -> Floats:
        """A column for each category of each item, with a 1 where it was chosen."""
        categories = np.arange(self.sizes.sum()) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return np.asarray(np.repeat(answers, self.sizes, axis=1) == categories.astype(np.int8), float)

    def _log_probabilities(self, parameters: pl.DataFrame) -> Floats:
        if self.structure is not None:
            parameters = _on_one_trait(parameters, self.structure)
        return np.maximum(tabulate(Bank(parameters).items, Quantity.LOG_PROBABILITY, _NODES), -30)

    @cached_property
    def _as_read(self) -> Floats:
        return self._log_probabilities(self.parameters)

    @staticmethod
    def _posterior(table: Floats, indicators: Floats) -> tuple[Floats, Floats]:
        """Each person's log marginal likelihood, and posterior."""
        curves = indicators @ table.T
        top = curves.max(axis=1)
        likelihood = np.exp(np.maximum(curves - top[:, None], -100))
        population = _POPULATIONS[np.log(likelihood[:250] @ _POPULATIONS.T).sum(axis=0).argmax()]
        marginal = likelihood @ population
        return top + np.log(marginal), likelihood * population / marginal[:, None]

    def fit(self, parameters: pl.DataFrame | None = None, answers: NDArray[np.int8] | None = None) -> Floats:
        """Each person's log marginal likelihood under another reading of the bank or of the answers."""
        answers = self.answers if answers is None else answers
        total = np.zeros(len(answers))
        for rows, group in self._groups:
            table = group._as_read if parameters is None else group._log_probabilities(parameters[rows])
            total += self._posterior(table, group._indicators(answers[:, rows]))[0]
        return total

    def fit_of_chance(self) -> float:
        """The log-likelihood if each answer were drawn at random from its item's categories."""
        return float(-((self.answers >= 0) * np.log(self.sizes)).sum())

    def reversed(self, which: Mask) -> NDArray[np.int8]:
        return np.where(which & (self.answers >= 0), self.sizes - 1 - self.answers, self.answers).astype(np.int8)

    def reversals(self) -> list[Mask]:
        """Sets of items that may run the other way."""
        if self.structure is None:
            return self._items_to_reverse()
        which = np.zeros(len(self.sizes), np.bool_)
        for rows, group in self._groups:
            from_none, from_all = group._items_to_reverse()
            gains = group.fit(answers=group.reversed(from_all)) - group.fit(answers=group.reversed(from_none))
            which[rows] = from_all if overwhelming(gains) else from_none
        return [which]

    def _items_to_reverse(self) -> list[Mask]:
        """Starting with none reversed, and then with all, turn around every item that fits far better the other way."""
        starts = np.cumsum(self.sizes) - self.sizes
        mirror = np.repeat(2 * starts + self.sizes - 1, self.sizes) - np.arange(self.sizes.sum())
        ratios = np.exp(self._as_read[:, mirror] - self._as_read)

        @cache  # The two searches mostly meet.
        def turned(which: tuple[bool, ...]) -> tuple[bool, ...]:
            answers = self.reversed(np.array(which))
            posterior = self._posterior(self._as_read, self._indicators(answers))[1]
            ratio = np.take_along_axis(posterior @ ratios, starts + np.maximum(answers, 0), axis=1)
            return tuple((overwhelming(np.log(np.where(answers >= 0, ratio, 1))) ^ which).tolist())

        return [np.array(turned(turned(turned((start,) * len(self.sizes))))) for start in (False, True)]


def _alike(structure: Traits) -> list[Ints]:
    """The items, grouped by their steepest slope. A general trait, which they all share, does not tell them apart."""
    slopes = np.abs(structure.directions)
    shared = (slopes != 0).all(axis=0)
    if shared.sum() == 1:
        slopes = slopes * ~shared
    owners = np.where(slopes.any(axis=1), slopes.argmax(axis=1), -1)
    return [np.flatnonzero(owners == owner) for owner in np.unique(owners)]


def _on_one_trait(parameters: pl.DataFrame, structure: Traits) -> pl.DataFrame:
    """A group's parameters on the blend of traits that its items measure, which is scaled to an SD of 1."""
    if structure.is_battery:
        return parameters
    blend = structure.directions.mean(axis=0)
    blend /= np.sqrt(blend @ structure.covariance @ blend)
    weights = np.vstack([np.eye(len(blend)), blend])
    directions = np.pad(structure.directions, ((0, 0), (0, 1)))
    with_blend = Traits((*structure.names, "blend"), directions, weights @ structure.covariance @ weights.T)
    return with_blend.projected(parameters, len(blend))


def overwhelming(gains: Floats) -> Mask:
    """Whether the people's gains in log-likelihood, down the first axis, leave no doubt."""
    total = gains.sum(axis=0)
    return np.asarray((total > _LEAST_GAIN) & (total > _LEAST_Z * gains.std(axis=0) * np.sqrt(len(gains))))


def better_scaling_constant(bank: Bank, responses: Responses) -> float | None:
    """1 or 1.7, if the answers leave no doubt about which is the bank's D."""
    sample = Sample.of(bank, responses)
    if sample is None:
        return None
    logistic, normal = (sample.fit(sample.parameters.with_columns(D=pl.lit(D))) for D in (1.0, 1.7))
    return 1.0 if overwhelming(logistic - normal) else 1.7 if overwhelming(normal - logistic) else None


class _Rival(NamedTuple):
    """Another reading: each person's log-likelihood under it, how it differs, and the settings that give it."""

    fit: Floats
    how: str
    settings: dict[str, Any]


def check_fit(bank: Bank, responses: Responses) -> None:
    """Stop if another reading of the bank or of the answers fits overwhelmingly better."""
    sample = Sample.of(bank, responses)
    if sample is None:
        return
    as_read = sample.fit()
    rivals = [*_other_banks(sample, bank), *_other_answers(sample, responses)]
    better = [rival for rival in rivals if overwhelming(rival.fit - as_read)]
    best = max(better, key=lambda rival: rival.fit.sum(), default=None)
    # Answers that no reading explains, such as random ones, say nothing about the files.
    if best is None or best.fit.sum() <= sample.fit_of_chance():
        return
    # A bank that came from a frame cannot be read again to try a setting.
    can_try = bool(best.settings) and (bank.origin is not None or best.settings.keys().isdisjoint(BANK_SETTINGS))
    raise ResponseError(
        f"{responses.name} does not fit {bank.name} as it was read. It fits far better {best.how}: on a sample of "
        f"{len(as_read):,} people the log-likelihood is then {best.fit.sum():,.0f} instead of {as_read.sum():,.0f}.\n"
        f"If you are sure of your reading, pass {spelled(check_fit=False)}.",
        [Suggestion(best.settings, "for the reading that fits")] if can_try else [],
    )


def _other_banks(sample: Sample, bank: Bank) -> Iterator[_Rival]:
    parameters = sample.parameters
    other = 1.7 if parameters["D"][0] < 1.35 else 1
    yield _Rival(sample.fit(parameters.with_columns(D=pl.lit(float(other)))), f"with D = {other}", {"D": other})
    if "b" in parameters.columns and (sample.structure is None or sample.structure.is_battery):
        fit = sample.fit(parameters.with_columns(-pl.col("b") / pl.col("a")))
        yield _Rival(fit, "if the difficulties are intercepts (logit = a * theta + d)", {"form": "intercept"})
    if "b" in parameters.columns and "slope-intercept" in bank.layout:
        fit = sample.fit(parameters.with_columns(-pl.col("b") * pl.col("a")))
        yield _Rival(fit, "if the values read as intercepts are difficulties", {"form": "difficulty"})
    models = set(parameters["model"].to_list())
    for model, rival in (("graded", "gpcm"), ("gpcm", "graded")):
        if model in models:
            swapped = parameters.with_columns(pl.col("model").replace(model, rival))
            yield _Rival(sample.fit(swapped), f"as {rival} than as {model}", {"model": rival})


def _other_answers(sample: Sample, responses: Responses) -> Iterator[_Rival]:
    answers = sample.answers
    shifted = np.where(answers >= 0, answers + 2 * responses.first_category - 1, answers).astype(np.int8)
    if ((shifted < sample.sizes) & ((shifted >= 0) | (answers < 0))).all():
        first = 1 - responses.first_category
        yield _Rival(sample.fit(answers=shifted), f"with categories counted from {first}", {"first_category": first})
    for which in sample.reversals():
        if not which.any():
            continue
        fit, ids = sample.fit(answers=sample.reversed(which)), sample.parameters["id"].filter(which).to_list()
        if undone := [id for id in ids if id in responses.reversed]:
            yield _Rival(fit, f"if {', '.join(undone)} are not reversed, as they may be in the source already", {})
        else:
            what = "every item's categories" if which.all() else f"the categories of {len(ids)} of the items"
            yield _Rival(fit, f"with {what} reversed", {"reverse": ids})

"""Where simulated examinees' true values come from.

List `population`: Simulated examinees come from one of these, or from a list of true values.
    normal(mean, sd): A normal distribution.
    uniform(low, high): A uniform one.
    grid(low, high, points): Equally many examinees at each of those evenly spaced points.
    mixture([means], [sds]): Normal groups of equal size.
    profiles([[means]], [[sds]], [correlations]): Such a mixture for each of several traits, in the bank's order, with
        the lower triangle of their correlations.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from stopwise import _calls
from stopwise._checks import number, whole
from stopwise._kernels import Bits, Floats, Ints
from stopwise.engine.randomness import Purpose, correlated, derived_keys, normal, uniform
from stopwise.errors import DesignError

FURTHEST_THETA = 50
_MOST_BANDS = 61
FEWEST_SUMMARISED, _FEWEST_IN_GROUP, _MOST_GROUPS = 20, 50, 10
_MOST_GROUPS_IN_ALL = 90
"""Over several traits, so that the population's text stays short enough to be read back."""


class Population:
    """True values, and the bands of theta by which results are broken down."""

    _draws_a_group = False
    """If so, that takes a counter that the other traits would use, and they need keys of their own."""

    def __repr__(self) -> str:
        return _calls.written(type(self).__name__.lower(), self)

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        raise NotImplementedError

    def profiles(self, keys: Bits, examinees: Ints, covariance: Floats, leading: int) -> Floats:
        """A column per trait. The leading one has these values, and the others follow it by their covariance."""
        deviations = correlated(derived_keys(keys, Purpose.TRUE_THETA) if self._draws_a_group else keys, covariance)
        regression = covariance[leading] / covariance[leading, leading]
        return deviations + np.outer(self.thetas(keys, examinees) - deviations[:, leading], regression)

    @property
    def bands(self) -> Floats:
        """The middle of each band. An examinee belongs to the nearest."""
        raise NotImplementedError


def bands_between(low: float, high: float) -> Floats:
    width = 0.5 * 2.0 ** np.ceil(np.log2((high - low) / 10))
    width = min(width, 0.5) if high - low <= 12 else width
    return np.arange(np.round(low / width), np.round(high / width) + 1) * width + 0.0


def band_of(thetas: Floats, bands: Floats) -> Ints:
    spacing = np.diff(bands)
    if len(bands) > 1 and np.ptp(spacing) < 1e-9:
        return np.clip(np.floor((thetas - bands[0]) / spacing[0] + 0.5), 0, len(bands) - 1).astype(np.int64)
    return np.searchsorted(bands[:-1] + spacing / 2, thetas)


@dataclass(frozen=True, repr=False)
class Normal(Population):
    mean: float = 0
    sd: float = 1

    def __post_init__(self) -> None:
        number("The mean of normal", self.mean, least=-FURTHEST_THETA, most=FURTHEST_THETA)
        number("The SD of normal", self.sd, least=0.01, most=FURTHEST_THETA)

    def __repr__(self) -> str:
        return f"normal({_calls.written_value(self.mean)}, {_calls.written_value(self.sd)})"

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        return self.mean + self.sd * normal(keys, Purpose.TRUE_THETA)

    def profiles(self, keys: Bits, examinees: Ints, covariance: Floats, leading: int) -> Floats:
        return self.mean + self.sd * correlated(keys, covariance)

    @cached_property
    def bands(self) -> Floats:
        return bands_between(self.mean - 3 * self.sd, self.mean + 3 * self.sd)


@dataclass(frozen=True, repr=False)
class Uniform(Population):
    low: float
    high: float

    def __post_init__(self) -> None:
        number("The low end", self.low, least=-FURTHEST_THETA)
        number("The high end", self.high, above=self.low, most=FURTHEST_THETA)

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        return self.low + (self.high - self.low) * uniform(keys, Purpose.TRUE_THETA)

    @cached_property
    def bands(self) -> Floats:
        return bands_between(self.low, self.high)


@dataclass(frozen=True, repr=False)
class Mixture(Population):
    """Normal groups of equal size."""

    _draws_a_group = True
    means: tuple[float, ...]
    sds: tuple[float, ...]

    def __post_init__(self) -> None:
        listed = isinstance(self.means, tuple) and isinstance(self.sds, tuple)
        if not listed or not self.means or len(self.means) != len(self.sds):
            raise DesignError("mixture needs a list of means and as many SDs, such as mixture([-1, 1], [0.5, 0.8]).")
        for mean, sd in zip(self.means, self.sds, strict=True):
            Normal(mean, sd)

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        # The normal number takes the counters 0 and 1.
        group = (uniform(keys, Purpose.TRUE_THETA, 2) * len(self.means)).astype(np.int64)
        return np.take(self.means, group) + np.take(self.sds, group) * normal(keys, Purpose.TRUE_THETA)

    @cached_property
    def bands(self) -> Floats:
        mean, sd = float(np.mean(self.means)), float(np.sqrt(np.var(self.means) + np.square(self.sds).mean()))
        return bands_between(mean - 3 * sd, mean + 3 * sd)

    @cached_property
    def normal_scores(self) -> tuple[Floats, Floats]:
        """Standard normal numbers, and the thetas that have the same shares of people below them."""
        groups = [NormalDist(mean, sd) for mean, sd in zip(self.means, self.sds, strict=True)]
        thetas = np.unique([group.mean + group.stdev * np.linspace(-5, 5, 101) for group in groups])
        shares = [sum(group.cdf(theta) for group in groups) / len(groups) for theta in thetas.tolist()]
        return _normal_quantiles(shares), thetas


@dataclass(frozen=True, repr=False)
class Profiles(Population):
    """Several traits, each a mixture of its own, in the bank's order.

    Attributes:
        correlations: Those of the traits' normal scores (a Gaussian copula): the lower triangle, row by row.
    """

    means: tuple[tuple[float, ...], ...]
    sds: tuple[tuple[float, ...], ...]
    correlations: tuple[float, ...]

    def __post_init__(self) -> None:
        try:
            for name in ("means", "sds"):
                object.__setattr__(self, name, tuple(map(tuple, getattr(self, name))))
            np.linalg.cholesky(self._matrix)
        except (TypeError, ValueError, np.linalg.LinAlgError):
            raise DesignError(
                "profiles needs a list of means and of SDs for each trait, and a possible correlation for each pair, "
                "such as profiles([[0], [0.5]], [[1], [1.2]], [0.6])."
            ) from None

    @cached_property
    def _traits(self) -> list[Mixture]:
        return [Mixture(means, sds) for means, sds in zip(self.means, self.sds, strict=True)]

    @cached_property
    def _matrix(self) -> Floats:
        lower = np.zeros((len(self._traits),) * 2)
        pairs = zip(*np.tril_indices(len(lower), -1), self.correlations, strict=True)
        for row, column, correlation in pairs:
            lower[row, column] = number("A correlation of profiles", correlation, above=-1, below=1)
        return lower + lower.T + np.eye(len(lower))

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        raise DesignError("The population profiles(...) is for several traits, but the bank has one.")

    def profiles(self, keys: Bits, examinees: Ints, covariance: Floats, leading: int) -> Floats:
        if len(covariance) != len(self._traits):
            raise DesignError(f"The population has {len(self._traits)} traits, but the bank has {len(covariance)}.")
        scores = zip(correlated(keys, self._matrix).T, self._traits, strict=True)
        return np.column_stack([np.interp(own, *trait.normal_scores) for own, trait in scores])

    @cached_property
    def bands(self) -> Floats:
        ends = [trait.bands[end] for trait in self._traits for end in (0, -1)]
        return bands_between(min(ends, default=-3), max(ends, default=3) + 0.01)


def _normal_quantiles(shares: list[float]) -> Floats:
    return np.array([NormalDist().inv_cdf(share) for share in shares])


def summarised(thetas: Floats) -> Population | None:
    """A population shaped like these people that holds nobody's value, or None if they are too few to hide in one.

    They are sorted into equal groups, and only each group's rounded mean and SD are kept. That keeps skew and humps,
    which one normal would lose, and no extreme or quantile, which would be one person's value. With a column
    for each of several traits, that is done for each, and their correlations are kept too.
    """
    if len(thetas) < FEWEST_SUMMARISED:
        return None
    if thetas.ndim == 1:
        means, sds = _groups(thetas, _MOST_GROUPS)
        return Normal(means[0], sds[0]) if len(means) == 1 else Mixture(means, sds)
    people, traits = thetas.shape
    ranks = thetas.argsort(axis=0, kind="stable").argsort(axis=0)
    scores = _normal_quantiles(((np.arange(people) + 0.5) / people).tolist())[ranks]
    # Shrunk by more than rounding can add, so that they remain a possible set of correlations.
    correlations = np.asarray(np.corrcoef(scores.T))[np.tril_indices(traits, -1)] * (1 - 0.0006 * traits)
    most = min(_MOST_GROUPS, _MOST_GROUPS_IN_ALL // traits)
    all_means, all_sds = zip(*(_groups(own, most) for own in thetas.T), strict=True)
    return Profiles(all_means, all_sds, tuple((correlations.round(3) + 0.0).tolist()))


def _groups(thetas: Floats, most: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    groups = np.array_split(np.sort(thetas), min(max(len(thetas) // _FEWEST_IN_GROUP, 1), most))
    means = tuple(round(float(group.mean()), 2) + 0.0 for group in groups)
    sds = tuple(max(round(float(group.std(ddof=1)), 2), 0.01) for group in groups)
    return means, sds


class Values(Population):
    """True values that are used in order, and repeated as needed. Several traits may have a column each."""

    def __init__(self, values: ArrayLike, text: str = "") -> None:
        try:
            given = np.array(values, dtype=float)
        except (TypeError, ValueError):
            raise DesignError(f"population must be text such as normal(0,1), or numbers, not {values!r}.") from None
        self.values = given if given.ndim == 2 and min(given.shape) > 1 else given.ravel()
        if not self.values.size or not (np.abs(self.values) <= FURTHEST_THETA).all():
            raise DesignError(
                f"population needs at least one value, and all between -{FURTHEST_THETA} and {FURTHEST_THETA}."
            )
        self.text = text

    def __str__(self) -> str:
        return self.text or f"{len(self.values):,} given values"

    def __repr__(self) -> str:
        return hashlib.sha256(self.values.tobytes()).hexdigest()

    def thetas(self, keys: Bits, examinees: Ints) -> Floats:
        return self._rows(examinees, 1).ravel()

    def profiles(self, keys: Bits, examinees: Ints, covariance: Floats, leading: int) -> Floats:
        if self.values.shape == (len(covariance),):
            raise DesignError("population could be one person or several. Give two rows or more.")
        if self.values.ndim == 1:
            return super().profiles(keys, examinees, covariance, leading)
        return self._rows(examinees, len(covariance))

    def _rows(self, examinees: Ints, traits: int) -> Floats:
        if (columns := self.values[0].size) != traits:
            raise DesignError(f"population needs a column for each of the bank's traits: {traits}, not {columns}.")
        return self.values[examinees % len(self.values)]

    @cached_property
    def bands(self) -> Floats:
        distinct = np.unique(self.values)
        return distinct if len(distinct) <= _MOST_BANDS else bands_between(distinct[0], distinct[-1])


def _grid(low: float, high: float, points: int) -> Values:
    span = Uniform(low, high)
    points = whole("The number of grid points", points, least=2, most=100_000)
    return Values(np.linspace(span.low, span.high, points).round(12), f"grid({low:g}, {high:g}, {points})")


DISTRIBUTIONS: dict[str, Callable[..., Population]] = {"normal": Normal, "uniform": Uniform}


def as_population(population: Population | str | ArrayLike) -> Population:
    if isinstance(population, Population):
        return population
    if isinstance(population, str):
        return _calls.parse(
            population,
            "population",
            {**DISTRIBUTIONS, "grid": _grid, "mixture": Mixture, "profiles": Profiles},
            "normal(0,1)",
        )
    return Values(population)

"""Sums from which a mean and its Monte Carlo error follow, kept in fixed point so that they merge exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask, kernel

Z_95 = 1.959963984540054
Estimate = tuple[Floats, Floats]
"""A value and its Monte Carlo error, for every band of theta and, last, overall."""

_UNITS = np.array([1, 2.0**32, 2.0**20])
_LARGEST = 1e4


def moments(values: NDArray[Any], included: Mask, groups: Ints, count: int) -> NDArray[Any]:
    """For each of `count` groups: how many values are included, their sum, and the sum of their squares."""
    out = np.zeros((count, 3), np.int64)
    if values.dtype == np.bool_:
        _count(values, included, groups, out)
    else:
        _add(values, included, groups, out)
    return out.astype(object)  # Python's integers cannot overflow, however many blocks are added.


def cross_counts(shape: tuple[int, ...], *indexes: NDArray[Any]) -> Ints:
    """A table of that shape, with how often each combination of the indexes occurs."""
    return np.bincount(np.ravel_multi_index(indexes, shape).ravel(), minlength=np.prod(shape)).reshape(shape)


@kernel
def _add(values: Floats, included: Mask, groups: Ints, out: Ints) -> None:
    for index in range(len(values)):
        if included[index]:
            value = min(max(values[index], -_LARGEST), _LARGEST)
            out[groups[index], 0] += 1
            out[groups[index], 1] += np.int64(np.rint(value * 2.0**32))
            out[groups[index], 2] += np.int64(np.rint(value * value * 2.0**20))


@kernel
def _count(values: Mask, included: Mask, groups: Ints, out: Ints) -> None:
    for index in range(len(values)):
        out[groups[index], 0] += included[index]
        out[groups[index], 1] += included[index] & values[index]
    for group in range(len(out)):
        out[group, 2] = out[group, 1] << 20
        out[group, 1] <<= 32


def with_total(sums: NDArray[Any]) -> Floats:
    """The groups' rows and then their total, as ordinary numbers."""
    return np.vstack([sums, [sums.sum(axis=0)]]).astype(float)


def mean_and_error(sums: Floats) -> tuple[Floats, Floats]:
    """NaN where nothing was included."""
    count, total, squares = np.moveaxis(sums / _UNITS, -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total / count
        return mean, np.sqrt(np.maximum(squares / count - mean**2, 0) / np.maximum(count - 1, 1))

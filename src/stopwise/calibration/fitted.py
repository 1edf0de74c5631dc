"""One trait's calibration, in the form that the checks take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stopwise.calibration.estimation import Estimates
from stopwise.irt.bank import Bank


@dataclass(frozen=True)
class FittedTrait:
    """The items of one trait, and the answers that they were fitted to.

    Attributes:
        name: Empty when there is only one trait.
        bank: The estimated items and then the anchors.
        categories: A row per person and a column per item of `bank`; -1 for no answer.
        groups: The name of each of the likelihood's groups.
    """

    name: str
    bank: Bank
    categories: NDArray[np.int8]
    estimates: Estimates
    groups: Sequence[str | None] = ("",)

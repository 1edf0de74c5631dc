"""Ways in which simulated answers can depart from the bank's model, to see what a rule's promise is then worth.

List `misfit`: `compare --misfit` lets the simulated answers depart from the bank's model in these ways.
    calibration_error(a=0.15, b=0.15): The true slopes are off by a log-normal factor, and the true locations by a
        normal amount, with those SDs.
    calibration_error(se="bank"): Each parameter is off by its own standard error, from the bank's columns such as
        `a_se`.
    careless(share, rate=0.3): That share of people pick any category on that rate of items.
    guessing(share, rate=0.25): That share get the highest category by luck on that rate of items.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from stopwise import _calls
from stopwise._calls import parameter
from stopwise._checks import choice, number, one_or_many
from stopwise._kernels import Bits, Ints
from stopwise.engine.randomness import Purpose, derived_keys, examinee_keys, normal, uniform
from stopwise.irt.bank import Bank
from stopwise.simulation.parameter_errors import with_own_errors


@dataclass(frozen=True)
class Misfit(_calls.Call):
    name: ClassVar[str]

    def __str__(self) -> str:
        return _calls.written(self.name, self)

    def true_bank(self, bank: Bank, seed: int) -> Bank:
        """The parameters that the answers really follow."""
        return bank

    def altered(self, categories: Ints, sizes: Ints, keys: Bits, items: Ints) -> Ints:
        """The answers given, from those that the model would give."""
        return categories


@dataclass(frozen=True)
class CalibrationError(Misfit):
    """True slopes are the bank's times exp(N(0, a^2)), and true locations the bank's plus N(0, b^2).

    With `se="bank"`, items that have standard errors in the bank are off by those instead.
    Errors are independent of the estimates, so selection does not capitalise on them; pass `truth` to study that.
    """

    name = "calibration_error"
    a: float = parameter(number, 0.15, least=0, most=1)
    b: float = parameter(number, 0.15, least=0, most=5)
    se: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.se is not None:
            choice("se", self.se, ["bank"])

    def true_bank(self, bank: Bank, seed: int) -> Bank:
        keys = examinee_keys(seed, np.arange(len(bank)))
        factor = pl.lit(pl.Series(np.exp(self.a * normal(keys, Purpose.CALIBRATION, 0))))
        shift = pl.lit(pl.Series(self.b * normal(keys, Purpose.CALIBRATION, 1)))
        parameters = bank.parameters.with_columns(pl.col(r"^a\d*$") * factor, pl.col(r"^b\d*$") + shift)
        nominal = [name[1:] for name in parameters.columns if name[0] == "c" and name[1:]]
        parameters = parameters.with_columns(pl.col(f"c{k}") * factor - pl.col(f"a{k}") * shift for k in nominal)
        if self.se:
            parameters = with_own_errors(bank, keys, otherwise=parameters)
        return Bank(parameters, attributes=bank.attributes, name=bank.name, structure=bank.structure)


@dataclass(frozen=True)
class _Aberrance(Misfit):
    """A `share` of examinees behave otherwise on a `rate` of their items."""

    share: float = parameter(number, least=0, most=1)
    rate: float = parameter(number, least=0, most=1)
    _gets_highest: ClassVar[bool]

    def altered(self, categories: Ints, sizes: Ints, keys: Bits, items: Ints) -> Ints:
        # Each of the two kinds has random numbers of its own.
        own = derived_keys(keys, Purpose.ABERRANCE, int(self._gets_highest))
        luck = uniform(derived_keys(own, Purpose.ANSWER, items), Purpose.ANSWER) / max(self.rate, 1e-9)
        otherwise = (luck < 1) & (uniform(own, Purpose.ABERRANCE) < self.share)
        # Where the luck is below 1 it is uniform again, so it picks the category too.
        return np.where(otherwise, sizes - 1 if self._gets_highest else (luck * sizes).astype(np.int64), categories)


class Careless(_Aberrance):
    """They pick any category with equal chance."""

    name, _gets_highest = "careless", False


class Guessing(_Aberrance):
    """They get the highest category by a lucky guess, whatever they know."""

    name, _gets_highest = "guessing", True


MISFITS: dict[str, Callable[..., Misfit]] = {
    "calibration_error": CalibrationError,
    "careless": lambda share, rate=0.3: Careless(share, rate),
    "guessing": lambda share, rate=0.25: Guessing(share, rate),
}


def parse_misfits(texts: str | Sequence[str]) -> tuple[Misfit, ...]:
    return tuple(_calls.parse(text, "misfit", MISFITS, "careless(0.1)") for text in one_or_many(texts))

"""The default limits of a test's length. An exam needs more items, since each right/wrong answer tells less."""

from typing import NamedTuple

from stopwise.irt.bank import Bank


class Lengths(NamedTuple):
    """`fewest` is for a test of one trait, and for any trait that is decided on."""

    fewest: int
    most_per_trait: int


_LENGTHS = {"exam": Lengths(10, 30), "questionnaire": Lengths(4, 12)}


def is_mixed(bank: Bank) -> bool:
    """Whether it has both right/wrong items and others."""
    return bool(bank.categories.min() == 2 < bank.categories.max())


def counts_as(bank: Bank, mixed_bank: str | None = None) -> str:
    """`exam` if at least half of the items are right/wrong, and else `questionnaire`, unless the design says which."""
    if mixed_bank and is_mixed(bank):
        return mixed_bank
    return "exam" if (bank.categories == 2).mean() >= 0.5 else "questionnaire"


def default_lengths(bank: Bank, mixed_bank: str | None) -> Lengths:
    return _LENGTHS[counts_as(bank, mixed_bank)]

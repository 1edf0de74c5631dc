"""Which of a bank's traits a test measures, and how many items each may get."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Bits, Ints
from stopwise.engine import itemsets
from stopwise.irt.bank import Bank


@dataclass(frozen=True)
class Measured:
    """The engine counts traits by their place in `traits`, and a set of them is a number with a bit for each.

    Attributes:
        traits: Places in the bank's traits.
        together: Whether a trait's items must follow each other.
        aims: The set of those whose variance selection tries to lower. The bit after theirs is the overall score's.
    """

    bank: Bank
    traits: tuple[int, ...]
    fewest: tuple[int, ...]
    most: tuple[int, ...]
    together: bool = False
    aims: int = 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.bank.traits[trait] for trait in self.traits)

    @cached_property
    def owner(self) -> Ints:
        """The trait toward which each item counts, or -1."""
        return self.bank.owners(self.traits)

    @cached_property
    def owner_of_code(self) -> Ints:
        return self.owner[self.bank.items.item_of_code]

    @cached_property
    def item_sets(self) -> Bits:
        return itemsets.packed(self.owner == np.arange(len(self.traits))[:, None])

    @cached_property
    def limits(self) -> Ints:
        return np.array([self.fewest, self.most])

    @cached_property
    def bits(self) -> Ints:
        return 1 << np.arange(len(self.traits))

    @property
    def description(self) -> str:
        limits = [f"{fewest} to {most}" for fewest, most in zip(self.fewest, self.most, strict=True)]
        if len(set(limits)) == 1 and len(limits) > 1:
            described = f"{limits[0]} each of {', '.join(self.names)}"
        else:
            described = ", ".join(f"{limit} of {name}" for limit, name in zip(limits, self.names, strict=True))
        return f"{described}, one trait after another" if self.together else described

    def own_items(self, place: int) -> Ints:
        return np.flatnonzero(self.owner == place)

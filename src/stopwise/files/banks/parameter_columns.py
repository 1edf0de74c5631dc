"""A file's parameter columns as numbers, which remember whether they have been read."""

import re

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError

MOST_CATEGORIES = 50


class ParameterColumns(dict[str, Floats]):
    """The numbers by role, such as `a` or `b2`, with NaN where a cell is blank."""

    def __init__(self, name: str, numbers: dict[str, Floats]) -> None:
        super().__init__(numbers)
        self.name, self._blank = name, np.full_like(next(iter(numbers.values())), np.nan)
        self._read: set[str] = set()

    def has_any(self, *roles: str) -> bool:
        return any(role in self for role in roles)

    def has_all(self, *roles: str) -> bool:
        return all(role in self for role in roles)

    def peek(self, role: str) -> Floats:
        """The column, or blanks if there is none, without counting it as read."""
        return self.get(role, self._blank)

    def read(self, role: str) -> Floats:
        self._read.add(role)
        return self.peek(role)

    def read_numbered(self, prefix: str, first: int = 1) -> Floats:
        """The columns `prefix`1, `prefix`2, ... side by side."""
        last = max([first, *(int(role.removeprefix(prefix)) for role in self.numbered_roles(prefix))])
        if last >= MOST_CATEGORIES:
            raise BankError(f"{self.name} has a column {prefix}{last}, but the limit is {MOST_CATEGORIES} categories.")
        return np.column_stack([self.read(f"{prefix}{k}") for k in range(first, last + 1)])

    def numbered_roles(self, prefix: str) -> list[str]:
        """In the file's order. `prefix` is a regular expression."""
        return [role for role in self if re.fullmatch(prefix + r"\d+", role)]

    def are_in_pairs(self) -> bool:
        """Whether each slope stands beside an intercept, as a nominal item's do."""
        return self.numbered_roles("[ac]")[:4] == ["a1", "c1", "a2", "c2"]

    def remove(self, *roles: str) -> None:
        """Take away columns that have been dealt with, so that no later step gives them another meaning."""
        for role in roles:
            del self[role]

    def unread(self) -> list[str]:
        return [role for role, values in self.items() if role not in self._read and np.isfinite(values).any()]

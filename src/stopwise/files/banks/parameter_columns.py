"""A file's parameter columns as numbers, which remember whether they have been read."""

import re

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError

MOST_CATEGORIES = 50


class ParameterColumns:
    """The numbers by role, such as `a` or `b2`, with NaN where a cell is blank."""

    def __init__(self, name: str, numbers: dict[str, Floats]) -> None:
        self.name = name
        self.height = len(next(iter(numbers.values())))
        self._numbers = numbers
        self._read: set[str] = set()

    def __contains__(self, role: str) -> bool:
        return role in self._numbers

    def has_any(self, *roles: str) -> bool:
        return any(role in self for role in roles)

    def has_all(self, *roles: str) -> bool:
        return all(role in self for role in roles)

    def peek(self, role: str) -> Floats:
        """The column, or blanks if there is none, without counting it as read."""
        return self._numbers.get(role, np.full(self.height, np.nan))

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
        return [role for role in self._numbers if re.fullmatch(prefix + r"\d+", role)]

    def roles_beginning(self, prefix: str) -> list[str]:
        return [role for role in self._numbers if role.startswith(prefix)]

    def are_in_pairs(self) -> bool:
        """Whether each slope stands beside an intercept, as a nominal item's do."""
        return self.numbered_roles("[ac]")[:4] == ["a1", "c1", "a2", "c2"]

    def put(self, role: str, values: Floats) -> None:
        """Add a column that was worked out from others."""
        self._numbers[role] = values

    def remove(self, *roles: str) -> None:
        """Take away columns that have been dealt with, so that no later step gives them another meaning."""
        for role in roles:
            del self._numbers[role]

    def unread(self) -> list[str]:
        return [role for role, values in self._numbers.items() if role not in self._read and np.isfinite(values).any()]

"""Everything that a user can get wrong raises one of these."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_MOST_PROBLEMS_SHOWN = 25


class Suggestion(NamedTuple):
    """Settings with which a file reads.

    Attributes:
        settings: Arguments by name, to be added to those that were given.
        when: When they are the right ones, such as "if the items are partial credit".
    """

    settings: Mapping[str, Any]
    when: str = ""


class StopwiseError(Exception):
    """A mistake in a file, an argument or a call. The message says what to do."""


class FileError(StopwiseError):
    """A file cannot be read or written.

    Attributes:
        suggestions: The settings that the message advises, each of which has been tried.
    """

    def __init__(self, message: str, suggestions: Sequence[Suggestion] = ()) -> None:
        super().__init__(message)
        self.suggestions = tuple(suggestions)


class BankError(FileError):
    """An item bank is malformed."""


class UnsettledError(BankError):
    """A bank has several readings, and only the user knows which is right."""

    @property
    def option(self) -> str:
        """The argument that settles it, if every suggestion is one word or number for the same argument."""
        settings = [setting for each in self.suggestions for setting in each.settings.items()]
        names = {name for name, _ in settings}
        simple = all(isinstance(value, str | int | float) for _, value in settings)
        return names.pop() if simple and len(names) == 1 else ""

    @property
    def choices(self) -> tuple[str, ...]:
        """The values that `option` can take."""
        return tuple(str(each.settings[self.option]) for each in self.suggestions if self.option)


class ResponseError(FileError):
    """Recorded answers are malformed, or do not belong to the bank as it was read."""


class DesignError(StopwiseError):
    """A setting is out of range, or conflicts with another."""


class RuleError(DesignError):
    """A stopping rule is malformed."""


class SessionError(StopwiseError):
    """A live test was given an answer that it cannot take."""


def listed(problems: Sequence[str], total: int | None = None) -> str:
    """Join a file's problems into one message, a line each, so that they can be fixed in one go."""
    shown = list(problems[:_MOST_PROBLEMS_SHOWN])
    hidden = (total or len(problems)) - len(shown)
    return "\n".join([*shown, f"... and {hidden:,} more."] if hidden > 0 else shown)

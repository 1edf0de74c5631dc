"""Everything that a user can get wrong raises one of these."""

from collections.abc import Sequence

_MOST_PROBLEMS_SHOWN = 25


class StopwiseError(Exception):
    """A mistake in a file, an argument or a call. The message says what to do."""


class FileError(StopwiseError):
    """A file cannot be read or written."""


class BankError(FileError):
    """An item bank is malformed."""


class UnsettledError(BankError):
    """A bank has several readings, and only the user knows which is right."""

    def __init__(self, message: str, option: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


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

"""An item's options and its key, from their cells and back."""

import re
import string
from collections.abc import Iterable

from stopwise.errors import BankError
from stopwise.files.advice import question

EVERY_BAR = "every"
"""In place of one of `BARS`, for wording in which not even a backslash keeps a bar from separating."""

_SEPARATOR = re.compile(r"(?<!\\)\|")
_BAR_IN_BRACKETS = re.compile(r"[(\[{][^()\[\]{}|]*+\|[^()\[\]{}]*+[)\]}]")


def split_options(cell: str, bars: str | None, expected: int | None) -> tuple[str, ...]:
    """The options in a cell. Finding the `expected` number of them shows that every bar is a separator."""
    pieces = cell.split("|") if bars == EVERY_BAR else [piece.replace("\\|", "|") for piece in _SEPARATOR.split(cell)]
    options = _trimmed(pieces)
    if bars not in (None, "text") or len(options) == expected or not _BAR_IN_BRACKETS.search(cell):
        return options
    joined = _trimmed(_joined_within_brackets(pieces))
    if bars is None and joined != options:
        broken = next(option for option in joined if option not in options)
        raise question(
            f"a bar separates options, but there is one within the brackets of {broken!r}. Write \\| for a bar that "
            "is part of an option.",
            "bars",
            text="if bars within brackets are part of the option",
            separators="if they separate options",
        )
    return joined


def _trimmed(pieces: list[str]) -> tuple[str, ...]:
    return tuple(piece.strip() for piece in pieces if piece.strip())


def _joined_within_brackets(pieces: list[str]) -> list[str]:
    """Pieces that open a bracket, joined to those up to the one that closes it. A doubled bar always separates."""
    joined: list[str] = []
    opened_at, depth = 0, 0
    for piece in pieces:
        was_open = depth > 0 and piece != ""
        if not was_open:
            opened_at, depth = len(joined), 0
        joined.append(piece)
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
        if was_open and depth <= 0:
            joined[opened_at:] = ["|".join(joined[opened_at:])]
    return joined


def key_index(key: str, options: tuple[str, ...], keys: str | None) -> int:
    """The option that a key names: by its text, by its letter, or as in "option 3"."""
    folded, count = key.casefold(), len(options)
    by_text = _places(options, key) or _places(options, folded) or _places(map(str.casefold, options), folded)
    by_letter = _places(string.ascii_lowercase[:count], folded)
    if by_text and by_letter and by_text[0] != by_letter[0] and keys is None:
        raise question(
            f"the key {key!r} is the text of option {by_text[0] + 1}, but also the letter of option "
            f"{by_letter[0] + 1}.",
            "keys",
            letter="if keys are letters, with A for the first option",
            text="if they are the options' texts",
        )
    named = by_letter + by_text if keys == "letter" else by_text + by_letter
    named += _places((f"option {place + 1}" for place in range(count)), folded)
    if not named:
        raise BankError(
            f"the key {key!r} is not one of its options. Give the option's text, or its letter (A is the first)."
        )
    return named[0]


def _places(labels: Iterable[str], spelling: str) -> list[int]:
    return [place for place, label in enumerate(labels) if label == spelling]


def options_cell(options: tuple[str, ...]) -> str:
    """A cell that gives these options with no question."""
    escaped = [option.replace("|", "\\|") for option in options]
    # The spaces keep a backslash that ends an option from the separator.
    cell = " | ".join(escaped)
    return cell if _joined_within_brackets(escaped) == escaped else " || ".join(escaped)


def key_cell(key: int, options: tuple[str, ...]) -> str:
    """A cell that names that option and can name no other."""
    folded = [option.casefold() for option in options]
    letter = string.ascii_uppercase[key : key + 1]
    if letter and letter.casefold() not in folded:
        return letter
    number = f"option {key + 1}"
    return options[key] if number in folded else number

"""What an answer scores if it names an option: by its text, its letter or its position."""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.raw import number_in
from stopwise.irt.item import Item

INVALID = -2
TWO_MARKS = "*"  # As a scanner writes them.
LOGICAL = ("true", "false")
_AGREES = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)


def plain_number(word: str) -> float:
    """NaN for text, and for true and false."""
    return np.nan if word in LOGICAL else number_in(word)


@dataclass(frozen=True)
class Labels:
    """The names of one item's options. Words and the `key`, which is as the bank wrote it, are in lower case."""

    item: Item
    key: str

    @classmethod
    def of(cls, instrument: Instrument, index: int) -> "Labels":
        item = instrument.item(index)
        return cls(item, instrument.keys.get(item.id, "").casefold() if item.categories == 2 else "")

    @property
    def keyed(self) -> bool:
        return bool(self.key) or self.item.key is not None

    @cached_property
    def texts(self) -> dict[str, int]:
        """Each option's category."""
        return {option.casefold(): self._category(index) for index, option in enumerate(self.item.options)}

    @cached_property
    def letters(self) -> dict[str, int]:
        letters = string.ascii_lowercase[: len(self.item.options)]
        return {letter: self._category(index) for index, letter in enumerate(letters)}

    @cached_property
    def numbers(self) -> dict[float, int]:
        """The categories of the options, or of a key without options, that are numbers."""
        values = {plain_number(text): category for text, category in self._known.items()}
        return {value: category for value, category in values.items() if not np.isnan(value)}

    @cached_property
    def agreement(self) -> dict[bool, int]:
        """The categories of yes and no, if the item asks for one or the other."""
        if not self.texts and self.key in _AGREES:
            return {_AGREES[self.key]: 1, not _AGREES[self.key]: 0}
        sides = [(_AGREES[text], category) for text, category in self.texts.items() if text in _AGREES]
        return dict(sides) if len(dict(sides)) == len(sides) == 2 else {}

    @property
    def _known(self) -> dict[str, int]:
        return self.texts or ({self.key: 1} if self.key else {})

    def _category(self, index: int) -> int:
        # Rating items are turned around later, however their answers were written.
        return index if self.item.key is None else self.item.category(index)

    def has_logical_options(self) -> bool:
        return bool(self.agreement) and any(text in LOGICAL for text in self._known)

    def by_text(self, word: str) -> int:
        if word in self.texts:
            return self.texts[word]
        if word in _AGREES and self.agreement and word not in self.letters:
            return self.agreement[_AGREES[word]]
        if word == TWO_MARKS and self.keyed:
            return 0
        number = plain_number(word)
        if number in self.numbers:
            return self.numbers[number]
        return 0 if self.key and not self.texts and self._could_be_chosen(word, number) else INVALID

    def by_position(self, word: str, first: int) -> int:
        if word == TWO_MARKS or (self.numbers and not self.texts):
            # A key that is a number counts as the answers do.
            return INVALID if plain_number(word) < first else self.by_text(word)
        index = plain_number(word) - first
        if self.item.key is None or index not in range(self.item.choices):
            return INVALID
        return self.item.category(int(index))

    def by_word(self, word: str, in_letters: bool, in_texts: bool) -> int:
        """A word that is one option's letter and another's text is whichever the answers around it are."""
        if not self.texts and word == self.key:
            return 1
        if word not in self.letters:
            return self.by_text(word)
        by_letter, by_text = self.letters[word], self.texts.get(word, self.letters[word])
        if by_letter != by_text and in_letters and in_texts:
            return INVALID
        return by_letter if in_letters else by_text

    def styles(self, words: list[str]) -> tuple[bool, bool]:
        """Whether any of the words can only be a letter, and whether any can only be a text."""
        letters, texts = self.letters.keys() & words, self.texts.keys() & words
        return bool(letters - texts), bool(texts - letters)

    def _could_be_chosen(self, word: str, number: float) -> bool:
        """Without options, a wrong answer is anything of the key's kind."""
        if self.key.isdecimal():
            return number.is_integer() and 0 <= number < 10 ** min(len(self.key), 15)
        if self.numbers:
            return bool(np.isfinite(number))
        if self.key in ("a", "b") and word in ("t", "y", "n"):
            return False  # True, yes or no, and the bank does not say which option that is.
        is_agreement = len(self.key) > 1 and bool(self.agreement)
        return word.isalpha() and word not in LOGICAL and len(word) <= len(self.key) and not is_agreement


def worded_columns(
    labels: Mapping[int, Labels], held: Mapping[int, list[str]], scores_stated: bool
) -> dict[int, list[int]]:
    """For the columns that hold letters or options' texts, what each of their words scores."""
    # Where items with other options have TRUE and FALSE too, these may be right and wrong throughout.
    logical_scores = scores_stated or any(
        each.keyed and not each.agreement and any(word in LOGICAL and word not in each.texts for word in held[column])
        for column, each in labels.items()
    )
    styles = {column: each.styles(held[column]) for column, each in labels.items()}
    of_file = any(letters for letters, _ in styles.values()), any(texts for _, texts in styles.values())
    columns = {}
    for column, each in labels.items():
        style = styles[column] if any(styles[column]) else of_file
        scores = {word: each.by_word(word, *style) for word in held[column]}
        words = [word for word in scores if np.isnan(number_in(word)) and word != TWO_MARKS]
        if not each.texts and not any(len(word) == 1 or word in _AGREES for word in words):
            words = []
        if not logical_scores:
            words += [word for word in scores if word in each.texts or each.has_logical_options() if word in LOGICAL]
        if held[column] == [TWO_MARKS] or any(scores[word] != INVALID or word in each.texts for word in words):
            columns[column] = list(scores.values())
    return columns

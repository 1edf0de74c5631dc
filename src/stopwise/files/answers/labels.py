"""What an answer scores if it names an option: by its text, its letter or its position."""

import string
from collections.abc import Mapping

import numpy as np

from stopwise.files.answers.instrument import Instrument
from stopwise.files.tables.cells import number_in, plain_number

NO_ANSWER, INVALID = -1, -2
_USUAL_OPTIONS = 5
TWO_MARKS = "*"  # As a scanner writes them.
LOGICAL = ("true", "false")
_AGREES = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)


class Labels:
    """The names of one item's options, and the words that its column holds. All are in lower case.

    Attributes:
        key: As the bank wrote it.
        texts: Each option's category by its text, and `letters` by its letter.
        numbers: The categories of the options, or of a key without options, that are numbers.
        agreement: The categories of yes and no, if the item asks for one or the other.
    """

    def __init__(self, instrument: Instrument, index: int, held: list[str]) -> None:
        self.item = item = instrument.item(index)
        self.held, self.key = held, instrument.keys.get(item.id, "").casefold() if item.categories == 2 else ""
        self.keyed = bool(self.key) or item.key is not None
        # Rating items are turned around later, however their answers were written.
        categories = [place if item.key is None else item.category(place) for place in range(len(item.options))]
        self.texts = dict(zip(map(str.casefold, item.options), categories, strict=True))
        self.letters = dict(zip(string.ascii_lowercase, categories, strict=False))
        known = self.texts or {self.key: 1}
        self.numbers = {plain_number(text): known[text] for text in known if not np.isnan(plain_number(text))}
        sides = [(_AGREES[text], category) for text, category in known.items() if text in _AGREES]
        if sides and not self.texts:
            sides.append((not sides[0][0], 0))
        self.agreement = dict(sides) if len(dict(sides)) == len(sides) == 2 else {}
        self.has_logical_options = bool(self.agreement) and any(text in LOGICAL for text in known)

    def could_be_numbered(self) -> bool:
        return bool(self.numbers or (self.agreement and set(self.held) <= set(LOGICAL)))

    def highest_option(self) -> float:
        """Under a key without options, the number beyond which an answer such as 9 may be a code for none."""
        if self.texts or any(key not in range(10) for key in self.numbers):
            return np.inf
        # A key far down the alphabet, such as T or X, is no position.
        return max(_USUAL_OPTIONS, *self.numbers, "abcdefgh".find(self.key) + 1)

    def by_number(self, first: int | None) -> list[int]:
        """What the words score as options' texts, or as their positions if those count from `first`."""
        return [self.by_text(word) if first is None else self._by_position(word, first) for word in self.held]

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

    def _by_position(self, word: str, first: int) -> int:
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


def worded_columns(labels: Mapping[int, Labels], scores_stated: bool) -> dict[int, list[int]]:
    """For the columns that hold letters or options' texts, what each of their words scores."""
    # Where items with other options have TRUE and FALSE too, these may be right and wrong throughout.
    logical_scores = scores_stated or any(
        each.keyed and not each.agreement and set(LOGICAL) & set(each.held) - set(each.texts)
        for each in labels.values()
    )
    # Whether any word can only be a letter, and whether any can only be a text.
    styles = {}
    for column, each in labels.items():
        letters, texts = each.letters.keys() & each.held, each.texts.keys() & each.held
        styles[column] = bool(letters - texts), bool(texts - letters)
    of_file = tuple(map(any, zip(*styles.values(), strict=True)))
    columns = {}
    for column, each in labels.items():
        scores = {word: each.by_word(word, *(styles[column] if any(styles[column]) else of_file)) for word in each.held}
        words = [word for word in scores if np.isnan(number_in(word)) and word != TWO_MARKS]
        if not each.texts and not any(len(word) == 1 or word in _AGREES for word in words):
            words = []
        if not logical_scores:
            words += [word for word in scores if word in LOGICAL and (word in each.texts or each.has_logical_options)]
        if each.held == [TWO_MARKS] or any(scores[word] != INVALID or word in each.texts for word in words):
            columns[column] = [scores[word] for word in each.held]
    return columns

"""An item as an examinee meets it."""

import string
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Passage:
    """What several items ask about. Two with the same text are equal."""

    id: str = field(compare=False)
    text: str


@dataclass(frozen=True)
class Item:
    """An item's id and wording.

    Attributes:
        id: The id in the bank.
        categories: How many score categories it has.
        text: The question, if the bank holds wording.
        options: The options as shown.
        key: The index of the right option of a multiple-choice item.
        reverse: Whether the first option is the highest category.
        passage: What is to be read with it, if the table of passages gives that a text.
    """

    id: str
    categories: int
    text: str | None = None
    options: tuple[str, ...] = ()
    key: int | None = None
    reverse: bool = False
    passage: Passage | None = None

    @property
    def choices(self) -> int:
        """How many different responses an examinee can give. A key without options allows every letter."""
        return len(self.options) or (self.categories if self.key is None else len(string.ascii_lowercase))

    @property
    def labels(self) -> tuple[str, ...]:
        """The options, or as many blanks."""
        return self.options or ("",) * self.choices

    @property
    def texts(self) -> tuple[str, ...]:
        """The options, or else their indexes."""
        return self.options or tuple(map(str, range(self.choices)))

    def option(self, category: int) -> int | None:
        """The index of the option that has that category. A wrong answer could be any of several."""
        if self.key is not None:
            return self.key if category else None
        return self.category(category)

    def category(self, option: int) -> int:
        """The score category of the option shown at that index."""
        if self.key is not None:
            return int(option == self.key)
        return self.categories - 1 - option if self.reverse else option

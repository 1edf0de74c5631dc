"""All that reading answers needs to know about the items. None of it takes a calibration."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_lowercase

import polars as pl

from stopwise._kernels import Ints
from stopwise.files.tables.cells import number_in
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item

NO_ITEM = -1
_BEFORE_A_NUMBER = ("x", "v", "q", "i", "item", "item_", "item ")


def keys_in(attributes: pl.DataFrame) -> dict[str, str]:
    return dict(attributes["id", "key"].drop_nulls().rows()) if "key" in attributes else {}


@dataclass(frozen=True, eq=False)
class Instrument:
    """The items that people answered.

    Attributes:
        categories: How many categories each item has.
        wording: By id, the items that have text, options or a key, or are reversed.
        keys: By id, each key as it was written, which need not be one of the options.
        file_order: The ids in the order of columns that have no headings, if that differs from `ids`.
        unscored: Ids of further items, whose answers are not read.
    """

    name: str
    ids: Sequence[str]
    categories: Ints
    wording: Mapping[str, Item] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    file_order: Sequence[str] = ()
    unscored: Sequence[str] = ()

    @classmethod
    def of(cls, bank: Bank) -> "Instrument":
        keys = keys_in(bank.attributes)
        return cls(bank.name, bank.ids, bank.categories, bank.wording, keys, bank.file_order, bank.uncalibrated)

    def __len__(self) -> int:
        return len(self.ids)

    def item(self, index: int) -> Item:
        return self.wording.get(self.ids[index]) or Item(self.ids[index], int(self.categories[index]))

    def find(self, heading: str) -> int:
        """The item that a heading names, by its id or else its text, or `NO_ITEM`."""
        if heading in self.places:
            return self.places[heading]
        return self._other_spellings.get(heading.casefold(), self.texts.get(heading.casefold(), NO_ITEM))

    def options_under(self, heading: str) -> Sequence[str]:
        index = self.find(heading)
        return () if index == NO_ITEM else self.item(index).options

    def could_be_answer(self, word: str) -> bool:
        """Whether it is some item's option or key, a category counted from 0 or 1, or a letter if there are keys."""
        return word.casefold() in self._answers or number_in(word) in range(self._most_choices + 1)

    @cached_property
    def _answers(self) -> set[str]:
        return {*self.labels, *map(str.casefold, self.keys.values()), *(ascii_lowercase if self.keys else "")}

    @cached_property
    def _most_choices(self) -> int:
        return max([self.categories.max(), *(len(item.options) for item in self.wording.values())])

    @cached_property
    def places(self) -> dict[str, int]:
        return {id: index for index, id in enumerate(self.ids)}

    @cached_property
    def labels(self) -> set[str]:
        """Every item's options, in lower case."""
        return {option.casefold() for item in self.wording.values() for option in item.options}

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for index, id in enumerate(self.ids):
            # R puts an X before a name that starts with a digit, and a dot in place of a space or a dash.
            spellings = {id.casefold(), re.sub(r"\W", ".", id.casefold())}
            if id.isdecimal():
                spellings |= {prefix + id for prefix in _BEFORE_A_NUMBER}
            for spelling in spellings:
                found[spelling] = NO_ITEM if spelling in found else index
        return found

    @cached_property
    def texts(self) -> dict[str, int]:
        """The item that each text, in lower case, belongs to."""
        found: dict[str, int] = {}
        for id, item in self.wording.items():
            text = (item.text or "").casefold()
            # A single word, such as "Name" in a spelling test, may well head a column of another kind.
            if " " in text and id in self.places:
                found[text] = NO_ITEM if text in found else self.places[id]
        return found

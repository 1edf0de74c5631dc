"""A bank's wording in a language other than its own."""

import re
from dataclasses import replace

import polars as pl

from stopwise.errors import DesignError
from stopwise.files.banks.options_and_keys import split_options
from stopwise.files.banks.translations import translated
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item
from stopwise.irt.passages import filled_cells

_FORMULA = re.compile(r"\$(?!\s|[^$]*\\text)[^$]+(?<!\s)\$(?!\d)")


class Translation:
    """What the bank's columns give in one language. None stands for its own, which has no such columns.

    Attributes:
        passages: The text of each passage that is translated.
    """

    def __init__(self, bank: Bank, language: str | None) -> None:
        self._cells = _cells_by_part(bank.attributes, language)
        self.passages = {} if bank.passages is None else _cells_by_part(bank.passages, language).get("text", {})
        self.options_cells = self._cells.get("options", {})

    def of(self, item: Item) -> Item | None:
        """The item in this language, scored like the original. None if any of its words are not translated."""
        text, options = self._cells.get("text", {}).get(item.id), self._options(item)
        if text and not item.text:
            raise DesignError("its text is translated, but the original has none in the column text.")
        if (item.text and not text) or (not options and any(map(_has_words, item.options))):
            return None
        return replace(item, text=text, options=options or item.options)

    def _options(self, item: Item) -> tuple[str, ...]:
        cell, wanted = self.options_cells.get(item.id), len(item.options)
        places = sorted(part for part, cells in self._cells.items() if isinstance(part, int) and item.id in cells)
        if cell and places:
            raise DesignError("its options are given both in one cell and in a column each. Keep one.")
        if gaps := [place for place in range(max(places, default=0)) if place not in places]:
            raise DesignError(f"option {gaps[0] + 1} is blank.")
        options = split_options(cell, "text", wanted) if cell else tuple(self._cells[at][item.id] for at in places)
        if options and len(options) != wanted:
            raise DesignError(
                f"it has {len(options)} options, but the original has {wanted} in the column options. Give the same "
                "options in the same order, separated by |."
            )
        if options != item.options and sorted(options) == sorted(item.options):
            raise DesignError("it has the original's options in another order. Keep the order: they are scored by it.")
        return options


def _has_words(option: str) -> bool:
    """Numbers, single letters and formulas need no translation."""
    rest = _FORMULA.sub("", option).strip()
    return any(map(str.isalpha, rest)) and not re.fullmatch(r"[A-Za-z]", rest)


def _cells_by_part(table: pl.DataFrame, language: str | None) -> dict[str | int, dict[str, str]]:
    headings: dict[str | int, str] = {}
    for heading in table.columns[1:]:
        column = translated(heading)
        if column is None or column.language != (language or "").lower():
            continue
        if column.part in headings:
            raise DesignError(
                f"The columns {headings[column.part]} and {heading} both read as the same wording in {language}. "
                "Remove or rename one."
            )
        headings[column.part] = heading
    return {part: filled_cells(table, heading) for part, heading in headings.items()}

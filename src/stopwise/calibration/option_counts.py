"""How often each option was chosen, and by whom."""

import string
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Mask
from stopwise.calibration.fitting import Fits
from stopwise.calibration.reading.answers import Answers
from stopwise.irt.categories import Categories
from stopwise.irt.item import Item

_SCHEMA = pl.Schema({"id": str, "option": str, "category": int, "count": int, "share": float, "mean_theta": float})
Option = tuple[str, int, Mask]
"""Its label, its category, and who chose it among those who answered."""


def counts_of(fits: Fits) -> pl.DataFrame:
    """A row for each option of each item that was answered: its category, and its choosers' number and mean theta."""
    answers, rows = fits.answers, []
    for column, place in sorted(enumerate(answers.raw.items), key=lambda pair: pair[1]):
        item, given = answers.instrument.item(place), np.flatnonzero(answers.responses.categories[:, place] >= 0)
        if not len(given):
            continue
        categories, is_keyed = answers.responses.categories[given, place], item.id in answers.instrument.keys
        if is_keyed and not answers.raw.scored:
            options = _by_answer(item, answers.raw.words, answers.raw.cells[given, column], categories)
        elif is_keyed and item.options and answers.chosen is not None:
            options = _by_answer(item, ["", *item.options], answers.chosen[given, place] + 1, categories)
        else:
            options = _by_category(item, answers, categories)
        estimates = fits.traits.get(fits.pool[item.id].trait)
        for label, category, chose in options:
            count = np.count_nonzero(chose)
            theta = estimates.thetas[given] @ chose / count if estimates and count else None
            rows.append((item.id, label, category, count, count / len(given), theta))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _by_category(item: Item, answers: Answers, categories: Categories) -> Iterator[Option]:
    is_reversed = item.id in answers.responses.reversed or item.reverse
    for option in range(item.categories):
        category = item.categories - 1 - option if is_reversed else option
        if item.id in answers.instrument.keys:
            label = ("wrong", "right")[category]
        else:
            label = item.options[option] if item.options else str(option + answers.responses.first_category)
        yield label, category, categories == category


def _by_answer(item: Item, words: list[str], cells: NDArray[Any], categories: Categories) -> Iterator[Option]:
    """Options go by their letters or texts, as the file has them. Numbers stay as they are written."""
    spellings: dict[str, list[int]] = {}
    for word in sorted(np.unique(cells), key=lambda word: words[word].casefold()):
        spellings.setdefault(words[word].casefold(), []).append(word)
    for names in (item.options, string.ascii_uppercase[: len(item.options)]):
        if spellings.keys() <= {name.casefold() for name in names}:
            for option, name in enumerate(names):
                yield name, item.category(option), np.isin(cells, spellings.get(name.casefold(), []))
            return
    for same in spellings.values():
        chose = np.isin(cells, same)
        yield words[same[0]] or "blank", categories[chose][0], chose

"""How often each option was chosen, and by whom."""

import string
from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints
from stopwise.calibration.answers import Answers
from stopwise.calibration.item_pool import Fits
from stopwise.irt.item import Item

_SCHEMA = {"id": pl.String, "option": pl.String, "category": pl.Int64, "count": pl.Int64, "mean_theta": pl.Float64}
Row = tuple[str, str, int, int, float | None]


def counts_of(answers: Answers, fits: Fits) -> pl.DataFrame:
    """A row for each option of each item that was answered: its category, and its choosers' number and mean theta."""
    people = fits.pool.people
    thetas = {each.name: each.estimates.posteriors()[:people] @ each.estimates.likelihood.nodes for each in fits.traits}
    rows: list[Row] = []
    for column, place in sorted(enumerate(answers.raw.items), key=lambda pair: pair[1]):
        item, categories = answers.instrument.item(place), answers.responses.categories[:, place]
        given = np.flatnonzero(categories >= 0)
        if not len(given):
            continue
        theta = thetas.get(fits.trait_of.get(item.id, ""), np.full(people, np.nan))[given]
        scores, is_keyed = categories[given].astype(np.int64), item.id in answers.instrument.keys
        if is_keyed and not answers.raw.scored:
            rows += _by_answer(
                item, answers.raw.words, answers.raw.cells[given, column].astype(np.int64), scores, theta
            )
        elif is_keyed and item.options and answers.chosen is not None:
            options = answers.chosen[given, place].astype(np.int64)
            rows += _by_answer(item, ["", *item.options], options + 1, scores, theta)
        else:
            rows += _by_category(item, answers, scores, theta)
    counts = pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)
    return counts.insert_column(4, (pl.col("count") / pl.col("count").sum().over("id")).alias("share"))


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _by_category(item: Item, answers: Answers, categories: Ints, theta: Floats) -> Iterator[Row]:
    is_reversed = item.id in answers.responses.reversed or item.reverse
    for option in range(item.categories):
        category = item.categories - 1 - option if is_reversed else option
        if item.id in answers.instrument.keys:
            label = ("wrong", "right")[category]
        else:
            label = item.options[option] if item.options else str(option + answers.responses.first_category)
        chose = categories == category
        yield item.id, label, category, int(chose.sum()), _mean(theta[chose])


def _by_answer(item: Item, words: list[str], cells: Ints, categories: Ints, theta: Floats) -> Iterator[Row]:
    """Options go by their letters or texts, as the file has them. Numbers stay as they are written."""
    spellings: dict[str, list[int]] = {}
    for word in sorted(np.unique(cells), key=lambda word: words[word].casefold()):
        spellings.setdefault(words[word].casefold(), []).append(word)
    for names in (item.options, string.ascii_uppercase[: len(item.options)]):
        if spellings.keys() <= {name.casefold() for name in names}:
            for option, name in enumerate(names):
                chose = np.isin(cells, spellings.get(name.casefold(), []))
                yield item.id, name, item.category(option), int(chose.sum()), _mean(theta[chose])
            return
    for same in spellings.values():
        chose = np.isin(cells, same)
        yield item.id, words[same[0]] or "blank", int(categories[chose][0]), int(chose.sum()), _mean(theta[chose])

"""Each item's trait and model, before anything is fitted."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.calibration.free_items import DEFAULT_GUESSING, WITH_COMMON_SLOPE
from stopwise.calibration.reading.answers import Answers
from stopwise.errors import DesignError
from stopwise.files.banks.correlations import check_count
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

_HIGHEST_GUESSING = 0.4
# With two categories, the models for ratings are those for right and wrong.
_FOR_TWO, _FOR_MORE = {"graded": "2pl", "gpcm": "2pl", "pcm": "1pl"}, {"1pl": "pcm", "2pl": "graded", "3pl": "graded"}


class PoolItem(NamedTuple):
    """An anchor or a new item.

    Attributes:
        column: Of the answers.
        trait: Empty when there is only one.
        model: For an anchor, the one that it gets if it is freed; empty if there is none.
        counts: Of the answers in each category.
    """

    column: int
    trait: str
    model: str
    guessing: float
    counts: Ints


def item_pool(answers: Answers, anchors: Bank | None, column: str | None, model: str | None) -> dict[str, PoolItem]:
    """By id, anchors first. Without a `model`, new items follow the anchors."""
    instrument, trait_of = answers.instrument, _trait_of(answers, anchors, column)
    known = _models_of(anchors, trait_of, model) if anchors else {}
    models = {**known, **answers.models, **(_following(answers, known, trait_of) if known and not model else {})}
    pool, waiting = {}, set(anchors.uncalibrated if anchors else ())
    for id, trait in trait_of.items():
        place = instrument.places[id]
        item, size = instrument.item(place), instrument.categories[place]
        counts = np.bincount(answers.responses.categories[:, place] + 1, minlength=size + 1)[1:]
        guessing = 1 / len(item.options) if item.options and item.key is not None else DEFAULT_GUESSING
        own = (_FOR_TWO if size == 2 else _FOR_MORE).get(models[id], models[id])
        # A bank may hold many items that are still waiting for their first answers.
        if counts.any() or id not in waiting:
            pool[id] = PoolItem(place, trait, own, min(guessing, _HIGHEST_GUESSING), counts)
    return pool


def _trait_of(answers: Answers, anchors: Bank | None, column: str | None) -> dict[str, str]:
    new = list(answers.models)
    if column is not None and (answers.table.attributes.width == 1 or not isinstance(column, str)):
        raise DesignError(
            f"{spelled('traits')} names a column of the table of items, so pass that as {spelled('items')}."
        )
    stated = {} if column is None else answers.table.traits(column)
    if anchors and anchors.structure:
        given = {answers.table.ids[item] for item in answers.raw.items}
        return _on_the_anchors_traits(anchors, {id: stated.get(id) for id in new if id in given or id in stated})
    if column is not None and (blank := [id for id in new if id not in stated]):
        raise DesignError(f"Item {blank[0]} has no trait in the column {column}. Give it one, or remove its row.")
    names = set(stated.values())
    if len(names) < 2:
        return dict.fromkeys(answers.table.ids, "")
    if anchors:
        raise DesignError(
            f"{anchors.name} is a bank of one trait, but the column {column} has {len(names)}. Calibrate one trait at "
            "a time, or use a bank of these traits as the anchors."
        )
    check_count(len(names), f"The column {column}")
    if len(set(map(str.casefold, names))) < len(names):
        raise DesignError(f"The column {column} spells a trait in two ways, among {', '.join(sorted(names))}.")
    return stated


def _on_the_anchors_traits(anchors: Bank, stated: dict[str, str | None]) -> dict[str, str]:
    if not anchors.is_battery:
        raise DesignError(f"{anchors.name} has items that measure several traits at once, which cannot be anchors.")
    owners = np.abs(anchors.items.directions).argmax(axis=1)
    trait_of = {id: anchors.traits[owner] for id, owner in zip(anchors.ids, owners, strict=True)}
    spellings = {name.casefold(): name for name in anchors.traits}
    for id, name in stated.items():
        if name is None or name.casefold() not in spellings:
            raise DesignError(
                f"Item {id} needs one of the anchors' traits ({', '.join(anchors.traits)}). Put it in a column of "
                f"{spelled('items')}, and name that column with {spelled('traits')}."
            )
        trait_of[id] = spellings[name.casefold()]
    return trait_of


def _models_of(anchors: Bank, trait_of: dict[str, str], asked: str | None) -> dict[str, str]:
    """The model that each anchor gets if it is freed, or "" if none. Unless one is asked for, the slopes show it."""
    slope, trait = (pl.col("a") * pl.col("D")).round(4), pl.col("id").replace(trait_of)
    shared = asked in WITH_COMMON_SLOPE if asked else (slope.n_unique().over(trait) == 1) & (pl.len().over(trait) > 1)
    models = dict.fromkeys(anchors.ids, "")
    for row in anchors.parameters.with_columns(shared=shared).to_dicts():
        if row["model"] == "logistic" and row.get("d") in (None, 1):
            models[row["id"]] = "3pl" if row.get("c") else "1pl" if row["shared"] else "2pl"
        elif row["model"] in ("graded", "gpcm"):
            models[row["id"]] = "pcm" if row["model"] == "gpcm" and row["shared"] else row["model"]
    return models


def _following(answers: Answers, known: dict[str, str], trait_of: dict[str, str]) -> dict[str, str]:
    """For each new item whose row names no model, the commonest among the anchors that are most like it."""

    def kinds(id: str) -> list[tuple[object, ...]]:
        """From the narrowest to the widest. Choosing among options allows a guess, where writing an answer does not."""
        item = answers.instrument.item(answers.instrument.places[id])
        kind = (item.categories > 2, trait_of.get(id), bool(item.options))
        return [kind, kind[:2], kind[:1], ()]

    votes: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for id, model in known.items():
        for kind in kinds(id) if model else ():
            votes[kind][model] += 1
    return {
        id: next((votes[kind].most_common(1)[0][0] for kind in kinds(id) if kind in votes), "graded")
        for id in answers.models.keys() - answers.table.models.keys()
    }
